// Choosing how far to go along a direction of descent.
#pragma once

#include <functional>

#include "retape/tensor.h"

namespace retape::optim {

/// The loss at `t` times the direction from the start.
struct Probe {
  double t = 0;
  double loss = 0;
  double slope = 0;  ///< The derivative of the loss in t.
  Tensor gradient = {};
};

struct SearchLimits {
  int64_t probes;     ///< After the first.
  double resolution;  ///< Values of t that are nearer than this are the same.
};

/// A probe that meets the strong Wolfe conditions, or else the best that the limits allow. It tries
/// `t` first. These are algorithms 3.5 and 3.6 of Nocedal and Wright's Numerical Optimization, with
/// the constants and safeguards that make it take PyTorch's steps.
Probe strong_wolfe(const std::function<Probe(double t)>& probe, const Probe& start, double t,
                   SearchLimits limits);

}  // namespace retape::optim
