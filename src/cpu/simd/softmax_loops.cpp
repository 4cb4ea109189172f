#include "cpu/simd/softmax_loops.h"

#include "cpu/simd/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/softmax_loops.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/fold-inl.h"
#include "cpu/simd/square-inl.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::HWY_NAMESPACE {
namespace {

// The sum of exp(x - peak) over a row, in lanes. Plain softmax keeps the terms in `result`.
template <class T, bool takes_log>
HWY_INLINE Pack<T> sum_exponentials(T* result, const T* input, int64_t n, T peak) {
  // Two levels of sums keep the rounding error of a long row small.
  constexpr int64_t stretch = 128 * Pack<T>::lanes;
  Pack<T> total = 0;
  for (int64_t begin = 0; begin < n; begin += stretch) {
    Pack<T> subtotal = 0;
    const int64_t length = std::min(stretch, n - begin);
    for_each_pack<T>(length, [&](int64_t offset, int64_t width) RETAPE_INLINE_LAMBDA {
      const int64_t place = begin + offset;
      const Pack<T> term =
          exp_of_negative((Pack<T>::load(input + place, width) - peak).padded(width, 0));
      if constexpr (!takes_log) term.store(result + place, width);
      subtotal = subtotal + term.padded(width, 0);
    });
    total = total + subtotal;
  }
  return total;
}

// Up to `lanes` rows together, so that they share their folds and their logarithm or division.
template <class T, bool takes_log>
HWY_INLINE void normalise_group(T* result, const T* input, int64_t rows, int64_t n) {
  using P = Pack<T>;
  P folds[P::lanes];
  T peaks[P::lanes];
  T norms[P::lanes];
  if (rows < 1) __builtin_unreachable();  // So GCC sees that `folds` is written before it is read.

  for (int64_t row = 0; row < rows; ++row) {
    folds[row] = fold_row<Larger, T>(input + row * n, n, -infinity<T>);
  }
  fold_lanes<Larger>(folds, rows).store(peaks);

  for (int64_t row = 0; row < rows; ++row) {
    folds[row] = sum_exponentials<T, takes_log>(result + row * n, input + row * n, n, peaks[row]);
  }
  const P sums = fold_lanes<Add>(folds, rows);
  (takes_log ? log(sums) : 1 / sums).store(norms);

  for (int64_t row = 0; row < rows; ++row) {
    for_each_pack<T>(n, [&](int64_t column, int64_t width) RETAPE_INLINE_LAMBDA {
      const int64_t offset = row * n + column;
      const P value = takes_log ? P::load(input + offset, width) - peaks[row] - norms[row]
                                : P::load(result + offset, width) * norms[row];
      value.store(result + offset, width);
    });
  }
}

// Up to `lanes` rows of up to `lanes` elements. Once transposed, each row has a lane to itself.
template <class T, bool takes_log>
HWY_INLINE void normalise_square(T* result, const T* input, int64_t rows, int64_t n) {
  using P = Pack<T>;
  P square[P::lanes];
  load_rows(square, input, n, rows, n);
  transpose(square);

  P peak = square[0];
  for (int64_t column = 1; column < n; ++column) peak = Larger::of(peak, square[column]);
  P sum = 0;
  for (int64_t column = 0; column < n; ++column) {
    const P shifted = square[column] - peak;
    const P term = exp_of_negative(shifted);
    square[column] = takes_log ? shifted : term;
    sum = sum + term;
  }
  const P norm = takes_log ? log(sum) : 1 / sum;
  for (int64_t column = 0; column < n; ++column) {
    square[column] = takes_log ? square[column] - norm : square[column] * norm;
  }

  transpose(square);
  store_rows(square, result, n, rows, n);
}

template <class T, bool takes_log>
HWY_FLATTEN void normalise(void* untyped_result, const void* untyped_input, int64_t rows,
                           int64_t n) {
  constexpr int64_t lanes = Pack<T>::lanes;
  // A group is passed over three times, so it should stay in L1.
  const int64_t group = std::clamp<int64_t>(2048 / n, 1, lanes);
  for (int64_t row = 0; row < rows; row += group) {
    T* result = static_cast<T*>(untyped_result) + row * n;
    const T* input = static_cast<const T*>(untyped_input) + row * n;
    if (n <= lanes) {
      normalise_square<T, takes_log>(result, input, std::min(group, rows - row), n);
    } else {
      normalise_group<T, takes_log>(result, input, std::min(group, rows - row), n);
    }
  }
}

SoftmaxLoop find_softmax_loop(Dtype dtype, bool takes_log) {
  if (dtype == float32) return takes_log ? normalise<float, true> : normalise<float, false>;
  return takes_log ? normalise<double, true> : normalise<double, false>;
}

}  // namespace
}  // namespace retape::kernel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace retape::kernel::cpu {

SoftmaxLoop softmax_loop(Dtype dtype, bool takes_log) {
  return RETAPE_FOR_TARGET(find_softmax_loop)(dtype, takes_log);
}

}  // namespace retape::kernel::cpu
#endif
