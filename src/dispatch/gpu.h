// Access to the GPU plugin.
#pragma once

#include "kernel/gpu.h"

namespace retape {

/// Loads the plugin and initializes the GPU on first use. Throws a DeviceError that says what is
/// missing.
kernel::Gpu& gpu();

}  // namespace retape
