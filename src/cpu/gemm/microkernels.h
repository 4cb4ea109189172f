// The innermost loops of the native strategy, for the current `simd_target()`.
// They apply alpha, beta and the bias, but not the epilogue.
#pragma once

#include "cpu/gemm/product.h"
#include "retape/dtype.h"

namespace retape::kernel::cpu::gemm {

/// The sums that stay in registers.
struct TileShape {
  int rows;
  int vectors;
};

/// Vectors run along n. A panel is a range of columns that fits in one tile.
struct Tiles {
  int64_t lanes;
  int64_t usual_vectors;  ///< In the fastest tile.
  int64_t most_vectors;

  /// Reads the panel's columns of b from `b_panel`. That and c have column stride 1, and the bias
  /// 1 or 0.
  void (*multiply)(const Product& product, Range panel, const Matrix& b_panel);
  /// The same for all columns of a product with one row, which fill whole vectors.
  void (*multiply_row)(const Product& product);
  TileShape (*shape)(int64_t width);

  /// The width of the next panel. None is left with one vector, which would load as often as it
  /// multiplies.
  int64_t next_width(int64_t columns_left) const {
    if (columns_left <= most_vectors * lanes) return columns_left;
    const int64_t usual = usual_vectors * lanes;
    return columns_left - usual <= lanes ? usual - lanes : usual;
  }

  /// Calls `visit(panel)` for the panels that cover [0, columns).
  void for_panels(int64_t columns, const auto& visit) const {
    for (Range panel{0, 0}; panel.end < columns;) {
      panel = {panel.end, panel.end + next_width(columns - panel.end)};
      visit(panel);
    }
  }
};

const Tiles& tiles_for(Dtype dtype);

/// Tiles whose a and b hold words of 32 bits, each of several terms, and whose k counts words.
struct WordTiles {
  Tiles tiles;
  /// Joins the rows of `from` into row-major words. It fills the last of them up with zeros.
  void (*pack)(const Matrix& words, const Matrix& from, int64_t rows, int64_t columns);
};

/// For bfloat16 or bytes. Null if the processor has no instruction for them.
const WordTiles* word_tiles_for(Dtype dtype);

inline constexpr int64_t dots_rows = 192;

/// Vectors run along k, where a and b have stride 1. The product has at most `dots_rows` rows.
using DotsLoop = void (*)(const Product& product);

DotsLoop dots_loop(Dtype dtype);

}  // namespace retape::kernel::cpu::gemm
