// Cross products in one pass.
#pragma once

#include "kernel/primitives.h"

namespace retape::kernel::cpu {

/// Operands, all dense and floating: the result as (outer, 3, inner), and the two factors.
const Custom& cross_product();

}  // namespace retape::kernel::cpu
