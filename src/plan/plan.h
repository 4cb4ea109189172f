// One recording, optimised and ready to replay.
#pragma once

#include "plan/executable.h"
#include "plan/passes/passes.h"
#include "plan/recording.h"

namespace retape::plan {

class Plan {
 public:
  Plan(Recording recording, PassSet enabled);

  /// Has the effect of one eager call, and sets the call's results. The guards must have passed.
  void replay(const Inputs& inputs, detail::Call& call) const;

  /// The bindings of the inputs alone.
  Bindings bind_inputs(const Inputs& inputs) const;

  const Boundary& boundary() const { return boundary_; }
  const Executable& executable() const { return executable_; }
  std::size_t recorded_steps() const { return recorded_steps_; }

 private:
  void apply_early_effects(const Inputs& inputs, Bindings& bindings) const;

  Boundary boundary_;
  std::size_t recorded_steps_;
  Executable executable_;
  /// So many of the effects happen before the kernels run.
  std::size_t early_effects_ = 0;
};

/// Replays the call, takes that back, runs it eagerly, and throws if the two differ.
void replay_and_check(const Plan& plan, const Inputs& inputs, detail::Call& call, PassSet enabled);

/// A table of the kernels, and the size of the arena.
std::string explain(const Plan& plan);

}  // namespace retape::plan
