#include "core/fail.h"
#include "core/sizes.h"
#include "nn/fan_in.h"
#include "ops/precision.h"
#include "retape/creation.h"
#include "retape/nn/functional.h"
#include "retape/nn/layers.h"
#include "retape/ops/products.h"

namespace retape::nn {

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  return dense(x, weight, bias);
}

Tensor bilinear(const Tensor& a, const Tensor& b, const Tensor& weight, const Tensor& bias) {
  if (gives_half(a, weight)) return in_float32(product_dtype_of(a), bilinear, a, b, weight, bias);
  Shape expected = a.shape();
  if (a.dim() > 0 && weight.dim() == 3) expected.back() = weight.shape()[2];
  if (a.dim() == 0 || weight.dim() != 3 || !unify(a.shape().back(), weight.shape()[1]) ||
      !unify(b.shape(), expected) ||
      (bias.defined() && !unify(bias.shape(), {weight.shape()[0]}))) {
    fail<ShapeError>("bilinear: it takes (..., m), (..., n), a weight (k, m, n) and any bias (k), ",
                     "but the first three are ", a.shape(), ", ", b.shape(), " and ",
                     weight.shape());
  }
  const Tensor rows =
      unflatten(dense(b, flatten(weight, 0, 1)), -1, {weight.shape()[0], weight.shape()[1]});
  const Tensor result = sum(rows * a.unsqueeze(-2), -1);
  return bias.defined() ? result + bias : result;
}

Linear::Linear(int64_t in_features, int64_t out_features, const LinearOptions& options)
    : weight(empty({out_features, in_features}, {options.dtype, options.device})) {
  if (options.bias) bias = Parameter(empty({out_features}, {options.dtype, options.device}));
  reset_parameters();
}

void Linear::reset_parameters() const { init_by_fan_in(weight.size(1), weight, bias); }

Tensor Linear::operator()(const Tensor& x) const { return dense(x, weight, bias); }

void Linear::members(Visitor& visit) {
  visit("weight", weight);
  visit("bias", bias);
}

Bilinear::Bilinear(int64_t in1_features, int64_t in2_features, int64_t out_features,
                   const LinearOptions& options)
    : weight(empty({out_features, in1_features, in2_features}, {options.dtype, options.device})) {
  if (options.bias) bias = Parameter(empty({out_features}, {options.dtype, options.device}));
  reset_parameters();
}

void Bilinear::reset_parameters() const { init_by_fan_in(weight.size(1), weight, bias); }

void Bilinear::members(Visitor& visit) {
  visit("weight", weight);
  visit("bias", bias);
}

PReLU::PReLU(int64_t num_parameters, const PReLUOptions& options)
    : weight(full({num_parameters}, options.init, {options.dtype, options.device})),
      init_(options.init) {}

}  // namespace retape::nn
