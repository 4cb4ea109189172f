// Which way the native strategy multiplies, from estimates of what each way costs.
#pragma once

#include "cpu/gemm/product.h"

namespace retape::kernel::cpu::gemm {

/// Vectors can run along n (tiles), along m (tiles of the transposed product) or along k (dots).
struct Method {
  bool uses_dots = false;
  bool transposes = false;
  double cost = 0;  ///< Nanoseconds.

  static Method cheapest(const Product& product, int64_t lanes);
};

/// How many columns after the last whole vector are better left to dot products than to tiles.
int64_t tail_columns(const Product& product, int64_t lanes);

/// The same for a column-major a, where such columns are left to tiles of their transpose.
int64_t transposed_tail_columns(const Product& product, int64_t lanes);

}  // namespace retape::kernel::cpu::gemm
