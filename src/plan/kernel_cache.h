// Steps that differ only in their memory share one kernel, as the steps of an unrolled loop do. The
// kernel is then prepared once, and stays in the processor's cache.
#pragma once

#include <unordered_map>
#include <vector>

#include "kernel/kernel.h"

namespace retape::plan {

class KernelCache {
 public:
  Ref<kernel::Kernel> prepare(const kernel::Primitive& primitive,
                              std::vector<kernel::Operand> operands);

 private:
  struct Entry {
    kernel::Primitive primitive;
    std::vector<kernel::Operand> operands;
    Ref<kernel::Kernel> kernel;
  };

  std::unordered_map<std::size_t, std::vector<Entry>> by_hash_;
};

}  // namespace retape::plan
