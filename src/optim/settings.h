// Checking what an optimizer is given, and reading its settings so that a plan outlasts changes.
#pragma once

#include <limits>
#include <string_view>

#include "retape/optim.h"

namespace retape::optim {

/// A float64 scalar over the setting's own memory, which kernels read when they run.
Tensor as_data(const Cell<double>& setting);

/// Whether a setting is other than zero. A plan depends on that alone, and not on its value.
bool is_set(const Cell<double>& setting);

/// The value of a setting that decides which ops a step has. A plan holds only for that value.
double guarded(const Cell<double>& setting);

/// Whether what is kept for a parameter under that name is a float64 scalar.
inline bool is_kept_as_scalar(std::string_view name) {
  return name == "step" || name == "mu_product";
}

/// Throws unless `value` is in [0, `limit`).
void check_setting(std::string_view optimizer, std::string_view name, double value,
                   double limit = std::numeric_limits<double>::infinity());

/// Throws unless the parameters are leaves, and none is listed twice.
void check_parameters(std::string_view optimizer, const std::vector<Tensor>& parameters);

/// Throws unless each gradient has its parameter's shape and dtype. `set_data` can change those
/// without the checks of `set_grad`.
void check_gradients(std::string_view optimizer, const std::vector<Tensor>& parameters);

}  // namespace retape::optim
