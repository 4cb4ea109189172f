// Reasoning about sizes and strides. Nothing here takes time in the number of elements.
#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "retape/detail/layout.h"

namespace retape {

using detail::Layout;
using detail::Ref;

/// The product of sizes that are all known.
inline int64_t product(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t size : shape) count *= size;
  return count;
}

/// Whether a dense tensor's size in bytes overflows 64 bits. Strides must not overflow either, so a
/// size of zero counts as 1, as does an unknown size.
inline bool size_overflows(const Shape& shape, int64_t item_bytes = sizeof(double)) {
  int64_t bytes = item_bytes;
  for (const int64_t size : shape) {
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes)) return true;
  }
  return false;
}

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

/// Row-major order without gaps.
Layout dense_layout(Dtype dtype, const Shape& shape);
bool is_contiguous(const Layout& layout);

/// The same for images (N, C, H, W) in the order (N, H, W, C).
Layout channels_last_layout(Dtype dtype, const Shape& shape);
bool is_channels_last(const Layout& layout);

/// The half-open range of storage that a layout touches, in elements.
struct Extent {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool overlaps(const Extent& other) const { return begin < other.end && other.begin < end; }
};
Extent extent(const Layout& layout);
/// The same for a user's strides: nullopt if the range in bytes would overflow.
std::optional<Extent> checked_extent(const Layout& layout);

/// False only if no two indices share an element.
bool may_overlap_itself(const Layout& layout);

/// Whether both name the same elements in the same shape. Strides of axes of size 1 don't count.
bool same_elements(const Layout& a, const Layout& b);

/// The same elements in the same row-major order under another shape, if strides can express that.
std::optional<Layout> reshaped(const Layout& layout, const Shape& shape);

/// `layout` broadcast to `shape`.
Layout expanded(const Layout& layout, const Shape& shape);

/// Axis i of the result is axis `order[i]` of `layout`. An empty order changes nothing.
Layout permuted(const Layout& layout, const Shape& order);
Shape identity_order(int64_t rank);
/// The order that undoes `order`.
Shape inverse_order(const Shape& order);

/// `layout` with two axes swapped.
Layout transposed(Layout layout, int64_t first, int64_t second);

/// Complex elements as real ones, with the two parts of each on a new last axis.
Layout paired(const Layout& layout);
/// Only their real parts, for 0, or their imaginary parts, for 1.
Layout one_part(Layout layout, int part);

/// Drops axes of size 1, and merges neighbours that every one of `strides` steps through evenly.
void coalesce(Shape& shape, std::span<Strides> strides);

/// The offset of the element that is `index`-th in row-major order.
inline int64_t offset_at(const Shape& shape, const Strides& strides, int64_t index) {
  int64_t offset = 0;
  for (int64_t axis = shape.size() - 1; axis > 0; --axis) {
    offset += index % shape[axis] * strides[axis];
    index /= shape[axis];
  }
  return shape.empty() ? 0 : offset + index * strides[0];
}

}  // namespace retape
