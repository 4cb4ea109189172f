// The host's version of `src/plugins/cuda/device/driver.h`.
#pragma once

namespace retape::kernel::cuda {

void* driver_symbol(const char* name);

}  // namespace retape::kernel::cuda
