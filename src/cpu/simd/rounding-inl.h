// Rounding to whole numbers, and exact remainders, on packs.

#if defined(RETAPE_CPU_SIMD_ROUNDING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RETAPE_CPU_SIMD_ROUNDING_INL_H
#undef RETAPE_CPU_SIMD_ROUNDING_INL_H
#else
#define RETAPE_CPU_SIMD_ROUNDING_INL_H
#endif

#include "cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::HWY_NAMESPACE {

// Highway's emulation loses the sign of zero.
inline constexpr bool has_vector_rounding = HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128;

template <class T>
HWY_INLINE Pack<T> floor(Pack<T> x) {
  if constexpr (has_vector_rounding) return hn::Floor(x.raw);
  return lane_by_lane([](T value) { return std::floor(value); }, x);
}

template <class T>
HWY_INLINE Pack<T> ceil(Pack<T> x) {
  if constexpr (has_vector_rounding) return hn::Ceil(x.raw);
  return lane_by_lane([](T value) { return std::ceil(value); }, x);
}

template <class T>
HWY_INLINE Pack<T> trunc(Pack<T> x) {
  if constexpr (has_vector_rounding) return hn::Trunc(x.raw);
  return lane_by_lane([](T value) { return std::trunc(value); }, x);
}

/// A tie goes to the even number.
template <class T>
HWY_INLINE Pack<T> round(Pack<T> x) {
  if constexpr (has_vector_rounding) return hn::Round(x.raw);
  return lane_by_lane([](T value) { return std::nearbyint(value); }, x);
}

template <class T>
HWY_INLINE Pack<T> truncated_quotient(Pack<T> a, Pack<T> b) {
  return trunc(a / b);
}

template <class T>
HWY_INLINE Pack<T> fmod(Pack<T> a, Pack<T> b) {
  const auto exact = [](T dividend, T divisor) { return std::fmod(dividend, divisor); };
  if constexpr (!has_fused_multiply_add) return lane_by_lane(exact, a, b);
  // While the quotient has digits to spare, rounding makes it at most one too large.
  const Pack<T> divisor = abs(b);
  const Pack<T> quotient = truncated_quotient(abs(a), divisor);
  const Pack<T> rest = fma(-quotient, divisor, abs(a));
  const Mask<T> usual =
      both(quotient < 1 / std::numeric_limits<T>::epsilon(), divisor < infinity<T>);
  return except_where(!usual, copysign(select(rest < 0, rest + divisor, rest), a), exact, a, b);
}

}  // namespace retape::kernel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
