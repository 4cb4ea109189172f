// Philox4x32-10 and the floating draws made from it, for the current `simd_target()`.
#pragma once

#include <cstdint>

#include "kernel/primitives.h"

namespace retape::kernel::cpu {

inline constexpr std::int64_t philox_block_bytes = Random::block_bytes;

/// Fills `count` elements from the blocks at `counter` and after. `seed` is the key.
using RandomLoop = void (*)(void* result, std::int64_t count, std::uint64_t seed,
                            std::uint64_t counter);

/// Elements of 64 raw bits. Words 0 and 1 of a block make the first, with word 0 in the low half.
RandomLoop random_bits_loop();

/// Each element is made from as many bytes as it has. It is the same on every target.
RandomLoop uniform_loop(Dtype dtype);

/// Each pair of elements is the Box-Muller transform of that pair of `uniform_loop`.
RandomLoop normal_loop(Dtype dtype);

}  // namespace retape::kernel::cpu
