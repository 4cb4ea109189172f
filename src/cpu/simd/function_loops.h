// The loops of transcendentals and activations, which are compiled apart to halve the wait.
#pragma once

#include "cpu/simd/loops.h"

namespace retape::kernel::cpu {

/// The loop of the formula at `place` in FunctionFormulas, or null if it doesn't take these dtypes.
MapLoop function_loop(std::size_t place, Dtype from, Dtype to);

}  // namespace retape::kernel::cpu
