// The scatters that keep an extreme or a product. Only the host has a kernel for them.
#pragma once

#include "kernel/primitives.h"

namespace retape::kernel::cpu {

enum class Combination : std::uint8_t { max, min, prod };

/// It has the operands of `Scatter`, floating or int64, and takes each place's values in the order
/// of the index. NaN is both extremes, and an index out of range throws an IndexError.
const Custom& scatter_reduce(Combination how, std::int64_t axis);

}  // namespace retape::kernel::cpu
