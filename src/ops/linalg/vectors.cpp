// The linear algebra of vectors, which needs no LAPACK.

#include "core/fail.h"
#include "core/sizes.h"
#include "cpu/cross_product.h"
#include "ops/on_host.h"
#include "ops/pointwise.h"
#include "ops/precision.h"
#include "retape/linalg.h"
#include "retape/ops.h"

namespace retape::linalg {
namespace {

struct Cross : Op {
  static constexpr std::string_view name = "cross";
  int64_t axis;

  void attributes(Attributes& visit) { visit("axis", axis); }

  static TensorType type(const Tensor& a, const Tensor& /*b*/) { return type_of(a); }

  void launch(const Tensor& result, const Tensor& a, const Tensor& b) const {
    const Shape& shape = result.shape();
    const Shape blocks{product({shape.begin(), shape.begin() + axis}), 3,
                       product({shape.begin() + axis + 1, shape.end()})};
    Launch launch(name, kernel::cpu::cross_product());
    launch.write(result.view(blocks)).read(a.contiguous()).read(b.contiguous()).run();
  }

  static Saves saves(int input) { return Saves::input(1 - input); }

  Tensor gradient(const Backward& pass, int input) const {
    return input == 0 ? of(pass.input(1), pass.grad()) : of(pass.grad(), pass.input(0));
  }

  // Component i is a[i + 1] b[i + 2] - a[i + 2] b[i + 1], with the places counted round.
  Tensor composite(const Tensors& inputs) const {
    const auto next = [&](const Tensor& x) { return roll(x, -1, axis); };
    return next(addcmul(inputs[0] * next(inputs[1]), next(inputs[0]), inputs[1], -1));
  }

  Tensor of(const Tensor& a, const Tensor& b) const {
    const bool has_kernel = is_on_host(a) && is_on_host(b) && a.is_floating_point() &&
                            a.dtype() == b.dtype() && a.shape() == b.shape();
    return has_kernel ? apply(*this, a, b) : composite({a, b});
  }
};

}  // namespace

Tensor cross(const Tensor& a, const Tensor& b, int64_t dim) {
  const int64_t axis = existing_axis("cross", dim, a.dim());
  if (a.dim() != b.dim() || !unify(a.shape()[axis], 3) || !unify(b.shape()[axis], 3)) {
    fail<ShapeError>("cross: ", a.shape(), " and ", b.shape(),
                     " must have as many axes, and size 3 on axis ", axis);
  }
  common_shape("cross", a.shape(), b.shape());
  if (is_half(a) || is_half(b)) return in_float32(result_type(a, b), cross, a, b, dim);
  return Cross{{}, axis}.of(a, b);
}

Tensor vecdot(const Tensor& a, const Tensor& b, int64_t dim) {
  check_floating("vecdot", result_type(a, b));
  common_shape("vecdot", a.shape(), b.shape());
  if (is_half(a) || is_half(b)) return in_float32(result_type(a, b), vecdot, a, b, dim);
  return sum(a * b, dim);
}

Tensor vector_norm(const Tensor& x, double ord, const Dims& dim, const ReduceOptions& options) {
  check_floating("vector_norm", real_dtype(x.dtype()));
  return retape::norm(x, ord, dim, options);
}

}  // namespace retape::linalg
