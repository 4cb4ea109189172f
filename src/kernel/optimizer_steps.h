// What one step of an optimizer needs for a parameter, worked out in double precision.
#pragma once

#include <cmath>

#include "kernel/anywhere.h"
#include "kernel/optimizer_primitives.h"

namespace retape::kernel {

struct SgdStep {
  /// A parameter's operands.
  enum Place { weight, gradient, velocity };

  Sgd options;
  double lr;
  double momentum;
  double dampening;
  double weight_decay;
  bool is_first;  ///< The velocity holds nothing yet.
};

struct AdamStep {
  enum Place { weight, gradient, mean, square, peak };

  Adam options;
  double lr;
  double beta1;
  double beta2;
  double eps;
  double weight_decay;
  double step_size;          ///< lr / (1 - beta1^t)
  double second_correction;  ///< 1 / sqrt(1 - beta2^t)
};

/// The first operands of the primitive.
struct OptimizerSettings {
  void* const* pointers;

  RETAPE_ANYWHERE double operator[](int setting) const {
    return *static_cast<const double*>(pointers[setting]);
  }
};

RETAPE_ANYWHERE inline SgdStep step_of(const Sgd& sgd, OptimizerSettings settings,
                                       double earlier_steps) {
  return {sgd,
          settings[Sgd::lr],
          settings[Sgd::momentum],
          settings[Sgd::dampening],
          settings[Sgd::weight_decay],
          earlier_steps == 0};
}

RETAPE_ANYWHERE inline AdamStep step_of(const Adam& adam, OptimizerSettings settings,
                                        double earlier_steps) {
  const double lr = settings[Adam::lr];
  const double beta1 = settings[Adam::beta1];
  const double beta2 = settings[Adam::beta2];
  return {adam,
          lr,
          beta1,
          beta2,
          settings[Adam::eps],
          settings[Adam::weight_decay],
          lr / (1 - std::pow(beta1, earlier_steps + 1)),
          1 / std::sqrt(1 - std::pow(beta2, earlier_steps + 1))};
}

}  // namespace retape::kernel
