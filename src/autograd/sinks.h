// How data parallelism hears of each gradient as soon as a backward pass has all of it.
#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <unordered_map>

#include "autograd/engine.h"

namespace retape {

/// A leaf names its sink in its extras.
class GradientSink {
 public:
  /// What a sink does during one backward pass.
  class Round {
   public:
    virtual ~Round() = default;
    /// All that the pass has for the leaf, perhaps nothing. It is not yet added to `grad`.
    virtual void arrive(const Node& leaf, const Tensor& grad) = 0;
    /// Every `grad` is up to date, also of the leaves that never arrived.
    virtual void finish() = 0;
  };

  GradientSink() { ++alive; }
  GradientSink(const GradientSink&) = delete;
  GradientSink& operator=(const GradientSink&) = delete;
  virtual ~GradientSink() { --alive; }

  /// A pass leads to these leaves of the sink. It may decline with null.
  virtual std::unique_ptr<Round> begin(std::span<const Node* const> leaves, bool create_graph) = 0;

  /// While there are none, no pass looks for them.
  static inline std::atomic<int> alive = 0;
};

namespace autograd {

/// The rounds of one pass.
class Sinks {
 public:
  Sinks(std::span<const Flow> seeds, bool create_graph);

  /// Counts off one edge that leads to `node`. Gives the round to tell if that was its last.
  GradientSink::Round* count_off(const Node& node);
  void finish() const;

 private:
  struct Awaited {
    int edges = 0;
    GradientSink::Round* round = nullptr;
  };

  std::unordered_map<const Node*, Awaited> awaited_;
  std::vector<std::shared_ptr<GradientSink>> sinks_;
  std::vector<std::unique_ptr<GradientSink::Round>> rounds_;
};

}  // namespace autograd
}  // namespace retape
