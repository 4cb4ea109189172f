// Summaries of samples: moments, order statistics and counts.

#include <cmath>

#include "core/fail.h"
#include "dispatch/as_result.h"
#include "ops/indexing/gather.h"
#include "ops/on_host.h"
#include "ops/pointwise.h"
#include "ops/precision.h"
#include "ops/reduction/reduce.h"
#include "ops/require.h"
#include "retape/ops.h"

namespace retape {
namespace {

// The lanes of a tensor along one axis, from each of which one element is chosen.
struct Lanes {
  Lanes(std::string_view op, const Tensor& input, int64_t dim, const ReduceOptions& options)
      : x(with_an_axis(input.to(options.dtype.value_or(input.dtype())))),
        axis(wrap_axis(op, dim, input.dim())),
        length(x.size(axis)),
        result(ReducedAxes::of(op, input, dim, options.keepdim).result_shape(input.shape())) {
    if (length == 0) {
      fail<IndexError>(op, ": there are no elements to choose from in a tensor ", x.shape());
    }
  }

  ValuesAndIndices at(const Tensor& places) const {
    return {as_result(gather_along(x, places, {axis}).view(result)), places.view(result)};
  }

  Tensor x;
  int64_t axis;
  int64_t length;
  Shape result;
};

// The elements of sorted rows at ranks that need not be whole.
Tensor at_ranks(const Tensor& rows, const Tensor& ranks, QuantileOptions::Interpolation how) {
  const auto at = [&](const Tensor& whole) { return gather(rows, -1, whole.to(int64)); };
  using enum QuantileOptions::Interpolation;
  if (how == lower) return at(floor(ranks));
  if (how == higher) return at(ceil(ranks));
  if (how == nearest) return at(round(ranks));
  const Tensor below = at(floor(ranks));
  const Tensor above = at(ceil(ranks));
  return how == midpoint ? lerp(below, above, 0.5) : lerp(below, above, frac(ranks));
}

// The weights of `x`'s columns, in its dtype. They are ones if there are none.
Tensor observation_weights(const Tensor& weights, const Tensor& x, bool are_counts) {
  const Shape shape{x.shape()[1]};
  if (!weights.defined()) return ones(shape, {x.dtype(), x.device()});
  if (!unify(weights.shape(), shape)) {
    fail<ShapeError>("cov: the weights must be ", shape, ", but they are ", weights.shape());
  }
  if (weights.is_floating_point() == are_counts) {
    fail<DtypeError>("cov: ", are_counts ? "fweights must be integers" : "aweights must be real",
                     ", but they are ", weights.dtype());
  }
  require("cov", "weights must not be negative", weights >= 0, weights);
  return weights.to(x.dtype());
}

Tensor weighted_covariance(const Tensor& x, const CovarianceOptions& options) {
  const Tensor importance = observation_weights(options.aweights, x, false);
  const Tensor weights = observation_weights(options.fweights, x, true) * importance;
  const Tensor total = sum(weights);
  if (options.fweights.defined() || options.aweights.defined()) {
    require("cov", "the sum of the weights must not be zero", total != 0, total);
  }
  const Tensor deviation = x - sum(x * weights, 1, {.keepdim = true}) / total;
  const Tensor freedom = total - options.correction * sum(weights * importance) / total;
  return matmul(deviation * weights, deviation, {.transpose_b = true}) / clamp_min(freedom, 0);
}

// The bins are dense, and known to be in range.
Tensor counts_of(const Tensor& bins, int64_t length) {
  Tensor counts = zeros({length}, {int64, cpu});
  auto* const count_of = counts.data<int64_t>();
  const std::span values(bins.data<const int64_t>(), bins.numel());
#pragma GCC unroll 4
  for (const int64_t bin : values) ++count_of[bin];
  return counts;
}

}  // namespace

Tensor nanmean(const Tensor& input, const Dims& dim, const ReduceOptions& options) {
  const Tensor x = input.to(options.dtype.value_or(input.dtype()));
  check_floating("nanmean", x.dtype());
  const ReduceOptions keep{.keepdim = options.keepdim};
  if (is_half(x)) return in_float32(sum_dtype_of(x), nanmean, x, dim, keep);
  return nansum(x, dim, keep) / sum(!isnan(x), dim, keep);
}

MinAndMax aminmax(const Tensor& x, const Dims& dim, const ReduceOptions& options) {
  return {amin(x, dim, options), amax(x, dim, options)};
}

SpreadAndMean var_mean(const Tensor& x, const Dims& dim, const VarianceOptions& options) {
  return {var(x, dim, options), mean(x, dim, {.keepdim = options.keepdim})};
}

SpreadAndMean std_mean(const Tensor& x, const Dims& dim, const VarianceOptions& options) {
  return {retape::std(x, dim, options), mean(x, dim, {.keepdim = options.keepdim})};
}

ValuesAndIndices kthvalue(const Tensor& x, int64_t k, int64_t dim, const ReduceOptions& options) {
  const Lanes lanes("kthvalue", x, dim, options);
  if (k < 1 || k > lanes.length) {
    fail<ShapeError>("kthvalue: k must be from 1 to ", lanes.length, ", but it is ", k);
  }
  return lanes.at(place_of_rank("kthvalue", lanes.x, lanes.axis, k - 1));
}

ValuesAndIndices median(const Tensor& x, int64_t dim, const ReduceOptions& options) {
  const Lanes lanes("median", x, dim, options);
  const Tensor middle = place_of_rank("median", lanes.x, lanes.axis, (lanes.length - 1) / 2);
  const auto [has_nan, first_nan] = max(isnan(lanes.x), lanes.axis, {.keepdim = true});
  return lanes.at(where(has_nan, first_nan, middle));
}

Tensor median(const Tensor& x) {
  if (x.numel() == 0 && x.is_floating_point()) return mean(x);
  const Tensor middle = median(x.detach().flatten(), 0).values;
  if (!x.is_floating_point() || !needs_tape(x)) return middle;
  return max(where(x > middle, -INFINITY, x));
}

Tensor quantile(const Tensor& x, const TensorOrScalar& q, std::optional<int64_t> dim,
                const QuantileOptions& options) {
  check_floating("quantile", x.dtype());
  if (is_half(x)) return in_float32(x.dtype(), quantile, x, q, dim, options);
  const Tensor shares = in_dtype(q, x.dtype());
  if (shares.dim() > 1) {
    fail<ShapeError>("quantile: q must be a number or a vector, but it is ", shares.shape());
  }
  const Tensor lanes =
      dim ? movedim(with_an_axis(x), wrap_axis("quantile", *dim, x.dim()), -1) : x.flatten();
  const int64_t last = lanes.size(-1) - 1;
  if (last < 0) fail<ShapeError>("quantile: a tensor ", x.shape(), " has no elements to rank");
  if (q.tensor() || !(q.number().to<double>() >= 0 && q.number().to<double>() <= 1)) {
    require("quantile", "q must be from 0 to 1", (shares >= 0) & (shares <= 1), shares);
  }
  const Tensor rows = sort(lanes).values;
  // A NaN is sorted last, and stands for every quantile of its row.
  const Tensor ranks = where(isnan(rows.narrow(-1, last, 1)), last, shares * last);
  Shape shape = ReducedAxes::of("quantile", x, dim ? Dims(*dim) : Dims(), options.keepdim)
                    .result_shape(x.shape());
  if (shares.dim() == 1) shape.insert(0, shares.shape()[0]);
  const Tensor values = at_ranks(rows, ranks, options.interpolation);
  return as_result(movedim(values, -1, 0).contiguous().view(shape));
}

Tensor cov(const Tensor& x, const CovarianceOptions& options) {
  if (x.dim() > 2) {
    fail<ShapeError>("cov: the input must be (variables, observations), but it is ", x.shape());
  }
  const Tensor rows = to_floating(atleast_2d(x));
  return as_result(squeeze(in_float32(sum_dtype_of(rows), weighted_covariance, rows, options)));
}

Tensor corrcoef(const Tensor& x) {
  const Tensor c = cov(x);
  if (c.dim() == 0) return c / c;  // NOLINT(misc-redundant-expression): NaN without a variance.
  const Tensor deviation = sqrt(diagonal(c));
  return clamp(c / deviation.unsqueeze(1) / deviation, -1, 1);
}

Tensor histc(const Tensor& input, int64_t bins, double min, double max) {
  check_floating("histc", input.dtype());
  if (bins < 1) fail<ValueError>("histc: bins must be at least 1, but it is ", bins);
  if (!(min <= max) || std::isinf(max - min)) {
    fail<ValueError>("histc: [", min, ", ", max, "] is no finite range");
  }
  check_sizes("histc", {bins});
  const Tensor x = widened(input.detach()).flatten();
  MinAndMax range{constant(min, x.dtype()), constant(max, x.dtype())};
  if (min == max && x.numel() > 0) {
    require("histc", "without a range, the elements must be finite", isfinite(x), x);
    const auto [least, most] = aminmax(x);
    range = {where(least == most, least - 1, least), where(least == most, most + 1, most)};
  }
  const Tensor place = (x - range.min) * bins / (range.max - range.min);
  const Tensor is_inside = (x >= range.min) & (x <= range.max);
  const Tensor bin = clamp(where(is_inside, place, 0).to(int64), 0, bins - 1);
  return scatter_along(is_inside.to(int64), bin, {}, bins).to(input.dtype());
}

Tensor bincount(const Tensor& x, const Tensor& weights, int64_t minlength) {
  if (x.dim() != 1 || (weights.defined() && !unify(weights.shape(), x.shape()))) {
    fail<ShapeError>("bincount: the input ", x.shape(), " must be a vector, and any weights too, ",
                     "of the same length");
  }
  if (minlength < 0) fail<ValueError>("bincount: minlength ", minlength, " is negative");
  const Tensor bin = as_index("bincount", x);
  int64_t length = minlength;
  if (x.numel() > 0) {
    if (const auto least = min(bin).item<int64_t>(); least < 0) {
      fail<ValueError>("bincount: the elements must not be negative, but one is ", least);
    }
    length = std::max(minlength, max(bin).item<int64_t>() + 1);
  }
  if (!weights.defined() && is_on_host(bin)) return counts_of(bin.contiguous(), length);
  const Tensor terms = !weights.defined() ? ones({}, {int64, bin.device()}).expand(bin.shape())
                       : weights.dtype() == float32 ? weights
                                                    : weights.to(float64);
  return scatter_along(terms, bin, {.subject = "bincount: element"}, length);
}

}  // namespace retape
