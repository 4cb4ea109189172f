// Pooling one image whose channels have stride 1, for the current `simd_target()`.
#pragma once

#include "cpu/images/image.h"
#include "kernel/kernel.h"

namespace retape::kernel::cpu {

/// The forward pass writes `y` and `taps`. The backward pass reads them, and adds to `x`.
using PoolLoop = void (*)(const Pool& pool, const Image& x, const Image& y, const Image& taps);

/// If it takes the largest of whole squares of 2 x 2, the backward pass overwrites those.
PoolLoop pool_loop(const Pool& pool, Dtype dtype, bool takes_squares);

/// Max pooling that halves contiguous images, on some `rows` of y, each of `columns` elements. It
/// takes the primitive's pointers.
using HalvingLoop = void (*)(Pointers pointers, Range rows, int64_t columns);

HalvingLoop halving_loop(bool is_backward, Dtype dtype);

}  // namespace retape::kernel::cpu
