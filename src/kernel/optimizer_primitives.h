// The optimizers that have a fused kernel.
#pragma once

#include "kernel/side_effect.h"

namespace retape::kernel {

/// Updates many parameters at once. Operands, all dense: the settings, as float64 scalars; then for
/// each parameter itself, its gradient, and with momentum its buffer and its float64 step count.
struct Sgd {
  enum Setting { lr, momentum, dampening, weight_decay, settings };

  bool has_momentum = false;
  bool nesterov = false;
  bool maximize = false;

  int operands_per_parameter() const { return has_momentum ? 4 : 2; }
  static constexpr SideEffect side_effect() { return SideEffect::none; }
  bool operator==(const Sgd&) const = default;
};

/// As Sgd. Each parameter brings itself, its gradient, both moments, with amsgrad the largest
/// second moment, and its float64 step count.
struct Adam {
  enum Setting { lr, beta1, beta2, eps, weight_decay, settings };

  bool decoupled_weight_decay = false;
  bool amsgrad = false;
  bool maximize = false;

  int operands_per_parameter() const { return amsgrad ? 6 : 5; }
  static constexpr SideEffect side_effect() { return SideEffect::none; }
  bool operator==(const Adam&) const = default;
};

}  // namespace retape::kernel
