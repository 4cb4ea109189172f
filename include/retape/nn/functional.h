// The functions behind layers. Python has them in `retape.nn.functional`.
#pragma once

#include <vector>

#include "retape/ops/dropout.h"
#include "retape/tensor.h"

namespace retape::nn {

/// PyTorch's name for `dense`, which computes `x @ weight.T + bias`: (..., inputs) by a weight
/// (units, inputs) gives (..., units).
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias = {});

/// Computes `a @ weight[k] @ b + bias[k]` for each k: (..., m) and (..., n) with a weight (k, m, n)
/// give (..., k).
Tensor bilinear(const Tensor& a, const Tensor& b, const Tensor& weight, const Tensor& bias = {});

struct ClipOptions {
  double norm_type = 2;
  bool error_if_nonfinite = false;  ///< Checking reads the norm, which prevents replay.
};

/// Scales the gradients so that their joint norm is at most `max_norm`. Returns the norm they had.
Tensor clip_grad_norm_(const std::vector<Tensor>& parameters, double max_norm,
                       const ClipOptions& options = {});

/// Limits each element of the gradients to the range from -`clip_value` to `clip_value`.
void clip_grad_value_(const std::vector<Tensor>& parameters, double clip_value);

/// The elements of all parameters, concatenated in one vector.
Tensor parameters_to_vector(const std::vector<Tensor>& parameters);
/// Makes each parameter a view of its part of the vector: the inverse of `parameters_to_vector`.
void vector_to_parameters(const Tensor& vector, const std::vector<Tensor>& parameters);

}  // namespace retape::nn
