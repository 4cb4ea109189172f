// For kernels that loop over a batch. An empty tensor takes no memory, so its batch can be huge.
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
