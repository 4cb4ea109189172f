#include "retape/nn/lazy.h"

#include "core/fail.h"
#include "core/sizes.h"
#include "dispatch/context.h"
#include "nn/fan_in.h"
#include "nn/state.h"
#include "ops/precision.h"
#include "retape/creation.h"
#include "retape/ops/products.h"

namespace retape::nn {

Tensor lazy_linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  const int64_t units = weight.size(0);
  // An input that `dense` will refuse settles nothing.
  if (weight.size(1) != 0 || x.dim() == 0 || product_dtype_of(x) != product_dtype_of(weight)) {
    return dense(x, weight, bias);
  }
  const auto blank = [&] {
    return empty({units, x.shape().back()}, {weight.dtype(), weight.device()});
  };
  if (context.inferring && Symbols::current().are_exact) {
    fail<ValueError>(
        "LazyLinear: it has no weight yet to put in a graph. Call the model once first.");
  }
  if (context.inferring) return dense(x, blank(), bias);
  if (x.size(-1) != 0) {
    const Unrecorded once;
    const Tensor drawn = blank();
    init_by_fan_in(x.size(-1), drawn, bias);
    weight.set_data(drawn);
  }
  return dense(x, weight, bias);
}

Tensor LazyLinear::operator()(const Tensor& x) const { return lazy_linear(x, weight, bias); }

}  // namespace retape::nn
