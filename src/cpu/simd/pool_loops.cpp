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

// A NaN wins, and of equals the first.
template <class T>
HWY_INLINE void challenge(Pack<T>& largest, Pack<T>& chosen, Pack<T> value, Pack<T> tap) {
  const Mask<T> wins =
      either(value > largest, value != value);  // NOLINT(misc-redundant-expression)
  largest = select(wins, value, largest);
  chosen = select(wins, tap, chosen);
}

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
    for_taps([&](const T* place, P tap)
                 RETAPE_INLINE_LAMBDA { challenge(largest, chosen, P::load(place, width), tap); });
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

// The commonest pooling. Its windows don't overlap, so the backward pass only writes.
template <class T, bool is_backward>
void max_of_squares(const Pool& /*pool*/, const Image& shared_x, const Image& shared_y,
                    const Image& taps) {
  using P = Pack<T>;
  const Image x = shared_x;
  const Image y = shared_y;
  const int64_t corners[] = {0, x.pixels.row_stride, x.row_stride,
                             x.row_stride + x.pixels.row_stride};
  for (int64_t row = 0; row < y.height; ++row) {
    for (int64_t column = 0; column < y.width; ++column) {
      T* const square = x.at(2 * row, 2 * column).elements<T>();
      T* const values = y.at(row, column).elements<T>();
      T* const choices = taps.at(row, column).elements<T>();
      for_each_pack<T>(x.channels, [&](int64_t channel, int64_t width) RETAPE_INLINE_LAMBDA {
        if constexpr (is_backward) {
          const P grad = P::load(values + channel, width);
          const P chosen = P::load(choices + channel, width);
          for (int tap = 0; tap < 4; ++tap) {
            select(chosen == tap, grad, 0).store(square + corners[tap] + channel, width);
          }
        } else {
          P largest = P::load(square + channel, width);
          P chosen = 0;
          for (int tap = 1; tap < 4; ++tap) {
            challenge(largest, chosen, P::load(square + corners[tap] + channel, width), P(tap));
          }
          largest.store(values + channel, width);
          chosen.store(choices + channel, width);
        }
      });
    }
  }
}

// Calls `visit(offset in y, width, offset of the upper left tap in x)` for packs of outputs.
template <class T, class Visit>
HWY_INLINE void for_halved(Range rows, int64_t columns, const Visit& visit) {
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    for_each_pack<T>(columns, [&](int64_t column, int64_t width) RETAPE_INLINE_LAMBDA {
      visit(row * columns + column, width, 4 * row * columns + 2 * column);
    });
  }
}

template <class T>
void halve(Pointers pointers, Range rows, int64_t columns) {
  using P = Pack<T>;
  T* const y = static_cast<T*>(pointers[0]);
  const T* const x = static_cast<const T*>(pointers[1]);
  T* const taps = static_cast<T*>(pointers[2]);
  for_halved<T>(
      rows, columns, [&](int64_t output, int64_t width, int64_t input) RETAPE_INLINE_LAMBDA {
        P largest = -std::numeric_limits<T>::infinity();
        P chosen = 0;
        for (int down = 0; down < 2; ++down) {
          const T* const pairs = x + input + 2 * down * columns;
          const P low = P::load(pairs, std::min(2 * width, P::lanes));
          const P high =
              2 * width > P::lanes ? P::load(pairs + P::lanes, 2 * width - P::lanes) : P(0);
          challenge(largest, chosen, evens(low, high), P(2 * down));
          challenge(largest, chosen, odds(low, high), P(2 * down + 1));
        }
        largest.store(y + output, width);
        chosen.store(taps + output, width);
      });
}

template <class T>
void halve_backward(Pointers pointers, Range rows, int64_t columns) {
  using P = Pack<T>;
  T* const x = static_cast<T*>(pointers[0]);
  const T* const y = static_cast<const T*>(pointers[1]);
  const T* const taps = static_cast<const T*>(pointers[2]);
  for_halved<T>(rows, columns,
                [&](int64_t output, int64_t width, int64_t input) RETAPE_INLINE_LAMBDA {
                  const P grad = P::load(y + output, width);
                  const P chosen = P::load(taps + output, width);
                  for (int down = 0; down < 2; ++down) {
                    T pairs[2 * P::lanes];
                    hn::StoreInterleaved2(select(chosen == 2 * down, grad, 0).raw,
                                          select(chosen == 2 * down + 1, grad, 0).raw,
                                          typename P::Tag{}, pairs);
                    T* const target = x + input + 2 * down * columns;
                    P::load(pairs).store(target, std::min(2 * width, P::lanes));
                    if (2 * width > P::lanes)
                      P::load(pairs + P::lanes).store(target + P::lanes, 2 * width - P::lanes);
                  }
                });
}

HalvingLoop find_halving_loop(bool is_backward, Dtype dtype) {
  if (dtype == float32) return is_backward ? halve_backward<float> : halve<float>;
  return is_backward ? halve_backward<double> : halve<double>;
}

template <class T>
PoolLoop loop_for(const Pool& pool, bool takes_squares) {
  if (takes_squares) return pool.is_backward ? max_of_squares<T, true> : max_of_squares<T, false>;
  if (pool.kind == Pool::Kind::max)
    return pool.is_backward ? run<T, true, true> : run<T, true, false>;
  return pool.is_backward ? run<T, false, true> : run<T, false, false>;
}

PoolLoop find_pool_loop(const Pool& pool, Dtype dtype, bool takes_squares) {
  return dtype == float32 ? loop_for<float>(pool, takes_squares)
                          : loop_for<double>(pool, takes_squares);
}

}  // namespace
}  // namespace retape::kernel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace retape::kernel::cpu {

PoolLoop pool_loop(const Pool& pool, Dtype dtype, bool takes_squares) {
  return RETAPE_FOR_TARGET(find_pool_loop)(pool, dtype, takes_squares);
}

HalvingLoop halving_loop(bool is_backward, Dtype dtype) {
  return RETAPE_FOR_TARGET(find_halving_loop)(is_backward, dtype);
}

}  // namespace retape::kernel::cpu
#endif
