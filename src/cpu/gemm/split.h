// How threads share a batch of products. No thread ever waits for another.
#pragma once

#include "cpu/gemm/product.h"

namespace retape::kernel::cpu::gemm {

/// Each product is cut into a grid of rows and columns, or else into runs of terms.
struct Split {
  int tasks = 1;
  int row_parts = 1;
  int column_parts = 1;
  int term_parts = 1;

  static Split of(const Product& product, int64_t batch, int tasks, bool may_split_sums);

  int parts() const { return row_parts * column_parts * term_parts; }

  /// Sizes and strides to choose a strategy by.
  Product largest_part(Product form) const;

  /// A part may have no rows or no columns.
  Product part(const Product& product, int index) const;
};

/// Where the run of terms `index`, from 1 on, leaves its sums within `memory`.
Matrix partial_sums(const Product& product, int index, std::byte* memory);

}  // namespace retape::kernel::cpu::gemm
