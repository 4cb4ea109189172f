// What `save` writes and `load` reads at most.
#pragma once

#include <cstdint>

namespace retape::io {

/// Lists and dicts inside each other.
inline constexpr int max_depth = 64;

/// The names, shapes and plain values together. Other readers of safetensors stop there too.
inline constexpr std::int64_t max_header_bytes = 100'000'000;

}  // namespace retape::io
