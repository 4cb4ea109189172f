// A SIMD vector that reads like a number. It is compiled once for each target.
//
// A function that takes or returns a Pack must be inlined, and a lambda that touches one must be
// marked RETAPE_INLINE_LAMBDA: a call would pass the vector by the rules of the baseline target.

#if defined(RETAPE_CPU_SIMD_PACK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RETAPE_CPU_SIMD_PACK_INL_H
#undef RETAPE_CPU_SIMD_PACK_INL_H
#else
#define RETAPE_CPU_SIMD_PACK_INL_H
#endif

#include "cpu/simd/target.h"
// The targets are chosen before Highway is read.
#include <hwy/highway.h>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <type_traits>

#define RETAPE_INLINE_LAMBDA HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using std::int64_t;

inline constexpr bool is_avx512 = HWY_TARGET == HWY_AVX3;
inline constexpr bool is_avx = is_avx512 || HWY_TARGET == HWY_AVX2;

/// One truth value for each lane of a Pack<T>.
template <class T>
struct Mask {
  hn::Mask<hn::ScalableTag<T>> raw;
};

template <class T>
struct Pack {
  using Lane = T;
  using Tag = hn::ScalableTag<T>;
  using Vector = hn::Vec<Tag>;

  static constexpr int64_t lanes = hn::MaxLanes(Tag{});

  Vector raw;

  Pack() = default;
  HWY_INLINE Pack(Vector vector) : raw(vector) {}
  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  HWY_INLINE Pack(Number number) : raw(hn::Set(Tag{}, static_cast<T>(number))) {}

  /// Reads `count` <= `lanes` elements, at any alignment. The other lanes are zero.
  static HWY_INLINE Pack load(const T* from, int64_t count = lanes) {
    if (count == lanes) return hn::LoadU(Tag{}, from);
    if constexpr (has_masked_moves) {
      return hn::MaskedLoad(first(count).raw, Tag{}, from);
    } else {
      T buffer[lanes];
      for (int64_t lane = 0; lane < lanes; ++lane) buffer[lane] = lane < count ? from[lane] : 0;
      return hn::LoadU(Tag{}, buffer);
    }
  }

  /// Writes `count` <= `lanes` elements, at any alignment.
  HWY_INLINE void store(T* to, int64_t count = lanes) const {
    if (count == lanes) return hn::StoreU(raw, Tag{}, to);
    if constexpr (is_avx512) {
      hn::BlendedStore(raw, first(count).raw, Tag{}, to);
    } else if constexpr (has_masked_moves) {
      store_by_halving(Tag{}, raw, to, count);
    } else {
      T buffer[lanes];
      hn::StoreU(raw, Tag{}, buffer);
      for (int64_t lane = 0; lane < std::min(count, lanes); ++lane) to[lane] = buffer[lane];
    }
  }

  /// This pack with `filler` in the lanes from `count` on.
  HWY_INLINE Pack padded(int64_t count, Pack filler) const {
    if (count == lanes) return *this;
    return hn::IfThenElse(first(count).raw, raw, filler.raw);
  }

  HWY_INLINE T first_lane() const { return hn::GetLane(raw); }

  HWY_INLINE Pack operator-() const { return hn::Neg(raw); }

  // Friends, so that a number converts on either side. GCC gives them no target of its own accord.
  friend HWY_ATTR HWY_INLINE Pack operator+(Pack a, Pack b) { return hn::Add(a.raw, b.raw); }
  friend HWY_ATTR HWY_INLINE Pack operator-(Pack a, Pack b) { return hn::Sub(a.raw, b.raw); }
  friend HWY_ATTR HWY_INLINE Pack operator*(Pack a, Pack b) { return hn::Mul(a.raw, b.raw); }
  friend HWY_ATTR HWY_INLINE Pack operator/(Pack a, Pack b) {
#if HWY_TARGET == HWY_EMU128
    // Highway's emulated vectors give 0 for a division by zero.
    T quotients[lanes];
    T divisors[lanes];
    a.store(quotients);
    b.store(divisors);
    for (int64_t lane = 0; lane < lanes; ++lane) quotients[lane] /= divisors[lane];
    return load(quotients);
#else
    return hn::Div(a.raw, b.raw);
#endif
  }
  friend HWY_ATTR HWY_INLINE Pack operator&(Pack a, Pack b) { return hn::And(a.raw, b.raw); }
  friend HWY_ATTR HWY_INLINE Pack operator|(Pack a, Pack b) { return hn::Or(a.raw, b.raw); }
  friend HWY_ATTR HWY_INLINE Pack operator^(Pack a, Pack b) { return hn::Xor(a.raw, b.raw); }

  friend HWY_ATTR HWY_INLINE Mask<T> operator==(Pack a, Pack b) { return {hn::Eq(a.raw, b.raw)}; }
  friend HWY_ATTR HWY_INLINE Mask<T> operator<(Pack a, Pack b) { return {hn::Lt(a.raw, b.raw)}; }
  friend HWY_ATTR HWY_INLINE Mask<T> operator<=(Pack a, Pack b) { return {hn::Le(a.raw, b.raw)}; }
  friend HWY_ATTR HWY_INLINE Mask<T> operator>(Pack a, Pack b) { return b < a; }
  friend HWY_ATTR HWY_INLINE Mask<T> operator>=(Pack a, Pack b) { return b <= a; }
  // Highway's own Ne is false for NaN on x86.
  friend HWY_ATTR HWY_INLINE Mask<T> operator!=(Pack a, Pack b) { return {hn::Not((a == b).raw)}; }

  /// a * b + c, rounded once where the target can.
  friend HWY_ATTR HWY_INLINE Pack fma(Pack a, Pack b, Pack c) {
    return hn::MulAdd(a.raw, b.raw, c.raw);
  }

 private:
  static constexpr bool has_masked_moves = is_avx512 || (is_avx && sizeof(T) >= 4);

  // AVX2's masked store takes 18 cycles on AMD's processors.
  template <class Whole>
  static HWY_INLINE void store_by_halving(Whole /*tag*/, hn::Vec<Whole> values, T* to,
                                          int64_t count) {
    constexpr hn::Half<Whole> half;
    constexpr int64_t length = hn::MaxLanes(half);
    auto rest = LowerHalf(half, values);
    if ((count & length) != 0) {
      hn::StoreU(rest, half, to);
      rest = UpperHalf(half, values);
      to += length;
    }
    if constexpr (length > 1) store_by_halving(half, rest, to, count);
  }

  static HWY_INLINE Mask<T> first(int64_t count) {
    return {hn::FirstN(Tag{}, static_cast<std::size_t>(count))};
  }
};

/// A parameter that takes a number as well as a pack.
template <class T>
using PackOrNumber = std::type_identity_t<Pack<T>>;

template <class T>
HWY_INLINE Mask<T> operator!(Mask<T> mask) {
  return {hn::Not(mask.raw)};
}

template <class T>
HWY_INLINE Mask<T> either(Mask<T> a, Mask<T> b) {
  return {hn::Or(a.raw, b.raw)};
}

template <class T>
HWY_INLINE Mask<T> both(Mask<T> a, Mask<T> b) {
  return {hn::And(a.raw, b.raw)};
}

template <class T>
HWY_INLINE Pack<T> select(Mask<T> condition, PackOrNumber<T> a, PackOrNumber<T> b) {
  return hn::IfThenElse(condition.raw, a.raw, b.raw);
}

template <class T>
HWY_INLINE Pack<T> times(Pack<T> a, Pack<T> b) {
  return a * b;
}

template <class T>
HWY_INLINE Pack<T> abs(Pack<T> x) {
  return hn::AndNot(Pack<T>(-0.0).raw, x.raw);
}

template <class T>
HWY_INLINE Pack<T> copysign(Pack<T> magnitude, Pack<T> sign) {
  return hn::CopySign(magnitude.raw, sign.raw);
}

template <class T>
HWY_INLINE Pack<T> sqrt(Pack<T> x) {
  return hn::Sqrt(x.raw);
}

/// The smaller of the two, or x if either is NaN, which is what the instruction of x86 gives.
template <class T>
HWY_INLINE Pack<T> at_most(Pack<T> x, PackOrNumber<T> limit) {
  if constexpr (is_avx) return hn::Min(limit.raw, x.raw);
  return select(x > limit, limit, x);
}

/// The larger of the two, or x if either is NaN.
template <class T>
HWY_INLINE Pack<T> at_least(Pack<T> x, PackOrNumber<T> limit) {
  if constexpr (is_avx) return hn::Max(limit.raw, x.raw);
  return select(x < limit, limit, x);
}

/// The same bits, as lanes of another type of the same size.
template <class To, class From>
HWY_INLINE Pack<To> bit_cast(Pack<From> x) {
  return hn::BitCast(typename Pack<To>::Tag{}, x.raw);
}

template <int bits, class T>
HWY_INLINE Pack<T> shift_left(Pack<T> x) {
  return hn::ShiftLeft<bits>(x.raw);
}

template <int bits, class T>
HWY_INLINE Pack<T> shift_right(Pack<T> x) {
  return hn::ShiftRight<bits>(x.raw);
}

/// The even lanes of a, then those of b.
template <class T>
HWY_INLINE Pack<T> evens(Pack<T> a, [[maybe_unused]] Pack<T> b) {
#if HWY_TARGET == HWY_SCALAR
  return a;
#else
  return hn::ConcatEven(typename Pack<T>::Tag{}, b.raw, a.raw);
#endif
}

/// The odd lanes of a, then those of b.
template <class T>
HWY_INLINE Pack<T> odds([[maybe_unused]] Pack<T> a, Pack<T> b) {
#if HWY_TARGET == HWY_SCALAR
  return b;
#else
  return hn::ConcatOdd(typename Pack<T>::Tag{}, b.raw, a.raw);
#endif
}

/// Calls `body(offset, width)` for the packs that cover [0, count). Only the last may be narrow, so
/// in the loop `width` is a constant, and loads and stores of that width need no mask.
template <class T, class Body>
HWY_INLINE void for_each_pack(int64_t count, const Body& body) {
  constexpr int64_t lanes = Pack<T>::lanes;
  const int64_t rest = count & (lanes - 1);
  for (int64_t offset = 0; offset < count - rest; offset += lanes) body(offset, lanes);
  if (rest != 0) body(count - rest, rest);
}

}  // namespace retape::kernel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
