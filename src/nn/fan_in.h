// The default initial values of linear and convolutional layers.
#pragma once

#include <cmath>

#include "retape/nn/init.h"

namespace retape::nn {

/// Draws the weight, and the bias if it is defined, uniformly within ±1 / sqrt(fan_in).
inline void init_by_fan_in(int64_t fan_in, const Tensor& weight, const Tensor& bias) {
  const double bound = fan_in > 0 ? 1 / std::sqrt(fan_in) : 0;
  init::uniform_(weight, -bound, bound);
  if (bias.defined()) init::uniform_(bias, -bound, bound);
}

}  // namespace retape::nn
