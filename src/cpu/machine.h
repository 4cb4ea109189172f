// What the kernels and the plans know of the processor.
#pragma once

#include <cstdint>

namespace retape::kernel::cpu {

struct Machine {
  // Blocks and tiles are cut for these, which the common processors reach. They decide the order of
  // sums, so they are constants: a result doesn't depend on the size of a cache.
  static constexpr std::int64_t l1_bytes = 32 << 10;
  static constexpr std::int64_t l2_bytes = 512 << 10;

  // The others only change how memory is moved.
  std::int64_t l3_bytes;
  /// Whether some cores may have an L3 of their own, and a line can be flushed without waiting.
  bool may_have_several_dies;
};

/// This one.
const Machine& machine();

}  // namespace retape::kernel::cpu
