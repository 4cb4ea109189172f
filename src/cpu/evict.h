#pragma once

#include <cstdint>

namespace retape::kernel::cpu {

/// Takes memory that another core has read out of all caches, ahead of writing it again. Between
/// the dies of an AMD processor a write to such a line takes 40 ns, and they hardly overlap.
/// Evicting it and fetching it again take 5 ns, as does the write within a die. Elsewhere this does
/// nothing.
void evict(const void* memory, std::int64_t bytes);

}  // namespace retape::kernel::cpu
