// Packing blocks with known lifetimes into one buffer.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace retape::plan {

struct Lifetime {
  std::int64_t bytes;
  int first;  ///< The steps at which it is live, both included.
  int last;
};

struct Placement {
  std::vector<std::int64_t> offsets;
  std::int64_t bytes = 0;
};

/// The most bytes that are live at once. No placement is smaller.
std::int64_t peak_of(std::span<const Lifetime> blocks);

/// Offsets at which no two blocks that are live together overlap.
Placement place(std::span<const Lifetime> blocks);

}  // namespace retape::plan
