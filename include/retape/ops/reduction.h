// Ops that reduce or normalise along axes. An empty `dim` means all axes.
#pragma once

#include <optional>

#include "retape/tensor.h"

namespace retape {

/// Sums pairwise, so it stays accurate along every axis. Integers and bool give int64.
Tensor sum(const Tensor& x, const Dims& dim = {}, const ReduceOptions& options = {});
Tensor mean(const Tensor& x, const Dims& dim = {}, const ReduceOptions& options = {});

/// NaN if any element is. Tied elements share the gradient.
Tensor amax(const Tensor& x, const Dims& dim = {}, const ReduceOptions& options = {});
Tensor amin(const Tensor& x, const Dims& dim = {}, const ReduceOptions& options = {});

/// The int64 index of the first extreme, or of the first NaN. Without `dim`, into the flat tensor.
Tensor argmax(const Tensor& x, std::optional<int64_t> dim = {}, const ReduceOptions& options = {});
Tensor argmin(const Tensor& x, std::optional<int64_t> dim = {}, const ReduceOptions& options = {});

/// Undoes a broadcast: sums the leading axes, and those where `shape` has size 1.
Tensor collapse_sum_to(const Tensor& x, const Shape& shape);
Tensor collapse_sum_like(const Tensor& x, const Tensor& like);

Tensor softmax(const Tensor& x, int64_t dim);
Tensor log_softmax(const Tensor& x, int64_t dim);

}  // namespace retape
