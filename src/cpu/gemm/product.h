// One matrix product in memory. Threads and cache blocks each work on a part, which is one again.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/layout.h"
#include "cpu/gemm/lookahead.h"
#include "cpu/simd/loops.h"
#include "cpu/threads.h"

namespace retape::kernel::cpu::gemm {

/// The strides count elements. An absent matrix is all zeros.
struct Matrix {
  std::byte* data = nullptr;
  int64_t row_stride = 0;
  int64_t column_stride = 0;
  int64_t itemsize = 0;

  template <class T>
  T* elements() const {
    return reinterpret_cast<T*>(data);
  }
  int64_t offset(int64_t row, int64_t column) const {
    return row * row_stride + column * column_stride;
  }
  /// The matrix that starts at that element.
  Matrix from(int64_t row, int64_t column) const {
    return {data + offset(row, column) * itemsize, row_stride, column_stride, itemsize};
  }
  Matrix transposed() const { return {data, column_stride, row_stride, itemsize}; }
  operator Block() const { return {data, row_stride, column_stride}; }
};

/// c = epilogue(alpha a b + beta c + bias, second), where a is (m, k) and b is (k, n).
/// An axis of size 1 has stride 1, so that a vector counts as row-major and as column-major.
struct Product {
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  Matrix c = {};
  Matrix a = {};
  Matrix b = {};
  double beta = 0;
  double alpha = 1;
  Matrix bias = {};
  Matrix second = {};
  MapLoop epilogue = nullptr;
  Lookahead* ahead = nullptr;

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
            beta,
            alpha,
            bias.transposed(),
            second.transposed(),
            epilogue,
            ahead};
  }

  /// Without the bias and the epilogue.
  Product unfinished() const {
    Product sums = *this;
    sums.bias = {};
    sums.epilogue = nullptr;
    return sums;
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
  void move_result(int64_t row, int64_t column) {
    c = c.from(row, column);
    bias = bias.from(row, column);
    second = second.from(row, column);
  }
};

/// Blocks have at most `largest` along an axis, and begin at multiples of `grain`, which divides
/// it.
struct Blocking {
  int64_t largest;
  int64_t grain;

  /// The size of the fewest blocks that cover `count` about equally.
  int64_t size_for(int64_t count) const {
    return count <= largest ? largest : round_up(ceil_div(count, ceil_div(count, largest)), grain);
  }
};

/// Calls `visit(block)` on blocks of about equal size, which `part_of` cuts from an axis of
/// `count`.
template <auto part_of, class Visit>
void for_blocks(const Product& product, int64_t count, Blocking blocking, const Visit& visit) {
  // Copying a product takes as long as multiplying a tiny one.
  if (count <= blocking.largest) return visit(product);
  const int64_t size = blocking.size_for(count);
  for (int64_t begin = 0; begin < count; begin += size) {
    visit((product.*part_of)({begin, std::min(count, begin + size)}));
  }
}

void for_row_blocks(const Product& product, Blocking blocking, const auto& visit) {
  for_blocks<&Product::rows>(product, product.m, blocking, visit);
}
void for_column_blocks(const Product& product, Blocking blocking, const auto& visit) {
  for_blocks<&Product::columns>(product, product.n, blocking, visit);
}
void for_term_blocks(const Product& product, Blocking blocking, const auto& visit) {
  for_blocks<&Product::terms>(product, product.k, blocking, visit);
}

}  // namespace retape::kernel::cpu::gemm
