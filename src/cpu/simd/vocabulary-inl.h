// The formulas for one target, and the words that they are written in. Floating formulas run on
// packs. Integers, and predicates of any dtype, run on plain numbers in loops that the compiler
// vectorises, so a word that such a formula uses needs a form for numbers here.

#if defined(RETAPE_CPU_SIMD_VOCABULARY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RETAPE_CPU_SIMD_VOCABULARY_INL_H
#undef RETAPE_CPU_SIMD_VOCABULARY_INL_H
#else
#define RETAPE_CPU_SIMD_VOCABULARY_INL_H
#endif

#include "cpu/simd/exponentials-inl.h"
#include "cpu/simd/rounding-inl.h"
#include "cpu/simd/special-inl.h"
#include "cpu/simd/trigonometry-inl.h"
#include "kernel/formula.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::HWY_NAMESPACE {

/// How loops hold a T. Compilers vectorise bytes far better than bools.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

HWY_INLINE bool either(bool a, bool b) { return a || b; }
HWY_INLINE bool both(bool a, bool b) { return a && b; }

template <class T>
HWY_INLINE T select(bool condition, T a, T b) {
  return condition ? a : b;
}

template <std::integral T>
HWY_INLINE T times(T a, T b) {
  return static_cast<T>(a * b);
}

template <std::integral T>
HWY_INLINE T at_least(T x, T limit) {
  return std::max(x, limit);
}

template <std::integral T>
HWY_INLINE T at_most(T x, T limit) {
  return std::min(x, limit);
}

template <std::integral T>
HWY_INLINE T abs(T x) {
  return x > 0 ? x : static_cast<T>(-x);
}

/// The ops refuse a divisor of zero. It and -1 would both trap in the processor's division.
template <std::integral T>
HWY_INLINE T truncated_quotient(T a, T b) {
  if constexpr (std::is_signed_v<T>) {
    if (b == -1) return static_cast<T>(-a);
  }
  return b == 0 ? T{0} : static_cast<T>(a / b);
}

template <std::integral T>
HWY_INLINE T fmod(T a, T b) {
  return static_cast<T>(a - times(truncated_quotient(a, b), b));
}

/// A negative power is a fraction, which truncates to zero, unless the base is 1 or -1.
template <std::integral T>
HWY_INLINE T pow(T base, T exponent) {
  if constexpr (std::is_signed_v<T>) {
    if (exponent < 0 && base != 1 && base != -1) return 0;
  }
  T power = 1;
  for (auto bits = static_cast<std::make_unsigned_t<T>>(exponent); bits != 0; bits /= 2) {
    if (bits % 2 != 0) power = times(power, base);
    base = times(base, base);
  }
  return power;
}

#include "kernel/formulas-inl.h"

}  // namespace retape::kernel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
