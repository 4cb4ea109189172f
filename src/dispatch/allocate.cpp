#include "dispatch/allocate.h"

#include "core/elements.h"
#include "core/fail.h"
#include "core/sizes.h"
#include "dispatch/gpu.h"
#include "dispatch/recorder.h"
#include "dispatch/tracked.h"

namespace retape {
namespace {

// A larger allocation may fail, and the error should come from the op that asks for it.
constexpr int64_t most_deferred_bytes = int64_t{1} << 30;

Ref<Storage> storage_for(const TensorType& type, Device device = cpu) {
  if (is_gpu(device)) gpu();
  int64_t bytes = 0;
  if (__builtin_mul_overflow(product(type.shape), itemsize(type.dtype), &bytes)) {
    fail<ShapeError>("the size of a ", type.dtype, " tensor ", type.shape, " overflows 64 bits");
  }
  return Ref<Storage>::make(bytes, device);
}

void give_data(std::string_view op, const TensorType& type, Storage& storage) {
  try {
    storage.allocate();
  } catch (const OutOfMemoryError& error) {
    fail<OutOfMemoryError>(op, ": ", error.what(), " for a ", type.dtype, " tensor ", type.shape);
  }
}

}  // namespace

Tensor make_tensor(Ref<Storage> storage, const Layout& layout, Device device) {
  auto tensor = Ref<TrackedTensor>::make(std::move(storage), layout, device);
  if (context.recorder) tensor->recording = context.recorder->id;
  return Internals::tensor(std::move(tensor));
}

Tensor allocate(std::string_view op, const TensorType& type, Device device) {
  check_sizes(op, type.shape);
  if (device == meta || context.inferring) {
    auto storage = Ref<Storage>::make(0, meta);
    storage->is_inferred = context.inferring;
    return make_tensor(std::move(storage), dense_layout(type.dtype, resolve(type.shape)));
  }
  Ref<Storage> storage = storage_for(type, device);
  if (context.recorder) {
    context.recorder->adopt(storage);
  } else if (context.queue && device == cpu && storage->bytes() < most_deferred_bytes) {
    storage->is_deferred = true;
  } else {
    give_data(op, type, *storage);
  }
  const auto layout = type.format == channels_last ? channels_last_layout : dense_layout;
  return make_tensor(std::move(storage), layout(type.dtype, type.shape), device);
}

Tensor allocate_constant(std::string_view op, const TensorType& type) {
  check_sizes(op, type.shape);
  Ref<Storage> storage = storage_for(type);
  storage->is_constant = true;
  give_data(op, type, *storage);
  return make_tensor(std::move(storage), dense_layout(type.dtype, type.shape));
}

bool lacks_values(const Shape& shape, Device device) {
  return has_unknown(shape) || (device == meta && !context.interpreter);
}

bool is_writable_by_host(Device device) {
  return device == cpu && !context.recorder && !context.inferring;
}

Tensor constant(Scalar number, Dtype dtype) {
  if (number.dtype() == int64) require_known("an op", number.to<int64_t>());
  Tensor result = allocate_constant("constant", {dtype, {}});
  void* element = impl(result).first_element();
  with_element_type(dtype, [&]<class T>(T) { *static_cast<T*>(element) = number.to<T>(); });
  return result;
}

}  // namespace retape
