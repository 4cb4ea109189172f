#include "cpu/simd/pool_loops.h"

#include "cpu/simd/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/pool_loops.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/pack-inl.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::HWY_NAMESPACE {
namespace {

// One output's window along one axis.
struct Span {
  Progression places;
  Range taps;       // Those that lie inside the image.
  int64_t counted;  // In an average.

  HWY_INLINE Span(const Pool& pool, int axis, int64_t output, int64_t outputs, int64_t inputs) {
    if (pool.kind == Pool::Kind::adaptive) {
      places = {output * inputs / outputs};
      counted = ceil_div((output + 1) * inputs, outputs) - places.first;
      taps = {0, counted};
      return;
    }
    const Window& window = pool.windows[axis];
    places = {output * window.stride - window.padding, window.dilation};
    taps = places.inside(window.size, inputs);
    counted = pool.counts_padding ? std::min(window.size, inputs + window.padding - places.first)
                                  : taps.size();
  }
};

// One pack of channels of one output, with its window.
template <class T>
struct Cell {
  using P = Pack<T>;

  const Pool& pool;
  const Image& x;
  const Span& down;
  const Span& across;
  int64_t channel;
  int64_t width;

  // Calls `visit(address in x, the tap's number)`, and `end_row()` after each row.
  template <class Visit, class EndRow>
  HWY_INLINE void for_taps(const Visit& visit, const EndRow& end_row) const {
    const int64_t stride = x.pixels.row_stride;
    for (int64_t i = down.taps.begin; i < down.taps.end; ++i) {
      T* const row = x.pixels.elements<T>() +
                     (down.places.first + i * down.places.step) * x.row_stride + channel;
      P tap = number(i, across.taps.begin);
      for (int64_t j = across.taps.begin; j < across.taps.end; ++j, tap = tap + 1) {
        visit(row + (across.places.first + j * across.places.step) * stride, tap);
      }
      end_row();
    }
  }
  template <class Visit>
  HWY_INLINE void for_taps(const Visit& visit) const {
    for_taps(visit, [] {});
  }

  HWY_INLINE int64_t number(int64_t i, int64_t j) const { return i * pool.windows[1].size + j; }
  HWY_INLINE int64_t divisor() const {
    return pool.divisor != 0 ? pool.divisor : down.counted * across.counted;
  }

  HWY_INLINE void max(T* y, T* taps) const {
    P largest = -std::numeric_limits<T>::infinity();
    P chosen = number(down.taps.begin, across.taps.begin);
    for_taps([&](const T* place, P tap) RETAPE_INLINE_LAMBDA {
      const P value = P::load(place, width);
      const Mask<T> wins =
          either(value > largest, value != value);  // NOLINT(misc-redundant-expression)
      largest = select(wins, value, largest);
      chosen = select(wins, tap, chosen);
    });
    largest.store(y, width);
    chosen.store(taps, width);
  }

  HWY_INLINE void max_backward(const T* y, const T* taps) const {
    const P grad = P::load(y, width);
    const P chosen = P::load(taps, width);
    for_taps([&](T* place, P tap) RETAPE_INLINE_LAMBDA {
      (P::load(place, width) + select(chosen == tap, grad, 0)).store(place, width);
    });
  }

  // Two levels of sums keep the rounding error of a large window small.
  HWY_INLINE void average(T* y) const {
    P total = 0;
    P row = 0;
    for_taps([&](const T* place, P /*tap*/)
                 RETAPE_INLINE_LAMBDA { row = row + P::load(place, width); },
             [&]() RETAPE_INLINE_LAMBDA {
               total = total + row;
               row = 0;
             });
    (total / divisor()).store(y, width);
  }

  HWY_INLINE void average_backward(const T* y) const {
    const P share = P::load(y, width) / divisor();
    for_taps([&](T* place, P /*tap*/)
                 RETAPE_INLINE_LAMBDA { (P::load(place, width) + share).store(place, width); });
  }
};

// The copies tell the compiler that no store changes a size.
template <class T, bool is_max, bool is_backward>
void run(const Pool& shared_pool, const Image& shared_x, const Image& y, const Image& taps) {
  const Pool pool = shared_pool;
  const Image x = shared_x;
  for (int64_t row = 0; row < y.height; ++row) {
    const Span down(pool, 0, row, y.height, x.height);
    for (int64_t column = 0; column < y.width; ++column) {
      const Span across(pool, 1, column, y.width, x.width);
      T* const values = y.at(row, column).elements<T>();
      T* const choices = is_max ? taps.at(row, column).elements<T>() : values;
      for_each_pack<T>(x.channels, [&](int64_t channel, int64_t width) RETAPE_INLINE_LAMBDA {
        const Cell<T> cell{pool, x, down, across, channel, width};
        if constexpr (is_max) {
          is_backward ? cell.max_backward(values + channel, choices + channel)
                      : cell.max(values + channel, choices + channel);
        } else {
          is_backward ? cell.average_backward(values + channel) : cell.average(values + channel);
        }
      });
    }
  }
}

template <class T>
PoolLoop loop_for(const Pool& pool) {
  if (pool.kind == Pool::Kind::max)
    return pool.is_backward ? run<T, true, true> : run<T, true, false>;
  return pool.is_backward ? run<T, false, true> : run<T, false, false>;
}

PoolLoop find_pool_loop(const Pool& pool, Dtype dtype) {
  return dtype == float32 ? loop_for<float>(pool) : loop_for<double>(pool);
}

}  // namespace
}  // namespace retape::kernel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace retape::kernel::cpu {

PoolLoop pool_loop(const Pool& pool, Dtype dtype) {
  return RETAPE_FOR_TARGET(find_pool_loop)(pool, dtype);
}

}  // namespace retape::kernel::cpu
#endif
