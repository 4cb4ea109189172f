// How the libraries that follow BLAS describe a matrix.
#pragma once

#include <optional>

#include "cpu/gemm/product.h"

namespace retape::kernel::cpu::gemm {

/// Some libraries add the terms of a float32 sum one by one, until the small ones are lost.
inline constexpr int64_t most_foreign_terms = 1 << 16;
inline constexpr const char* too_many_terms =
    "it may round a float32 sum of over 65,536 terms badly";

/// Row-major, or the transpose of that.
struct Leading {
  bool is_transposed;
  int64_t stride;

  static std::optional<Leading> of(const Matrix& x, int64_t rows, int64_t columns) {
    if (const auto stride = row_stride(x, rows, columns)) return Leading{false, *stride};
    if (const auto stride = row_stride(x.transposed(), columns, rows))
      return Leading{true, *stride};
    return {};
  }

 private:
  static std::optional<int64_t> row_stride(const Matrix& x, int64_t rows, int64_t columns) {
    const int64_t stride = rows == 1 ? columns : x.row_stride;
    if ((columns > 1 && x.column_stride != 1) || stride < columns) return {};
    return stride;
  }
};

struct Leadings {
  Leading a;
  Leading b;
  int64_t c;

  static constexpr const char* requirement =
      "it needs stride 1 along one axis of each matrix, and ascending, distinct rows or columns "
      "along the other";

  static std::optional<Leadings> of(const Product& product) {
    const auto a = Leading::of(product.a, product.m, product.k);
    const auto b = Leading::of(product.b, product.k, product.n);
    const auto c = Leading::of(product.c, product.m, product.n);
    if (!a || !b || !c || c->is_transposed) return {};
    return Leadings{*a, *b, c->stride};
  }
};

}  // namespace retape::kernel::cpu::gemm
