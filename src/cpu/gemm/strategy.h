// Which strategy takes a product: the user's choice, or the rule for "auto".
#pragma once

#include "cpu/gemm/product.h"
#include "retape/dtype.h"

namespace retape::kernel::cpu::gemm {

enum class Strategy : std::uint8_t { automatic, blas, native, onednn };

/// Whether "auto" gives large products to BLAS.
bool auto_prefers_blas();

/// Never `automatic`. It warns the first time that a forced strategy gives way.
Strategy strategy_for(Dtype a, Dtype b, const Product& product);

}  // namespace retape::kernel::cpu::gemm
