// Cuts a batch of images into pieces of work that stay in cache.
#pragma once

#include "core/layout.h"
#include "cpu/threads.h"

namespace retape::kernel::cpu {

struct Region {
  int64_t image;
  Range rows;
  Range columns;

  int64_t area() const { return rows.size() * columns.size(); }
};

/// Rectangles of about equal size, numbered image by image. Several small images make up one block.
class Regions {
 public:
  Regions() = default;

  /// A block has up to `most` cells. Its rows are no longer than `widest` if it can be taller
  /// instead, which keeps down what neighbours both have to read.
  Regions(int64_t images, int64_t height, int64_t width, int64_t most, int64_t widest)
      : height_(height),
        width_(width),
        columns_(even_share(width, std::min(most, std::max(widest, most / height)))),
        rows_(even_share(height, most / columns_)),
        across_(ceil_div(width, columns_)),
        down_(ceil_div(height, rows_)),
        count_(images * down_ * across_),
        per_block_(std::min(count_, most / (rows_ * columns_))) {}

  int64_t count() const { return count_; }
  /// The sizes of the largest region, and of the largest block.
  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  int64_t block_area() const { return per_block_ * rows_ * columns_; }

  Region at(int64_t index) const {
    const int64_t row = index / across_ % down_ * rows_;
    const int64_t column = index % across_ * columns_;
    return {index / across_ / down_,
            {row, std::min(height_, row + rows_)},
            {column, std::min(width_, column + columns_)}};
  }

  /// How many regions go in each block of a share of them, which isn't empty.
  int64_t block_size(Range share) const { return even_share(share.size(), per_block_); }

  /// Calls `visit(region, cells before it)` for each region of a block. Returns the block's area.
  int64_t for_regions(Range block, const auto& visit) const {
    int64_t area = 0;
    for (int64_t index = block.begin; index < block.end; ++index) {
      const Region region = at(index);
      visit(region, area);
      area += region.area();
    }
    return area;
  }

 private:
  // The size of the fewest equal parts that are no larger than `most`.
  static int64_t even_share(int64_t size, int64_t most) {
    return ceil_div(size, ceil_div(size, most));
  }

  int64_t height_ = 0;
  int64_t width_ = 0;
  int64_t columns_ = 0;
  int64_t rows_ = 0;
  int64_t across_ = 0;
  int64_t down_ = 0;
  int64_t count_ = 0;
  int64_t per_block_ = 0;
};

}  // namespace retape::kernel::cpu
