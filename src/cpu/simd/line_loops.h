// Loops between lines that lie in order and lines of a table, as in an embedding.
#pragma once

#include <cstdint>
#include <span>

#include "retape/dtype.h"

namespace retape::kernel::cpu {

/// Line i begins at `plain + i * stride`, and its partner at `table + places[i]`. All count
/// elements.
struct Lines {
  void* plain;
  std::int64_t stride;
  void* table;
  std::span<const std::int64_t> places;
  std::int64_t length;
};

enum class LineMove : std::uint8_t { from_table, to_table, add_to_table };

/// It takes the lines in order.
using LineLoop = void (*)(const Lines& lines);

/// For float32 or float64.
LineLoop line_loop(LineMove move, Dtype dtype);

}  // namespace retape::kernel::cpu
