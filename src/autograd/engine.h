// The backward pass.
#pragma once

#include <span>

#include "dispatch/node.h"

namespace retape::autograd {

/// A gradient at one place on the tape.
struct Flow {
  Edge edge;
  Tensor grad;
};

class BackwardObserver;

struct EngineOptions {
  bool retain_graph;
  bool create_graph;
  /// Appends the gradients of `retain_grad` tensors to the results.
  bool feeds_retainers = false;
  /// The pass stops at nodes with a lower sequence number.
  std::uint64_t oldest = 0;
  BackwardObserver* observer = nullptr;
};

/// Walks the tape back from `seeds`. Returns the gradients that reached `targets`, in their order
/// and undefined where none did; or, without targets, those of all leaves that were reached.
PoolVector<Flow> propagate(PoolVector<Flow> seeds, std::span<const Edge> targets,
                           const EngineOptions& options);

/// Adds a gradient that has reached a leaf to its `grad`.
void accumulate(Flow flow);

}  // namespace retape::autograd
