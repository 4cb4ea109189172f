// Access to the few functions that only CUDA's driver has. The plugins don't link to it, so that
// they load without one. The tests replace this header with a mock.
#pragma once

#include <dlfcn.h>

namespace retape::kernel::cuda {

/// Only after the runtime has found a GPU, and so has loaded and started the driver.
inline void* driver_symbol(const char* name) {
  return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
}

}  // namespace retape::kernel::cuda
