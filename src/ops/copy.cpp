// Copies and conversions.

#include "core/fail.h"
#include "dispatch/as_result.h"
#include "ops/creation.h"
#include "ops/pointwise.h"
#include "ops/precision.h"
#include "retape/ops/shape.h"

namespace retape {
namespace {

struct Copy : LinearOp {
  std::string_view name;
  Dtype dtype;

  void attributes(Attributes& visit) { visit("dtype", dtype); }

  TensorType type(const Tensor& x) const { return {dtype, x.shape()}; }
  static void launch(const Tensor& result, const Tensor& x) { launch_copy(result, x); }
  static Tensor gradient(const Backward& pass, int /*input*/) { return pass.grad(); }

  Tensor batched(const Batch& batch) const { return apply(*this, batch[0]); }
};

struct Move : Copy {
  Device device;

  void attributes(Attributes& visit) {
    Copy::attributes(visit);
    visit("device", device);
  }

  Tensor batched(const Batch& batch) const { return apply(*this, batch[0]); }
};

struct Detach : Op {
  static constexpr OpKind kind = OpKind::view;
  static constexpr std::string_view name = "detach";
  bool keeps_tangent;

  void attributes(Attributes& visit) { visit("keeps_tangent", keeps_tangent); }

  static Tensor run(const Tensor& x) {
    note_use(x);
    return alias(x, layout_of(x));
  }
  Tensor tangent(const Forward& forward) const {
    return keeps_tangent ? off_tape(forward.tangents[0]) : Tensor();
  }
  Tensor batched(const Batch& batch) const { return apply(*this, batch[0]); }
};

// Whether it copies is not known while a graph is traced, and a later write can tell.
struct Contiguous : ViewOp {
  static constexpr std::string_view name = "contiguous";

  static void attributes(Attributes& /*visit*/) {}

  static Tensor run(const Tensor& x) { return x.is_contiguous() ? x.view(x.shape()) : x.clone(); }
  Tensor batched(const Batch& batch) const { return apply(*this, batch[0]); }
};

// Even if nothing is copied, a plan depends on the tensor being as it is.
const Tensor& unchanged(const Tensor& x) {
  note_use(x);
  return x;
}

}  // namespace

Tensor clone(const Tensor& x) { return apply(Copy{{}, "clone", x.dtype()}, x); }

Tensor Tensor::detach() const { return apply(Detach{{}, false}, *this); }
Tensor off_tape(const Tensor& x) { return apply(Detach{{}, true}, x); }

Tensor Tensor::contiguous() const {
  if (context.inferring && context.interpreter) return apply(Contiguous{}, *this);
  return is_contiguous() ? unchanged(*this) : clone();
}

Tensor Tensor::to(Dtype dtype) const {
  if (dtype == this->dtype()) return unchanged(*this);
  return is_complex() && dtype == bool_ ? ne(0) : apply(Copy{{}, "to", dtype}, *this);
}

Tensor converted_in_order(const Tensor& x, Dtype dtype) {
  if (dtype == x.dtype() || x.is_contiguous() || may_overlap_itself(layout_of(x))) {
    return x.to(dtype);
  }
  Shape order = identity_order(x.dim());
  std::ranges::stable_sort(order, std::greater(), [&](int64_t axis) { return x.stride(axis); });
  return as_result(x.permute(order).to(dtype).permute(inverse_order(order)));
}

Tensor Tensor::to(Device device) const {
  return device == this->device() ? unchanged(*this) : copy_to("to", *this, dtype(), device);
}

Tensor copy_to(std::string_view op, const Tensor& x, Dtype dtype, Device device) {
  const Scoped unchecked(context.detects_anomalies, false);  // A NaN here is the caller's own.
  return apply(Move{{{}, op, dtype}, device}, x);
}

}  // namespace retape
