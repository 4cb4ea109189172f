// Which reducer averages which parameter, and how each is notified of a backward pass.
#pragma once

#include <memory>

#include "distributed/reducer.h"

namespace retape::distributed {

/// Registers the reducer for its lifetime. It takes its parameters over from any earlier reducer.
void join_backward_passes(const std::shared_ptr<Reducer>& reducer);

/// Those of the tensors that no reducer averages.
StateDict without_reducer(const StateDict& tensors);

}  // namespace retape::distributed
