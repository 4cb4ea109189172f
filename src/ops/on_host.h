// Where a kernel that only the host has can stand in for several ops.
#pragma once

#include "dispatch/context.h"
#include "retape/tensor.h"

namespace retape {

/// It is false while a graph is traced, since that may run on any device, or be exported.
inline bool is_on_host(const Tensor& x) { return x.device() == cpu && !context.inferring; }

}  // namespace retape
