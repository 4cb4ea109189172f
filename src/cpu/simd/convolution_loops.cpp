#include "cpu/simd/convolution_loops.h"

#include "cpu/simd/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/convolution_loops.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/pack-inl.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::HWY_NAMESPACE {
namespace {

template <class T>
HWY_INLINE T* row_of(const Block& block, int64_t row) {
  return static_cast<T*>(block.data) + row * block.row_stride;
}

template <class T>
void finish(Block to, Block from, const void* bias, bool rectifies, int64_t rows, int64_t columns) {
  using P = Pack<T>;
  const P least = rectifies ? 0 : -std::numeric_limits<T>::infinity();
  for (int64_t row = 0; row < rows; ++row) {
    const T* const sums = row_of<T>(from, row);
    T* const results = row_of<T>(to, row);
    for_each_pack<T>(columns, [&](int64_t column, int64_t width) RETAPE_INLINE_LAMBDA {
      const P shift = bias ? P::load(static_cast<const T*>(bias) + column, width) : P(0);
      at_least(P::load(sums + column, width) + shift, least).store(results + column, width);
    });
  }
}

template <class T>
void add(Block to, Block from, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    const T* const terms = row_of<T>(from, row);
    T* const sums = row_of<T>(to, row);
    for_each_pack<T>(columns, [&](int64_t column, int64_t width) RETAPE_INLINE_LAMBDA {
      (Pack<T>::load(sums + column, width) + Pack<T>::load(terms + column, width))
          .store(sums + column, width);
    });
  }
}

template <class T>
struct Correlation {
  Steps by_result;
  Steps by_term;
  Image factors;
  bool accumulates;

  // Several neighbouring results at a time share each factor, and their sums overlap in time.
  template <int results>
  HWY_INLINE void cover_row(T* to, int64_t to_stride, const T* x, int64_t left) const {
    for (; left >= results; left -= results) {
      for_each_pack<T>(factors.channels, [&](int64_t channel, int64_t width) RETAPE_INLINE_LAMBDA {
        sum<results>(to + channel, to_stride, x + channel, channel, width);
      });
      to += results * to_stride;
      x += results * by_result.across;
    }
    if constexpr (results > 1) cover_row<results / 2>(to, to_stride, x, left);
  }

  template <int results>
  HWY_INLINE void sum(T* to, int64_t to_stride, const T* x, int64_t channel, int64_t width) const {
    using P = Pack<T>;
    P sums[results];
#pragma GCC unroll 8
    for (P& total : sums) total = 0;
    for (int64_t row = 0; row < factors.height; ++row) {
      const T* factor = factors.pixels.elements<T>() + row * factors.row_stride + channel;
      const T* terms = x + row * by_term.down;
      for (int64_t column = 0; column < factors.width; ++column) {
        const P shared = P::load(factor + column * factors.pixels.row_stride, width);
#pragma GCC unroll 8
        for (int i = 0; i < results; ++i) {
          sums[i] = fma(P::load(terms + column * by_term.across + i * by_result.across, width),
                        shared, sums[i]);
        }
      }
    }
#pragma GCC unroll 8
    for (int i = 0; i < results; ++i) {
      T* const place = to + i * to_stride;
      (accumulates ? sums[i] + P::load(place, width) : sums[i]).store(place, width);
    }
  }
};

template <class T>
void correlate(const Image& to, const std::byte* x, Steps by_result, Steps by_term,
               const Image& factors, bool accumulates) {
  const Correlation<T> correlation{by_result, by_term, factors, accumulates};
  for (int64_t row = 0; row < to.height; ++row) {
    correlation.template cover_row<7>(to.at(row).elements<T>(), to.pixels.row_stride,
                                      reinterpret_cast<const T*>(x) + row * by_result.down,
                                      to.width);
  }
}

template <int m, int r, WinogradStep step>
struct Transform {
  static constexpr Winograd form{m, r};
  static constexpr Winograd::Matrix matrix = step == WinogradStep::input ? form.input_matrix()
                                             : step == WinogradStep::output
                                                 ? form.output_matrix()
                                                 : form.output_matrix().transposed();

  // The column that a row's sum starts from: the last with a 1, which needs no multiplication.
  static constexpr int start_of(int row) {
    int start = 0;
    for (int column = 0; column < matrix.columns; ++column) {
      if (matrix.at[row][column] == 1 || matrix.at[row][start] == 0) start = column;
    }
    return start;
  }

  template <int row, int column = 0, class T>
  static HWY_INLINE Pack<T> sum_row(const Pack<T>* line, Pack<T> total) {
    if constexpr (column == matrix.columns) {
      return total;
    } else if constexpr (matrix.at[row][column] == 0 || column == start_of(row)) {
      return sum_row<row, column + 1>(line, total);
    } else {
      return sum_row<row, column + 1>(line, fma(line[column], matrix.at[row][column], total));
    }
  }

  template <int row = 0, class T>
  static HWY_INLINE void store_rows(const Pack<T>* line, T* to, int64_t stride, int64_t width) {
    constexpr int start = start_of(row);
    constexpr double factor = matrix.at[row][start];
    sum_row<row>(line, factor == 1 ? line[start] : line[start] * factor).store(to, width);
    if constexpr (row + 1 < matrix.rows) store_rows<row + 1>(line, to + stride, stride, width);
  }

  template <class T>
  static void run(Lines to, Lines from, int64_t count, int64_t length) {
    for (int64_t index = 0; index < count; ++index) {
      const T* const source = reinterpret_cast<const T*>(from.data) + index * from.step;
      T* const target = reinterpret_cast<T*>(to.data) + index * to.step;
      for_each_pack<T>(length, [&](int64_t offset, int64_t width) RETAPE_INLINE_LAMBDA {
        Pack<T> line[matrix.columns];
#pragma GCC unroll 8
        for (int i = 0; i < matrix.columns; ++i)
          line[i] = Pack<T>::load(source + i * from.stride + offset, width);
        store_rows(line, target + offset, to.stride, width);
      });
    }
  }
};

template <class T, int m, int r>
LineLoop line_loop(WinogradStep step) {
  using enum WinogradStep;
  if (step == input) return Transform<m, r, input>::template run<T>;
  if (step == output) return Transform<m, r, output>::template run<T>;
  return Transform<m, r, output_gradient>::template run<T>;
}

template <class T>
LineLoop winograd(Winograd form, WinogradStep step) {
  if (form.r == 1) return Transform<1, 1, WinogradStep::input>::run<T>;
  if (form.r == 5) return line_loop<T, 2, 5>(step);
  return form.m == 2 ? line_loop<T, 2, 3>(step) : line_loop<T, 4, 3>(step);
}

template <class T>
constexpr ConvolutionLoops loops{finish<T>, add<T>, correlate<T>, winograd<T>};

const ConvolutionLoops& find_convolution_loops(Dtype dtype) {
  return dtype == float32 ? loops<float> : loops<double>;
}

}  // namespace
}  // namespace retape::kernel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace retape::kernel::cpu {

const ConvolutionLoops& convolution_loops(Dtype dtype) {
  return RETAPE_FOR_TARGET(find_convolution_loops)(dtype);
}

}  // namespace retape::kernel::cpu
#endif
