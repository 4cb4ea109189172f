// Making tensors.
#pragma once

#include <string_view>

#include "core/tensor_impl.h"

namespace retape {

/// The result of a shape rule.
struct TensorType {
  Dtype dtype;
  Shape shape;
  MemoryFormat format = contiguous_format;
};

inline TensorType type_of(const Tensor& tensor) { return {tensor.dtype(), tensor.shape()}; }

/// A new handle, off the tape.
Tensor make_tensor(Ref<Storage> storage, const Layout& layout, Device device);
inline Tensor make_tensor(Ref<Storage> storage, const Layout& layout) {
  const Device device = storage->device;
  return make_tensor(std::move(storage), layout, device);
}

/// Another layout of the same storage, off the tape.
inline Tensor alias(const Tensor& tensor, const Layout& layout) {
  Tensor other = make_tensor(impl(tensor).storage, layout, tensor.device());
  impl(other).spares_saved = impl(tensor).spares_saved;
  return other;
}

/// A dense tensor with unset values. Errors open with `op`.
Tensor allocate(std::string_view op, const TensorType& type, Device device = cpu);

/// A contiguous tensor for the host to fill now and kernels only to read. A plan keeps it, and a
/// GPU's kernel gets a copy.
Tensor allocate_constant(std::string_view op, const TensorType& type);

/// Whether a new tensor of that shape and device can have no values, not even in a graph.
bool lacks_values(const Shape& shape, Device device);

/// Whether the host may write a new tensor itself. If not, a plan or a graph would miss the write,
/// so the values must come from a constant.
bool is_writable_by_host(Device device);

/// A number as a constant without axes.
Tensor constant(Scalar number, Dtype dtype);

}  // namespace retape
