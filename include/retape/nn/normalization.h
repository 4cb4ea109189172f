// The layers of the functions in `retape/ops/normalization.h`.
#pragma once

#include <optional>

#include "retape/nn/module.h"
#include "retape/ops/normalization.h"

namespace retape::nn {

/// The layer of `cosine_similarity`.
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

/// The layer of `pairwise_distance`.
class PairwiseDistance : public Module {
 public:
  PairwiseDistance() = default;
  explicit PairwiseDistance(const PairwiseDistanceOptions& options) : options_(options) {}
  Tensor operator()(const Tensor& a, const Tensor& b) const {
    return pairwise_distance(a, b, options_);
  }

 private:
  PairwiseDistanceOptions options_;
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
