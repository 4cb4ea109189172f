#include "ops/gather.h"

#include "core/dtypes.h"
#include "core/fail.h"
#include "core/sizes.h"
#include "ops/pointwise.h"
#include "retape/ops/indexing.h"

namespace retape {
namespace {

struct Gather : Op {
  static constexpr std::string_view name = "gather";
  kernel::Indexed how;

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
};

struct Scatter : Op {
  static constexpr std::string_view name = "scatter_add";
  kernel::Indexed how;
  int64_t size;

  TensorType type(const Tensor& values, const Tensor& /*index*/) const {
    TensorType result = type_of(values);
    result.shape[how.axis] = size;
    return result;
  }

  void launch(const Tensor& result, const Tensor& values, const Tensor& index) const {
    launch_fill(result, 0);
    Launch(name, kernel::ScatterAdd{how}).update(result).read(values).read(index).run();
  }

  static Saves saves(int /*input*/) { return Saves::input(1); }

  Tensor gradient(const Backward& pass, int /*input*/) const {
    return gather_along(pass.grad(), pass.input(1), how);
  }
};

Tensor with_an_axis(const Tensor& x) { return x.dim() == 0 ? x.view({1}) : x; }

}  // namespace

Tensor gather_along(const Tensor& x, const Tensor& index, const kernel::Indexed& how) {
  return apply(Gather{{}, how}, x, index);
}

Tensor scatter_along(const Tensor& values, const Tensor& index, const kernel::Indexed& how,
                     int64_t size) {
  return apply(Scatter{{}, how, size}, values, index);
}

Tensor as_index(std::string_view op, const Tensor& index) {
  if (kind_of(index.dtype()) != Kind::integer) {
    fail<DtypeError>(op, ": indices must be integers, such as int64, but they are ", index.dtype());
  }
  return index.to(int64);
}

Tensor gather(const Tensor& x, int64_t dim, const Tensor& index) {
  const int64_t axis = wrap_axis("gather", dim, x.dim());
  Tensor source = with_an_axis(x);
  const Tensor positions = with_an_axis(as_index("gather", index));
  if (positions.dim() != source.dim()) {
    fail<ShapeError>("gather: the index ", index.shape(), " must have as many axes as the input ",
                     x.shape());
  }
  for (int64_t other = 0; other < source.dim(); ++other) {
    const int64_t wanted = resolve(positions.shape()[other]);
    const int64_t size = resolve(source.shape()[other]);
    if (other == axis || wanted == size) continue;
    if (wanted > size && !is_unknown(size)) {
      fail<ShapeError>("gather: the index ", index.shape(), " is larger than the input ", x.shape(),
                       " on axis ", other);
    }
    source = source.narrow(other, 0, wanted);
  }
  const Tensor result = gather_along(source, positions, {.axis = axis, .subject = "gather: index"});
  return index.dim() == 0 ? result.view({}) : result;
}

Tensor index_select(const Tensor& x, int64_t dim, const Tensor& index) {
  const int64_t axis = wrap_axis("index_select", dim, x.dim());
  if (index.dim() > 1 || (x.dim() == 0 && !unify(element_count(index.shape()), 1))) {
    fail<ShapeError>("index_select: the index must be a vector, of one element for a scalar, but ",
                     "it is ", index.shape(), " for an input ", x.shape());
  }
  const Tensor source = with_an_axis(x);
  Shape along = Shape::filled(source.dim(), 1);
  Shape shape = source.shape();
  along[axis] = shape[axis] = element_count(index.shape());
  const Tensor positions = as_index("index_select", index).view(along).expand(shape);
  const Tensor result =
      gather_along(source, positions, {.axis = axis, .subject = "index_select: index"});
  return x.dim() == 0 ? result.view({}) : result;
}

}  // namespace retape
