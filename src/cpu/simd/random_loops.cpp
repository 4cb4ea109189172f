#include "cpu/simd/random_loops.h"

#include "cpu/simd/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/random_loops.cpp"
#include <hwy/foreach_target.h>

#include <cstring>

#include "cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::HWY_NAMESPACE {
namespace {

using std::uint64_t;

// Each round waits for the one before, so several packs go through the rounds side by side.
struct Words {
  using Part = Pack<uint64_t>;
  static constexpr int count = is_avx ? 2 : 1;

  Part parts[count];

  template <class Make>
  static HWY_INLINE Words of(const Make& make_part) {
    Words words;
#pragma GCC unroll 4
    for (int i = 0; i < count; ++i) words.parts[i] = make_part(i);
    return words;
  }

  Words() = default;
  HWY_INLINE Words(uint64_t word) {
    for (Part& part : parts) part = word;
  }
};

HWY_INLINE Words operator^(const Words& a, const Words& b) {
  return Words::of([&](int i) RETAPE_INLINE_LAMBDA { return a.parts[i] ^ b.parts[i]; });
}

HWY_INLINE Words operator&(const Words& a, const Words& b) {
  return Words::of([&](int i) RETAPE_INLINE_LAMBDA { return a.parts[i] & b.parts[i]; });
}

HWY_INLINE Words operator|(const Words& a, const Words& b) {
  return Words::of([&](int i) RETAPE_INLINE_LAMBDA { return a.parts[i] | b.parts[i]; });
}

using HWY_NAMESPACE::shift_left, HWY_NAMESPACE::shift_right;

template <int bits>
HWY_INLINE Words shift_left(const Words& x) {
  return Words::of([&](int i) RETAPE_INLINE_LAMBDA { return shift_left<bits>(x.parts[i]); });
}

template <int bits>
HWY_INLINE Words shift_right(const Words& x) {
  return Words::of([&](int i) RETAPE_INLINE_LAMBDA { return shift_right<bits>(x.parts[i]); });
}

HWY_INLINE Words full_product(const Words& x, std::uint32_t factor) {
  return Words::of([&](int i) RETAPE_INLINE_LAMBDA -> Words::Part {
#if HWY_TARGET == HWY_SCALAR
    return (x.parts[i].first_lane() & 0xFFFFFFFF) * factor;
#else
    return hn::MulEven(bit_cast<std::uint32_t>(x.parts[i]).raw, Pack<std::uint32_t>(factor).raw);
#endif
  });
}

#include "kernel/formulas/philox-inl.h"

// Bits are drawn this many bytes at a time, and then shaped while they are in L1.
constexpr int64_t batch_bytes = 2048;

// `shape(elements, count)` rewrites random bits in place. It may round `count` up to two packs.
template <class T, void (*shape)(T*, int64_t)>
HWY_FLATTEN void draw(void* result, int64_t count, uint64_t seed, uint64_t counter) {
  constexpr int64_t batch = batch_bytes / sizeof(T);
  using Part = Words::Part;
  constexpr int64_t part_elements = Part::lanes * philox_block_bytes / sizeof(T);
  Part counters = Part(hn::Iota(Part::Tag{}, 0)) + counter;
  for (int64_t begin = 0; begin < count; begin += batch) {
    const int64_t length = std::min(batch, count - begin);
    alignas(64) T elements[batch];
    for (int64_t offset = 0; offset < length; offset += Words::count * part_elements) {
      const auto [low, high] = philox(
          seed, Words::of([&](int i) RETAPE_INLINE_LAMBDA { return counters + i * Part::lanes; }));
#pragma GCC unroll 4
      for (int i = 0; i < Words::count; ++i) {
        uint64_t blocks[2 * Part::lanes];
        hn::StoreInterleaved2(low.parts[i].raw, high.parts[i].raw, Part::Tag{}, blocks);
        std::memcpy(elements + offset + i * part_elements, blocks, sizeof blocks);
      }
      counters = counters + Words::count * Part::lanes;
    }
    shape(elements, length);
    std::memcpy(static_cast<T*>(result) + begin, elements, length * sizeof(T));
  }
}

void keep_bits(uint64_t* /*elements*/, int64_t /*count*/) {}

// The top bits, as many as T has digits, over a power of two.
template <class T>
void make_uniform(T* elements, int64_t count) {
  using Bits = math::Bits<T>;
  constexpr int digits = std::numeric_limits<T>::digits;
  for (int64_t offset = 0; offset < count; offset += Pack<T>::lanes) {
    // Under the exponent of 1/2, the lower digits make a number in [1/2, 1). The top digit says
    // whether it stays there. This needs no conversion from 64-bit integers, which AVX2 lacks.
    const Pack<Bits> bits =
        shift_right<8 * sizeof(T) - digits>(bit_cast<Bits>(Pack<T>::load(elements + offset)));
    const Pack<Bits> top = bits & (Bits{1} << (digits - 1));
    const Pack<T> upper = bit_cast<T>(bits ^ top) | 0.5;
    (upper - bit_cast<T>((shift_right<digits - 1>(top) - 1) & std::bit_cast<Bits>(T{0.5})))
        .store(elements + offset);
  }
}

// sin(2 pi turns) for |turns| <= 1/4, by Taylor's series.
template <class T>
HWY_INLINE Pack<T> sine_of_turns(Pack<T> turns) {
  static constexpr auto series = [] {
    std::array<T, sizeof(T) == 4 ? 7 : 11> coefficients{};
    constexpr double turn = 2 * std::numbers::pi;
    double term = turn;
    for (int power = 1; T & coefficient : coefficients) {
      coefficient = static_cast<T>(term);
      term *= -turn * turn / ((power + 1) * (power + 2));
      power += 2;
    }
    return coefficients;
  }();
  return turns * polynomial(turns * turns, series);
}

template <class T>
void make_normal(T* elements, int64_t count) {
  using P = Pack<T>;
  make_uniform(elements, (count + 2 * P::lanes - 1) & (-2 * P::lanes));
  for (int64_t offset = 0; offset < count; offset += 2 * P::lanes) {
    const P first = P::load(elements + offset);
    const P second = P::load(elements + offset + P::lanes);
    const P radius = sqrt(-2 * log(1 - evens(first, second)));
    const P turns = odds(first, second) - 0.5;
    const P to_quarter = 0.25 - abs(turns);
    const P cosine = sine_of_turns(to_quarter);
    const P sine = sine_of_turns(copysign(0.25 - abs(to_quarter), turns));
    hn::StoreInterleaved2((radius * cosine).raw, (radius * sine).raw, typename P::Tag{},
                          elements + offset);
  }
}

RandomLoop find_bits_loop() { return draw<uint64_t, keep_bits>; }

RandomLoop find_uniform_loop(Dtype dtype) {
  return dtype == float32 ? draw<float, make_uniform> : draw<double, make_uniform>;
}

RandomLoop find_normal_loop(Dtype dtype) {
  return dtype == float32 ? draw<float, make_normal> : draw<double, make_normal>;
}

}  // namespace
}  // namespace retape::kernel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace retape::kernel::cpu {

RandomLoop random_bits_loop() { return RETAPE_FOR_TARGET(find_bits_loop)(); }
RandomLoop uniform_loop(Dtype dtype) { return RETAPE_FOR_TARGET(find_uniform_loop)(dtype); }
RandomLoop normal_loop(Dtype dtype) { return RETAPE_FOR_TARGET(find_normal_loop)(dtype); }

}  // namespace retape::kernel::cpu
#endif
