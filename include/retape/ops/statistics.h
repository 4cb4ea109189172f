// Summaries of samples, distances, and calculus on samples. An empty `dim` means all axes.
#pragma once

#include <optional>
#include <vector>

#include "retape/tensor.h"

namespace retape {

/// The sum over the axes `dim`, by default all, in which NaN counts as zero.
Tensor nansum(const Tensor& x, const Dims& dim = {}, const ReduceOptions& options = {});
/// The mean of the elements that aren't NaN, over the axes `dim`, by default all.
Tensor nanmean(const Tensor& x, const Dims& dim = {}, const ReduceOptions& options = {});

struct MinAndMax {
  Tensor min;
  Tensor max;
};

/// The smallest and the largest element over the axes `dim`, as `amin` and `amax` give them.
MinAndMax aminmax(const Tensor& x, const Dims& dim = {}, const ReduceOptions& options = {});

struct SpreadAndMean {
  Tensor spread;
  Tensor mean;
};

/// The variance and the mean over the axes `dim`, as `var` and `mean` give them.
SpreadAndMean var_mean(const Tensor& x, const Dims& dim = {}, const VarianceOptions& options = {});
/// The standard deviation and the mean over the axes `dim`, as `std` and `mean` give them.
SpreadAndMean std_mean(const Tensor& x, const Dims& dim = {}, const VarianceOptions& options = {});

/// The k-th smallest value along `dim`, counted from 1, and its index.
ValuesAndIndices kthvalue(const Tensor& x, int64_t k, int64_t dim = -1,
                          const ReduceOptions& options = {});
/// The middle element, or the lower of the two, or NaN if any is. Tied elements share the gradient.
Tensor median(const Tensor& x);
/// With `dim`, the medians along that axis, and their indices, which take the whole gradient.
ValuesAndIndices median(const Tensor& x, int64_t dim, const ReduceOptions& options = {});

struct QuantileOptions {
  /// What a quantile is that falls between two elements.
  enum class Interpolation { linear, lower, higher, midpoint, nearest };

  bool keepdim = false;
  Interpolation interpolation = Interpolation::linear;
};

/// The value below which the share `q` of the elements lies. A vector `q` adds a first axis.
Tensor quantile(const Tensor& x, const TensorOrScalar& q, std::optional<int64_t> dim = {},
                const QuantileOptions& options = {});

struct CovarianceOptions {
  int64_t correction = 1;
  Tensor fweights = {};  ///< How often each observation was made, as integers.
  Tensor aweights = {};  ///< How much each observation counts, as reals.
};

/// The covariance matrix of `x` (variables, observations). One variable gives a scalar.
Tensor cov(const Tensor& x, const CovarianceOptions& options = {});
/// The matrix of Pearson's correlation coefficients of `x` (variables, observations).
Tensor corrcoef(const Tensor& x);

/// The counts in `bins` equal parts of [min, max], or of the data's range if the bounds are equal.
Tensor histc(const Tensor& x, int64_t bins = 100, double min = 0, double max = 0);
/// How often each of 0, 1, 2 and so on occurs in a vector, or the sum of its weights. The result's
/// length depends on values.
Tensor bincount(const Tensor& x, const Tensor& weights = {}, int64_t minlength = 0);

/// The p-norm of `a - b` over all elements. The operands broadcast.
Tensor dist(const Tensor& a, const Tensor& b, double p = 2);

struct CdistOptions {
  /// Whether Euclidean distances come from a matrix product, which is faster, but loses half the
  /// digits of close points. By default they do for more than 25 rows.
  std::optional<bool> use_mm = {};
};

/// The distances (..., p, r) in the p-norm from the rows of `a` (..., p, m) to those of `b`.
Tensor cdist(const Tensor& a, const Tensor& b, double p = 2, const CdistOptions& options = {});

/// Scales down each slice along `dim` whose p-norm is above `maxnorm`, to that norm.
Tensor renorm(const Tensor& x, double p, int64_t dim, double maxnorm);

struct DiffOptions {
  Tensor prepend = {};  ///< Joined to the input first.
  Tensor append = {};
};

/// Subtracts from each element the one before it along `dim`, `n` times over. Bools give whether
/// they differ.
Tensor diff(const Tensor& x, int64_t n = 1, int64_t dim = -1, const DiffOptions& options = {});

/// The integral of samples by the trapezoid rule. `x` is their spacing as a number or a scalar, or
/// their coordinates: a vector along `dim`, or a tensor that broadcasts with `y`.
Tensor trapezoid(const Tensor& y, const TensorOrScalar& x = 1, int64_t dim = -1);
/// The running integral by the trapezoid rule, up to each sample but the first. `x` is the spacing
/// or the coordinates, as in `trapezoid`.
Tensor cumulative_trapezoid(const Tensor& y, const TensorOrScalar& x = 1, int64_t dim = -1);

struct GradientOptions {
  /// For each axis, or once for all: the step as a scalar, or the coordinates. By default it is 1.
  std::vector<Tensor> spacing = {};
  Dims dim = {};
  int64_t edge_order = 1;  ///< The order of the one-sided differences at the ends: 1 or 2.
};

/// Estimates the slopes of sampled values along each axis, by central differences. This is
/// numerical, and unrelated to autograd.
std::vector<Tensor> gradient(const Tensor& y, const GradientOptions& options = {});

}  // namespace retape
