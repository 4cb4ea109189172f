// Ops on each element. Operands broadcast, dtypes promote as in PyTorch, and results are
// contiguous.
#pragma once

#include <optional>

#include "retape/tensor.h"

namespace retape {

/// The dtype that `a + b` would have, by PyTorch's rules of promotion.
Dtype result_type(const TensorOrScalar& a, const TensorOrScalar& b);

/// Computes `a + alpha * b` for each element. The operands broadcast, and their dtypes promote.
Tensor add(const TensorOrScalar& a, const TensorOrScalar& b, const AddOptions& options = {});
/// Computes `a - alpha * b` for each element. The operands broadcast, and their dtypes promote.
Tensor sub(const TensorOrScalar& a, const TensorOrScalar& b, const AddOptions& options = {});
/// Computes `a * b` for each element. The operands broadcast, and their dtypes promote.
Tensor mul(const TensorOrScalar& a, const TensorOrScalar& b);
/// Computes `a / b` for each element. Without a rounding mode, integers give the default dtype.
/// With a rounding mode they stay integers, and an integer divisor of zero is a ValueError.
Tensor div(const TensorOrScalar& a, const TensorOrScalar& b, const DivOptions& options = {});
/// Computes `a / b`, rounded down. An integer divisor of zero is a ValueError.
Tensor floor_divide(const TensorOrScalar& a, const TensorOrScalar& b);
/// The remainder of `a / b`, with the sign of `b`. An integer divisor of zero is a ValueError.
Tensor remainder(const TensorOrScalar& a, const TensorOrScalar& b);
/// The remainder of `a / b`, with the sign of `a`. An integer divisor of zero is a ValueError.
Tensor fmod(const TensorOrScalar& a, const TensorOrScalar& b);
/// Raises each element of `base` to the power `exponent`. The operands broadcast.
Tensor pow(const TensorOrScalar& base, const TensorOrScalar& exponent);

/// Computes `x + value * a * b` for each element. The tensors broadcast.
Tensor addcmul(const Tensor& x, const Tensor& a, const Tensor& b, Scalar value = 1);
/// Computes `x + value * a / b` for each element. The tensors broadcast.
Tensor addcdiv(const Tensor& x, const Tensor& a, const Tensor& b, Scalar value = 1);
/// Interpolates as `start + weight * (end - start)`, which is exact at a weight of 0 and of 1.
Tensor lerp(const Tensor& start, const Tensor& end, const TensorOrScalar& weight);

/// The larger of each pair of elements, or NaN if either is. Equal operands share the gradient.
Tensor maximum(const TensorOrScalar& a, const TensorOrScalar& b);
/// The smaller of each pair of elements, or NaN if either is. Equal operands share the gradient.
Tensor minimum(const TensorOrScalar& a, const TensorOrScalar& b);

/// Limits each element to the range from `min` to `max`. At least one bound must be given. On a
/// bound, the whole gradient goes to `x`.
Tensor clamp(const Tensor& x, const std::optional<TensorOrScalar>& min,
             const std::optional<TensorOrScalar>& max);
/// Raises each element that is below `min` to `min`.
Tensor clamp_min(const Tensor& x, const TensorOrScalar& min);
/// Lowers each element that is above `max` to `max`.
Tensor clamp_max(const Tensor& x, const TensorOrScalar& max);
/// Another name for `clamp`: limits each element to the range from `min` to `max`.
Tensor clip(const Tensor& x, const std::optional<TensorOrScalar>& min,
            const std::optional<TensorOrScalar>& max);

/// Computes `-x` for each element.
Tensor neg(const Tensor& x);
/// The absolute value of each element. Complex numbers give their real magnitude.
Tensor abs(const Tensor& x);
/// Gives -1 for each negative element, 0 for zero, and 1 for each positive element.
Tensor sign(const Tensor& x);
/// Computes `x * x` for each element.
Tensor square(const Tensor& x);
/// Computes `max(x, 0)` for each element. The gradient at zero is zero.
Tensor relu(const Tensor& x);

// Whole numbers in the dtype of x. Their gradient is zero.
/// Rounds each element down to a whole number.
Tensor floor(const Tensor& x);
/// Rounds each element up to a whole number.
Tensor ceil(const Tensor& x);
/// Rounds each element toward zero, to a whole number.
Tensor trunc(const Tensor& x);
/// Rounds each element to `decimals` places, which may be negative. Ties round to even.
Tensor round(const Tensor& x, int64_t decimals = 0);

// These are within 4 ulp of the exact value. Integers give the default dtype.
/// Computes `1 / x` for each element.
Tensor reciprocal(const Tensor& x);
/// The square root of each element, which is NaN for a negative real.
Tensor sqrt(const Tensor& x);
/// Computes `1 / sqrt(x)` for each element.
Tensor rsqrt(const Tensor& x);
/// Raises e to the power of each element.
Tensor exp(const Tensor& x);
/// Computes `exp(x) - 1`, and stays accurate near zero.
Tensor expm1(const Tensor& x);
/// Computes `log(1 + x)`, and stays accurate near zero.
Tensor log1p(const Tensor& x);
/// The natural logarithm of each element: -inf at zero, and NaN for a negative real.
Tensor log(const Tensor& x);
/// The logarithm to base 2 of each element.
Tensor log2(const Tensor& x);
/// The logarithm to base 10 of each element.
Tensor log10(const Tensor& x);
/// The sine of each element, which is an angle in radians.
Tensor sin(const Tensor& x);
/// The cosine of each element, which is an angle in radians.
Tensor cos(const Tensor& x);
/// The tangent of each element, which is an angle in radians.
Tensor tan(const Tensor& x);
/// The inverse of `sin`, from -pi/2 to pi/2. It is NaN outside [-1, 1].
Tensor asin(const Tensor& x);
/// The inverse of `cos`, from 0 to pi. It is NaN outside [-1, 1].
Tensor acos(const Tensor& x);
/// The inverse of `tan`, from -pi/2 to pi/2.
Tensor atan(const Tensor& x);
/// The angle of the point `(x, y)`, from -pi to pi.
Tensor atan2(const TensorOrScalar& y, const TensorOrScalar& x);
/// The hyperbolic sine of each element: `(exp(x) - exp(-x)) / 2`.
Tensor sinh(const Tensor& x);
/// The hyperbolic cosine of each element: `(exp(x) + exp(-x)) / 2`.
Tensor cosh(const Tensor& x);
/// The hyperbolic tangent of each element, from -1 to 1.
Tensor tanh(const Tensor& x);
/// The logistic function of each element: `1 / (1 + exp(-x))`.
Tensor sigmoid(const Tensor& x);
/// Gauss's error function of each element, from -1 to 1.
Tensor erf(const Tensor& x);
/// The logarithm of the gamma function's absolute value, for each element.
Tensor lgamma(const Tensor& x);

/// The derivative of `lgamma`. Near a root, its error is small only in absolute terms.
Tensor digamma(const Tensor& x);
/// The derivative of order `n` of `digamma`. Near a root, its error is small only in absolute
/// terms.
Tensor polygamma(int64_t n, const Tensor& x);

/// A bool tensor that is true where `a == b`. NaN equals nothing.
Tensor eq(const TensorOrScalar& a, const TensorOrScalar& b);
/// A bool tensor that is true where `a != b`, and where either is NaN.
Tensor ne(const TensorOrScalar& a, const TensorOrScalar& b);
/// A bool tensor that is true where `a < b`. The operands broadcast.
Tensor lt(const TensorOrScalar& a, const TensorOrScalar& b);
/// A bool tensor that is true where `a <= b`. The operands broadcast.
Tensor le(const TensorOrScalar& a, const TensorOrScalar& b);
/// A bool tensor that is true where `a > b`. The operands broadcast.
Tensor gt(const TensorOrScalar& a, const TensorOrScalar& b);
/// A bool tensor that is true where `a >= b`. The operands broadcast.
Tensor ge(const TensorOrScalar& a, const TensorOrScalar& b);
/// A bool tensor that is true where an element is NaN.
Tensor isnan(const Tensor& x);
/// A bool tensor that is true where an element is infinite, of either sign.
Tensor isinf(const Tensor& x);
/// A bool tensor that is true where an element is neither infinite nor NaN.
Tensor isfinite(const Tensor& x);
/// A bool tensor that is true where `a == b` or `abs(a - b) <= atol + rtol * abs(b)`. The operands
/// must have the same dtype.
Tensor isclose(const Tensor& a, const Tensor& b, const CloseOptions& options = {});

/// Whether `isclose` holds for all elements. This reads values, which prevents replay.
bool allclose(const Tensor& a, const Tensor& b, const CloseOptions& options = {});
/// Whether the shapes and all elements are equal. NaN equals nothing. This reads values, which
/// prevents replay.
bool equal(const Tensor& a, const Tensor& b);

/// A bool tensor that is true where both operands are nonzero.
Tensor logical_and(const TensorOrScalar& a, const TensorOrScalar& b);
/// A bool tensor that is true where either operand is nonzero.
Tensor logical_or(const TensorOrScalar& a, const TensorOrScalar& b);
/// A bool tensor that is true where exactly one operand is nonzero.
Tensor logical_xor(const TensorOrScalar& a, const TensorOrScalar& b);
/// A bool tensor that is true where an element is zero.
Tensor logical_not(const Tensor& x);

/// Computes `a & b` on each bit of integers, or on bools.
Tensor bitwise_and(const TensorOrScalar& a, const TensorOrScalar& b);
/// Computes `a | b` on each bit of integers, or on bools.
Tensor bitwise_or(const TensorOrScalar& a, const TensorOrScalar& b);
/// Computes `a ^ b`, the exclusive or, on each bit of integers, or on bools.
Tensor bitwise_xor(const TensorOrScalar& a, const TensorOrScalar& b);
/// Inverts each bit of integers, or negates bools.
Tensor bitwise_not(const Tensor& x);

/// Takes `a` where the bool `condition` is true, and `b` elsewhere. All three broadcast.
Tensor where(const Tensor& condition, const TensorOrScalar& a, const TensorOrScalar& b);
/// A copy of `x` with `value` where the bool `mask` is true. The value is a number or a tensor
/// without axes, and takes the dtype of `x`.
Tensor masked_fill(const Tensor& x, const Tensor& mask, const TensorOrScalar& value);
/// Replaces NaN by `nan`, and the infinities by `posinf` and `neginf`, which by default are the
/// dtype's largest and lowest values.
Tensor nan_to_num(const Tensor& x, const NanToNumOptions& options = {});

inline Tensor operator-(const Tensor& x) { return neg(x); }
inline Tensor operator~(const Tensor& x) { return bitwise_not(x); }
inline Tensor operator!(const Tensor& x) { return logical_not(x); }
inline Tensor operator+(const TensorOrScalar& a, const TensorOrScalar& b) { return add(a, b); }
inline Tensor operator-(const TensorOrScalar& a, const TensorOrScalar& b) { return sub(a, b); }
inline Tensor operator*(const TensorOrScalar& a, const TensorOrScalar& b) { return mul(a, b); }
inline Tensor operator/(const TensorOrScalar& a, const TensorOrScalar& b) { return div(a, b); }
/// `remainder`, as in Python: -1 % 3 is 2.
inline Tensor operator%(const TensorOrScalar& a, const TensorOrScalar& b) {
  return remainder(a, b);
}
inline Tensor operator&(const TensorOrScalar& a, const TensorOrScalar& b) {
  return bitwise_and(a, b);
}
inline Tensor operator|(const TensorOrScalar& a, const TensorOrScalar& b) {
  return bitwise_or(a, b);
}
inline Tensor operator^(const TensorOrScalar& a, const TensorOrScalar& b) {
  return bitwise_xor(a, b);
}
inline Tensor operator==(const TensorOrScalar& a, const TensorOrScalar& b) { return eq(a, b); }
inline Tensor operator!=(const TensorOrScalar& a, const TensorOrScalar& b) { return ne(a, b); }
inline Tensor operator<(const TensorOrScalar& a, const TensorOrScalar& b) { return lt(a, b); }
inline Tensor operator<=(const TensorOrScalar& a, const TensorOrScalar& b) { return le(a, b); }
inline Tensor operator>(const TensorOrScalar& a, const TensorOrScalar& b) { return gt(a, b); }
inline Tensor operator>=(const TensorOrScalar& a, const TensorOrScalar& b) { return ge(a, b); }

}  // namespace retape
