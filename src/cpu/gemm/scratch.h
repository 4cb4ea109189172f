// The memory that a thread keeps for its products.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace retape::kernel::cpu::gemm {

/// The block of b stays in L2 while blocks of a pass by it. Their rows are whole tiles of any
/// shape.
inline constexpr std::int64_t block_rows = 48;
inline constexpr std::int64_t block_terms = 256;
inline constexpr std::int64_t block_row_bytes = 2048;

inline constexpr std::int64_t cache_line = 64;

struct alignas(cache_line) Scratch {
  std::byte packed_a[block_rows * (block_terms * sizeof(double) + cache_line)];
  std::byte packed_b[block_terms * block_row_bytes];
  std::byte transposed_c[128 << 10];
  /// What the other threads add to c when the sums are split.
  std::byte partial_sums[512 << 10];
};

/// Allocated at a thread's first call. Pages that its products never reach take no memory.
inline Scratch& scratch() {
  thread_local const std::unique_ptr<Scratch> mine(new Scratch);
  return *mine;
}

}  // namespace retape::kernel::cpu::gemm
