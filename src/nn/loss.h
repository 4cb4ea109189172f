// What losses share.
#pragma once

#include <string_view>

#include "retape/nn/functional.h"

namespace retape::nn {

Tensor reduce(const Tensor& losses, Reduction reduction);

/// Throws unless one of the two is floating and they broadcast, and warns if they have to.
void check_pair(std::string_view op, const Tensor& input, const Tensor& target);

}  // namespace retape::nn
