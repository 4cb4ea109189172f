// How much memory tensors take.
#pragma once

#include <cstdint>

namespace retape {

/// Bytes of tensor data and of compiled steps' arenas, over all threads. Borrowed buffers, and
/// freed blocks that wait for reuse, don't count.
struct MemoryStats {
  std::int64_t live_bytes = 0;
  std::int64_t peak_bytes = 0;
};

/// The bytes that tensors take now, and the most that they have taken.
MemoryStats memory_stats();

/// Lowers the peak that `memory_stats` reports to the bytes that are live now.
void reset_peak_memory_stats();

}  // namespace retape
