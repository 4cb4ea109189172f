// Copies and conversions.

#include "core/fail.h"
#include "ops/pointwise.h"
#include "ops/precision.h"
#include "retape/ops/shape.h"

namespace retape {
namespace {

struct Copy : Op {
  std::string_view name;
  Dtype dtype;

  TensorType type(const Tensor& x) const { return {dtype, x.shape()}; }
  static void launch(const Tensor& result, const Tensor& x) { launch_copy(result, x); }
  static Tensor gradient(const Backward& pass, int /*input*/) { return pass.grad(); }
};

// Even where it does nothing, a plan depends on the reason.
const Tensor& unchanged(const Tensor& x) {
  note_use(x);
  return x;
}

}  // namespace

Tensor clone(const Tensor& x) { return apply(Copy{{}, "clone", x.dtype()}, x); }

Tensor Tensor::contiguous() const { return is_contiguous() ? unchanged(*this) : clone(); }

Tensor Tensor::to(Dtype dtype) const {
  return dtype == this->dtype() ? unchanged(*this) : apply(Copy{{}, "to", dtype}, *this);
}

Tensor converted_in_order(const Tensor& x, Dtype dtype) {
  if (x.is_contiguous() || may_overlap_itself(layout_of(x))) return x.to(dtype);
  Shape order = identity_order(x.dim());
  std::ranges::stable_sort(order, std::greater(), [&](int64_t axis) { return x.stride(axis); });
  return x.permute(order).to(dtype).permute(inverse_order(order));
}

Tensor Tensor::to(Device device) const {
  if (device == this->device() || context.inferring) return unchanged(*this);
  if (device != meta) fail<ValueError>("to: a meta tensor has no values to move to ", device);
  const Scoped shapes_only(context.inferring, true);
  return apply(Copy{{}, "to", dtype()}, *this);
}

}  // namespace retape
