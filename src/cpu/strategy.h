// What the CPU's kernels have in common in how they describe themselves.
#pragma once

#include <string>

#include "core/fail.h"
#include "kernel/kernel.h"

namespace retape::kernel::cpu {

/// The end of a strategy's description.
inline std::string on_threads(int tasks) {
  return tasks == 1 ? "" : message(", ", tasks, " threads");
}

/// The kernel for operands without elements.
class EmptyKernel final : public Kernel {
 public:
  void run(Pointers /*pointers*/) const override {}
  std::string strategy() const override { return "empty"; }
};

}  // namespace retape::kernel::cpu
