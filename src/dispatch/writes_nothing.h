// For kernels that loop over a batch. Empty tensors take no memory, so theirs may be endless.
#pragma once

#include <algorithm>

#include "dispatch/launch.h"

namespace retape {

/// Whether all that the launch writes is empty, from the operand `first` on.
inline bool writes_nothing(const Launch& launch, std::size_t first = 0) {
  return std::ranges::none_of(launch.operands().subspan(first), [](const kernel::Operand& x) {
    return x.is_written() && std::ranges::count(x.shape, 0) == 0;
  });
}

}  // namespace retape
