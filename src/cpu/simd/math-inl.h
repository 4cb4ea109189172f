// exp, log, tanh and pow on packs, each within 4 ulp and with the edge cases of IEEE 754.

#if defined(RETAPE_CPU_SIMD_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RETAPE_CPU_SIMD_MATH_INL_H
#undef RETAPE_CPU_SIMD_MATH_INL_H
#else
#define RETAPE_CPU_SIMD_MATH_INL_H
#endif

#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "cpu/simd/pack-inl.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::HWY_NAMESPACE {

template <class T>
inline constexpr T infinity = std::numeric_limits<T>::infinity();
template <class T>
inline constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();

/// The sum of coefficients[i] x^i.
template <class T, std::size_t count>
HWY_INLINE Pack<T> polynomial(Pack<T> x, const std::array<T, count>& coefficients) {
  Pack<T> sum = coefficients[count - 1];
#pragma GCC unroll 16
  for (std::size_t power = count - 1; power > 0; --power) {
    sum = fma(sum, x, coefficients[power - 1]);
  }
  return sum;
}

/// x + x^3 tail(x^2)
template <class T, std::size_t count>
HWY_INLINE Pack<T> odd_series(Pack<T> x, const std::array<T, count>& tail) {
  const Pack<T> square = x * x;
  return fma(x * square, polynomial(square, tail), x);
}

/// `function` of each lane, for what has no vector form.
template <class Function, class T, class... More>
HWY_INLINE Pack<T> lane_by_lane(Function function, Pack<T> x, Pack<More>... more) {
  constexpr int64_t lanes = Pack<T>::lanes;
  T values[1 + sizeof...(More)][lanes];
  [[maybe_unused]] int row = 0;
  x.store(values[0]);
  (more.store(values[++row]), ...);
  for (int64_t lane = 0; lane < lanes; ++lane) {
    if constexpr (sizeof...(More) == 0) {
      values[0][lane] = static_cast<T>(function(values[0][lane]));
    } else {
      values[0][lane] = static_cast<T>(function(values[0][lane], values[1][lane]));
    }
  }
  return Pack<T>::load(values[0]);
}

/// `usual`, with `function` of the operands in the `rare` lanes.
template <class T, class Function, class... Operands>
HWY_INLINE Pack<T> except_where(Mask<T> rare, Pack<T> usual, Function function,
                                Operands... operands) {
  if (HWY_LIKELY(hn::AllFalse(typename Pack<T>::Tag{}, rare.raw))) return usual;
  return select(rare, lane_by_lane(function, operands...), usual);
}

/// Without it, the products that reduce an argument are not exact, and the C library takes over.
inline constexpr bool has_fused_multiply_add = HWY_NATIVE_FMA;

namespace math {

// The polynomials are minimax fits, for the least relative error of the whole function:
//   e^r = 1 + r + r^2 exp_tail(r)                      for |r| <= ln(2) / 2,
//   2 atanh(s) = 2 s + 2/3 s^3 + s^5 log_tail(s^2)     for |s| <= 3 - 2 sqrt(2).
// ln2_high ends in enough zeros that its product with any exponent is exact.
template <class T>
struct Constants;

template <>
struct Constants<float> {
  static constexpr float ln2_high = 0x1.62e4p-1F;
  static constexpr float ln2_low = 1.4286068e-6F;
  static constexpr float exp_saturates = 105;
  static constexpr float tanh_saturates = 10;
  static constexpr std::array exp_tail{0.49999997F, 0.16666543F, 0.0416672F, 0.00836655F,
                                       0.0013882455F};
  static constexpr std::array log_tail{0.40000153F, 0.28547078F, 0.23419958F};
};

template <>
struct Constants<double> {
  static constexpr double ln2_high = 0x1.62e42feep-1;
  static constexpr double ln2_low = 1.9082149292705877e-10;
  static constexpr double exp_saturates = 746;
  static constexpr double tanh_saturates = 20;
  static constexpr std::array exp_tail{
      0.5000000000000006,     0.16666666666666594,   0.041666666666575786,   0.008333333333385963,
      0.001388888893183184,   0.0001984126972711765, 2.4801504983201724e-05, 2.7557400021154423e-06,
      2.7626146425817255e-07, 2.5056237912016722e-08};
  static constexpr std::array log_tail{
      0.4000000000000227,  0.2857142857009106, 0.22222222521484497, 0.18181784226818415,
      0.15386763959471636, 0.1325665968532414, 0.1319782888368813};
};

template <class T>
using Bits = hwy::MakeUnsigned<T>;
template <class T>
inline constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;

// Adding this rounds a small number to an integer n, and leaves n + bias in the lowest bits.
template <class T>
inline constexpr T unbiased_rounder = static_cast<T>(Bits<T>{3} << (fraction_bits<T> - 1));
template <class T>
inline constexpr T rounder = unbiased_rounder<T> + (std::numeric_limits<T>::max_exponent - 1);

// 2^n, from n + rounder.
template <class T>
HWY_INLINE Pack<T> power_of_two(Pack<T> rounded) {
  return bit_cast<T>(shift_left<fraction_bits<T>>(bit_cast<Bits<T>>(rounded)));
}

// x 2^n for a whole n. It takes two factors to reach the subnormals and infinity.
template <class T>
HWY_INLINE Pack<T> scale(Pack<T> x, Pack<T> n) {
#if HWY_TARGET == HWY_AVX3
  using Vector = typename Pack<T>::Vector;
  if constexpr (std::is_same_v<T, float>) {
    return Vector{_mm512_maskz_scalef_ps(0xFFFF, x.raw.raw, n.raw.raw)};
  } else {
    return Vector{_mm512_maskz_scalef_pd(0xFF, x.raw.raw, n.raw.raw)};
  }
#else
  const Pack<T> half = fma(n, 0.5, rounder<T>);
  return x * power_of_two(half) * power_of_two(n - half + 2 * rounder<T>);
#endif
}

// x 2^n, for the n <= 0 in `rounded`, which is n + rounder + headroom. The first of the two
// factors is then a normal number.
inline constexpr int headroom = 96;

template <class T>
HWY_INLINE Pack<T> scale_down(Pack<T> x, Pack<T> rounded) {
  if constexpr (is_avx512) return scale(x, rounded - (rounder<T> + headroom));
  return x * power_of_two(rounded) * 0x1p-96;
}

// Beyond this range, e^x is zero or infinite.
template <class T>
HWY_INLINE Pack<T> clamp_for_exp(Pack<T> x) {
  return at_most(at_least(x, -Constants<T>::exp_saturates), Constants<T>::exp_saturates);
}

template <class T>
HWY_INLINE Pack<T> nearest_multiple_of_ln2(Pack<T> x) {
  return fma(x, std::numbers::log2e, rounder<T>) - rounder<T>;
}

// (e^r - 1) / r
template <class T>
HWY_INLINE Pack<T> exp_slope(Pack<T> r) {
  return fma(r, polynomial(r, Constants<T>::exp_tail), 1);
}

// e^r, for x = r + n ln(2).
template <class T>
HWY_INLINE Pack<T> exp_of_rest(Pack<T> x, Pack<T> n) {
  const Pack<T> r = fma(n, -Constants<T>::ln2_low, fma(n, -Constants<T>::ln2_high, x));
  return fma(r, exp_slope(r), 1);
}

// x = 2^exponent (1 + fraction), where 1 + fraction is within a factor of sqrt(2) from 1.
template <class T>
struct Split {
  Pack<T> exponent;
  Pack<T> fraction;
};

template <class T>
HWY_INLINE Split<T> split(Pack<T> x) {
  using Word = Bits<T>;
  constexpr Word implicit_one = Word{1} << fraction_bits<T>;
  constexpr auto least = std::bit_cast<Word>(std::numbers::sqrt2_v<T> / 2);

  const Mask<T> subnormal = x < std::numeric_limits<T>::min();
  const Pack<T> normal = select(subnormal, x * implicit_one, x);
  const Pack<Word> bits = bit_cast<Word>(normal) + (std::bit_cast<Word>(T{1}) - least);
  const Pack<T> rounded = bit_cast<T>(shift_right<fraction_bits<T>>(bits)) | unbiased_rounder<T>;
  return {rounded - select(subnormal, rounder<T> + fraction_bits<T>, rounder<T>),
          bit_cast<T>((bits & (implicit_one - 1)) + least) - 1};
}

// log(1 + f) + small, for the fraction f of a Split.
template <class T>
HWY_INLINE Pack<T> log_of_fraction(Pack<T> f, PackOrNumber<T> small) {
  // log(1 + f) = 2 atanh(s) with s = f / (2 + f), and 2 s = f - s f.
  const Pack<T> s = f / (2 + f);
  const Pack<T> square = s * s;
  const Pack<T> series = fma(square, polynomial(square, Constants<T>::log_tail), 2.0 / 3);
  return f + fma(s, fma(square, series, -f), small);
}

// `usual`, unless x is zero, negative, infinite or NaN.
template <class T>
HWY_INLINE Pack<T> log_with_edges(Pack<T> x, Pack<T> usual) {
  const Pack<T> not_positive = select(x == 0, -infinity<T>, not_a_number<T>);
  return select(x > 0, select(x < infinity<T>, usual, x), not_positive);
}

// A number of twice the precision, high + low.
template <class T>
struct Wide {
  Pack<T> high;
  Pack<T> low;
};

// Exact, if the first is the larger or zero.
template <class T>
HWY_INLINE Wide<T> wide_sum(Pack<T> large, Pack<T> small) {
  const Pack<T> sum = large + small;
  return {sum, small - (sum - large)};
}

template <class T>
HWY_INLINE Wide<T> wide_product(Wide<T> a, Pack<T> b) {
  const Pack<T> product = a.high * b;
  return {product, fma(a.low, b, fma(a.high, b, -product))};
}

template <class T>
HWY_INLINE Wide<T> wide_log(Pack<T> x) {
  using C = Constants<T>;
  const auto [exponent, f] = split(x);
  const Wide<T> divisor = wide_sum<T>(2, f);
  const Pack<T> s = f / divisor.high;
  const Pack<T> square = s * s;
  // What the division lost, times the derivative of 2 atanh(s).
  const Pack<T> remainder = fma(-s, divisor.low, fma(-s, divisor.high, f));
  const Pack<T> correction = 2 * remainder / (divisor.high * (1 - square));

  constexpr T two_thirds = T{2} / 3;
  constexpr T two_thirds_low = std::numeric_limits<T>::epsilon() / (sizeof(T) == 4 ? -6 : 6);
  const Wide<T> cubic =
      wide_product(wide_product(wide_product<T>({two_thirds, two_thirds_low}, s), s), s);
  const Pack<T> tail = square * square * s * polynomial(square, C::log_tail);

  const Wide<T> linear = wide_sum(exponent * C::ln2_high, s + s);
  const Wide<T> sum = wide_sum(linear.high, cubic.high);
  const Pack<T> low = linear.low + sum.low + cubic.low + correction;
  return wide_sum(sum.high, fma(exponent, C::ln2_low, low) + tail);
}

// Rounds only once, so that powers such as 10^2 are exact.
template <class T>
HWY_INLINE Pack<T> exp_of_wide(Wide<T> x) {
  using C = Constants<T>;
  const Pack<T> high = clamp_for_exp(x.high);
  const Pack<T> low = select(high == x.high, x.low, 0);
  const Pack<T> n = nearest_multiple_of_ln2(high);
  const Wide<T> r = wide_sum(fma(n, -C::ln2_high, high), fma(n, -C::ln2_low, low));
  const Wide<T> linear = wide_sum<T>(1, r.high);
  const Pack<T> rest =
      fma(r.high * r.high, polynomial(r.high, C::exp_tail), fma(r.low, linear.high, linear.low));
  return scale(linear.high + rest, n);
}

}  // namespace math

template <class T>
HWY_INLINE Pack<T> exp(Pack<T> x) {
  x = math::clamp_for_exp(x);
  const Pack<T> n = math::nearest_multiple_of_ln2(x);
  return math::scale(math::exp_of_rest(x, n), n);
}

/// The same for an x that is not positive, in three quarters of the instructions.
template <class T>
HWY_INLINE Pack<T> exp_of_negative(Pack<T> x) {
  constexpr T rounder = math::rounder<T> + math::headroom;
  x = at_least(x, -math::Constants<T>::exp_saturates);
  const Pack<T> rounded = fma(x, std::numbers::log2e, rounder);
  return math::scale_down(math::exp_of_rest(x, rounded - rounder), rounded);
}

template <class T>
HWY_INLINE Pack<T> log(Pack<T> x) {
  using C = math::Constants<T>;
  const auto [exponent, f] = math::split(x);
  const Pack<T> rest = math::log_of_fraction(f, exponent * C::ln2_low);
  return math::log_with_edges(x, fma(exponent, C::ln2_high, rest));
}

template <class T>
HWY_INLINE Pack<T> tanh(Pack<T> x) {
  // tanh |x| = e / (e + 2) with e = exp(2 |x|) - 1. The quotient hides an error in a large e, so
  // one constant for ln 2 is enough.
  const Pack<T> magnitude = abs(x);
  const Pack<T> twice = at_most(magnitude + magnitude, 2 * math::Constants<T>::tanh_saturates);
  const Pack<T> rounded = fma(twice, std::numbers::log2e, math::rounder<T>);
  const Pack<T> r = fma(rounded - math::rounder<T>, -std::numbers::ln2, twice);
  const Pack<T> power = math::power_of_two(rounded);
  const Pack<T> e = fma(power * r, math::exp_slope(r), power - 1);
  return (e / (e + 2)) | (x ^ magnitude);
}

template <class T>
HWY_INLINE Pack<T> pow(Pack<T> x, Pack<T> y) {
#if HWY_NATIVE_FMA
  // The error of the logarithm is multiplied by y, so it needs twice the precision.
  const Pack<T> magnitude = abs(x);
  math::Wide<T> logarithm = math::wide_log(magnitude);
  logarithm.high = math::log_with_edges(magnitude, logarithm.high);
  Pack<T> power = math::exp_of_wide(math::wide_product(logarithm, y));
  power = select(both(magnitude == 1, y == y), 1, power);  // NOLINT(misc-redundant-expression)

  const Pack<T> half = y * 0.5;
  const Mask<T> whole = y == hn::Floor(y.raw);
  const Mask<T> odd = both(whole, half != hn::Floor(half.raw));
  power = select(odd, copysign(power, x), power);
  power = select(both(!whole, both(x<0, x> - infinity<T>)), not_a_number<T>, power);
  return select(either(x == 1, y == 0), 1, power);
#else
  // Wide products are only exact with a fused multiply-add.
  return lane_by_lane([](T base, T exponent) { return std::pow(base, exponent); }, x, y);
#endif
}

}  // namespace retape::kernel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
