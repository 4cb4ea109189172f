// A matrix of up to lanes x lanes elements, held in registers with a pack for each row.

#if defined(RETAPE_CPU_SIMD_SQUARE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RETAPE_CPU_SIMD_SQUARE_INL_H
#undef RETAPE_CPU_SIMD_SQUARE_INL_H
#else
#define RETAPE_CPU_SIMD_SQUARE_INL_H
#endif

#include "cpu/simd/pack-inl.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::HWY_NAMESPACE {

/// Reads rows x columns elements. The rest of the square is zero.
template <class T>
HWY_INLINE void load_rows(Pack<T> (&square)[Pack<T>::lanes], const T* from, int64_t row_stride,
                          int64_t rows, int64_t columns) {
#pragma GCC unroll 16
  for (int64_t row = 0; row < Pack<T>::lanes; ++row) {
    square[row] = row < rows ? Pack<T>::load(from + row * row_stride, columns) : 0;
  }
}

template <class T>
HWY_INLINE void store_rows(const Pack<T> (&square)[Pack<T>::lanes], T* to, int64_t row_stride,
                           int64_t rows, int64_t columns) {
#pragma GCC unroll 16
  for (int64_t row = 0; row < Pack<T>::lanes; ++row) {
    if (row < rows) square[row].store(to + row * row_stride, columns);
  }
}

/// Transposes a square of lanes x lanes. Each round rotates the bits of an element's place by one.
template <class T>
HWY_INLINE void transpose(Pack<T> (&square)[Pack<T>::lanes]) {
  constexpr int lanes = Pack<T>::lanes;
#pragma GCC unroll 4
  for (int round = 1; round < lanes; round *= 2) {
    Pack<T> next[lanes];
#pragma GCC unroll 8
    for (int pair = 0; pair < lanes / 2; ++pair) {
      next[pair] = evens(square[2 * pair], square[2 * pair + 1]);
      next[pair + lanes / 2] = odds(square[2 * pair], square[2 * pair + 1]);
    }
#pragma GCC unroll 16
    for (int row = 0; row < lanes; ++row) square[row] = next[row];
  }
}

/// Reads a whole square, and transposes it.
template <class T>
HWY_INLINE void load_transposed(Pack<T> (&square)[Pack<T>::lanes], const T* from,
                                int64_t row_stride) {
  constexpr int lanes = Pack<T>::lanes;
#if HWY_TARGET == HWY_AVX2
  // Shuffles across the middle of a vector are slow here, so the loads do that part.
  constexpr int side = lanes / 2;
  const typename Pack<T>::Tag tag;
  const hn::Half<decltype(tag)> half;
#pragma GCC unroll 2
  for (int first = 0; first < lanes; first += side) {
    Pack<T>* const block = square + first;
#pragma GCC unroll 4
    for (int row = 0; row < side; ++row) {
      block[row] = hn::Combine(tag, hn::LoadU(half, from + (row + side) * row_stride + first),
                               hn::LoadU(half, from + row * row_stride + first));
    }
#pragma GCC unroll 2
    for (int round = 1; round < side; round *= 2) {
      Pack<T> next[side];
#pragma GCC unroll 2
      for (int pair = 0; pair < side / 2; ++pair) {
        next[2 * pair] = hn::InterleaveLower(tag, block[pair].raw, block[pair + side / 2].raw);
        next[2 * pair + 1] = hn::InterleaveUpper(tag, block[pair].raw, block[pair + side / 2].raw);
      }
#pragma GCC unroll 4
      for (int row = 0; row < side; ++row) block[row] = next[row];
    }
  }
#else
  load_rows(square, from, row_stride, lanes, lanes);
  transpose(square);
#endif
}

}  // namespace retape::kernel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
