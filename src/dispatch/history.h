// A tensor's place on the tape.
//
// A view's history derives from its base's. A write through any view gives the base a new node, and
// the other views notice when they are next used.
#pragma once

#include "dispatch/context.h"
#include "dispatch/node.h"

namespace retape {

/// The base of `view`, or null if it is not a view.
inline const Tensor* base_of(const Tensor& view) {
  const TensorImpl& self = impl(view);
  // After `set_data`, a base no longer shares storage with its old views.
  return self.base.defined() && impl(self.base).storage == self.storage ? &self.base : nullptr;
}

inline const Tensor& whole_of(const Tensor& tensor) {
  const Tensor* base = base_of(tensor);
  return base ? *base : tensor;
}

/// Whether `view` is on the tape because its base is.
inline bool follows_base(const Tensor& view) {
  const Tensor* base = base_of(view);
  return base && !impl(view).untracked_view && impl(*base).requires_grad;
}

inline bool is_on_tape(const Tensor& tensor) {
  return impl(tensor).requires_grad || follows_base(tensor);
}

/// Whether the tensor's strides and offset say where its elements are. Without data they don't.
inline bool has_addresses(const Tensor& tensor) { return tensor.device() != meta; }

/// Whether writes to the tensor are skipped, because it is a real tensor used under `infer`.
inline bool ignores_writes(const Tensor& tensor) {
  return context.inferring && tensor.device() != meta;
}

/// Whether this is the only handle on all of a storage, in row-major order, and off the tape.
inline bool stands_alone(const Tensor& tensor) {
  const TensorImpl& self = impl(tensor);
  return self.use_count() == 1 && !self.node && self.storage->is_private() &&
         is_contiguous(self.layout) &&
         self.storage->bytes() == product(self.layout.shape) * itemsize(self.layout.dtype);
}

/// Where the tensor's gradient goes. It is empty if the tensor requires none.
Edge edge_of(const Tensor& tensor);

/// Makes `edge`, unless it is empty, the place where the tensor's gradient goes.
void attach(const Tensor& tensor, Edge edge);

/// The tensor's Leaf node, or null if it has none or is not a leaf.
Leaf* find_leaf(const Tensor& tensor);
/// The Leaf node of a leaf tensor, created on first use.
Leaf& leaf_of(const Tensor& tensor);

/// A view of `tensor`'s storage, with its base set. The caller records the op.
Tensor make_view(const Tensor& tensor, const Layout& layout);

/// Records `view` as elements of `source`, by their place in memory. It is defined with the ops.
void record_strided_view(const Tensor& view, const Tensor& source);

}  // namespace retape
