// The formulas that all devices share, and their basic operations on a GPU, where a value is a
// scalar.
#pragma once

#include <simt.h>

#include <cmath>
#include <concepts>
#include <limits>
#include <tuple>

#include "kernel/bessel.h"
#include "kernel/formula.h"
#include "kernel/polygamma.h"

namespace retape::kernel::cuda {

using std::abs, std::acos, std::asin, std::atan, std::atan2, std::ceil, std::copysign, std::cos,
    std::cosh, std::erf, std::erfc, std::exp, std::exp2, std::expm1, std::floor, std::fma,
    std::fmod, std::lgamma, std::log, std::log10, std::log1p, std::log2, std::nextafter, std::pow,
    std::sin, std::sinh, std::sqrt, std::tan, std::tanh, std::trunc;

/// A tie goes to the even number.
template <std::floating_point T>
RETAPE_ANYWHERE T round(T x) {
  return std::rint(x);
}

template <std::floating_point T>
RETAPE_ANYWHERE T truncated_quotient(T a, T b) {
  return trunc(a / b);
}

template <std::floating_point T>
RETAPE_ANYWHERE T exp_of_negative(T x) {
  return exp(x);
}

template <std::floating_point T>
RETAPE_ANYWHERE T log1p_of_fraction(T x) {
  return std::log1p(x);
}

template <std::floating_point T>
RETAPE_ANYWHERE T normal_cdf(T x) {
  return std::erfc(x * T(-std::numbers::sqrt2 / 2)) / 2;
}

template <std::floating_point T>
RETAPE_ANYWHERE T normal_density(T x) {
  return exp(x * x / -2) * T(std::numbers::inv_sqrtpi / std::numbers::sqrt2);
}

template <std::floating_point T>
RETAPE_ANYWHERE T polygamma(T n, T x) {
  return static_cast<T>(log_gamma_derivative(n, x));
}

template <std::floating_point T>
RETAPE_ANYWHERE T bessel_i(T n, T x) {
  return static_cast<T>(modified_bessel(n, x));
}

#include "kernel/numbers-inl.h"
// The formulas use the operations above.
#include "kernel/formulas-inl.h"

/// Calls `function(F{})` with the formula that has this number. It bisects, since nvcc would test a
/// plain list of them one by one.
template <std::size_t first = 0, std::size_t end = Formulas::size, class Function, class... All>
RETAPE_DEVICE void with_formula(List<All...> formulas, Formula formula, const Function& function) {
  constexpr std::size_t middle = (first + end) / 2;
  if constexpr (middle == first) {
    function(std::tuple_element_t<first, std::tuple<All...>>{});
  } else if (static_cast<std::size_t>(formula) < middle) {
    with_formula<first, middle>(formulas, formula, function);
  } else {
    with_formula<middle, end>(formulas, formula, function);
  }
}

}  // namespace retape::kernel::cuda
