// What a Tensor points to.
#pragma once

#include "core/internals.h"
#include "core/layout.h"
#include "core/storage.h"
#include "retape/tensor.h"

namespace retape {

struct TensorImpl : detail::TensorHead {
  Ref<Storage> storage;

  // The tensor's place on the tape. `dispatch/history.h` reads and writes these.
  Ref<detail::Counted> node;       ///< The Node that takes this tensor's gradient.
  std::uint32_t output = 0;        ///< Which of the node's outputs this is.
  bool requires_grad = false;      ///< A frozen leaf keeps its node, and with it its `grad`.
  bool untracked_view = false;     ///< A view that was made without grad mode.
  bool spares_saved = false;       ///< From `.data`: a write leaves saved values as they were.
  Tensor base;                     ///< For a view: the viewed tensor, never itself a view.
  Ref<detail::Counted> base_node;  ///< For a view: the base's node when `node` was made.

  /// After `retain_grad`: the Leaf that holds the `grad` of this tensor, which is not a leaf.
  Ref<detail::Counted> retained;

  /// The tensor's vmap batch and tangents, if it has any: see `dispatch/interpreter.h`.
  Ref<detail::Counted> transformed;

  /// The address of the element at index zero, or null if the storage has no data.
  std::byte* first_element() const {
    return storage->address(layout.offset * itemsize(layout.dtype));
  }

 protected:
  /// Only `make_tensor` constructs tensors.
  TensorImpl(Ref<Storage> storage, const Layout& layout, Device device)
      : TensorHead(layout, device), storage(std::move(storage)) {}
};

inline TensorImpl& impl(const Tensor& tensor) {
  return static_cast<TensorImpl&>(Internals::head(tensor));
}
inline const Layout& layout_of(const Tensor& tensor) { return Internals::head(tensor).layout; }

/// The number of elements in all of the tensors.
inline int64_t total_numel(std::span<const Tensor> tensors) {
  int64_t count = 0;
  for (const Tensor& tensor : tensors) count += tensor.numel();
  return count;
}

/// The addresses that a tensor touches, in bytes. The storage must have data.
Extent address_range(const Tensor& tensor);

/// False only if the two share no element.
bool may_share_memory(const Tensor& a, const Tensor& b);

}  // namespace retape
