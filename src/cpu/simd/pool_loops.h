// Pooling one image whose channels have stride 1, for the current `simd_target()`.
#pragma once

#include "cpu/images/image.h"

namespace retape::kernel::cpu {

/// The forward pass writes `y` and `taps`. The backward pass reads them, and adds to `x`.
using PoolLoop = void (*)(const Pool& pool, const Image& x, const Image& y, const Image& taps);

PoolLoop pool_loop(const Pool& pool, Dtype dtype);

}  // namespace retape::kernel::cpu
