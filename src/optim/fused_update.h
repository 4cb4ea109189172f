// Launching one kernel that updates many parameters.
#pragma once

#include <initializer_list>
#include <string_view>
#include <utility>

#include "dispatch/launch.h"
#include "optim/settings.h"

namespace retape::optim {

class FusedUpdate {
 public:
  /// The kernel reads the named settings when it runs, so a plan follows their changes.
  FusedUpdate(std::string_view name, kernel::Primitive primitive, const ParamGroup& group,
              std::initializer_list<std::string_view> settings);

  /// Adds a parameter and its gradient. Call `add_state` for its state next.
  void add_parameter(const Tensor& parameter);
  void add_state(const Tensor& state) { launch_.update(state); }

  void run();

 private:
  Launch launch_;
  /// Parameters that aren't contiguous, each with the copy that the kernel updates.
  PoolVector<std::pair<Tensor, Tensor>> stand_ins_;
};

}  // namespace retape::optim
