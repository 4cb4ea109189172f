// Normalising each sample by itself, and comparing vectors.
#pragma once

#include <optional>

#include "retape/tensor.h"

namespace retape::nn {

struct LayerNormFunctionOptions {
  Tensor weight = {};  ///< Has the normalized shape and the input's dtype, as has the bias.
  Tensor bias = {};
  double eps = 1e-5;
};

/// Normalises the last axes, whose sizes are `normalized_shape`, as
/// `(x - mean) / sqrt(variance + eps) * weight + bias`. It is accurate however large the mean.
Tensor layer_norm(const Tensor& x, const Shape& normalized_shape,
                  const LayerNormFunctionOptions& options = {});

struct RMSNormFunctionOptions {
  Tensor weight = {};
  std::optional<double> eps = {};  ///< By default the epsilon of the dtype.
};

/// Computes `x / sqrt(mean(x^2) + eps) * weight` over the last axes, whose sizes are
/// `normalized_shape`.
Tensor rms_norm(const Tensor& x, const Shape& normalized_shape,
                const RMSNormFunctionOptions& options = {});

struct NormalizeOptions {
  double p = 2;
  Dims dim = 1;
  double eps = 1e-12;
};

/// Divides `x` by its p-norm along `dim`, or by `eps` if that is larger.
Tensor normalize(const Tensor& x, const NormalizeOptions& options = {});

struct CosineSimilarityOptions {
  int64_t dim = 1;
  double eps = 1e-8;
};

/// The dot product along `dim`, divided by both norms, each at least `eps`. The operands broadcast.
Tensor cosine_similarity(const Tensor& a, const Tensor& b,
                         const CosineSimilarityOptions& options = {});

struct PairwiseDistanceOptions {
  double p = 2;
  double eps = 1e-6;
  bool keepdim = false;
};

/// The p-norm of `a - b + eps` along the last axis. The operands broadcast.
Tensor pairwise_distance(const Tensor& a, const Tensor& b,
                         const PairwiseDistanceOptions& options = {});

/// The p-norm distance between each pair of rows i < j of a matrix, in row-major order of (i, j).
Tensor pdist(const Tensor& x, double p = 2);

}  // namespace retape::nn
