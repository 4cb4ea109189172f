// Memory that is needed next. While tiles multiply, the memory system is idle, so they fetch it
// a line at a time, and the copy or transform that follows doesn't have to wait.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "core/layout.h"
#include "cpu/threads.h"

namespace retape::kernel::cpu::gemm {

class Lookahead {
 public:
  /// So many lines, at address, address + step and so on.
  struct Walk {
    const std::byte* address;
    int64_t step;
    int64_t lines;
  };

  /// Queues `runs` runs of `bytes`, which begin `stride` bytes apart.
  void add(const std::byte* first, int64_t bytes, int64_t runs = 1, int64_t stride = 0) {
    if (bytes <= 0 || runs <= 0 || size_ == std::ssize(areas_)) return;
    if (stride == bytes) bytes *= std::exchange(runs, 1);
    const int64_t lines = ceil_div(bytes, cache_line);
    areas_[size_++] = lines >= std::min(runs, shortest_walk)
                          ? Area{{first, cache_line, lines}, runs, stride}
                          : Area{{first, stride, runs}, lines, cache_line};
  }

  bool is_done() const { return current_ == size_; }

  /// The next lines, at least one and up to `most`.
  Walk take(int64_t most) {
    Area& area = areas_[current_];
    const auto [address, step, lines] = area.first;
    const Walk walk{address + taken_ * step, step, std::min(most, lines - taken_)};
    if ((taken_ += walk.lines) < lines) return walk;
    taken_ = 0;
    area.first.address += area.spacing;
    if (--area.walks == 0) ++current_;
    return walk;
  }

 private:
  // Shorter runs are walked across, since each new walk interrupts a tile.
  static constexpr int64_t shortest_walk = 16;

  struct Area {
    Walk first;
    int64_t walks;
    int64_t spacing;
  };

  std::array<Area, 4> areas_;
  int size_ = 0;
  int current_ = 0;
  int64_t taken_ = 0;
};

}  // namespace retape::kernel::cpu::gemm
