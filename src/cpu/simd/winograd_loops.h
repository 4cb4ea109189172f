// Winograd's transforms between images and slots, for the current `simd_target()`.
#pragma once

#include "cpu/images/image.h"
#include "kernel/winograd.h"

namespace retape::kernel::cpu {

/// A matrix for each position in a transformed tile, with a row for each tile and a dense column
/// for each channel.
struct Slots {
  Matrix first;
  int64_t stride;  ///< From one slot to the next, in elements.

  Matrix operator[](int64_t position) const { return first.from(0, position * stride); }
};

/// Tiles that follow each other along the rows of a channels-last image, and may overhang it.
struct TileRow {
  Image image;
  int64_t top;
  int64_t left;
  int64_t tiles;
  bool is_square;  ///< Otherwise a tile is one pixel high.
  Slots slots;
};

struct WinogradLoops {
  /// slots = Bᵀ image B, with zeros outside the image.
  void (*spread_input)(const TileRow& row);
  /// slots = A image Aᵀ, likewise.
  void (*spread_gradient)(const TileRow& row);
  /// image = Aᵀ slots A + the bias, which may be null, and then relu if it `rectifies`.
  void (*collect)(const TileRow& row, const void* bias, bool rectifies);
};

const WinogradLoops& winograd_loops(Dtype dtype, Winograd form);

}  // namespace retape::kernel::cpu
