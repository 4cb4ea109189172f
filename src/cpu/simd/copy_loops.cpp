// Copies between matrices of any strides. Only the size of an element matters.
#include "cpu/simd/loops.h"
#include "cpu/simd/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/copy_loops.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>

#include <cstdlib>
#include <utility>

#include "cpu/simd/square-inl.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::HWY_NAMESPACE {
namespace {

template <class T>
struct Copier {
  static constexpr int64_t lanes = Pack<T>::lanes;

  Block to;
  Block from;
  int64_t rows;
  int64_t columns;

  static T* at(const Block& block, int64_t row, int64_t column = 0) {
    return static_cast<T*>(block.data) + row * block.row_stride + column * block.column_stride;
  }

  void swap_axes() {
    std::swap(to.row_stride, to.column_stride);
    std::swap(from.row_stride, from.column_stride);
    std::swap(rows, columns);
  }

  // `read(row, column, width)` gives each pack of the result, whose rows are contiguous.
  template <class Read>
  HWY_INLINE void write_rows(const Read& read) const {
    for (int64_t row = 0; row < rows; ++row) {
      T* target = at(to, row);
      for_each_pack<T>(columns, [&](int64_t column, int64_t width) RETAPE_INLINE_LAMBDA {
        read(row, column, width).store(target + column, width);
      });
    }
  }

  // For rows of a pack or more, where `reader_of(row)(column)` gives each pack. The last pack steps
  // back, and so needs no mask.
  template <class ReaderOf>
  HWY_INLINE void write_wide_rows(const ReaderOf& reader_of) const {
    const int64_t last = columns - lanes;
    for (int64_t row = 0; row < rows; ++row) {
      T* const target = at(to, row);
      const auto read = reader_of(row);
      int64_t column = 0;
      for (; column + 3 * lanes < last; column += 4 * lanes) {
#pragma GCC unroll 4
        for (int pack = 0; pack < 4; ++pack)
          read(column + pack * lanes).store(target + column + pack * lanes);
      }
      for (; column < last; column += lanes) read(column).store(target + column);
      read(last).store(target + last);
    }
  }

  // Two vectors that may overlap cover a narrow row.
  template <int width, bool repeats>
  HWY_INLINE void write_narrow_rows() const {
    if constexpr (width > 1) {
      if (columns < width) return write_narrow_rows<width / 2, repeats>();
    }
    const hn::CappedTag<T, width> tag;
    const int64_t last = columns - width;
    for (int64_t row = 0; row < rows; ++row) {
      const T* const source = at(from, row);
      const auto head = repeats ? hn::Set(tag, *source) : hn::LoadU(tag, source);
      const auto tail = repeats ? head : hn::LoadU(tag, source + last);
      hn::StoreU(head, tag, at(to, row));
      hn::StoreU(tail, tag, at(to, row) + last);
    }
  }

  HWY_INLINE void copy_rows() const {
    if (columns <= 2 * lanes) return write_narrow_rows<lanes, false>();
    write_wide_rows([&](int64_t row) RETAPE_INLINE_LAMBDA {
      return [source = at(from, row)](int64_t column)
                 RETAPE_INLINE_LAMBDA { return Pack<T>::load(source + column); };
    });
  }

  HWY_INLINE void fill_rows() const {
    if (columns <= 2 * lanes) return write_narrow_rows<lanes, true>();
    write_wide_rows([&](int64_t row) RETAPE_INLINE_LAMBDA {
      return [value = *at(from, row)](int64_t /*column*/)
                 RETAPE_INLINE_LAMBDA { return Pack<T>(value); };
    });
  }

  HWY_INLINE void reverse_rows() const {
    for (int64_t row = 0; row < rows; ++row) {
      T* const target = at(to, row);
      const T* const source = at(from, row);
      int64_t column = 0;
      for (; column + lanes <= columns; column += lanes) {
        const Pack<T> pack = Pack<T>::load(source - column - (lanes - 1));
        Pack<T>(hn::Reverse(typename Pack<T>::Tag{}, pack.raw)).store(target + column);
      }
      for (; column < columns; ++column) target[column] = source[-column];
    }
  }

  // Every second element, as in one column of two. Nothing past the last of them is read.
  HWY_INLINE void copy_evens() const {
    write_rows([&](int64_t row, int64_t column, int64_t width) RETAPE_INLINE_LAMBDA {
      const T* source = at(from, row) + 2 * column;
      const int64_t span = 2 * width - 1;
      if (span <= lanes) return evens(Pack<T>::load(source, span), Pack<T>(0));
      return evens(Pack<T>::load(source), Pack<T>::load(source + lanes, span - lanes));
    });
  }

  // Whether the result is dense, and one load and one shuffle can make several of its rows. That is
  // so when a short row or a column is broadcast.
  bool can_shuffle_rows() const {
    return rows >= 32 && 2 * columns <= lanes && to.row_stride == columns && from.row_stride >= 0 &&
           from.column_stride >= 0 && span_of(lanes / columns) <= lanes;
  }

  int64_t span_of(int64_t some_rows) const {
    return (some_rows - 1) * from.row_stride + (columns - 1) * from.column_stride + 1;
  }

  HWY_INLINE void shuffle_rows() const {
    const int64_t group = lanes / columns;
    std::make_signed_t<T> places[lanes] = {};
    for (int64_t row = 0; row < group; ++row) {
      for (int64_t column = 0; column < columns; ++column) {
        places[row * columns + column] = row * from.row_stride + column * from.column_stride;
      }
    }
    const auto order = hn::SetTableIndices(typename Pack<T>::Tag{}, places);
    const auto move = [&](int64_t row, int64_t count) RETAPE_INLINE_LAMBDA {
      const Pack<T> source = Pack<T>::load(at(from, row), span_of(count));
      Pack<T>(hn::TableLookupLanes(source.raw, order)).store(at(to, row), count * columns);
    };
    int64_t row = 0;
    for (; row + group < rows; row += group) move(row, group);
    move(row, rows - row);
  }

  // The processor doesn't follow so many streams by itself, unless they lie close together.
  static HWY_INLINE void prefetch_lines(const T* first, int64_t stride) {
    if (std::abs(stride) * sizeof(T) <= 512) return;
    for (int64_t line = 0; line < lanes; ++line, first += stride) __builtin_prefetch(first);
  }

  // Apart from its caller, so that the square has the registers to itself.
  template <bool is_whole>
  static HWY_NOINLINE void transpose_square(T* target, int64_t target_stride, const T* source,
                                            int64_t source_stride, int64_t height, int64_t width) {
    Pack<T> square[lanes];
    if constexpr (is_whole) {
      load_transposed(square, source, source_stride);
    } else {
      load_rows(square, source, source_stride, width, height);
      transpose(square);
    }
    store_rows(square, target, target_stride, is_whole ? lanes : height, is_whole ? lanes : width);
  }

  HWY_INLINE void transpose_squares() const {
    for (int64_t row = 0; row < rows; row += lanes) {
      for (int64_t column = 0; column < columns; column += lanes) {
        T* const target = at(to, row, column);
        const T* const source = at(from, row, column);
        prefetch_lines(source + 2 * lanes, from.column_stride);
        prefetch_lines(target + 2 * lanes, to.row_stride);
        const int64_t height = std::min(lanes, rows - row);
        const int64_t width = std::min(lanes, columns - column);
        (height == lanes && width == lanes ? transpose_square<true>
                                           : transpose_square<false>)(target, to.row_stride, source,
                                                                      from.column_stride, height,
                                                                      width);
      }
    }
  }

  HWY_INLINE void copy_elements() const {
    for (int64_t row = 0; row < rows; ++row) {
      T* target = at(to, row);
      const T* source = at(from, row);
#pragma GCC unroll 4
      for (int64_t column = 0; column < columns; ++column) {
        target[column * to.column_stride] = source[column * from.column_stride];
      }
    }
  }

  HWY_INLINE void run() {
    if (columns == 1 || (rows > 1 && to.column_stride != 1 && to.row_stride == 1)) swap_axes();
    if (to.row_stride == columns * to.column_stride &&
        from.row_stride == columns * from.column_stride) {
      columns *= std::exchange(rows, 1);
    }
    if (to.column_stride == 1) {
      constexpr bool has_shuffles = sizeof(T) >= 4 && lanes > 1;
      if constexpr (has_shuffles) {
        if (can_shuffle_rows()) return shuffle_rows();
      }
      if (from.column_stride == 1) return copy_rows();
      if (from.column_stride == 0) return fill_rows();
      if constexpr (has_shuffles) {
        const bool fills_squares = std::min(rows, lanes) * std::min(columns, lanes) >= 4 * lanes;
        if (from.row_stride == 1 && fills_squares) return transpose_squares();
        if (from.column_stride == 2) return copy_evens();
        if (from.column_stride == -1) return reverse_rows();
      }
    }
    if (columns < 8 && rows > columns) swap_axes();
    copy_elements();
  }
};

template <class T>
void copy_block(Block to, Block from, int64_t rows, int64_t columns) {
  if (rows > 0 && columns > 0) Copier<T>{to, from, rows, columns}.run();
}

template <class T>
void stream_fill(void* result, const void* const* operands, int64_t count, unsigned /*scalars*/) {
  const T value = *static_cast<const T*>(operands[0]);
  T* to = static_cast<T*>(result);
  T* const end = to + count;
  while (to != end && reinterpret_cast<std::uintptr_t>(to) % sizeof(Pack<T>) != 0) *to++ = value;
  for (; end - to >= Pack<T>::lanes; to += Pack<T>::lanes)
    hn::Stream(Pack<T>(value).raw, typename Pack<T>::Tag{}, to);
  while (to != end) *to++ = value;
  hwy::FlushStream();
}

MapLoop find_streaming_fill(Dtype dtype) {
  return itemsize(dtype) == 4 ? stream_fill<std::uint32_t> : stream_fill<std::uint64_t>;
}

CopyLoop find_copy_loop(Dtype dtype) {
  if (itemsize(dtype) == 1) return copy_block<std::uint8_t>;
  if (itemsize(dtype) == 2) return copy_block<std::uint16_t>;
  return itemsize(dtype) == 4 ? copy_block<std::uint32_t> : copy_block<std::uint64_t>;
}

}  // namespace
}  // namespace retape::kernel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace retape::kernel::cpu {

MapLoop streaming_fill_loop(Dtype dtype) { return RETAPE_FOR_TARGET(find_streaming_fill)(dtype); }

CopyLoop copy_loop(Dtype dtype) { return RETAPE_FOR_TARGET(find_copy_loop)(dtype); }

}  // namespace retape::kernel::cpu
#endif
