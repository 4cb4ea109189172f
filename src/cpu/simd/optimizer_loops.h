// One step of an optimizer on part of one parameter, for the current `simd_target()`.
#pragma once

#include "cpu/threads.h"
#include "kernel/kernel.h"

namespace retape::kernel::cpu {

struct SgdStep {
  Sgd options;
  double lr;
  double momentum;
  double dampening;
  double weight_decay;
  bool is_first;  ///< The buffer holds nothing yet.
};

struct AdamStep {
  Adam options;
  double lr;
  double beta1;
  double beta2;
  double eps;
  double weight_decay;
  double step_size;          ///< lr / (1 - beta1^t)
  double second_correction;  ///< 1 / sqrt(1 - beta2^t)
};

/// `tensors` are one parameter's operands, in the primitive's order.
template <class Step>
using OptimizerLoop = void (*)(const Step& step, Pointers tensors, Range elements);

OptimizerLoop<SgdStep> sgd_loop(Dtype dtype);
OptimizerLoop<AdamStep> adam_loop(Dtype dtype);

}  // namespace retape::kernel::cpu
