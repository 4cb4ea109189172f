// What the copies of an optimizer have in common.
#pragma once

#include <map>

#include "core/tensor_impl.h"
#include "retape/optim.h"

namespace retape::optim {

struct Optimizer::Shared {
  struct Kept {
    Tensor parameter;  // Held, so that no other tensor takes its address.
    std::vector<StateDict::Entry> tensors;
  };

  std::string name;
  std::deque<ParamGroup> groups;
  std::map<const TensorImpl*, Kept> kept;
  /// Rises when `kept` has tensors replaced.
  int revision = 0;
};

}  // namespace retape::optim
