// More functions of each element. Unless a comment says otherwise, integers give the default dtype.
#pragma once

#include <optional>

#include "retape/tensor.h"

namespace retape {

/// The inverse of `sinh`: `log(x + sqrt(x * x + 1))`.
Tensor asinh(const Tensor& x);
/// The inverse of `cosh`, which is NaN below 1.
Tensor acosh(const Tensor& x);
/// The inverse of `tanh`, which is NaN outside [-1, 1].
Tensor atanh(const Tensor& x);
/// Computes `1 - erf(x)`, and stays accurate for a large `x`.
Tensor erfc(const Tensor& x);
/// The inverse of `erf`, which is NaN outside [-1, 1].
Tensor erfinv(const Tensor& x);
/// Raises 2 to the power of each element.
Tensor exp2(const Tensor& x);
/// The modified Bessel function of the first kind and of order zero.
Tensor i0(const Tensor& x);
/// Computes `sin(pi * x) / (pi * x)`, and 1 at zero.
Tensor sinc(const Tensor& x);
/// The inverse of `sigmoid`: `log(p / (1 - p))`. With `eps`, the input is first clamped to [eps, 1
/// - eps].
Tensor logit(const Tensor& p, std::optional<double> eps = {});
/// Computes `x * log(y)`, and zero where `x` is zero and `y` is not NaN.
Tensor xlogy(const TensorOrScalar& x, const TensorOrScalar& y);
/// Computes `log(exp(a) + exp(b))`, without overflow.
Tensor logaddexp(const Tensor& a, const Tensor& b);
/// Computes `sqrt(a^2 + b^2)`, without overflow or underflow.
Tensor hypot(const Tensor& a, const Tensor& b);
/// The magnitude of `x` with the sign of `other`, in which the sign of a zero counts.
Tensor copysign(const Tensor& x, const TensorOrScalar& other);
/// The next float32 or float64 after `x`, in the direction of `other`.
Tensor nextafter(const Tensor& x, const Tensor& other);
/// Converts each angle from degrees to radians.
Tensor deg2rad(const Tensor& x);
/// Converts each angle from radians to degrees.
Tensor rad2deg(const Tensor& x);

/// The fractional part `x - trunc(x)` of each floating element.
Tensor frac(const Tensor& x);
/// The larger of each pair of elements. Unlike `maximum`, it prefers a number to NaN.
Tensor fmax(const Tensor& a, const Tensor& b);
/// The smaller of each pair of elements. Unlike `minimum`, it prefers a number to NaN.
Tensor fmin(const Tensor& a, const Tensor& b);
/// The step function: 1 above zero, `values` at zero, and 0 elsewhere. The dtypes must be equal.
Tensor heaviside(const Tensor& x, const Tensor& values);

}  // namespace retape
