// Hooks on a tensor's gradient.
#pragma once

#include <span>

#include "dispatch/node.h"

namespace retape::autograd {

/// Passes the gradients of a node's outputs through their hooks, oldest first.
void run_hooks(const NodeExtras& extras, std::span<Tensor> grads);

/// Whether the tensor is a leaf with a hook.
bool has_hooks(const Tensor& tensor);

}  // namespace retape::autograd
