// The linear algebra of vectors, which needs no LAPACK.

#include "core/fail.h"
#include "core/sizes.h"
#include "ops/pointwise.h"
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
  const std::vector<Tensor> x = split_with_sizes(a, {1, 1, 1}, axis);
  const std::vector<Tensor> y = split_with_sizes(b, {1, 1, 1}, axis);
  const auto component = [&](int i, int j) { return addcmul(x[i] * y[j], x[j], y[i], -1); };
  return cat({component(1, 2), component(2, 0), component(0, 1)}, axis);
}

Tensor vector_norm(const Tensor& x, double ord, const Dims& dim, const ReduceOptions& options) {
  check_floating("vector_norm", x.dtype());
  return norm(x, ord, dim, options);
}

}  // namespace retape::linalg
