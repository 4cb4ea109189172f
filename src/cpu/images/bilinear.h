// The forward pass of grid_sample's usual mode, in one kernel.
#pragma once

#include "kernel/primitives.h"

namespace retape::kernel::cpu {

/// Operands, all dense: the result (N, C, H', W'), the images (N, C, H, W) and the grid
/// (N, H', W', 2). Outside an image there are zeros.
const Custom& sample_bilinear(bool align_corners);

}  // namespace retape::kernel::cpu
