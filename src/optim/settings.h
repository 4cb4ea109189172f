// Reading an optimizer's settings so that a plan outlasts their changes.
#pragma once

#include <limits>
#include <string_view>

#include "retape/optim.h"

namespace retape::optim {

/// A float64 scalar over the setting's own memory, which kernels read when they run.
Tensor as_data(const Cell<double>& setting);

/// Whether a setting is other than zero. A plan depends on that alone, and not on its value.
bool is_set(const Cell<double>& setting);

/// Throws unless `value` is in [0, `limit`).
void check_setting(std::string_view optimizer, std::string_view name, double value,
                   double limit = std::numeric_limits<double>::infinity());

}  // namespace retape::optim
