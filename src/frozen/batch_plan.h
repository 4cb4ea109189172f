// A frozen function's plan for one batch size.
#pragma once

#include "dispatch/allocate.h"
#include "frozen/weights.h"
#include "plan/executable.h"
#include "plan/recording.h"
#include "retape/detail/tensor_function.h"

namespace retape::frozen {

/// A function's kernels for certain inputs.
struct Recorded {
  /// Throws unless the function only computes its results from its inputs and weights.
  Recorded(const detail::TensorFunction& function, const std::vector<Tensor>& inputs);

  /// Its bindings are the inputs and then the outputs, all contiguous.
  plan::Program program;
  std::vector<TensorType> outputs;
  /// The storages that the program reads in place.
  std::vector<Ref<Storage>> captured;
  /// The tensors that refer to those storages.
  std::vector<plan::Captured> tensors;
};

/// Its further bindings are the blocks of `recipes`.
plan::ExecutablePointer plan_for(plan::Program program, Recipes& recipes, int first_binding);

}  // namespace retape::frozen
