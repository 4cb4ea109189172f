// Following `backward` from outside, to use each gradient as soon as the pass has all of it.
#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "autograd/engine.h"

namespace retape::autograd {

/// An observer lives for one backward pass.
class BackwardObserver {
 public:
  virtual ~BackwardObserver() = default;

  /// The pass has gone along an edge to `node`. Returns true if that is a leaf which no other edge
  /// can reach now, and whose gradient the observer wants.
  virtual bool completes(const Node& node) = 0;
  /// The leaf's whole gradient from this pass, or undefined. It is not yet added to `grad`.
  virtual void receive(const Node& leaf, const Tensor& grad) = 0;
  /// Every `grad` is up to date, also of the leaves that were never completed.
  virtual void finish() = 0;
};

/// Returns null to leave a pass unobserved.
using ObserverFactory = std::unique_ptr<BackwardObserver> (*)(std::span<const Flow> seeds,
                                                              bool create_graph);

/// If it is set, each `backward` calls it first.
inline std::atomic<ObserverFactory> observer_factory = nullptr;

}  // namespace retape::autograd
