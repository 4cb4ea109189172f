#include "ops/indexing/scatter.h"

#include "core/dtypes.h"
#include "core/fail.h"
#include "core/sizes.h"
#include "dispatch/as_result.h"
#include "ops/in_place.h"
#include "ops/indexing/gather.h"
#include "ops/pointwise.h"
#include "retape/creation.h"
#include "retape/ops/elementwise.h"
#include "retape/ops/indexing.h"

namespace retape {
namespace {

Tensor repeated(Scalar number, Dtype dtype, const Shape& shape) {
  return constant(number, dtype).expand(shape);
}

// Whether each element of `index` is the last along the axis to name its entry, of `entries`. Each
// writes its place into the entry, and looks whether that is still there.
Tensor is_last_writer(Tensor index, const kernel::Indexed& how, int64_t entries) {
  for (int64_t axis = 0; axis < index.dim(); ++axis) {
    if (axis != how.axis && index.stride(axis) == 0) index = index.slice(axis, 0, 1);
  }
  const Tensor places = spread_along(arange(index.shape()[how.axis], {.device = index.device()}),
                                     how.axis, index.shape());
  Shape shape = index.shape();
  shape[how.axis] = entries;
  const Tensor writers = Placement{index, places, how}.onto(repeated(0, int64, shape));
  return gather_along(writers, index, how) == places;
}

// Inputs: the tensor as it was, the index and the values.
struct Place : Op {
  static constexpr bool takes_complex = true;
  std::string_view name;
  kernel::Indexed how;
  bool accumulates;

  void attributes(Attributes& visit) {
    visit_fields(visit, how);
    visit("accumulates", accumulates);
  }

  static TensorType type(const Tensor& x, const Tensor& /*index*/, const Tensor& /*values*/) {
    return type_of(x);
  }

  void launch(const Tensor& result, const Tensor& x, const Tensor& index,
              const Tensor& values) const {
    launch_copy(result, x);
    Launch(op_of(how), kernel::Scatter{how, accumulates, true})
        .update(result)
        .read(values)
        .read(index)
        .run();
  }

  Saves saves(int input) const { return input == 0 && accumulates ? Saves{} : Saves::input(1); }

  Tensor gradient(const Backward& pass, int input) const {
    const Tensor& grad = pass.grad();
    if (input == 0 && accumulates) return grad;
    const Tensor index = pass.input(1);
    if (input == 0) {
      return Placement{index, repeated(0, grad.dtype(), index.shape()), how}.onto(grad);
    }
    const Tensor taken = gather_along(part_under(grad, index, how.axis), index, how);
    if (accumulates) return taken;
    return where(is_last_writer(index, how, grad.shape()[how.axis]), taken, 0);
  }

  Tensor tangent(const Forward& forward) const {
    return apply(*this, tangent_or_zeros(forward, 0), forward.inputs[1],
                 tangent_or_zeros(forward, 2));
  }

  Tensor batched(const Batch& batch) const {
    return apply(Place{{}, name, shifted(how), accumulates}, batch.full(0), batch.full(1),
                 batch.full(2));
  }
};

void check_source_dtype(std::string_view op, const Tensor& x, const Tensor& source) {
  if (source.dtype() != x.dtype()) {
    fail<DtypeError>(op, ": the source is ", source.dtype(), ", but the input is ", x.dtype());
  }
}

// For `index_add` and `index_copy`.
Placement by_slices(std::string_view subject, const Tensor& x, int64_t dim, const Tensor& index,
                    const Tensor& source, Scalar alpha, bool accumulates) {
  kernel::Indexed how{.subject = subject};
  const std::string_view op = op_of(how);
  how.axis = wrap_axis(op, dim, x.dim());
  check_source_dtype(op, x, source);
  Shape shape = with_an_axis(x).shape();
  shape[how.axis] = element_count(index.shape());
  Tensor values = with_an_axis(source);
  if (index.dim() > 1 || !unify(values.shape(), shape)) {
    fail<ShapeError>(op, ": the index ", index.shape(), " must be a vector, and the source ",
                     source.shape(), " must have as many slices of the input ", x.shape(),
                     " along axis ", how.axis);
  }
  if (!x.is_floating_point()) check_fits(op, alpha, x.dtype());
  if (alpha.to<double>() != 1) values = values * constant(alpha, computing_dtype(x.dtype()));
  return {spread_along(as_index(op, index), how.axis, shape), values, how, accumulates};
}

// For `index_fill`.
Placement over_slices(std::string_view subject, const Tensor& x, int64_t dim, const Tensor& index,
                      const TensorOrScalar& value) {
  kernel::Indexed how{.wraps = true, .subject = subject};
  const std::string_view op = op_of(how);
  how.axis = wrap_axis(op, dim, x.dim());
  if (!value.tensor()) check_fits(op, value.number(), x.dtype());
  const Tensor filler = in_dtype(value, x.dtype());
  if (index.dim() > 1 || filler.dim() > 0) {
    fail<ShapeError>(op, ": the index ", index.shape(), " must be a vector, and the value ",
                     filler.shape(), " a scalar");
  }
  Shape shape = with_an_axis(x).shape();
  shape[how.axis] = element_count(index.shape());
  return {spread_along(as_index(op, index), how.axis, shape), filler.expand(shape), how};
}

}  // namespace

Placement by_elements(std::string_view subject, const Tensor& x, int64_t dim, const Tensor& index,
                      const TensorOrScalar& source, bool accumulates) {
  kernel::Indexed how{.subject = subject};
  const std::string_view op = op_of(how);
  how.axis = wrap_axis(op, dim, x.dim());
  const Tensor positions = with_an_axis(as_index(op, index));
  check_covers(op, "input", with_an_axis(x), positions, how.axis);
  if (!source.tensor()) {
    check_fits(op, source.number(), x.dtype());
    return {positions, repeated(source.number(), x.dtype(), positions.shape()), how, accumulates};
  }
  const Tensor values = with_an_axis(*source.tensor());
  check_source_dtype(op, x, values);
  check_covers(op, "source", values, positions, std::nullopt);
  return {positions, part_under(values, positions, std::nullopt), how, accumulates};
}

Tensor Placement::onto(const Tensor& x) const {
  const Tensor result =
      apply(Place{{}, op_of(how), how, accumulates}, with_an_axis(x), index, values);
  return x.dim() == 0 ? as_result(result.view({})) : result;
}

const Tensor& Placement::into(const Tensor& target) const {
  if (write_needs_tape(target, values) || is_transformed(index)) {
    return in_place(op_of(how), target, [&] { return onto(target); });
  }
  check_writable(op_of(how), target, false);
  launch(with_an_axis(target));
  return target;
}

void Placement::launch(const Tensor& target) const {
  const auto apart = [&](const Tensor& x) { return may_share_memory(target, x) ? x.clone() : x; };
  Launch(op_of(how), kernel::Scatter{how, accumulates})
      .update(target)
      .read(apart(values))
      .read(apart(index))
      .run();
}

Tensor scatter(const Tensor& x, int64_t dim, const Tensor& index, const TensorOrScalar& source) {
  return by_elements("scatter: index", x, dim, index, source, false).onto(x);
}

Tensor scatter_add(const Tensor& x, int64_t dim, const Tensor& index, const Tensor& source) {
  return by_elements("scatter_add: index", x, dim, index, source, true).onto(x);
}

Tensor index_add(const Tensor& x, int64_t dim, const Tensor& index, const Tensor& source,
                 const AddOptions& options) {
  return by_slices("index_add: index", x, dim, index, source, options.alpha, true).onto(x);
}

Tensor index_copy(const Tensor& x, int64_t dim, const Tensor& index, const Tensor& source) {
  return by_slices("index_copy: index", x, dim, index, source, 1, false).onto(x);
}

Tensor index_fill(const Tensor& x, int64_t dim, const Tensor& index, const TensorOrScalar& value) {
  return over_slices("index_fill: index", x, dim, index, value).onto(x);
}

const Tensor& Tensor::scatter_(int64_t dim, const Tensor& index,
                               const TensorOrScalar& source) const {
  return by_elements("scatter_: index", *this, dim, index, source, false).into(*this);
}

const Tensor& Tensor::scatter_add_(int64_t dim, const Tensor& index, const Tensor& source) const {
  return by_elements("scatter_add_: index", *this, dim, index, source, true).into(*this);
}

const Tensor& Tensor::index_add_(int64_t dim, const Tensor& index, const Tensor& source,
                                 const AddOptions& options) const {
  return by_slices("index_add_: index", *this, dim, index, source, options.alpha, true).into(*this);
}

const Tensor& Tensor::index_copy_(int64_t dim, const Tensor& index, const Tensor& source) const {
  return by_slices("index_copy_: index", *this, dim, index, source, 1, false).into(*this);
}

const Tensor& Tensor::index_fill_(int64_t dim, const Tensor& index,
                                  const TensorOrScalar& value) const {
  return over_slices("index_fill_: index", *this, dim, index, value).into(*this);
}

}  // namespace retape
