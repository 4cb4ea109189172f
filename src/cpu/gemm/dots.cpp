// Products as dot products of a's rows with b's columns. This fills the vectors however few rows
// or columns there are, and pays with a sum across lanes for each result.
#include "cpu/gemm/microkernels.h"
#include "cpu/simd/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/gemm/dots.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/pack-inl.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::gemm::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using cpu::HWY_NAMESPACE::Pack;

constexpr int rows = 4;
constexpr int most_columns = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;

// Shuffles are cheap within blocks of 128 bits.
template <class T>
constexpr int block_lanes = std::min<int>(16 / sizeof(T), Pack<T>::lanes);

// In each block, half as many partial sums of x, interleaved with those of y.
template <class Tag, class Vector>
HWY_INLINE Vector fold_together(Tag tag, Vector x, Vector y) {
  return hn::Add(InterleaveLower(tag, x, y), InterleaveUpper(tag, x, y));
}

template <class Tag, class T>
HWY_INLINE void store_sum_of_blocks(Tag tag, hn::Vec<Tag> x, T* to) {
  if constexpr (hn::MaxLanes(Tag()) == block_lanes<T>) {
    hn::StoreU(x, tag, to);
  } else {
    const hn::Half<Tag> half;
    store_sum_of_blocks(half, hn::Add(LowerHalf(half, x), UpperHalf(half, x)), to);
  }
}

// totals[i] = the sum of the lanes of x[i]. Folding them together shares the shuffles.
template <class Tag, class T>
HWY_INLINE void sum_lanes(Tag tag, const hn::Vec<Tag> (&x)[rows], T* totals) {
  if constexpr (hn::MaxLanes(Tag()) == 1) {
    for (int row = 0; row < rows; ++row) totals[row] = hn::GetLane(x[row]);
  } else if constexpr (block_lanes<T> == 2) {
    store_sum_of_blocks(tag, fold_together(tag, x[0], x[1]), totals);
    store_sum_of_blocks(tag, fold_together(tag, x[2], x[3]), totals + 2);
  } else {
    const auto even = fold_together(tag, x[0], x[2]);
    const auto odd = fold_together(tag, x[1], x[3]);
    store_sum_of_blocks(tag, fold_together(tag, even, odd), totals);
  }
}

// totals[j][first_row + i] = a[i] · b[j], where each has k >= lanes elements.
template <int lanes, int columns, class T>
HWY_INLINE void dot(const T* const (&a)[rows], const T* const (&b)[columns], int64_t k,
                    T (&totals)[columns][dots_rows], int64_t first_row) {
  const hn::CappedTag<T, lanes> tag;
  hn::Vec<decltype(tag)> sums[columns][rows];
  const auto accumulate = [&](const auto& load) RETAPE_INLINE_LAMBDA {
#pragma GCC unroll 16
    for (int i = 0; i < columns * rows; ++i) {
      auto& sum = sums[i / rows][i % rows];
      sum = hn::MulAdd(load(a[i % rows]), load(b[i / rows]), sum);
    }
  };
#pragma GCC unroll 16
  for (int i = 0; i < columns * rows; ++i) sums[i / rows][i % rows] = hn::Zero(tag);
  int64_t term = 0;
  for (; term + lanes <= k; term += lanes) {
    accumulate([&](const T* from) RETAPE_INLINE_LAMBDA { return hn::LoadU(tag, from + term); });
  }
  if (term < k) {
    // The last vector steps back. Both factors of a repeated term are cleared, since 0 ∞ is NaN.
    const auto repeated = hn::FirstN(tag, static_cast<std::size_t>(term + lanes - k));
    accumulate([&](const T* from) RETAPE_INLINE_LAMBDA {
      return hn::IfThenZeroElse(repeated, hn::LoadU(tag, from + k - lanes));
    });
  }
#pragma GCC unroll 4
  for (int j = 0; j < columns; ++j) sum_lanes(tag, sums[j], totals[j] + first_row);
}

// Writes the first `count` rows of one column of c.
template <class T>
HWY_INLINE void store(const Product& product, int64_t column, const T* totals, int64_t count) {
  T* const c = product.c.elements<T>();
  const T* const bias = product.bias.elements<T>();
  for (int64_t i = 0; i < count; ++i) {
    T& result = c[product.c.offset(i, column)];
    T sum = static_cast<T>(product.alpha) * totals[i];
    if (product.beta != 0) sum += static_cast<T>(product.beta) * result;
    if (bias) sum += bias[product.bias.offset(i, column)];
    result = sum;
  }
}

// Covers the product from `column` on with strips of `columns`, and what is left with narrower
// ones.
template <class T, int lanes, int columns = most_columns>
HWY_NOINLINE void cover(const Product& product, int64_t column = 0) {
  for (; column + columns <= product.n; column += columns) {
    const T* b[columns];
    for (int j = 0; j < columns; ++j)
      b[j] = product.b.elements<T>() + product.b.offset(0, column + j);
    T totals[columns][dots_rows];
    for (int64_t row = 0; row < product.m; row += rows) {
      // Past the end, the last row stands in.
      const T* a[rows];
      for (int i = 0; i < rows; ++i) {
        a[i] = product.a.elements<T>() + product.a.offset(std::min(row + i, product.m - 1), 0);
      }
      dot<lanes>(a, b, product.k, totals, row);
    }
    for (int j = 0; j < columns; ++j) store(product, column + j, totals[j], product.m);
  }
  if constexpr (columns > 1) {
    if (column < product.n) cover<T, lanes, columns / 2>(product, column);
  }
}

// A lone result has no other rows to hide the latency of its sum, so it takes several sums.
template <class T>
HWY_NOINLINE void lone_dot(const Product& product) {
  constexpr int64_t lanes = Pack<T>::lanes;
  const T* const a = product.a.elements<T>();
  const T* const b = product.b.elements<T>();
  Pack<T> sums[]{0, 0, 0, 0};
  int64_t term = 0;
  for (; term + 4 * lanes <= product.k; term += 4 * lanes) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      const int64_t at = term + i * lanes;
      sums[i] = fma(Pack<T>::load(a + at), Pack<T>::load(b + at), sums[i]);
    }
  }
  Pack<T> sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  for (; term < product.k; term += lanes) {
    const int64_t width = std::min(lanes, product.k - term);
    sum = fma(Pack<T>::load(a + term, width), Pack<T>::load(b + term, width), sum);
  }
  const T total = hn::GetLane(hn::SumOfLanes(typename Pack<T>::Tag{}, sum.raw));
  store(product, 0, &total, 1);
}

template <class T>
void multiply(const Product& product) {
  if (product.m == 1 && product.n == 1) return lone_dot<T>(product);
  if (product.k >= Pack<T>::lanes) return cover<T, Pack<T>::lanes>(product);
  if (product.k >= block_lanes<T>) return cover<T, block_lanes<T>>(product);
  cover<T, 1>(product);
}

}  // namespace

DotsLoop choose_dots(Dtype dtype) { return dtype == float32 ? multiply<float> : multiply<double>; }

}  // namespace retape::kernel::cpu::gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace retape::kernel::cpu::gemm {

DotsLoop dots_loop(Dtype dtype) { return RETAPE_FOR_TARGET(choose_dots)(dtype); }

}  // namespace retape::kernel::cpu::gemm
#endif
