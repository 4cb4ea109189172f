// Inverse hyperbolic and special functions, and the rarer ops on each element.

#include "retape/ops/special.h"

#include <numbers>

#include "core/fail.h"
#include "ops/pointwise.h"
#include "ops/precision.h"
#include "retape/ops/elementwise.h"

namespace retape {
namespace {

// I_n' = (I_(n - 1) + I_(n + 1)) / 2, and I_(-1) = I_1.
Tensor bessel_of_order(const TensorOrScalar& n, const Tensor& x) {
  return pointwise<kernel::BesselI>("i0", {n, x}, no_derivative, [](Grad g, First n, Second x) {
    return g * lerp(bessel_of_order(abs(n - 1), x), bessel_of_order(n + 1, x), 0.5);
  });
}

// (cos(pi x) - sinc(x)) / x. Near zero that cancels, and Taylor's series takes over.
Tensor sinc_slope(const Tensor& x) {
  const Tensor is_near = abs(x) < 0.125;
  const Tensor far = where(is_near, 1, x);
  const Tensor angle = where(is_near, x, 0) * std::numbers::pi;
  const Tensor squared = square(angle);
  Tensor series = 1 - squared / (2 * 7 * (2 * 7 + 3));
  for (int k = 6; k > 0; --k) series = 1 - series * squared / (2 * k * (2 * k + 3));
  return where(is_near, series * angle * (-std::numbers::pi / 3),
               (cos(far * std::numbers::pi) - sinc(far)) / far);
}

}  // namespace

Tensor asinh(const Tensor& x) {
  return pointwise<kernel::Asinh>({x}, [](Grad g, First x) { return g / hypot(x, ones_like(x)); });
}

Tensor acosh(const Tensor& x) {
  return pointwise<kernel::Acosh>({x}, [](Grad g, Output y) { return g / sinh(y); });
}

Tensor atanh(const Tensor& x) {
  return pointwise<kernel::Atanh>({x}, [](Grad g, First x) { return g / ((1 - x) * (1 + x)); });
}

Tensor erfc(const Tensor& x) {
  return pointwise<kernel::Erfc>(
      {x}, [](Grad g, First x) { return g * exp(-square(x)) * (-2 * std::numbers::inv_sqrtpi); });
}

Tensor erfinv(const Tensor& x) {
  return pointwise<kernel::Erfinv>(
      {x}, [](Grad g, Output y) { return g * exp(square(y)) * (0.5 / std::numbers::inv_sqrtpi); });
}

Tensor exp2(const Tensor& x) {
  if (x.is_complex()) return pow(2.0, x);
  return pointwise<kernel::Exp2>({x}, [](Grad g, Output y) { return g * y * std::numbers::ln2; });
}

Tensor i0(const Tensor& x) { return bessel_of_order(0, x); }

Tensor sinc(const Tensor& x) {
  return pointwise<kernel::Sinc>({x}, [](Grad g, First x) { return g * sinc_slope(x); });
}

Tensor logit(const Tensor& p, std::optional<double> eps) {
  if (eps && *eps >= 0) {
    if (is_half(p)) return in_float32(p.dtype(), logit, p, eps);  // 1 - eps might round to 1.
    const Tensor x = to_floating(p);
    return logit(*eps <= 0.5 ? clamp(x, *eps, 1 - *eps)
                             : where(x < *eps, *eps, clamp_max(x, 1 - *eps)));
  }
  return pointwise<kernel::Logit>(
      {p}, [](Grad g, First p) { return g / where((p < 0) | (p > 1), NAN, p * (1 - p)); });
}

Tensor xlogy(const TensorOrScalar& x, const TensorOrScalar& y) {
  return pointwise<kernel::Xlogy>(
      {x, y}, [](Grad g, First x, Second y) { return xlogy(g, where((x == 0) & (y <= 0), 1, y)); },
      [](Grad g, First x, Second y) { return g * x / y; });
}

Tensor logaddexp(const Tensor& a, const Tensor& b) {
  return pointwise<kernel::Logaddexp>(
      {a, b}, [](Grad g, First a, Second b) { return g * sigmoid(a - b); },
      [](Grad g, First a, Second b) { return g * sigmoid(b - a); });
}

Tensor hypot(const Tensor& a, const Tensor& b) {
  return pointwise<kernel::Hypot>(
      {a, b}, [](Grad g, First a, Output y) { return g * (a / y); },
      [](Grad g, Second b, Output y) { return g * (b / y); });
}

Tensor copysign(const Tensor& x, const TensorOrScalar& other) {
  return pointwise<kernel::Copysign>(
      {x, other}, [](Grad g, First x, Output y) { return g * (sign(x) * sign(y)); },
      zero_derivative);
}

Tensor nextafter(const Tensor& x, const Tensor& other) {
  const Dtype dtype = result_type(x, other);
  if (dtype != float32 && dtype != float64) {
    fail<DtypeError>("nextafter: the dtype must be float32 or float64, but it is ", dtype);
  }
  return pointwise<kernel::Nextafter>(
      {x, other}, [](Grad g, First x, Second other) { return where(x == other, 0, g); },
      zero_derivative);
}

Tensor deg2rad(const Tensor& x) { return x * (std::numbers::pi / 180); }
Tensor rad2deg(const Tensor& x) { return x * (180 / std::numbers::pi); }

Tensor frac(const Tensor& x) {
  check_floating("frac", x.dtype());
  return x - trunc(x);
}

Tensor fmax(const Tensor& a, const Tensor& b) {
  common_shape("fmax", a.shape(), b.shape());
  return where((a >= b) | isnan(b), a, b);
}

Tensor fmin(const Tensor& a, const Tensor& b) {
  common_shape("fmin", a.shape(), b.shape());
  return where((a <= b) | isnan(b), a, b);
}

Tensor heaviside(const Tensor& x, const Tensor& values) {
  if (x.dtype() != values.dtype()) {
    fail<DtypeError>("heaviside: the input is ", x.dtype(), ", but the values are ",
                     values.dtype());
  }
  common_shape("heaviside", x.shape(), values.shape());
  return where(x == 0, values, (x > 0).to(x.dtype()));
}

}  // namespace retape
