// The circular functions and their inverses on packs, each within 4 ulp.

#if defined(RETAPE_CPU_SIMD_TRIGONOMETRY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RETAPE_CPU_SIMD_TRIGONOMETRY_INL_H
#undef RETAPE_CPU_SIMD_TRIGONOMETRY_INL_H
#else
#define RETAPE_CPU_SIMD_TRIGONOMETRY_INL_H
#endif

#include "cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::HWY_NAMESPACE {

namespace math {

// The polynomials interpolate at Chebyshev's points. cos(r) = 1 + r^2 cos_tail(r^2), and the others
// are the tails of an `odd_series`: up to pi / 4 for sin and tan, 1/2 for asin, and 1 for atan.
// The parts of pi add up to three times the precision, which serves angles up to `reducible`.
template <class T>
struct CircleConstants;

template <>
struct CircleConstants<float> {
  static constexpr float reducible = 1e5F;
  static constexpr std::array pi_parts{3.1415927F, -8.742278e-08F, -3.430249e-15F};
  static constexpr std::array sin_tail{-0.16666664F, 0.008332733F, -0.00019584675F};
  static constexpr std::array cos_tail{-0.5F, 0.04166665F, -0.0013887556F, 2.4459501e-05F};
  static constexpr std::array tan_tail{0.33333334F,  0.13333221F,   0.053996567F, 0.02160469F,
                                       0.010019424F, 0.0010943982F, 0.003896751F};
  static constexpr std::array asin_tail{0.16666673F, 0.07498855F, 0.04500138F, 0.026554542F,
                                        0.038085025F};
  static constexpr std::array atan_tail{-0.3333333F,  0.1999974F,   -0.14278568F,
                                        0.110337645F, -0.0865688F,  0.06250169F,
                                        -0.03587154F, 0.013507771F, -0.0023869972F};
};

template <>
struct CircleConstants<double> {
  static constexpr double reducible = 1e9;
  static constexpr std::array pi_parts{3.141592653589793, 1.2246467991473532e-16,
                                       -2.9947698097183397e-33};
  static constexpr std::array sin_tail{-0.16666666666666666,    0.008333333333330792,
                                       -0.00019841269836524034, 2.7557315981668386e-06,
                                       -2.5051106811092675e-08, 1.5916337145800986e-10};
  static constexpr std::array cos_tail{-0.5,
                                       0.04166666666666663,
                                       -0.0013888888888880244,
                                       2.480158729328307e-05,
                                       -2.755731542469577e-07,
                                       2.0875864429540846e-09,
                                       -1.1366691961947614e-11};
  static constexpr std::array tan_tail{
      0.33333333333333326,    0.13333333333338226,    0.0539682539631797,     0.021869488742843217,
      0.008863231150567414,   0.0035921834141619505,  0.0014553827794807897,  0.0005925127567089229,
      0.00022967192765939963, 0.00012198512798261198, -6.565326188916361e-06, 7.184954577774672e-05,
      -3.570018316449609e-05, 1.8733333638068448e-05};
  static constexpr std::array asin_tail{
      0.1666666666666665,    0.07500000000020764,  0.044642857103423646,  0.03038194736709848,
      0.02237204763174451,   0.017355259955786323, 0.013929652902326633,  0.011875494382636922,
      0.0078029494773533175, 0.01603551434914882,  -0.010749050339697808, 0.028169218060881414};
  static constexpr std::array atan_tail{
      -0.3333333333333333,     0.1999999999999753,     -0.14285714285384132,
      0.11111111093490827,     -0.09090908590891934,   0.07692298971033217,
      -0.06666564699289104,    0.05881506877793656,    -0.052579733342841106,
      0.04737749579527779,     -0.04260356632601652,   0.03749486812535247,
      -0.031277189066996385,   0.023696731580048622,   -0.015535152475414177,
      0.008368931178450162,    -0.0034958859739163094, 0.0010496035084968515,
      -0.00019996189377901382, 1.806195461861215e-05};
};

// |x| = rest + n pi / 2, with |rest| up to about pi / 4.
template <class T>
struct Quarters {
  Pack<Bits<T>> count;  // Its lowest bits are those of n.
  Pack<T> rest;

  HWY_INLINE explicit Quarters(Pack<T> x) : rest(abs(x)) {
    const Pack<T> rounded = fma(rest, 2 * std::numbers::inv_pi, unbiased_rounder<T>);
    const Pack<T> n = rounded - unbiased_rounder<T>;
    count = bit_cast<Bits<T>>(rounded);
    for (const T part : CircleConstants<T>::pi_parts) rest = fma(n, -part / 2, rest);
  }

  // -0 where that bit of n is set, and +0 elsewhere.
  template <int bit>
  HWY_INLINE Pack<T> sign_from() const {
    return bit_cast<T>(shift_left<8 * sizeof(T) - 1 - bit>(count)) & -0.0;
  }

  HWY_INLINE Mask<T> is_odd() const { return (sign_from<0>() | 1) < 0; }

  HWY_INLINE Pack<T> sine() const {
    using C = CircleConstants<T>;
    const Pack<T> square = rest * rest;
    const Pack<T> cosine = fma(square, polynomial(square, C::cos_tail), 1);
    return select(is_odd(), cosine, odd_series(rest, C::sin_tail)) ^ sign_from<1>();
  }
};

// `usual`, with `exact` for the angles that Quarters can't reduce.
template <class T, class Function>
HWY_INLINE Pack<T> for_any_angle(Pack<T> x, Pack<T> usual, Function exact) {
  if constexpr (!has_fused_multiply_add) return lane_by_lane(exact, x);
  return except_where(abs(x) > CircleConstants<T>::reducible, usual, exact, x);
}

// asin(x) up to |x| = 1/2, and beyond that half of acos |x|, which is asin(sqrt((1 - |x|) / 2)).
template <class T>
HWY_INLINE Pack<T> folded_asin(Pack<T> x, Mask<T> is_far) {
  return odd_series(select(is_far, sqrt(fma(abs(x), -0.5, 0.5)), x), CircleConstants<T>::asin_tail);
}

// multiple pi - angle
template <class T>
HWY_INLINE Pack<T> short_of_pi(T multiple, Pack<T> angle) {
  constexpr auto& parts = CircleConstants<T>::pi_parts;
  return multiple * parts[0] - (angle - multiple * parts[1]);
}

}  // namespace math

template <class T>
HWY_INLINE Pack<T> sin(Pack<T> x) {
  const Pack<T> usual = math::Quarters<T>(x).sine() ^ (x & -0.0);
  return math::for_any_angle(x, usual, [](T angle) { return std::sin(angle); });
}

template <class T>
HWY_INLINE Pack<T> cos(Pack<T> x) {
  math::Quarters<T> quarters(x);
  quarters.count = quarters.count + 1;
  return math::for_any_angle(x, quarters.sine(), [](T angle) { return std::cos(angle); });
}

template <class T>
HWY_INLINE Pack<T> tan(Pack<T> x) {
  const math::Quarters<T> quarters(x);
  const Pack<T> tangent = odd_series(quarters.rest, math::CircleConstants<T>::tan_tail);
  const Pack<T> usual = select(quarters.is_odd(), -1 / tangent, tangent) ^ (x & -0.0);
  return math::for_any_angle(x, usual, [](T angle) { return std::tan(angle); });
}

template <class T>
HWY_INLINE Pack<T> asin(Pack<T> x) {
  const Mask<T> is_far = abs(x) > 0.5;
  const Pack<T> angle = math::folded_asin(x, is_far);
  return copysign(select(is_far, math::short_of_pi<T>(0.5, 2 * angle), angle), x);
}

template <class T>
HWY_INLINE Pack<T> acos(Pack<T> x) {
  const Mask<T> is_far = abs(x) > 0.5;
  const Pack<T> angle = math::folded_asin(x, is_far);
  const Pack<T> far = select(x < 0, math::short_of_pi<T>(1, 2 * angle), 2 * angle);
  return select(is_far, far, math::short_of_pi<T>(0.5, angle));
}

template <class T>
HWY_INLINE Pack<T> atan2(Pack<T> y, Pack<T> x) {
  const Mask<T> is_steep = abs(y) > abs(x);
  const Pack<T> shorter = abs(select(is_steep, x, y));
  const Pack<T> longer = abs(select(is_steep, y, x));
  // Two zeros count as a slope of 0, and two infinities as one of 1.
  const Pack<T> slope = select(shorter == longer, select(longer == 0, 0, 1), shorter / longer);
  Pack<T> angle = odd_series(slope, math::CircleConstants<T>::atan_tail);
  angle = select(is_steep, math::short_of_pi<T>(0.5, angle), angle);
  angle = select(copysign<T>(1, x) < 0, math::short_of_pi<T>(1, angle), angle);
  return copysign(angle, y);
}

template <class T>
HWY_INLINE Pack<T> atan(Pack<T> x) {
  return atan2<T>(x, 1);
}

}  // namespace retape::kernel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
