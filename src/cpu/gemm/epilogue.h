// What is done to a block of c after its sums, while it is still in cache.
#pragma once

#include "cpu/gemm/product.h"

namespace retape::kernel::cpu::gemm {

/// c += addend, which has c's floating dtype and any strides.
void add_to_result(const Product& product, const Matrix& addend);

/// c = epilogue(c, second), if there is an epilogue.
void apply_epilogue(const Product& product);

/// Completes the result of `product.unfinished()`.
inline void finish(const Product& product) {
  if (product.bias.data) add_to_result(product, product.bias);
  apply_epilogue(product);
}

}  // namespace retape::kernel::cpu::gemm
