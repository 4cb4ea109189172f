// The normal distribution, erf, the gamma function and Bessel's on packs.

#if defined(RETAPE_CPU_SIMD_SPECIAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RETAPE_CPU_SIMD_SPECIAL_INL_H
#undef RETAPE_CPU_SIMD_SPECIAL_INL_H
#else
#define RETAPE_CPU_SIMD_SPECIAL_INL_H
#endif

#include "cpu/gamma.h"
#include "cpu/simd/rounding-inl.h"
#include "kernel/bessel.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::HWY_NAMESPACE {

namespace math {

// The polynomials interpolate at Chebyshev's points:
//   erf(x) = x + x erf_tail(x^2)                                          for |x| <= 1,
//   cdf(-a) = e^(-a^2 / 2) normal_tail(a / (a + 4) - 1/2) / (a + 4)       up to normal_vanishes,
//   lgamma(1 + f) = f near_one(f), and lgamma(2 + f) = f near_two(f)      for |f| <= 1/2,
//   lgamma(x) = Stirling's formula + stirling_tail(1 / x^2) / x           for x >= 8,
//   digamma(1 + f) = (f - root_high - root_low) digamma_slope(f - 1/2)    for 0 <= f <= 1.
template <class T>
struct SpecialConstants;

template <>
struct SpecialConstants<float> {
  static constexpr float normal_vanishes = 15;
  static constexpr std::array erf_tail{0.12837917F,   -0.37612626F,    0.11283594F,  -0.026854211F,
                                       0.0051890872F, -0.00080168643F, 7.875875e-05F};
  static constexpr std::array normal_tail{0.75528514F, -1.2157931F,  1.5485468F,   -1.4921864F,
                                          0.966499F,   -0.24081288F, -0.22534226F, 0.20056085F,
                                          0.04838311F, -0.0642859F};
  static constexpr std::array near_one{-0.5772157F,  0.8224669F,  -0.40068552F,  0.27059427F,
                                       -0.2073982F,  0.16913451F, -0.14365292F,  0.13109551F,
                                       -0.11657937F, 0.06530931F, -0.058302138F, 0.17973927F,
                                       -0.16729733F};
  static constexpr std::array near_two{0.42278433F,    0.32246703F,    -0.067352295F,
                                       0.020581625F,   -0.0073859207F, 0.0028788687F,
                                       -0.0011874848F, 0.00057025126F, -0.00025056204F};
  static constexpr std::array stirling_tail{0.083333306F, -0.0027655018F};
  static constexpr float root_high = 0.46163213F;
  static constexpr float root_low = 1.243815e-08F;
  static constexpr std::array digamma_slope{0.9510559F,  -0.4236275F,  0.24054253F, -0.14839886F,
                                            0.09498469F, -0.06205598F, 0.04085003F, -0.025786884F,
                                            0.01711499F, -0.01637362F, 0.010902588F};
};

template <>
struct SpecialConstants<double> {
  static constexpr double normal_vanishes = 39;
  static constexpr std::array erf_tail{
      0.1283791670955126,      -0.3761263890318375,     0.11283791670954879,
      -0.026866170645076792,   0.0052239776248180145,   -0.000854832698083379,
      0.0001205533111164271,   -1.4925595266831182e-05, 1.6461000484121368e-06,
      -1.6350312701054695e-07, 1.4659775274047436e-08,  -1.1372848856791674e-09,
      5.957176147748911e-11};
  static constexpr std::array normal_tail{
      0.7552851304157515,   -1.2157932839437835,   1.5485496029688754,    -1.4921748636775534,
      0.9663451982511915,   -0.2412860468989779,   -0.22270031118352213,  0.20874476056196603,
      0.034136129028876576, -0.11832054697952062,  -0.00195365532842123,  0.07197528301109447,
      0.002928662920894914, -0.04848756925860443,  -0.01024216439272027,  0.03341696538422533,
      0.0172806953870345,   -0.020219586853956584, -0.020022773818302007, 0.007643381548731051,
      0.014600397383010048, 0.0001524534184043178, -0.004048940085376609};
  static constexpr std::array near_one{
      -0.5772156649015329,   0.8224670334241132,   -0.4006856343865406,   0.2705808084277935,
      -0.2073855510262953,   0.16955717699509998,  -0.14404989701106719,  0.1255096697597847,
      -0.1113342530365414,   0.10009944506030896,  -0.09095442301348973,  0.08335423437020126,
      -0.07692423568567124,  0.07142491150665906,  -0.06678275881746833,  0.0626116167474043,
      -0.057737256640806416, 0.054501409023364235, -0.059850048562680856, 0.057003000096539545,
      -0.014509338086091672, 0.01333577663873192,  -0.14497971020532596,  0.14011729595820724,
      0.1528715168258553,    -0.14857260899606312, -0.22471180158915516,  0.21762817640022097};
  static constexpr std::array near_two{
      0.42278433509846713,    0.3224670334241132,      -0.06735230105319563,
      0.02058080842778338,    -0.007385551028935545,   0.002890510330865901,
      -0.0011927539009983087, 0.0005096695196526673,   -0.00022315497746292723,
      9.945761692157133e-05,  -4.4923727564247656e-05, 2.050601970174762e-05,
      -9.45628851510172e-06,  4.3828545383846665e-06,  -1.9743106888421067e-06,
      9.242852225162277e-07,  -5.811277768921246e-07,  2.7475390051909663e-07};
  static constexpr std::array stirling_tail{0.0833333333333333,    -0.002777777777606244,
                                            0.0007936506649488252, -0.0005952025951802712,
                                            0.0008372834512071336, -0.0016526004455595122};
  static constexpr double root_high = 0.46163214496836236;
  static constexpr double root_low = -1.5522348162858677e-17;
  static constexpr std::array digamma_slope{
      0.951055876031833,      -0.4236274212814605,     0.2405424842407742,
      -0.14840492305390884,   0.09498872445494122,     -0.061922133273064534,
      0.04076083381242074,    -0.02697579675613825,    0.0179072524394512,
      -0.011908218001568644,  0.007926944646403797,    -0.005279964873257405,
      0.003519006401502276,   -0.002345267632540769,   0.0015566317474486838,
      -0.0010376374098418604, 0.0007233266279287554,   -0.0004821990530566789,
      0.0002272331660987376,  -0.00015148586836773365, 0.00025968482126430747,
      -0.00017312261802727394};
};

template <class T>
HWY_INLINE Pack<T> bounded_deviation(Pack<T> x) {
  return at_most(abs(x), SpecialConstants<T>::normal_vanishes);
}

// e^(-x^2 / 2). The square is rounded only after the multiple of ln 2 has left it.
template <class T>
HWY_INLINE Pack<T> gaussian(Pack<T> x) {
  using C = Constants<T>;
  const Pack<T> a = bounded_deviation(x);
  const Pack<T> minus_half = a * -0.5;
  const Pack<T> rounded = fma(a * minus_half, std::numbers::log2e, rounder<T> + headroom);
  const Pack<T> n = rounded - (rounder<T> + headroom);
  const Pack<T> r = fma(n, -C::ln2_low, fma(a, minus_half, n * -C::ln2_high));
  return scale_down(fma(r, exp_slope(r), 1), rounded);
}

// The probability that a standard normal draw is above |x|, from `bell`, which is e^(-x^2 / 2).
template <class T>
HWY_INLINE Pack<T> normal_tail(Pack<T> x, Pack<T> bell) {
  const Pack<T> a = bounded_deviation(x);
  const Pack<T> inverse = 1 / (a + 4);
  return bell * inverse * polynomial(fma(a, inverse, -0.5), SpecialConstants<T>::normal_tail);
}

template <class T>
HWY_INLINE Pack<T> normal_tail(Pack<T> x) {
  return normal_tail(x, gaussian(x));
}

// Bernoulli's numbers B(2 k) from k = 1, and those over 2 k. From `series_from` on, these are all
// the terms that the asymptotic series need.
inline constexpr int series_from = 10;
template <class T>
inline constexpr std::array<T, 9> bernoulli{1 / 6.0,   -1 / 30.0,     1 / 42.0,
                                            -1 / 30.0, 5 / 66.0,      -691 / 2730.0,
                                            7 / 6.0,   -3617 / 510.0, 43867 / 798.0};
template <class T>
inline constexpr std::array bernoulli_over_order = [] {
  std::array terms = bernoulli<T>;
  for (std::size_t k = 0; k < terms.size(); ++k) terms[k] /= static_cast<T>(2 * k + 2);
  return terms;
}();

// For x > 0. digamma(x + 1) = digamma(x) + 1 / x.
template <class T>
HWY_INLINE Pack<T> digamma(Pack<T> x) {
  using C = SpecialConstants<T>;
  const Pack<T> inverse = 1 / x;
  const Pack<T> n = floor(x);
  const Pack<T> f = x - n;
  Pack<T> steps = select(n == 0, -inverse, 0);
  for (int k = series_from - 2; k > 0; --k) steps = steps + select(n > k, 1 / (f + k), 0);
  const Pack<T> small =
      fma(f - C::root_high - C::root_low, polynomial(f - 0.5, C::digamma_slope), steps);

  const Pack<T> series = fma(inverse, polynomial(inverse * inverse, bernoulli_over_order<T>), 0.5);
  return select(n < series_from, small, fma(-inverse, series, log(x)));
}

// For x > 0. trigamma(x) = trigamma(x + 1) + 1 / x^2.
template <class T>
HWY_INLINE Pack<T> trigamma(Pack<T> x) {
  const Pack<T> inverse = 1 / (x + series_from);
  const Pack<T> square = inverse * inverse;
  Pack<T> sum = square * fma(inverse, polynomial(square, bernoulli<T>), 0.5);
  for (int k = series_from - 1; k >= 0; --k) {
    const Pack<T> term = 1 / (x + k);
    sum = fma(term, term, sum);
  }
  return inverse + sum;
}

}  // namespace math

/// Its error is relative, so it stays accurate far below the mean.
template <class T>
HWY_INLINE Pack<T> normal_cdf(Pack<T> x) {
  const Pack<T> tail = math::normal_tail(x);
  return select(x < 0, tail, 1 - tail);
}

template <class T>
HWY_INLINE Pack<T> normal_density(Pack<T> x) {
  return math::gaussian(x) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
}

template <class T>
HWY_INLINE Pack<T> erf(Pack<T> x) {
  const Pack<T> near_zero = fma(x, polynomial(x * x, math::SpecialConstants<T>::erf_tail), x);
  const Pack<T> far = fma(math::normal_tail(x * std::numbers::sqrt2), -2, 1);
  return copysign(select(abs(x) < 1, near_zero, far), x);
}

/// The exponential is taken of x itself, since it would magnify the rounding of x sqrt(2).
template <class T>
HWY_INLINE Pack<T> erfc(Pack<T> x) {
  const Pack<T> root = math::gaussian(x);
  const Pack<T> tail = math::normal_tail(x * std::numbers::sqrt2, 2 * root * root);
  return select(x == 0, 1, select(x < 0, 2 - tail, tail));
}

template <class T>
HWY_INLINE Pack<T> lgamma(Pack<T> x) {
  using C = math::SpecialConstants<T>;
  constexpr int stirling_from = 8;
  constexpr double half_log_two_pi = 0.9189385332046728;
  // gamma(n + f) is gamma(2 + f) (2 + f) ... (n - 1 + f), and gamma(f) is gamma(1 + f) / f.
  const Pack<T> n = round(x);
  const Pack<T> f = x - n;
  Pack<T> factors = select(n == 0, x, 1);
  for (int k = 2; k < stirling_from; ++k) factors = select(n > k, factors * (f + k), factors);

  const Mask<T> is_large = x >= stirling_from;
  const Pack<T> logarithm = log(select(is_large, x, factors));
  const Pack<T> slope = select(n < 2, polynomial(f, C::near_one), polynomial(f, C::near_two));
  const Pack<T> small = fma(f, slope, select(n == 0, -logarithm, logarithm));

  const Pack<T> inverse = 1 / x;
  const Pack<T> rest =
      fma(inverse, polynomial(inverse * inverse, C::stirling_tail), half_log_two_pi - 0.5);
  const Pack<T> large = fma(x - 0.5, logarithm - 1, rest);
  return except_where(x < 0, select(is_large, large, small), log_gamma, x);
}

template <class T>
HWY_INLINE Pack<T> polygamma(Pack<T> n, Pack<T> x) {
  const Pack<T> usual = select(n == 0, math::digamma(x), math::trigamma(x));
  return except_where(!both(n <= 1, x > 0), usual, log_gamma_derivative, n, x);
}

template <class T>
HWY_INLINE Pack<T> bessel_i(Pack<T> n, Pack<T> x) {
  return lane_by_lane(modified_bessel, n, x);
}

template <class T>
HWY_INLINE Pack<T> nextafter(Pack<T> from, Pack<T> towards) {
  return lane_by_lane(static_cast<T (*)(T, T)>(std::nextafter), from, towards);
}

}  // namespace retape::kernel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
