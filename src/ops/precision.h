// The dtypes in which ops compute, for float16 and bfloat16 and under autocast. No op reads the
// autocast mode itself: it gets its dtype from the function here for its class of ops.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "core/devices.h"
#include "core/dtypes.h"
#include "dispatch/context.h"
#include "retape/tensor.h"

namespace retape {

inline bool is_half(const Tensor& x) { return x.defined() && is_half(x.dtype()); }

/// `x.to(dtype)`, with its axes in the order in which they lie in `x`.
Tensor converted_in_order(const Tensor& x, Dtype dtype);

/// `x` in float32 if it is float16 or bfloat16. Anything else, an undefined tensor or a non-tensor
/// included, is returned unchanged.
inline Tensor widened(const Tensor& x) { return is_half(x) ? converted_in_order(x, float32) : x; }
template <class Other>
const Other& widened(const Other& other) requires(!std::is_base_of_v<Tensor, Other>) {
  return other;
}

/// The dtype that autocast makes of `x` for a product, or else its own.
inline Dtype product_dtype_of(const Tensor& x) {
  const std::optional<Dtype> cast = context.autocast.of(x.device());
  return cast && (x.dtype() == float32 || is_half(x.dtype())) ? *cast : x.dtype();
}

/// Whether a product of the two is in float16 or bfloat16, by their dtype or by autocast.
inline bool gives_half(const Tensor& a, const Tensor& b) {
  return is_half(product_dtype_of(a)) && product_dtype_of(a) == product_dtype_of(b);
}

/// The dtype of a sum, a loss or a normalisation of `x`. Autocast widens float16 and bfloat16 to
/// float32.
inline Dtype sum_dtype_of(const Tensor& x) {
  return context.autocast.of(x.device()) ? computing_dtype(x.dtype()) : x.dtype();
}

/// The dtype of an elementwise op on float16 or bfloat16. As in PyTorch, autocast on a GPU runs the
/// listed ops in float32, since they need its range or precision.
inline Dtype pointwise_dtype_of(std::string_view op, std::span<const TensorOrScalar> operands,
                                Dtype half) {
  constexpr std::array<std::string_view, 16> ops{
      "acos", "asin", "cosh",       "exp",   "expm1", "log",      "log10",  "log1p",
      "log2", "pow",  "reciprocal", "rsqrt", "sinh",  "softplus", "square", "tan"};
  const auto is_on_gpu = [](const TensorOrScalar& x) {
    return x.tensor() && is_gpu(x.tensor()->device());
  };
  const bool widens = context.autocast.on_gpu && std::ranges::any_of(operands, is_on_gpu) &&
                      std::ranges::find(ops, op) != ops.end();
  return widens ? float32 : half;
}

/// `x` in `sum_dtype_of(x)`. Linear algebra converts its inputs this way too.
inline Tensor in_sum_dtype(const Tensor& x) {
  return sum_dtype_of(x) == x.dtype() ? x : widened(x);
}

/// `function(arguments...)` without autocast, and with float16 and bfloat16 arguments widened to
/// float32. The result is rounded to `dtype` if that is float16 or bfloat16.
template <class Function, class... Arguments>
Tensor in_float32(Dtype dtype, const Function& function, const Arguments&... arguments) {
  const WithoutAutocast no_autocast;
  const Tensor result = function(widened(arguments)...);
  return is_half(dtype) ? converted_in_order(result, dtype) : result;
}

}  // namespace retape
