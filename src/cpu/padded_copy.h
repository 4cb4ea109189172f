// Padding with a tensor's own elements, in one pass.
#pragma once

#include "kernel/primitives.h"

namespace retape::kernel::cpu {

/// result[i, j, k] = input[i, rows[j], columns[k]]. The operands are those four, and then the k at
/// which the columns begin to run through a whole row in order. All are dense, and none is checked.
const Custom& padded_copy();

}  // namespace retape::kernel::cpu
