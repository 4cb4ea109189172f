// Checks on a tensor's values, which a compiled step repeats on every call.
#pragma once

#include <string_view>

#include "retape/tensor.h"

namespace retape {

/// Throws a ValueError unless the bool `holds` is true everywhere. It reads "`op`: `rule`, but one
/// is 3", with the element of `values` at that place. Both texts must be literals.
void require(std::string_view op, std::string_view rule, const Tensor& holds, const Tensor& values);

/// On a GPU, a check on data reports at the next synchronisation. This returns a bool on the GPU
/// that says whether all checks since the last synchronisation have passed.
Tensor checks_have_passed(Device gpu);

}  // namespace retape
