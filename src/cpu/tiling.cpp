#include "cpu/tiling.h"

#include <bit>
#include <cstdlib>

#include "core/fail.h"

namespace retape::kernel::cpu {
namespace {

// A whole number of vectors, on every target.
constexpr int64_t widest_lanes = 16;

// From this length, it is cheaper to work on a row where it lies than to gather several.
constexpr int64_t long_row = 192;

void swap_axes(Shape& shape, std::span<Strides> strides, int64_t first, int64_t second) {
  std::swap(shape[first], shape[second]);
  for (Strides& steps : strides) std::swap(steps[first], steps[second]);
}

void sort_axes_by_first_operand(Shape& shape, std::span<Strides> strides) {
  const Strides& steps = strides[0];
  for (int64_t next = 1; next < shape.size(); ++next) {
    for (int64_t axis = next; axis > 0; --axis) {
      if (std::abs(steps[axis - 1]) >= std::abs(steps[axis])) break;
      swap_axes(shape, strides, axis - 1, axis);
    }
  }
}

// An operand that jumps along the columns is read best if the rows are its contiguous axis.
void bring_transposed_axis_to_rows(Shape& shape, std::span<Strides> strides) {
  const int64_t row_axis = shape.size() - 2;
  if (row_axis < 1) return;
  for (const Strides& steps : strides) {
    int64_t axis = std::ranges::find(steps, 1) - steps.begin();
    if (std::abs(steps.back()) <= 1 || axis > row_axis) continue;
    for (; axis < row_axis; ++axis) swap_axes(shape, strides, axis, axis + 1);
    return;
  }
}

// Tiny matrices would make tiny tiles, so the axis outside them serves as the rows. Returns the
// size of the axis that it has replaced, or 1.
int64_t lengthen_rows(Shape& shape, std::span<Strides> strides) {
  const int64_t row_axis = shape.size() - 2;
  if (row_axis < 1) return 1;
  const int64_t rows = shape[row_axis];
  if (rows > 8 || rows * shape.back() > 128 || shape[row_axis - 1] < 4 * rows) return 1;
  swap_axes(shape, strides, row_axis - 1, row_axis);
  return rows;
}

int64_t take_last(Shape& values, int64_t otherwise) {
  if (values.empty()) return otherwise;
  const int64_t last = values.back();
  values.pop_back();
  return last;
}

}  // namespace

Tiling::Tiling(Operands operands, int64_t capacity) : outer_(operands[0].shape) {
  outer_strides_.reserve(operands.size());
  for (const Operand& operand : operands) {
    outer_strides_.push_back(expanded(operand, outer_).strides);
  }
  sort_axes_by_first_operand(outer_, outer_strides_);
  coalesce(outer_, outer_strides_);
  bring_transposed_axis_to_rows(outer_, outer_strides_);
  interleaved_ = lengthen_rows(outer_, outer_strides_);

  columns_ = take_last(outer_, 1);
  rows_ = take_last(outer_, 1);
  walks_.reserve(operands.size());
  for (std::size_t operand = 0; operand < operands.size(); ++operand) {
    const int64_t column_stride = take_last(outer_strides_[operand], 0);
    const int64_t row_stride = take_last(outer_strides_[operand], 0);
    walks_.push_back({row_stride, column_stride, itemsize(operands[operand].dtype)});
  }
  choose_tile(capacity);
}

void Tiling::find_matrices(void** found, Pointers pointers, int64_t matrix) const {
  std::copy_n(pointers, walks_.size(), found);
  for (int64_t axis = outer_.size() - 1; matrix != 0; matrix /= outer_[axis--]) {
    const int64_t place = matrix % outer_[axis];
    for (std::size_t operand = 0; operand < walks_.size(); ++operand) {
      const int64_t bytes = place * outer_strides_[operand][axis] * walks_[operand].itemsize;
      found[operand] = static_cast<char*>(found[operand]) + bytes;
    }
  }
}

void Tiling::choose_tile(int64_t capacity) {
  bool has_transposed = false;
  bool needs_single_rows = false;  // To be used where it lies.
  for (const Walk& walk : walks_) {
    has_transposed |= walk.row_stride == 1 && std::abs(walk.column_stride) > 1;
    needs_single_rows |= (walk.column_stride == 0 || walk.column_stride == 1) &&
                         walk.row_stride != 0 && walk.row_stride != walk.column_stride * columns_;
  }

  tile_columns_ = std::min(columns_, capacity);
  if (has_transposed) {
    const int64_t side = int64_t{1} << std::bit_width(static_cast<std::uint64_t>(capacity)) / 2;
    tile_columns_ = std::min(columns_, std::max(side, capacity / rows_ & -widest_lanes));
  }
  tile_rows_ = capacity / tile_columns_;
  if (tile_rows_ > widest_lanes) tile_rows_ &= -widest_lanes;
  tile_rows_ = std::min(tile_rows_, rows_);
  if (needs_single_rows && !has_transposed && columns_ >= long_row) tile_rows_ = 1;

  tiles_ = product(outer_) * ceil_div(rows_, tile_rows_) * ceil_div(columns_, tile_columns_);
}

Tile Tiling::corner_of(int64_t index) const {
  const int64_t across = ceil_div(columns_, tile_columns_);
  const int64_t down = ceil_div(rows_, tile_rows_);
  const int64_t band = index / across / interleaved_;
  return {band / down * interleaved_ + index / across % interleaved_, band % down * tile_rows_,
          index % across * tile_columns_, 0, 0};
}

std::string Tiling::describe() const {
  return message(tiles_, tiles_ == 1 ? " tile of " : " tiles of ", tile_rows_, 'x', tile_columns_);
}

}  // namespace retape::kernel::cpu
