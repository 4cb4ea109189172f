// Which strategy takes a product.
#pragma once

#include "cpu/gemm/product.h"
#include "retape/dtype.h"

namespace retape::kernel::cpu::gemm {

/// Follows `get_gemm_backend()`, and warns the first time that a forced BLAS has to give way.
bool blas_takes(Dtype dtype, const Product& product);

/// Whether "auto" gives large products to BLAS on the current `simd_target()`.
bool auto_prefers_blas();

}  // namespace retape::kernel::cpu::gemm
