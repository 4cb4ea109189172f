// Vectors over their norms, and distances between vectors.

#include <cmath>

#include "core/fail.h"
#include "core/sizes.h"
#include "ops/images/images.h"
#include "ops/pointwise.h"
#include "ops/precision.h"
#include "retape/ops.h"
#include "retape/ops/normalization.h"

namespace retape::nn {

Tensor normalize(const Tensor& x, const NormalizeOptions& options) {
  if (is_half(x)) return in_float32(sum_dtype_of(x), normalize, x, options);
  check_floating("normalize", x.dtype());
  Axes::of("normalize", options.dim, x.dim());
  return x / clamp_min(norm(x, options.p, options.dim, {.keepdim = true}), options.eps);
}

Tensor cosine_similarity(const Tensor& a, const Tensor& b, const CosineSimilarityOptions& options) {
  constexpr std::string_view op = "cosine_similarity";
  const Dtype dtype = result_type(a, b);
  check_floating(op, dtype);
  if (is_half(dtype)) {
    return in_float32(sum_dtype_of(a.dtype() == dtype ? a : b), cosine_similarity, a, b, options);
  }
  const Shape shape = common_shape(op, a.shape(), b.shape());
  const int64_t axis = wrap_axis(op, options.dim, shape.size());

  // An operand is broadcast only along the axis, so that each distinct norm is computed once.
  const auto length = [&](const Tensor& x) {
    Shape own = x.shape();
    while (own.size() < shape.size()) own.insert(0, 1);
    if (!own.empty() && own[axis] == 1 && shape[axis] > 1) {
      const Tensor single = norm(x.to(dtype).expand(own), 2, axis);
      return clamp_min(single * std::sqrt(shape[axis]), options.eps);
    }
    if (!own.empty()) own[axis] = shape[axis];
    return clamp_min(norm(x.to(dtype).expand(own), 2, axis), options.eps);
  };
  return sum(a * b, axis) / length(a) / length(b);
}

Tensor pairwise_distance(const Tensor& a, const Tensor& b, const PairwiseDistanceOptions& options) {
  if (is_half(result_type(a, b))) {
    return in_float32(sum_dtype_of(is_half(a) ? a : b), pairwise_distance, a, b, options);
  }
  common_shape("pairwise_distance", a.shape(), b.shape());
  return norm(a - b + options.eps, options.p, -1, {.keepdim = options.keepdim});
}

Tensor pdist(const Tensor& x, double p) {
  constexpr std::string_view op = "pdist";
  if (is_half(x)) return in_float32(sum_dtype_of(x), pdist, x, p);
  check_floating(op, x.dtype());
  if (x.dim() != 2) fail<ShapeError>(op, ": the input must be a matrix, but it is ", x.shape());
  if (!(p >= 0)) fail<ValueError>(op, ": p must not be negative, but it is ", p);
  const int64_t rows = x.size(0);
  check_sizes(op, {rows, rows});
  const auto side = [&](bool is_second) {
    int64_t first = 0;
    int64_t second = 0;
    return index_select(x, 0, tabulate<int64_t>(op, rows * (rows - 1) / 2, [&](int64_t /*pair*/) {
                          if (++second == rows) second = ++first + 1;
                          return is_second ? second : first;
                        }));
  };
  // With no columns, all rows are the same, by any norm.
  return norm(side(false) - side(true), x.shape()[1] == 0 ? 1 : p, 1);
}

}  // namespace retape::nn
