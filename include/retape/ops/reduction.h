// Ops that reduce, scan, sort or normalise along axes. An empty `dim` means all axes.
#pragma once

#include <optional>

#include "retape/tensor.h"

namespace retape {

/// The sum over the axes `dim`, by default all. Integers and bool give int64. Summation is
/// pairwise, so it stays accurate along every axis.
Tensor sum(const Tensor& x, const Dims& dim = {}, const ReduceOptions& options = {});
/// The arithmetic mean over the axes `dim`, by default all.
Tensor mean(const Tensor& x, const Dims& dim = {}, const ReduceOptions& options = {});

/// The product over the axes `dim`, by default all. Integers and bool give int64. The gradient is
/// exact at zeros.
Tensor prod(const Tensor& x, const Dims& dim = {}, const ReduceOptions& options = {});

/// The variance over the axes `dim`, by default all, with the divisor n - 1 unless `correction`
/// says otherwise. It is accurate however large the mean. Equal elements give exactly zero.
Tensor var(const Tensor& x, const Dims& dim = {}, const VarianceOptions& options = {});
/// The standard deviation over the axes `dim`, by default all: the square root of `var`. Equal
/// elements give exactly zero, with a gradient of zero.
Tensor std(const Tensor& x, const Dims& dim = {}, const VarianceOptions& options = {});

/// The p-norm `sum(abs(x)^p)^(1/p)` over the axes `dim`, by default all. For p = 0 it counts the
/// nonzero elements, and for an infinite p it is the extreme of `abs(x)`. Where the norm is zero,
/// so is its gradient.
Tensor norm(const Tensor& x, double p = 2, const Dims& dim = {}, const ReduceOptions& options = {});

/// Computes `log(sum(exp(x)))` over the axes `dim`, without overflow. Integers give the default
/// dtype.
Tensor logsumexp(const Tensor& x, const Dims& dim = {}, const ReduceOptions& options = {});

/// Whether any element is nonzero, over the axes `dim`. The result is bool, or uint8 from uint8.
Tensor any(const Tensor& x, const Dims& dim = {}, const ReduceOptions& options = {});
/// Whether all elements are nonzero, over the axes `dim`. The result is bool, or uint8 from uint8.
Tensor all(const Tensor& x, const Dims& dim = {}, const ReduceOptions& options = {});
/// The int64 number of nonzero elements over the axes `dim`, by default all.
Tensor count_nonzero(const Tensor& x, const Dims& dim = {});

/// The largest element over the axes `dim`, or NaN if any is. Tied elements share the gradient.
Tensor amax(const Tensor& x, const Dims& dim = {}, const ReduceOptions& options = {});
/// The smallest element over the axes `dim`, or NaN if any is. Tied elements share the gradient.
Tensor amin(const Tensor& x, const Dims& dim = {}, const ReduceOptions& options = {});

/// The int64 index of the first largest element along `dim`, or of the first NaN. Without `dim`, it
/// indexes the flattened tensor.
Tensor argmax(const Tensor& x, std::optional<int64_t> dim = {}, const ReduceOptions& options = {});
/// The int64 index of the first smallest element along `dim`, or of the first NaN. Without `dim`,
/// it indexes the flattened tensor.
Tensor argmin(const Tensor& x, std::optional<int64_t> dim = {}, const ReduceOptions& options = {});

/// The largest of all elements, or NaN if any is. Tied elements share the gradient.
Tensor max(const Tensor& x);
/// The smallest of all elements, or NaN if any is. Tied elements share the gradient.
Tensor min(const Tensor& x);
/// With `dim`, the largest values along that axis, and their indices. Of tied elements, the first
/// takes the whole gradient.
ValuesAndIndices max(const Tensor& x, int64_t dim, const ReduceOptions& options = {});
/// With `dim`, the smallest values along that axis, and their indices. Of tied elements, the first
/// takes the whole gradient.
ValuesAndIndices min(const Tensor& x, int64_t dim, const ReduceOptions& options = {});

/// The values in ascending order along `dim`, and their int64 indices in `x`. Equal elements keep
/// their order, and NaN is the largest.
ValuesAndIndices sort(const Tensor& x, int64_t dim = -1, const SortOptions& options = {});
/// The int64 indices that sort `x` along `dim`. Equal elements keep their order, and NaN is the
/// largest.
Tensor argsort(const Tensor& x, int64_t dim = -1, const SortOptions& options = {});
/// The `k` largest values along `dim`, in descending order, and their int64 indices.
ValuesAndIndices topk(const Tensor& x, int64_t k, int64_t dim = -1,
                      const TopkOptions& options = {});

/// The running sums along `dim`, accumulated in double precision. Integers and bool give int64,
/// unless `dtype` names a type to convert to first.
Tensor cumsum(const Tensor& x, int64_t dim, std::optional<Dtype> dtype = {});
/// The running products along `dim`, accumulated in double precision. Integers and bool give int64,
/// unless `dtype` names a type to convert to first. The gradient is exact at zeros.
Tensor cumprod(const Tensor& x, int64_t dim, std::optional<Dtype> dtype = {});

/// The largest value so far along `dim`, and the latest index that has it. NaN propagates.
ValuesAndIndices cummax(const Tensor& x, int64_t dim);
/// The smallest value so far along `dim`, and the latest index that has it. NaN propagates.
ValuesAndIndices cummin(const Tensor& x, int64_t dim);
/// Computes `log(cumsum(exp(x)))` along `dim`, without overflow or underflow.
Tensor logcumsumexp(const Tensor& x, int64_t dim);

/// Undoes a broadcast from `shape`: sums `x` over its extra leading axes, and over the axes where
/// `shape` has size 1. This is the gradient of broadcasting.
Tensor collapse_sum_to(const Tensor& x, const Shape& shape);
/// Undoes a broadcast: sums `x` down to the shape of `like`, as `collapse_sum_to` does.
Tensor collapse_sum_like(const Tensor& x, const Tensor& like);

/// Computes `exp(x) / sum(exp(x))` along `dim`, without overflow.
Tensor softmax(const Tensor& x, int64_t dim);
/// Computes `x - logsumexp(x)` along `dim`, which is more accurate than `log(softmax(x))`.
Tensor log_softmax(const Tensor& x, int64_t dim);

}  // namespace retape
