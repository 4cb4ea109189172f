// Cuts the elements of a Map into small matrices, and hands them out in the result's memory order.
#pragma once

#include <string>

#include "cpu/simd/loops.h"
#include "cpu/threads.h"
#include "kernel/kernel.h"

namespace retape::kernel::cpu {

struct Tile {
  int64_t matrix;  ///< The position along the axes outside rows and columns.
  int64_t row;
  int64_t column;
  int64_t rows;
  int64_t columns;
};

class Tiling {
 public:
  /// Tiles of at most `capacity` elements. All operands broadcast to the first, which isn't empty.
  Tiling(Operands operands, int64_t capacity);

  /// Whether an operand's part of each tile is one contiguous run, in the tile's row-major order.
  bool is_direct(int operand) const {
    const Walk& walk = walks_[operand];
    return (tile_columns_ == 1 || walk.column_stride == 1) &&
           (tile_rows_ == 1 || (tile_columns_ == columns_ && walk.row_stride == columns_));
  }

  /// Whether an operand has one element for each tile.
  bool is_constant(int operand) const {
    const Walk& walk = walks_[operand];
    return (tile_columns_ == 1 || walk.column_stride == 0) &&
           (tile_rows_ == 1 || walk.row_stride == 0);
  }

  /// Gives `found` the address of that matrix in each operand.
  void find_matrices(void** found, Pointers pointers, int64_t matrix) const;

  /// An operand's part of `tile`, whose `matrices` have been found.
  Block block(Pointers matrices, int operand, const Tile& tile) const {
    const Walk& walk = walks_[operand];
    const int64_t offset = tile.row * walk.row_stride + tile.column * walk.column_stride;
    return {static_cast<char*>(matrices[operand]) + offset * walk.itemsize, walk.row_stride,
            walk.column_stride};
  }

  /// Calls `visit(tile)` for the tiles that `task` of `tasks` takes.
  template <class Visit>
  void for_each_tile(int task, int tasks, const Visit& visit) const {
    const Range share = tasks == 1 ? Range{0, tiles_} : share_of(tiles_, task, tasks);
    Tile tile = share.begin == 0 ? Tile{} : corner_of(share.begin);
    for (int64_t left = share.size(); left > 0; --left) {
      tile.rows = std::min(tile_rows_, rows_ - tile.row);
      tile.columns = std::min(tile_columns_, columns_ - tile.column);
      visit(tile);
      if ((tile.column += tile_columns_) < columns_) continue;
      tile.column = 0;
      if (++tile.matrix; interleaved_ != 1 && tile.matrix % interleaved_ != 0) continue;
      if ((tile.row += tile_rows_) < rows_) {
        tile.matrix -= interleaved_;
      } else {
        tile.row = 0;
      }
    }
  }

  std::string describe() const;

 private:
  struct Walk {
    int64_t row_stride;
    int64_t column_stride;
    int64_t itemsize;
  };

  void choose_tile(int64_t capacity);
  Tile corner_of(int64_t index) const;

  Shape outer_;
  PoolVector<Strides> outer_strides_;
  PoolVector<Walk> walks_;
  int64_t interleaved_ = 1;  // So many matrices take turns, since their rows alternate in memory.
  int64_t rows_ = 1;
  int64_t columns_ = 1;
  int64_t tile_rows_ = 1;
  int64_t tile_columns_ = 1;
  int64_t tiles_ = 0;
};

}  // namespace retape::kernel::cpu
