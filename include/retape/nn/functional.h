// The functions behind layers, and losses. Python has them in `retape.nn.functional`.
#pragma once

#include <vector>

#include "retape/tensor.h"

namespace retape::nn {

struct DropoutOptions {
  double p = 0.5;
  bool training = true;
};

/// Zeroes each element with probability p, and scales the rest by 1 / (1 - p).
Tensor dropout(const Tensor& x, const DropoutOptions& options = {});

/// What a loss does with the losses of its elements.
enum class Reduction { none, mean, sum };

struct LossOptions {
  Reduction reduction = Reduction::mean;
};

/// (input - target)^2. It warns if the shapes differ, since the broadcast is seldom meant.
Tensor mse_loss(const Tensor& input, const Tensor& target, const LossOptions& options = {});

struct NllLossOptions {
  Tensor weight = {};           ///< Of each class. The mean divides by the targets' total weight.
  int64_t ignore_index = -100;  ///< A target that counts for nothing.
  Reduction reduction = Reduction::mean;
};

/// -input[target], for log-probabilities (C) or (N, C, ...) and labels () or (N, ...).
Tensor nll_loss(const Tensor& input, const Tensor& target, const NllLossOptions& options = {});

struct CrossEntropyOptions {
  Tensor weight = {};
  int64_t ignore_index = -100;
  Reduction reduction = Reduction::mean;
  double label_smoothing = 0;  ///< The share of each target that is spread over all classes.
};

/// `nll_loss` of `log_softmax`. A floating target holds probabilities, in the shape of `input`.
Tensor cross_entropy(const Tensor& input, const Tensor& target,
                     const CrossEntropyOptions& options = {});

struct ClipOptions {
  double norm_type = 2;
  bool error_if_nonfinite = false;  ///< It reads the norm, so a compiled step can't use it.
};

/// Scales the gradients so that their joint norm is at most `max_norm`. Returns the norm they had.
Tensor clip_grad_norm_(const std::vector<Tensor>& parameters, double max_norm,
                       const ClipOptions& options = {});

}  // namespace retape::nn
