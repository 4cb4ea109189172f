// The linear algebra of vectors, which needs no LAPACK.

#include "core/fail.h"
#include "core/sizes.h"
#include "ops/pointwise.h"
#include "ops/precision.h"
#include "ops/tabulate.h"
#include "retape/linalg.h"
#include "retape/ops.h"

namespace retape::linalg {

Tensor cross(const Tensor& a, const Tensor& b, int64_t dim) {
  const int64_t axis = existing_axis("cross", dim, a.dim());
  if (a.dim() != b.dim() || !unify(a.shape()[axis], 3) || !unify(b.shape()[axis], 3)) {
    fail<ShapeError>("cross: ", a.shape(), " and ", b.shape(),
                     " must have as many axes, and size 3 on axis ", axis);
  }
  common_shape("cross", a.shape(), b.shape());
  if (is_half(a) || is_half(b)) return in_float32(result_type(a, b), cross, a, b, dim);
  // Component i is a[i + 1] b[i + 2] - a[i + 2] b[i + 1], with the places counted round.
  const Tensor order = tabulate<int64_t>("cross", 3, [](int64_t i) { return (i + 1) % 3; });
  const auto next = [&](const Tensor& x) { return index_select(x, axis, order); };
  return next(addcmul(a * next(b), next(a), b, -1));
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
