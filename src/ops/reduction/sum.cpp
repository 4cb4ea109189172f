// Sums and means.

#include "core/fail.h"
#include "ops/precision.h"
#include "ops/reduction/reduce.h"
#include "retape/ops/elementwise.h"
#include "retape/ops/reduction.h"
#include "retape/ops/statistics.h"

namespace retape {
namespace {

using Kind = kernel::Reduce::Kind;

struct Sum : LinearOp {
  std::string_view name;
  ReducedAxes reduced;
  bool averages = false;

  void attributes(Attributes& visit) {
    reduced.attributes(visit);
    visit("averages", averages);
  }

  int64_t divisor(const Shape& input) const { return averages ? reduced.count(input) : 1; }

  TensorType type(const Tensor& x) const {
    return {total_dtype(x), reduced.result_shape(x.shape())};
  }

  void launch(const Tensor& result, const Tensor& x) const {
    launch_reduce(name, {Kind::sum, static_cast<double>(divisor(x.shape()))}, result, x,
                  reduced.axes);
  }

  Tensor gradient(const Backward& pass, int /*input*/) const {
    const Shape& shape = pass.input_shape(0);
    const int64_t count = divisor(shape);
    const Tensor share = count == 1 ? pass.grad() : pass.grad() / count;
    return reduced.restore(share, shape).expand(shape);
  }

  Tensor batched(const Batch& batch) const { return reduce_each(*this, batch); }
};

// Of floats.
struct NanSum : Op {
  static constexpr std::string_view name = "nansum";
  ReducedAxes reduced;

  void attributes(Attributes& visit) { reduced.attributes(visit); }

  TensorType type(const Tensor& x) const { return {x.dtype(), reduced.result_shape(x.shape())}; }

  void launch(const Tensor& result, const Tensor& x) const {
    launch_reduce(name, {Kind::nansum}, result, x, reduced.axes);
  }

  static Saves saves(int /*input*/) { return Saves::input(0); }

  Tensor gradient(const Backward& pass, int /*input*/) const {
    const Tensor x = pass.input(0);
    return where(isnan(x), 0, reduced.restore(pass.grad(), x.shape()));
  }

  Tensor tangent(const Forward& forward) const {
    return reduced.total(where(isnan(forward.inputs[0]), 0, forward.tangents[0]));
  }

  Tensor batched(const Batch& batch) const { return reduce_each(*this, batch); }
};

struct CollapseSum : LinearOp {
  std::string_view name;
  Shape shape;

  void attributes(Attributes& visit) { visit("shape", shape); }

  TensorType type(const Tensor& x) const {
    if (!broadcasts_to(shape, x.shape())) {
      fail<ShapeError>(name, ": cannot collapse ", x.shape(), " to ", shape,
                       ", which doesn't broadcast to it");
    }
    return {total_dtype(x), shape};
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

  Tensor batched(const Batch& batch) const {
    Shape kept = shape;
    while (kept.size() < batch.rank(0)) kept.insert(0, 1);
    if (kept.size() > batch.rank(0)) type(batch[0].select(0, 0));  // It throws.
    return apply(CollapseSum{{}, name, batch.of_all(kept)}, batch[0]).view(batch.of_all(shape));
  }
};

// The int64 sum of such integers is exact, so it stands in for a floating sum of a larger copy.
bool has_exact_sum(const Tensor& x) { return !x.is_floating_point() && itemsize(x.dtype()) <= 2; }

}  // namespace

Tensor sum(const Tensor& x, const Dims& dim, const ReduceOptions& options) {
  const Sum op{{}, "sum", ReducedAxes::of("sum", x, dim, options.keepdim)};
  if (!options.dtype) return apply(op, terms_of(x, {}));
  const Dtype dtype = *options.dtype;
  return apply(op, is_floating_point(dtype) && has_exact_sum(x) ? x : terms_of(x, dtype)).to(dtype);
}

Tensor nansum(const Tensor& x, const Dims& dim, const ReduceOptions& options) {
  if (!is_inexact(x.dtype())) return sum(x, dim, options);
  if (x.is_complex() || !is_floating_point(options.dtype.value_or(x.dtype()))) {
    return sum(where(isnan(x), 0, x), dim, options);
  }
  return apply(NanSum{{}, ReducedAxes::of("nansum", x, dim, options.keepdim)},
               terms_of(x, options.dtype));
}

Tensor mean(const Tensor& x, const Dims& dim, const ReduceOptions& options) {
  const Dtype dtype = options.dtype.value_or(sum_dtype_of(x));
  if (!is_inexact(dtype)) {
    fail<DtypeError>("mean: the dtype must be floating, but it is ", dtype, ". Convert it first.");
  }
  const auto reduced = ReducedAxes::of("mean", x, dim, options.keepdim);
  if (has_exact_sum(x)) {
    const int64_t count = reduced.count(x.shape());
    return (apply(Sum{{}, "mean", reduced}, x).to(computing_dtype(dtype)) / count).to(dtype);
  }
  return apply(Sum{{}, "mean", reduced, true}, x.to(dtype));
}

Tensor collapse_sum_to(const Tensor& x, const Shape& shape) {
  return apply(CollapseSum{{}, "collapse_sum_to", shape}, x);
}

Tensor Tensor::sum_to_size(const Shape& shape) const {
  note_use(*this);
  if (shape == this->shape()) return *this;
  return apply(CollapseSum{{}, "sum_to_size", shape}, *this);
}

Tensor collapse_sum_like(const Tensor& x, const Tensor& like) {
  note_use(like);
  return apply(CollapseSum{{}, "collapse_sum_like", like.shape()}, x);
}

}  // namespace retape
