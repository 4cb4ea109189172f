// One matrix product in memory. Threads and cache blocks each work on a part, which is one again.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/simd/loops.h"
#include "cpu/threads.h"

namespace retape::kernel::cpu::gemm {

/// The strides count elements. An absent matrix has no data and zero strides.
struct Matrix {
  std::byte* data = nullptr;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;
  std::int64_t itemsize = 0;

  template <class T>
  T* elements() const {
    return reinterpret_cast<T*>(data);
  }
  std::int64_t offset(std::int64_t row, std::int64_t column) const {
    return row * row_stride + column * column_stride;
  }
  /// The matrix that starts at that element.
  Matrix from(std::int64_t row, std::int64_t column) const {
    return {data + offset(row, column) * itemsize, row_stride, column_stride, itemsize};
  }
  Matrix transposed() const { return {data, column_stride, row_stride, itemsize}; }
  operator Block() const { return {data, row_stride, column_stride}; }
};

/// c = epilogue(alpha a b + beta c + bias, second), where a is (m, k) and b is (k, n).
/// An axis of size 1 has stride 1, so that a vector counts as row-major and as column-major.
struct Product {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  Matrix c, a, b, bias, second;
  double alpha = 1;
  double beta = 0;
  MapLoop epilogue = nullptr;

  double multiply_adds() const {
    return static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(k);
  }

  /// The same product, written as cᵀ = bᵀ aᵀ.
  Product transposed() const {
    return {n,
            m,
            k,
            c.transposed(),
            b.transposed(),
            a.transposed(),
            bias.transposed(),
            second.transposed(),
            alpha,
            beta,
            epilogue};
  }

  Product rows(Range range) const {
    Product part = *this;
    part.m = range.size();
    part.a = a.from(range.begin, 0);
    part.move_result(range.begin, 0);
    return part;
  }

  Product columns(Range range) const {
    Product part = *this;
    part.n = range.size();
    part.b = b.from(0, range.begin);
    part.move_result(0, range.begin);
    return part;
  }

  /// Some terms of each sum. Parts that follow each other from 0 to k add up to the whole.
  Product terms(Range range) const {
    Product part = *this;
    part.k = range.size();
    part.a = a.from(0, range.begin);
    part.b = b.from(range.begin, 0);
    if (range.begin != 0) {
      part.beta = 1;
      part.bias = {};
    }
    if (range.end != k) part.epilogue = nullptr;
    return part;
  }

 private:
  void move_result(std::int64_t row, std::int64_t column) {
    c = c.from(row, column);
    bias = bias.from(row, column);
    second = second.from(row, column);
  }
};

/// Calls `visit(range)` on blocks of about equal size that cover [0, count), at least once. Blocks
/// begin at multiples of `grain`, which divides `largest`.
template <class Visit>
void for_blocks(std::int64_t count, std::int64_t largest, std::int64_t grain, const Visit& visit) {
  std::int64_t size = count;
  if (count > largest) {
    const std::int64_t blocks = (count - 1) / largest + 1;
    size = ((count - 1) / (blocks * grain) + 1) * grain;
  }
  std::int64_t begin = 0;
  do {
    visit(Range{begin, std::min(count, begin + size)});
    begin += size;
  } while (begin < count);
}

}  // namespace retape::kernel::cpu::gemm
