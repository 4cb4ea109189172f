// Normalising the channels of an input (N, C, ...). Weight, bias and running statistics are (C), or
// undefined.
#pragma once

#include <optional>

#include "retape/tensor.h"

namespace retape::nn {

struct BatchNormFunctionOptions {
  Tensor weight = {};
  Tensor bias = {};
  /// Use the batch's own statistics, and move the running statistics toward them by `momentum`.
  bool training = false;
  double momentum = 0.1;
  double eps = 1e-5;
};

/// Normalises each channel of (N, C, ...) over all other axes, as
/// `(x - mean) / sqrt(variance + eps) * weight + bias`. The weight, the bias and the running
/// statistics are (C), and optional.
Tensor batch_norm(const Tensor& x, const Tensor& running_mean, const Tensor& running_var,
                  const BatchNormFunctionOptions& options = {});

struct GroupNormFunctionOptions {
  Tensor weight = {};
  Tensor bias = {};
  double eps = 1e-5;
};

/// Splits the channels of (N, C, ...) into `num_groups` groups, and normalises each group of each
/// sample to mean 0 and variance 1. The optional weight and bias are (C).
Tensor group_norm(const Tensor& x, int64_t num_groups,
                  const GroupNormFunctionOptions& options = {});

struct InstanceNormFunctionOptions {
  Tensor running_mean = {};
  Tensor running_var = {};
  Tensor weight = {};
  Tensor bias = {};
  /// Use each sample's own statistics, and move the running statistics toward their mean by
  /// `momentum`.
  bool use_input_stats = true;
  double momentum = 0.1;
  double eps = 1e-5;
};

/// Normalises each channel of each sample of (N, C, ...) to mean 0 and variance 1. The weight, the
/// bias and the running statistics are (C), and optional.
Tensor instance_norm(const Tensor& x, const InstanceNormFunctionOptions& options = {});

struct LocalResponseNormOptions {
  double alpha = 1e-4;
  double beta = 0.75;
  double k = 1;
};

/// Computes `x / (k + alpha * m)^beta`, where m is the mean square over `size` neighbouring
/// channels.
Tensor local_response_norm(const Tensor& x, int64_t size,
                           const LocalResponseNormOptions& options = {});

}  // namespace retape::nn
