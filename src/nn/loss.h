// What losses share.
#pragma once

#include <string_view>

#include "retape/nn/losses.h"

namespace retape::nn {

/// Throws for `batchmean`.
Tensor reduce(std::string_view op, const Tensor& losses, Reduction reduction);

}  // namespace retape::nn
