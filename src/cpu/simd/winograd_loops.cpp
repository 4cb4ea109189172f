// A tile is transformed for one pack of channels at a time, so it never leaves L1 between its rows
// and its columns.
#include "cpu/simd/winograd_loops.h"

#include "cpu/simd/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/winograd_loops.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/pack-inl.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::HWY_NAMESPACE {
namespace {

enum class Step { input, output, output_gradient };

// The product of Bᵀ, Aᵀ or A with a line of packs, without the terms that are zero.
template <int m, int r, Step step>
class Transform {
  static constexpr Winograd form{m, r};
  static constexpr Winograd::Matrix matrix = step == Step::input ? form.input_matrix()
                                             : step == Step::output
                                                 ? form.output_matrix()
                                                 : form.output_matrix().transposed();

 public:
  static constexpr int inputs = matrix.columns;
  static constexpr int outputs = matrix.rows;

  // Calls `write(i, pack)` for each output, from `read(j)` for each input.
  template <class T, class Read, class Write>
  static HWY_INLINE void apply(const Read& read, const Write& write) {
    Pack<T> line[inputs];
#pragma GCC unroll 8
    for (int j = 0; j < inputs; ++j) line[j] = read(j);
    write_rows(line, write);
  }

 private:
  // The column that a row's sum starts from: the last with a 1, which needs no multiplication.
  static constexpr int start_of(int row) {
    int start = 0;
    for (int column = 0; column < inputs; ++column) {
      if (matrix.at[row][column] == 1 || matrix.at[row][start] == 0) start = column;
    }
    return start;
  }

  template <int row, int column = 0, class T>
  static HWY_INLINE Pack<T> sum_row(const Pack<T>* line, Pack<T> total) {
    if constexpr (column == inputs) {
      return total;
    } else if constexpr (matrix.at[row][column] == 0 || column == start_of(row)) {
      return sum_row<row, column + 1>(line, total);
    } else {
      return sum_row<row, column + 1>(line, fma(line[column], matrix.at[row][column], total));
    }
  }

  template <int row = 0, class T, class Write>
  static HWY_INLINE void write_rows(const Pack<T>* line, const Write& write) {
    constexpr int start = start_of(row);
    constexpr double factor = matrix.at[row][start];
    write(row, sum_row<row>(line, factor == 1 ? line[start] : line[start] * factor));
    if constexpr (row + 1 < outputs) write_rows<row + 1>(line, write);
  }
};

// One pack of channels of one tile, whose side in the image is `side`.
template <class T>
struct Tile {
  const TileRow& row;
  Range rows;     // Those that lie inside the image,
  Range columns;  // counted from the tile's corner.
  int64_t corner;
  T* slots;
  int64_t channel;
  int64_t width;

  HWY_INLINE T* pixel(int i, int j) const {
    const Image& image = row.image;
    return image.pixels.elements<T>() +
           (corner + i * image.row_stride + j * image.pixels.row_stride);
  }
  HWY_INLINE T* slot(int position) const { return slots + position * row.slots.stride; }
  HWY_INLINE bool has_row(int i) const { return i >= rows.begin && i < rows.end; }
  HWY_INLINE bool has_column(int j) const { return j >= columns.begin && j < columns.end; }
};

// The copy of `row` tells the compiler that no store changes a size.
template <class T, class Visit>
HWY_INLINE void for_tiles(const TileRow row, int m, int side, const Visit& visit) {
  const Image& image = row.image;
  const Range rows{-row.top, std::min<int64_t>(image.height - row.top, row.is_square ? side : 1)};
  for (int64_t tile = 0; tile < row.tiles; ++tile) {
    const int64_t left = row.left + tile * m;
    const int64_t corner = row.top * image.row_stride + left * image.pixels.row_stride;
    T* const slots = row.slots.first.from(tile, 0).template elements<T>();
    for_each_pack<T>(image.channels, [&](int64_t channel, int64_t width) RETAPE_INLINE_LAMBDA {
      visit(Tile<T>{row,
                    rows,
                    {-left, image.width - left},
                    corner + channel,
                    slots + channel,
                    channel,
                    width});
    });
  }
}

template <class T, int m, int r, Step step>
void spread(const TileRow& row) {
  using P = Pack<T>;
  using Line = Transform<m, r, step>;
  constexpr int alpha = Line::outputs;
  for_tiles<T>(row, m, Line::inputs, [](const Tile<T>& tile) RETAPE_INLINE_LAMBDA {
    P halfway[Line::inputs][alpha];
    const int rows = tile.row.is_square ? Line::inputs : 1;
#pragma GCC unroll 1
    for (int i = 0; i < rows; ++i) {
      Line::template apply<T>(
          [&](int j) RETAPE_INLINE_LAMBDA {
            return tile.has_row(i) && tile.has_column(j) ? P::load(tile.pixel(i, j), tile.width)
                                                         : P(0);
          },
          [&](int j, P value) RETAPE_INLINE_LAMBDA { halfway[i][j] = value; });
    }
#pragma GCC unroll 1
    for (int j = 0; j < alpha; ++j) {
      const auto write = [&](int i, P value) RETAPE_INLINE_LAMBDA {
        value.store(tile.slot(i * alpha + j), tile.width);
      };
      if (!tile.row.is_square) {
        write(0, halfway[0][j]);
        continue;
      }
      Line::template apply<T>([&](int i) RETAPE_INLINE_LAMBDA { return halfway[i][j]; }, write);
    }
  });
}

template <class T, int m, int r>
void collect(const TileRow& row, const void* bias, bool rectifies) {
  using P = Pack<T>;
  using Line = Transform<m, r, Step::output>;
  constexpr int alpha = Line::inputs;
  const T least = rectifies ? 0 : -std::numeric_limits<T>::infinity();
  for_tiles<T>(row, m, m, [=](const Tile<T>& tile) RETAPE_INLINE_LAMBDA {
    P halfway[m][alpha];
#pragma GCC unroll 1
    for (int j = 0; j < alpha; ++j) {
      const auto read = [&](int i) RETAPE_INLINE_LAMBDA {
        return P::load(tile.slot(i * alpha + j), tile.width);
      };
      if (!tile.row.is_square) {
        halfway[0][j] = read(0);
        continue;
      }
      Line::template apply<T>(read,
                              [&](int i, P value) RETAPE_INLINE_LAMBDA { halfway[i][j] = value; });
    }
    const P shift = bias ? P::load(static_cast<const T*>(bias) + tile.channel, tile.width) : P(0);
#pragma GCC unroll 1
    for (int i = 0; i < tile.rows.end; ++i) {
      Line::template apply<T>([&](int j) RETAPE_INLINE_LAMBDA { return halfway[i][j]; },
                              [&](int j, P value) RETAPE_INLINE_LAMBDA {
                                if (!tile.has_column(j)) return;
                                at_least(value + shift, least).store(tile.pixel(i, j), tile.width);
                              });
    }
  });
}

template <class T, int m, int r>
constexpr WinogradLoops loops{spread<T, m, r, Step::input>, spread<T, m, r, Step::output_gradient>,
                              collect<T, m, r>};

template <class T>
const WinogradLoops& loops_for(Winograd form) {
  if (form.r == 5) return loops<T, 2, 5>;
  return form.m == 2 ? loops<T, 2, 3> : loops<T, 4, 3>;
}

const WinogradLoops& find_winograd_loops(Dtype dtype, Winograd form) {
  return dtype == float32 ? loops_for<float>(form) : loops_for<double>(form);
}

}  // namespace
}  // namespace retape::kernel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace retape::kernel::cpu {

const WinogradLoops& winograd_loops(Dtype dtype, Winograd form) {
  return RETAPE_FOR_TARGET(find_winograd_loops)(dtype, form);
}

}  // namespace retape::kernel::cpu
#endif
