// A tile is transformed for a few packs of channels at a time, so it never leaves L1 between its
// rows and its columns.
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

template <class T>
constexpr int64_t most_channels = 256 / sizeof(T);

// Some channels of one tile.
template <class T>
struct Tile {
  const TileRow& row;
  Range rows;     // Those that lie inside the image,
  Range columns;  // counted from the tile's corner.
  int64_t corner;
  T* slots;
  Range channels;

  // `outside` stands in for a pixel that the image doesn't have.
  template <class Pointer>
  HWY_INLINE Pointer pixel(int i, int j, Pointer outside) const {
    const Image& image = row.image;
    if (i < rows.begin || i >= rows.end || j < columns.begin || j >= columns.end) return outside;
    return image.pixels.elements<T>() +
           (corner + i * image.row_stride + j * image.pixels.row_stride);
  }
  HWY_INLINE T* slot(int position) const { return slots + position * row.slots.stride; }

  // Transforms one line of the tile, from the places `from(j)` to the places `to(i)`. Those are
  // found once for all channels. Each result goes through `finish(pack, channel, width)`.
  template <class Line, class From, class To, class Finish>
  HWY_INLINE void transform(const From& from, const To& to, const Finish& finish) const {
    const T* sources[Line::inputs];
    T* targets[Line::outputs];
#pragma GCC unroll 8
    for (int j = 0; j < Line::inputs; ++j) sources[j] = from(j);
#pragma GCC unroll 8
    for (int i = 0; i < Line::outputs; ++i) targets[i] = to(i);
    for_each_pack<T>(channels.size(), [&](int64_t channel, int64_t width) RETAPE_INLINE_LAMBDA {
      Line::template apply<T>(
          [&](int j) RETAPE_INLINE_LAMBDA { return Pack<T>::load(sources[j] + channel, width); },
          [&](int i, Pack<T> value) RETAPE_INLINE_LAMBDA {
            finish(value, channel, width).store(targets[i] + channel, width);
          });
    });
  }

  template <class Line, class From, class To>
  HWY_INLINE void transform(const From& from, const To& to) const {
    transform<Line>(from, to,
                    [](Pack<T> value, int64_t, int64_t) RETAPE_INLINE_LAMBDA { return value; });
  }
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
    for (int64_t first = 0; first < image.channels; first += most_channels<T>) {
      visit(Tile<T>{row,
                    rows,
                    {-left, image.width - left},
                    corner + first,
                    slots + first,
                    {first, std::min(first + most_channels<T>, image.channels)}});
    }
  }
}

template <class T>
alignas(64) constexpr T zeros[most_channels<T>] = {};

template <class T, int m, int r, Step step>
HWY_FLATTEN void spread(const TileRow& row) {
  using Line = Transform<m, r, step>;
  constexpr int alpha = Line::outputs;
  for_tiles<T>(row, m, Line::inputs, [](const Tile<T>& tile) RETAPE_INLINE_LAMBDA {
    if (!tile.row.is_square) {
      return tile.template transform<Line>([&](int j) { return tile.pixel(0, j, +zeros<T>); },
                                           [&](int j) { return tile.slot(j); });
    }
    alignas(64) T halfway[Line::inputs][alpha][most_channels<T>];
#pragma GCC unroll 1
    for (int i = 0; i < Line::inputs; ++i) {
      tile.template transform<Line>([&](int j) { return tile.pixel(i, j, +zeros<T>); },
                                    [&](int j) { return halfway[i][j]; });
    }
#pragma GCC unroll 1
    for (int j = 0; j < alpha; ++j) {
      tile.template transform<Line>([&](int i) { return halfway[i][j]; },
                                    [&](int i) { return tile.slot(i * alpha + j); });
    }
  });
}

template <class T, int m, int r>
HWY_FLATTEN void collect(const TileRow& row, const void* bias, bool rectifies) {
  using Line = Transform<m, r, Step::output>;
  constexpr int alpha = Line::inputs;
  const T least = rectifies ? 0 : -std::numeric_limits<T>::infinity();
  for_tiles<T>(row, m, m, [=](const Tile<T>& tile) RETAPE_INLINE_LAMBDA {
    alignas(64) T halfway[m][alpha][most_channels<T>];
    alignas(64) T unwanted[most_channels<T>];
    const bool is_square = tile.row.is_square;
    const int columns = is_square ? alpha : 0;
#pragma GCC unroll 1
    for (int j = 0; j < columns; ++j) {
      tile.template transform<Line>([&](int i) { return tile.slot(i * alpha + j); },
                                    [&](int i) { return halfway[i][j]; });
    }
    const T* const shifts = bias ? static_cast<const T*>(bias) + tile.channels.begin : zeros<T>;
#pragma GCC unroll 1
    for (int i = 0; i < tile.rows.end; ++i) {
      tile.template transform<Line>(
          [&](int j) { return is_square ? halfway[i][j] : tile.slot(j); },
          [&](int j) { return tile.pixel(i, j, +unwanted); },
          [&](Pack<T> value, int64_t channel, int64_t width) RETAPE_INLINE_LAMBDA {
            return at_least(value + Pack<T>::load(shifts + channel, width), least);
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
