// Which kernels a queue may defer.
#pragma once

#include "dispatch/launch.h"

namespace retape {

/// Whether the kernel can run later without a visible difference, given a copy of any exposed
/// memory that it reads.
bool can_wait(const Launch& launch);

}  // namespace retape
