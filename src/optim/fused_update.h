// Launching one kernel that updates many parameters.
#pragma once

#include <initializer_list>
#include <limits>
#include <string_view>
#include <utility>

#include "dispatch/launch.h"
#include "retape/optim.h"

namespace retape::optim {

class FusedUpdate {
 public:
  /// The kernel reads the named settings when it runs, so a plan follows their changes.
  FusedUpdate(std::string_view name, kernel::Primitive primitive, const ParamGroup& group,
              std::initializer_list<std::string_view> settings);

  /// Adds a parameter and its gradient. Its state follows.
  void add_parameter(const Tensor& parameter);
  void add_state(const Tensor& state) { launch_.update(state); }

  void run();

 private:
  Launch launch_;
  /// Parameters that aren't contiguous, each with the copy that the kernel updates.
  PoolVector<std::pair<Tensor, Tensor>> stand_ins_;
};

/// Whether a setting is other than zero. A plan depends on that alone, and not on its value.
bool is_set(const Cell<double>& setting);

/// Throws unless `value` is in [0, `limit`).
void check_setting(std::string_view optimizer, std::string_view name, double value,
                   double limit = std::numeric_limits<double>::infinity());

}  // namespace retape::optim
