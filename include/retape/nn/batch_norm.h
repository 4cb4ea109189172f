// The layers of the functions in `retape/ops/batch_norm.h`.
#pragma once

#include <optional>

#include "retape/nn/module.h"
#include "retape/ops/batch_norm.h"

namespace retape::nn {

struct BatchNormOptions {
  double eps = 1e-5;
  std::optional<double> momentum = 0.1;  ///< If empty, all batches so far count equally.
  bool affine = true;                    ///< Whether there are a weight and a bias.
  bool track_running_stats = true;       ///< Otherwise evaluation too uses the batch's statistics.
  std::optional<Dtype> dtype = {};
  std::optional<Device> device = {};
};

/// What the batch norms and the instance norms hold.
class ChannelNorm : public Module {
 public:
  Parameter weight;
  Parameter bias;
  Buffer running_mean;
  Buffer running_var;
  Buffer num_batches_tracked;

  void reset_running_stats() const;
  void reset_parameters() const;
  void members(Visitor& visit) override;

 protected:
  ChannelNorm(int64_t num_features, const BatchNormOptions& options);

  double eps_;
  std::optional<double> momentum_;
};

/// `batch_norm` by the batch's statistics in training, and by running statistics in evaluation.
template <int axes>
struct BatchNorm : ChannelNorm {
  explicit BatchNorm(int64_t num_features, const BatchNormOptions& options = {})
      : ChannelNorm(num_features, options) {}
  Tensor operator()(const Tensor& x) const;
};

using BatchNorm1d = BatchNorm<1>;  ///< For (N, C) and (N, C, L).
using BatchNorm2d = BatchNorm<2>;  ///< For (N, C, H, W).
using BatchNorm3d = BatchNorm<3>;  ///< For (N, C, D, H, W).

struct InstanceNormOptions {
  double eps = 1e-5;
  double momentum = 0.1;
  bool affine = false;
  bool track_running_stats = false;  ///< Keep statistics for evaluation.
  std::optional<Dtype> dtype = {};
  std::optional<Device> device = {};
};

/// `instance_norm` of an input with that many spatial axes, with or without a batch.
template <int axes>
struct InstanceNorm : ChannelNorm {
  explicit InstanceNorm(int64_t num_features, const InstanceNormOptions& options = {});
  Tensor operator()(const Tensor& x) const;
};

using InstanceNorm1d = InstanceNorm<1>;
using InstanceNorm2d = InstanceNorm<2>;
using InstanceNorm3d = InstanceNorm<3>;

/// The layer of `local_response_norm`.
class LocalResponseNorm : public Module {
 public:
  explicit LocalResponseNorm(int64_t size, const LocalResponseNormOptions& options = {})
      : size_(size), options_(options) {}
  Tensor operator()(const Tensor& x) const { return local_response_norm(x, size_, options_); }

 private:
  int64_t size_;
  LocalResponseNormOptions options_;
};

struct GroupNormOptions {
  double eps = 1e-5;
  bool affine = true;
  std::optional<Dtype> dtype = {};
  std::optional<Device> device = {};
};

/// `group_norm` with a weight that starts at one, and a bias that starts at zero.
class GroupNorm : public Module {
 public:
  Parameter weight;
  Parameter bias;

  GroupNorm(int64_t num_groups, int64_t num_channels, const GroupNormOptions& options = {});

  void reset_parameters() const;
  Tensor operator()(const Tensor& x) const { return group_norm(x, groups_, {weight, bias, eps_}); }
  void members(Visitor& visit) override;

 private:
  int64_t groups_;
  double eps_;
};

}  // namespace retape::nn
