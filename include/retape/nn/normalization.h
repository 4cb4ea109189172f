// Normalising each sample by itself.
#pragma once

#include <optional>

#include "retape/nn/module.h"

namespace retape::nn {

struct LayerNormFunctionOptions {
  Tensor weight = {};  ///< These two have the normalized shape, and the input's dtype.
  Tensor bias = {};
  double eps = 1e-5;
};

/// (x - mean) / sqrt(variance + eps) weight + bias over the last axes, which `normalized_shape`
/// gives. It is accurate however large the mean.
Tensor layer_norm(const Tensor& x, const Shape& normalized_shape,
                  const LayerNormFunctionOptions& options = {});

struct RMSNormFunctionOptions {
  Tensor weight = {};
  std::optional<double> eps = {};  ///< By default the epsilon of the dtype.
};

/// x / sqrt(mean(x^2) + eps) weight over the last axes, which `normalized_shape` gives.
Tensor rms_norm(const Tensor& x, const Shape& normalized_shape,
                const RMSNormFunctionOptions& options = {});

struct NormalizeOptions {
  double p = 2;
  Dims dim = 1;
  double eps = 1e-12;
};

/// x over its p-norm along `dim`, or over eps if that is larger.
Tensor normalize(const Tensor& x, const NormalizeOptions& options = {});

struct CosineSimilarityOptions {
  int64_t dim = 1;
  double eps = 1e-8;
};

/// The dot product along `dim` over both norms, each at least eps. The operands broadcast.
Tensor cosine_similarity(const Tensor& a, const Tensor& b,
                         const CosineSimilarityOptions& options = {});

class CosineSimilarity : public Module {
 public:
  CosineSimilarity() = default;
  explicit CosineSimilarity(const CosineSimilarityOptions& options) : options_(options) {}
  Tensor operator()(const Tensor& a, const Tensor& b) const {
    return cosine_similarity(a, b, options_);
  }

 private:
  CosineSimilarityOptions options_;
};

struct LayerNormOptions {
  double eps = 1e-5;
  bool elementwise_affine = true;  ///< Whether there are any parameters.
  bool bias = true;
  std::optional<Dtype> dtype = {};
  std::optional<Device> device = {};
};

/// `layer_norm` with a weight that starts at one, and a bias that starts at zero.
class LayerNorm : public Module {
 public:
  Parameter weight;
  Parameter bias;

  explicit LayerNorm(const Dims& normalized_shape, const LayerNormOptions& options = {});

  void reset_parameters() const;
  Tensor operator()(const Tensor& x) const;
  void members(Visitor& visit) override;

 private:
  Shape normalized_shape_;
  double eps_;
};

struct RMSNormOptions {
  std::optional<double> eps = {};
  bool elementwise_affine = true;
  std::optional<Dtype> dtype = {};
  std::optional<Device> device = {};
};

/// `rms_norm` with a weight that starts at one.
class RMSNorm : public Module {
 public:
  Parameter weight;

  explicit RMSNorm(const Dims& normalized_shape, const RMSNormOptions& options = {});

  void reset_parameters() const;
  Tensor operator()(const Tensor& x) const;
  void members(Visitor& visit) override;

 private:
  Shape normalized_shape_;
  std::optional<double> eps_;
};

}  // namespace retape::nn
