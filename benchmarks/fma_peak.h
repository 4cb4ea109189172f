// A loop of nothing but independent multiply-adds, on the vectors that retape is using.
#pragma once

#include <cstdint>

#include "cpu/simd/target.h"

namespace fma_peak {

using Floats4 = float __attribute__((vector_size(16)));
using Floats8 = float __attribute__((vector_size(32)));
using Floats16 = float __attribute__((vector_size(64)));

/// Returns the number of float32 operations that it did.
template <class Vector>
[[gnu::always_inline]] inline double multiply_add(std::int64_t rounds) {
  constexpr int lanes = sizeof(Vector) / sizeof(float);
  constexpr int chains = 12;  // Enough to hide the latency of two units.

  static thread_local volatile float opaque = 0.5F;
  const Vector half = Vector{} + opaque;
  Vector sums[chains];
  for (Vector& sum : sums) sum = Vector{} + opaque;
  for (std::int64_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (Vector& sum : sums) sum = sum * half + half;
  }
  for (const Vector& sum : sums) {
    for (int lane = 0; lane < lanes; ++lane) opaque = sum[lane] / 2;
  }
  return 2.0 * lanes * chains * static_cast<double>(rounds);
}

#ifdef __x86_64__
[[gnu::target("avx512f")]] inline double on_avx512(std::int64_t rounds) {
  return multiply_add<Floats16>(rounds);
}
[[gnu::target("avx2,fma")]] inline double on_avx2(std::int64_t rounds) {
  return multiply_add<Floats8>(rounds);
}
#endif

inline double run(std::int64_t rounds) {
#ifdef __x86_64__
  using retape::kernel::cpu::simd_target, retape::kernel::cpu::SimdTarget;
  if (simd_target() == SimdTarget::avx512) return on_avx512(rounds);
  if (simd_target() == SimdTarget::avx2) return on_avx2(rounds);
#endif
  return multiply_add<Floats4>(rounds);
}

}  // namespace fma_peak
