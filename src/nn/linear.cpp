#include <cmath>

#include "retape/creation.h"
#include "retape/nn/functional.h"
#include "retape/nn/init.h"
#include "retape/nn/layers.h"
#include "retape/ops/products.h"

namespace retape::nn {

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  return dense(x, weight, bias);
}

Linear::Linear(int64_t in_features, int64_t out_features, const LinearOptions& options)
    : weight(empty({out_features, in_features}, {options.dtype, options.device})) {
  if (options.bias) bias = Parameter(empty({out_features}, {options.dtype, options.device}));
  reset_parameters();
}

void Linear::reset_parameters() const {
  const int64_t fan_in = weight.size(1);
  const double bound = fan_in > 0 ? 1 / std::sqrt(fan_in) : 0;
  init::uniform_(weight, -bound, bound);
  if (bias.defined()) init::uniform_(bias, -bound, bound);
}

Tensor Linear::operator()(const Tensor& x) const { return dense(x, weight, bias); }

void Linear::members(Visitor& visit) {
  visit("weight", weight);
  visit("bias", bias);
}

}  // namespace retape::nn
