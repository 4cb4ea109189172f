// What is done to all parameters, or all gradients, at once.
#include <cmath>

#include "core/fail.h"
#include "core/tensor_impl.h"
#include "ops/precision.h"
#include "retape/autograd.h"
#include "retape/creation.h"
#include "retape/nn/functional.h"
#include "retape/ops.h"

namespace retape::nn {
namespace {

Tensor joint_norm(const std::vector<Tensor>& tensors, double order) {
  Tensor total;
  for (const Tensor& given : tensors) {
    if (given.numel() == 0) continue;
    const Tensor x = given.is_complex() ? abs(given) : widened(given);
    if (std::isinf(order)) {
      total = total.defined() ? maximum(total, amax(abs(x))) : amax(abs(x));
    } else {
      const Tensor part = sum(order == 2 ? square(x) : pow(abs(x), order));
      total = total.defined() ? total + part : part;
    }
  }
  if (!total.defined()) return zeros({});
  return std::isinf(order) ? total : pow(total, 1 / order);
}

}  // namespace

Tensor clip_grad_norm_(const std::vector<Tensor>& parameters, double max_norm,
                       const ClipOptions& options) {
  if (!(options.norm_type > 0) || !(max_norm >= 0)) {
    fail<ValueError>("clip_grad_norm_: norm_type must be positive and max_norm not negative, but ",
                     "they are ", options.norm_type, " and ", max_norm);
  }
  const NoGrad no_grad;
  std::vector<Tensor> grads;
  for (const Tensor& parameter : parameters) {
    if (Tensor grad = parameter.grad(); grad.defined()) grads.push_back(std::move(grad));
  }
  Tensor norm = joint_norm(grads, options.norm_type);
  if (options.error_if_nonfinite && !std::isfinite(norm.item<double>())) {
    fail<AutogradError>("clip_grad_norm_: the gradients' norm is ", norm.item(),
                        ", so they cannot be clipped");
  }
  const Tensor scale = minimum(max_norm / (norm + 1e-6), 1);
  for (const Tensor& grad : grads) grad.mul_(scale.to(computing_dtype(grad.dtype())));
  return norm;
}

void clip_grad_value_(const std::vector<Tensor>& parameters, double clip_value) {
  if (!(clip_value >= 0)) {
    fail<ValueError>("clip_grad_value_: clip_value must be 0 or more, but it is ", clip_value);
  }
  const NoGrad no_grad;
  for (const Tensor& parameter : parameters) {
    if (const Tensor grad = parameter.grad(); grad.defined()) grad.clamp_(-clip_value, clip_value);
  }
}

Tensor parameters_to_vector(const std::vector<Tensor>& parameters) {
  std::vector<Tensor> rows;
  rows.reserve(parameters.size());
  for (const Tensor& parameter : parameters) rows.push_back(parameter.flatten());
  return cat(rows);
}

void vector_to_parameters(const Tensor& vector, const std::vector<Tensor>& parameters) {
  const int64_t total = total_numel(parameters);
  if (vector.dim() != 1 || vector.size(0) < total) {
    fail<ShapeError>("vector_to_parameters: the vector is ", vector.shape(),
                     ", but the parameters have ", total, " elements");
  }
  for (int64_t start = 0; const Tensor& parameter : parameters) {
    parameter.set_data(vector.detach().narrow(0, start, parameter.numel()).view(parameter.shape()));
    start += parameter.numel();
  }
}

}  // namespace retape::nn
