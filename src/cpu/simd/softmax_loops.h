// Softmax over dense rows, for the current `simd_target()`.
#pragma once

#include <cstdint>

#include "retape/dtype.h"

namespace retape::kernel::cpu {

/// The result may be the input.
using SoftmaxLoop = void (*)(void* result, const void* input, std::int64_t rows, std::int64_t n);

SoftmaxLoop softmax_loop(Dtype dtype, bool takes_log);

}  // namespace retape::kernel::cpu
