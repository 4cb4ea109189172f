// What `zero_grad` of modules and of optimizers does.
#pragma once

#include <vector>

#include "retape/tensor.h"

namespace retape::autograd {

/// Drops or zeroes the gradients.
void zero_grad(const std::vector<Tensor>& parameters, bool set_to_none);

}  // namespace retape::autograd
