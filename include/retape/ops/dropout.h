// Dropout.
#pragma once

#include "retape/tensor.h"

namespace retape::nn {

struct DropoutOptions {
  double p = 0.5;
  bool training = true;
  bool inplace = false;
};

/// Zeroes each element with probability `p`, and scales the rest by `1 / (1 - p)`. Unless
/// `training` is true, it changes nothing.
Tensor dropout(const Tensor& x, const DropoutOptions& options = {});

/// Applies `dropout` to whole channels of (N, C, L) or (C, L).
Tensor dropout1d(const Tensor& x, const DropoutOptions& options = {});
/// Applies `dropout` to whole channels of (N, C, H, W). The first axis is the batch at any rank.
Tensor dropout2d(const Tensor& x, const DropoutOptions& options = {});
/// Applies `dropout` to whole channels of (N, C, D, H, W) or (C, D, H, W).
Tensor dropout3d(const Tensor& x, const DropoutOptions& options = {});

/// The dropout for `selu`, which keeps a mean of 0 and a variance of 1.
Tensor alpha_dropout(const Tensor& x, const DropoutOptions& options = {});

}  // namespace retape::nn
