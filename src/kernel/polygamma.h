// The derivatives of the gamma function's logarithm, on single numbers.
#pragma once

#include <array>
#include <cmath>
#include <limits>

#include "kernel/anywhere.h"

namespace retape::kernel {

RETAPE_ANYWHERE inline double inverse_power(double x, int power) {
  const double inverse = 1 / x;
  if (power > 2) return std::pow(x, -static_cast<double>(power));
  return power == 1 ? inverse : inverse * inverse;
}

// Hurwitz's sum of (x + k)^-s over k >= 0, for x > 0, by the formula of Euler and Maclaurin. At
// s = 1 it leaves out the infinite part, which makes it -digamma(x).
RETAPE_ANYWHERE inline double zeta(int s, double x) {
  // Bernoulli's numbers B(2 k), over (2 k)!.
  constexpr std::array weights{1 / 12.0,          -1 / 720.0,
                               1 / 30240.0,       -1 / 1209600.0,
                               1 / 47900160.0,    -691 / 1307674368000.0,
                               1 / 74724249600.0, -3617 / 10670622842880000.0};
  double sum = 0;
  if (s == 1 && x < 10) {
    // As one fraction, which takes one division.
    double denominator = 1;
    for (int k = 0; k < 10; ++k, ++x) {
      sum = sum * x + denominator;
      denominator *= x;
    }
    sum /= denominator;
  }
  while (x < 8 + 2 * s) sum += inverse_power(x++, s);

  const double step = inverse_power(x, 2);
  double derivative = s / x;
  double series = 0.5;
  for (int order = s; const double weight : weights) {
    series += weight * derivative;
    derivative *= step * (order + 1) * (order + 2);
    order += 2;
  }
  const double integral = s == 1 ? -std::log(x) : inverse_power(x, s - 1) / (s - 1);
  return sum + series * inverse_power(x, s) + integral;
}

/// Derivative n + 1 of the logarithm of the gamma function, for a whole n >= 0. The poles are as in
/// PyTorch.
RETAPE_ANYWHERE inline double log_gamma_derivative(double n, double x) {
  using Limits = std::numeric_limits<double>;
  const int s = static_cast<int>(n) + 1;
  const double sign = s % 2 == 0 ? 1 : -1;
  double factor = sign;
  for (int k = 2; k < s; ++k) factor *= k;

  if (!(x <= 0)) return factor * zeta(s, x);
  if (x != std::floor(x)) {
    // The terms below zero mirror a stretch of those above it.
    const double below_zero = zeta(s, std::ceil(x) - x) - zeta(s, 1 - x);
    return factor * (zeta(s, x - std::floor(x)) + sign * below_zero);
  }
  if (s > 1) return sign * Limits::infinity();
  return x == 0 ? -1 / x : Limits::quiet_NaN();
}

}  // namespace retape::kernel
