#include "ops/indexing/gather.h"

#include "core/dtypes.h"
#include "core/fail.h"
#include "core/sizes.h"
#include "dispatch/as_result.h"
#include "ops/pointwise.h"
#include "retape/ops/indexing.h"

namespace retape {
namespace {

struct Gather : LinearOp {
  static constexpr std::string_view name = "gather";
  kernel::Indexed how;

  void attributes(Attributes& visit) { visit_fields(visit, how); }

  static TensorType type(const Tensor& x, const Tensor& index) {
    return {x.dtype(), index.shape()};
  }

  void launch(const Tensor& result, const Tensor& x, const Tensor& index) const {
    Launch(name, kernel::Gather{how}).write(result).read(x).read(index).run();
  }

  static Saves saves(int /*input*/) { return Saves::input(1); }

  Tensor gradient(const Backward& pass, int /*input*/) const {
    return scatter_along(pass.grad(), pass.input(1), how, pass.input_shape(0)[how.axis]);
  }

  void fused_gradients(Backward& pass) const {
    give_scattered(pass, pass.grad(), pass.input(1), how);
  }

  // A table that all examples share takes their indices as one list, and so has one gradient.
  Tensor batched(const Batch& batch) const {
    if (batch.is_batched[0]) return gather_along(batch[0], batch.full(1), shifted(how));
    return batch.unfolded(gather_along(batch[0], batch.folded(1, how.axis), how), how.axis,
                          batch[1].shape()[how.axis + 1]);
  }
};

struct ScatterAdd : LinearOp {
  static constexpr std::string_view name = "scatter_add";
  kernel::Indexed how;
  int64_t size;

  void attributes(Attributes& visit) {
    visit_fields(visit, how);
    visit("size", size);
  }

  TensorType type(const Tensor& values, const Tensor& /*index*/) const {
    TensorType result = type_of(values);
    result.shape[how.axis] = size;
    return result;
  }

  void launch(const Tensor& result, const Tensor& values, const Tensor& index) const {
    launch_fill(result, 0);
    Launch(name, kernel::Scatter{how, true, true}).update(result).read(values).read(index).run();
  }

  static Saves saves(int /*input*/) { return Saves::input(1); }

  Tensor gradient(const Backward& pass, int /*input*/) const {
    return gather_along(pass.grad(), pass.input(1), how);
  }

  Tensor batched(const Batch& batch) const {
    return scatter_along(batch.full(0), batch.full(1), shifted(how), size);
  }
};

}  // namespace

void visit_fields(Attributes& visit, kernel::Indexed& how) {
  visit("axis", how.axis);
  visit("ignored", how.ignored);
  visit("wraps", how.wraps);
}

Tensor gather_along(const Tensor& x, const Tensor& index, const kernel::Indexed& how) {
  return apply(Gather{{}, how}, x, index);
}

Tensor scatter_along(const Tensor& values, const Tensor& index, const kernel::Indexed& how,
                     int64_t size) {
  return apply(ScatterAdd{{}, how, size}, values, index);
}

void give_scattered(Backward& pass, const Tensor& values, const Tensor& index,
                    const kernel::Indexed& how) {
  const Tensor sum = pass.sum_so_far(0);
  if (!sum.defined()) {
    return pass.give(0, scatter_along(values, index, how, pass.input_shape(0)[how.axis]));
  }
  Launch(ScatterAdd::name, kernel::Scatter{how, true}).update(sum).read(values).read(index).run();
}

Tensor as_index(std::string_view op, const Tensor& index) {
  if (category_of(index.dtype()) != Category::integer) {
    fail<DtypeError>(op, ": indices must be integers, such as int64, but they are ", index.dtype());
  }
  return index.to(int64);
}

Tensor spread_along(const Tensor& index, int64_t axis, const Shape& shape) {
  Shape along = Shape::filled(shape.size(), 1);
  along[axis] = shape[axis];
  return index.reshape(along).expand(shape);
}

void check_covers(std::string_view op, std::string_view role, const Tensor& x, const Tensor& index,
                  std::optional<int64_t> exempt) {
  if (index.dim() != x.dim()) {
    fail<ShapeError>(op, ": the index ", index.shape(), " must have as many axes as the ", role,
                     ' ', x.shape());
  }
  for (int64_t axis = 0; axis < x.dim(); ++axis) {
    const auto covers = [](const Shape& both) { return both[0] >= both[1]; };
    if (axis != exempt && !assume({x.shape()[axis], index.shape()[axis]}, covers)) {
      fail<ShapeError>(op, ": the index ", index.shape(), " is larger than the ", role, ' ',
                       x.shape(), " on axis ", axis);
    }
  }
}

Tensor part_under(Tensor x, const Tensor& index, std::optional<int64_t> exempt) {
  for (int64_t axis = 0; axis < x.dim(); ++axis) {
    const int64_t wanted = resolve(index.shape()[axis]);
    if (axis != exempt && wanted != resolve(x.shape()[axis])) x = x.narrow(axis, 0, wanted);
  }
  return x;
}

Tensor gather(const Tensor& x, int64_t dim, const Tensor& index) {
  const int64_t axis = wrap_axis("gather", dim, x.dim());
  const Tensor positions = with_an_axis(as_index("gather", index));
  check_covers("gather", "input", with_an_axis(x), positions, axis);
  const Tensor source = part_under(with_an_axis(x), positions, axis);
  const Tensor result = gather_along(source, positions, {.axis = axis, .subject = "gather: index"});
  return index.dim() == 0 ? as_result(result.view({})) : result;
}

Tensor index_select(const Tensor& x, int64_t dim, const Tensor& index) {
  const int64_t axis = wrap_axis("index_select", dim, x.dim());
  if (index.dim() > 1 || (x.dim() == 0 && !unify(element_count(index.shape()), 1))) {
    fail<ShapeError>("index_select: the index must be a vector, of one element for a scalar, but ",
                     "it is ", index.shape(), " for an input ", x.shape());
  }
  const Tensor source = with_an_axis(x);
  Shape shape = source.shape();
  shape[axis] = element_count(index.shape());
  const Tensor positions = spread_along(as_index("index_select", index), axis, shape);
  const Tensor result =
      gather_along(source, positions, {.axis = axis, .subject = "index_select: index"});
  return x.dim() == 0 ? as_result(result.view({})) : result;
}

Tensor take(const Tensor& x, const Tensor& index) {
  const Tensor flat = gather_along(x.flatten(), as_index("take", index).flatten(),
                                   {.wraps = true, .subject = "take: index"});
  return as_result(flat.view(index.shape()));
}

Tensor take_along_dim(const Tensor& x, const Tensor& index, std::optional<int64_t> dim) {
  constexpr std::string_view op = "take_along_dim";
  if (!dim) return take_along_dim(x.flatten(), index.flatten(), 0);
  if (index.dim() != x.dim()) {
    fail<ShapeError>(op, ": the index ", index.shape(), " must have as many axes as the input ",
                     x.shape());
  }
  const int64_t axis = existing_axis(op, *dim, x.dim());
  const auto sized = [axis](Shape shape, int64_t size) {
    shape[axis] = size;
    return shape;
  };
  const Shape lanes = common_shape(op, sized(x.shape(), 1), sized(index.shape(), 1));
  return gather_along(x.expand(sized(lanes, x.shape()[axis])),
                      as_index(op, index).expand(sized(lanes, index.shape()[axis])),
                      {.axis = axis, .wraps = true, .subject = "take_along_dim: index"});
}

}  // namespace retape
