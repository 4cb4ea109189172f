// The relatives of exp and log on packs, each within 4 ulp.

#if defined(RETAPE_CPU_SIMD_EXPONENTIALS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RETAPE_CPU_SIMD_EXPONENTIALS_INL_H
#undef RETAPE_CPU_SIMD_EXPONENTIALS_INL_H
#else
#define RETAPE_CPU_SIMD_EXPONENTIALS_INL_H
#endif

#include "cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::HWY_NAMESPACE {

namespace math {

// sinh(x) = x + x^3 sinh_tail(x^2) for |x| <= 1, by interpolation at Chebyshev's points.
template <class T>
struct ExponentialConstants;

template <>
struct ExponentialConstants<float> {
  static constexpr float exp_overflows = 89;
  static constexpr float log10_of_2_high = 0x1.344p-2F;
  static constexpr float log10_of_2_low = 4.605039e-6F;
  static constexpr std::array sinh_tail{0.16666667F, 0.008333339F, 0.00019838102F, 2.8062802e-06F};
};

template <>
struct ExponentialConstants<double> {
  static constexpr double exp_overflows = 710;
  static constexpr double log10_of_2_high = 0x1.3441350ap-2;
  static constexpr double log10_of_2_low = -1.9043128467164274e-12;
  static constexpr std::array sinh_tail{0.16666666666666666,    0.008333333333333299,
                                        0.00019841269841324198, 2.7557319191381816e-06,
                                        2.5052117695907823e-08, 1.6057679623801638e-10,
                                        7.746178593018827e-13};
};

// e^|x| / 2, which is finite a little further than e^|x|.
template <class T>
HWY_INLINE Pack<T> half_exp_of_magnitude(Pack<T> x) {
  const Pack<T> magnitude = at_most(abs(x), Constants<T>::exp_saturates);
  const Pack<T> n = nearest_multiple_of_ln2(magnitude);
  return scale(exp_of_rest(magnitude, n), n - 1);
}

}  // namespace math

template <class T>
HWY_INLINE Pack<T> exp2(Pack<T> x) {
  constexpr T saturates = math::Constants<T>::exp_saturates * std::numbers::log2e_v<T>;
  x = at_most(at_least(x, -saturates), saturates);
  const Pack<T> n = x + math::rounder<T> - math::rounder<T>;
  const Pack<T> r = (x - n) * std::numbers::ln2;
  return math::scale(fma(r, math::exp_slope(r), 1), n);
}

template <class T>
HWY_INLINE Pack<T> expm1(Pack<T> x) {
  using C = math::Constants<T>;
  // Below the lower bound, e^x vanishes beside 1.
  const Pack<T> bounded = at_most(at_least(x, -40), math::ExponentialConstants<T>::exp_overflows);
  const Pack<T> n = math::nearest_multiple_of_ln2(bounded);
  const Pack<T> r = fma(n, -C::ln2_low, fma(n, -C::ln2_high, bounded));
  const Pack<T> rest = fma(r * r, polynomial(r, C::exp_tail), r);
  // 2^n (1 + rest) - 1, in halves since 2^n itself may overflow.
  const Pack<T> half = math::power_of_two(n + (math::rounder<T> - 1));
  return copysign(select(n == 0, rest, 2 * fma(half, rest, half - 0.5)), x);
}

template <class T>
HWY_INLINE Pack<T> log1p(Pack<T> x) {
  using C = math::Constants<T>;
  const Pack<T> sum = 1 + x;
  // What the sum lost, times the derivative of the logarithm.
  const Pack<T> correction = (x - (sum - 1)) / sum;
  const auto [exponent, f] = math::split(sum);
  const Pack<T> rest = math::log_of_fraction(f, fma(exponent, C::ln2_low, correction));
  return math::log_with_edges(sum, copysign(fma(exponent, C::ln2_high, rest), x));
}

/// The same for an x from 0 to 1, with one division.
template <class T>
HWY_INLINE Pack<T> log1p_of_fraction(Pack<T> x) {
  using C = math::Constants<T>;
  const auto is_halved = x > std::numbers::sqrt2 - 1;
  const Pack<T> exponent = select(is_halved, Pack<T>(1), Pack<T>(0));
  const Pack<T> f = select(is_halved, fma(x, 0.5, -0.5), x);
  return fma(exponent, C::ln2_high, math::log_of_fraction(f, exponent * C::ln2_low));
}

template <class T>
HWY_INLINE Pack<T> log2(Pack<T> x) {
  const auto [exponent, f] = math::split(x);
  return math::log_with_edges(x, fma(math::log_of_fraction(f, 0), std::numbers::log2e, exponent));
}

template <class T>
HWY_INLINE Pack<T> log10(Pack<T> x) {
  using C = math::ExponentialConstants<T>;
  const auto [exponent, f] = math::split(x);
  const Pack<T> rest =
      fma(math::log_of_fraction(f, 0), std::numbers::log10e, exponent * C::log10_of_2_low);
  return math::log_with_edges(x, fma(exponent, C::log10_of_2_high, rest));
}

template <class T>
HWY_INLINE Pack<T> sinh(Pack<T> x) {
  const Pack<T> half = math::half_exp_of_magnitude(x);
  const Pack<T> near_zero = odd_series(x, math::ExponentialConstants<T>::sinh_tail);
  return copysign(select(abs(x) < 1, near_zero, half - 0.25 / half), x);
}

template <class T>
HWY_INLINE Pack<T> cosh(Pack<T> x) {
  const Pack<T> half = math::half_exp_of_magnitude(x);
  return half + 0.25 / half;
}

}  // namespace retape::kernel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
