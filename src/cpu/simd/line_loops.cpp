#include "cpu/simd/line_loops.h"

#include "cpu/simd/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/line_loops.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/pack-inl.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::HWY_NAMESPACE {
namespace {

template <LineMove move, class Tag, class T>
HWY_INLINE void move_vector(Tag tag, T* plain, T* entry) {
  if constexpr (move == LineMove::from_table) {
    hn::StoreU(hn::LoadU(tag, entry), tag, plain);
  } else if constexpr (move == LineMove::to_table) {
    hn::StoreU(hn::LoadU(tag, plain), tag, entry);
  } else {
    hn::StoreU(hn::Add(hn::LoadU(tag, plain), hn::LoadU(tag, entry)), tag, entry);
  }
}

// A line is moved in runs of `width` elements, which have no loop of their own.
template <LineMove move, int width, class T>
HWY_INLINE void move_run(T* plain, T* entry) {
  constexpr int lanes = std::min<int>(width, Pack<T>::lanes);
#pragma GCC unroll 8
  for (int first = 0; first < width; first += lanes)
    move_vector<move>(hn::CappedTag<T, lanes>(), plain + first, entry + first);
}

// The columns from `first` on, in the widest runs that fit. An element of the table belongs to one
// run, so it still gets its terms in order.
template <LineMove move, class T, int width = 128 / sizeof(T)>
HWY_NOINLINE void move_columns(const Lines& lines, int64_t first) {
  constexpr std::ptrdiff_t lines_ahead = 12;
  const int64_t count = (lines.length - first) / width * width;
  const int64_t stride = lines.stride;
  const std::span places = lines.places;
  T* const table = static_cast<T*>(lines.table) + first;
  T* const plain = static_cast<T*>(lines.plain) + first;
  for (std::ptrdiff_t line = 0; line < std::ssize(places) && count != 0; ++line) {
    if (line + lines_ahead < std::ssize(places) && width * sizeof(T) >= 64) {
      __builtin_prefetch(table + places[line + lines_ahead]);
      __builtin_prefetch(table + places[line + lines_ahead] + count - 1);
    }
    T* const entry = table + places[line];
    int64_t column = 0;
    do {
      move_run<move, width>(plain + line * stride + column, entry + column);
    } while (width * sizeof(T) == 128 && (column += width) < count);
  }
  if constexpr (width > 1) {
    if (first + count < lines.length) move_columns<move, T, width / 2>(lines, first + count);
  }
}

template <LineMove move, class T>
void move_lines(const Lines& lines) {
  move_columns<move, T>(lines, 0);
}

// In the order of LineMove.
template <class T>
constexpr LineLoop line_loops[]{move_lines<LineMove::from_table, T>,
                                move_lines<LineMove::to_table, T>,
                                move_lines<LineMove::add_to_table, T>};

LineLoop find_line_loop(LineMove move, Dtype dtype) {
  return (dtype == float32 ? line_loops<float> : line_loops<double>)[static_cast<int>(move)];
}

}  // namespace
}  // namespace retape::kernel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace retape::kernel::cpu {

LineLoop line_loop(LineMove move, Dtype dtype) {
  return RETAPE_FOR_TARGET(find_line_loop)(move, dtype);
}

}  // namespace retape::kernel::cpu
#endif
