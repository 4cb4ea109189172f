// How `summary` sees the calls that hooks can see.
#pragma once

#include "retape/nn/hooks.h"

namespace retape::nn {

using CallWatcher = std::function<void(const Module& module, const Tensor& output)>;

/// This thread's watcher, or null.
extern constinit thread_local const CallWatcher* call_watcher;

}  // namespace retape::nn
