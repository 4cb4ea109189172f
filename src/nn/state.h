// What modules of both languages do with their tensors.
#pragma once

#include <vector>

#include "retape/nn/module.h"

namespace retape::nn {

/// Copies `given` into the tensors of `own`, as `Module::load_state_dict` describes. Those that
/// are `unshaped`, the weights of lazy layers, take the size of their last axis from it.
IncompatibleKeys load_state(const StateDict& own, const StateDict& given,
                            const LoadOptions& options, const std::vector<Tensor>& unshaped = {});

/// `dense`, after giving a weight (units, 0) the input's width, and drawing it and the bias.
Tensor lazy_linear(const Tensor& x, const Tensor& weight, const Tensor& bias);

/// Converts a floating tensor and its gradient, in place.
void convert(const Tensor& tensor, Dtype dtype);

/// Moves a tensor and its gradient, in place.
void move(const Tensor& tensor, Device device);

/// Tells compiled steps that `tensor`, which may be undefined, has lost its place in a module.
void note_replaced(const Tensor& tensor);

}  // namespace retape::nn
