// Sums and means.

#include "core/fail.h"
#include "ops/precision.h"
#include "ops/reduce.h"
#include "retape/ops/elementwise.h"
#include "retape/ops/reduction.h"

namespace retape {
namespace {

using Kind = kernel::Reduce::Kind;

struct Sum : Op {
  std::string_view name;
  ReducedAxes reduced;
  double divisor = 1;

  TensorType type(const Tensor& x) const { return {x.dtype(), reduced.result_shape(x.shape())}; }

  void launch(const Tensor& result, const Tensor& x) const {
    launch_reduce(name, {Kind::sum, divisor}, result, x, reduced.axes);
  }

  Tensor gradient(const Backward& pass, int /*input*/) const {
    const Shape& shape = pass.input_shape(0);
    const Tensor share = divisor == 1 ? pass.grad() : pass.grad() / divisor;
    return reduced.restore(share, shape).expand(shape);
  }
};

struct CollapseSum : Op {
  std::string_view name;
  Shape shape;

  TensorType type(const Tensor& x) const {
    if (!broadcasts_to(shape, x.shape())) {
      fail<ShapeError>(name, ": cannot collapse ", x.shape(), " to ", shape,
                       ", which doesn't broadcast to it");
    }
    return {x.dtype(), shape};
  }

  void launch(const Tensor& result, const Tensor& x) const {
    const int64_t lead = x.dim() - shape.size();
    Axes axes = Axes::all(lead);
    for (int64_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == 1) axes.add(lead + axis);
    }
    launch_reduce(name, {Kind::sum}, result, x, axes);
  }

  static Tensor gradient(const Backward& pass, int /*input*/) {
    return pass.grad().expand(pass.input_shape(0));
  }
};

Tensor summable(const Tensor& x) { return x.is_floating_point() ? x : x.to(int64); }

}  // namespace

Tensor sum(const Tensor& x, const Dims& dim, const ReduceOptions& options) {
  const Sum op{{}, "sum", ReducedAxes::of("sum", x, dim, options.keepdim)};
  if (!options.dtype) return apply(op, summable(is_half(x) ? x.to(sum_dtype_of(x)) : x));
  return apply(op, summable(x.to(*options.dtype))).to(*options.dtype);
}

Tensor mean(const Tensor& x, const Dims& dim, const ReduceOptions& options) {
  const Dtype dtype = options.dtype.value_or(sum_dtype_of(x));
  if (!is_floating_point(dtype)) {
    fail<DtypeError>("mean: the dtype must be floating, but it is ", dtype, ". Convert it first.");
  }
  const auto reduced = ReducedAxes::of("mean", x, dim, options.keepdim);
  return apply(Sum{{}, "mean", reduced, static_cast<double>(reduced.count(x.shape()))},
               x.to(dtype));
}

Tensor collapse_sum_to(const Tensor& x, const Shape& shape) {
  return apply(CollapseSum{{}, "collapse_sum_to", shape}, summable(x));
}

Tensor Tensor::sum_to_size(const Shape& shape) const {
  note_use(*this);
  if (shape == this->shape()) return *this;
  return apply(CollapseSum{{}, "sum_to_size", shape}, summable(*this));
}

Tensor collapse_sum_like(const Tensor& x, const Tensor& like) {
  note_use(like);
  return apply(CollapseSum{{}, "collapse_sum_like", like.shape()}, summable(x));
}

}  // namespace retape
