// What the copies of an optimizer have in common.
#pragma once

#include <map>

#include "autograd/forgotten.h"
#include "core/tensor_impl.h"
#include "retape/optim.h"

namespace retape::optim {

struct OptimizerState {
  struct Kept {
    Tensor parameter;  // Held, so that no other tensor takes its address.
    std::vector<StateDict::Entry> tensors;
  };

  std::string name;
  std::deque<ParamGroup> groups;
  autograd::ForgottenParameters forgotten;
  std::map<const TensorImpl*, Kept> kept;
  /// Rises when `kept` has tensors replaced.
  int revision = 0;
  /// Rises when the optimizer itself puts a tensor into `kept`.
  int64_t new_tensors = 0;
  /// Set by a load, until a scheduler steps. A scheduler that is made meanwhile overwrites the
  /// loaded settings, so it puts them here, and they return when its own state is loaded.
  std::optional<std::vector<std::vector<std::pair<std::string, double>>>> displaced_settings;
  /// During a step that may have to be undone: what it writes, each with a copy from before.
  std::vector<std::pair<Tensor, Tensor>>* journal = nullptr;

  /// Adds a group without validating it.
  void add(ParamGroup group);

  const Tensor& noted(const Tensor& tensor) const {
    if (journal) journal->emplace_back(tensor, tensor.clone());
    return tensor;
  }
};

}  // namespace retape::optim
