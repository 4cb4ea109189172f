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

/// Vectors run along n. A panel is a product whose columns fit in one tile.
struct Tiles {
  std::int64_t lanes;
  std::int64_t usual_vectors;  ///< In the fastest tile.
  std::int64_t most_vectors;

  /// Takes a panel in which b and c have column stride 1, and the bias 1 or 0.
  void (*multiply)(const Product& panel);
  TileShape (*shape)(std::int64_t columns);

  /// The width of the next panel. None is left with one vector, which would load as often as it
  /// multiplies.
  std::int64_t next_width(std::int64_t columns_left) const {
    if (columns_left <= most_vectors * lanes) return columns_left;
    const std::int64_t usual = usual_vectors * lanes;
    return columns_left - usual <= lanes ? usual - lanes : usual;
  }
};

const Tiles& tiles_for(Dtype dtype);

inline constexpr std::int64_t dots_rows = 48;
inline constexpr std::int64_t dots_columns = 16;

/// Vectors run along k, where a and b have stride 1. The product has at most `dots_rows` rows.
using DotsLoop = void (*)(const Product& product);

DotsLoop dots_loop(Dtype dtype);

}  // namespace retape::kernel::cpu::gemm
