#include "plan/placement.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

namespace retape::plan {
namespace {

using std::int64_t;

struct Event {
  int time;
  bool is_end;
  int64_t order;  // Large blocks choose first.
  int block;

  auto operator<=>(const Event&) const = default;
};

std::vector<Event> events_of(std::span<const Lifetime> blocks, bool backwards) {
  std::vector<Event> events;
  for (int i = 0; i < std::ssize(blocks); ++i) {
    const auto [bytes, first, last] = blocks[i];
    events.push_back({backwards ? -last : first, false, -bytes, i});
    events.push_back({backwards ? -first : last, true, -bytes, i});
  }
  std::ranges::sort(events);
  return events;
}

// A heap that takes the smallest hole that fits.
class Heap {
 public:
  int64_t allocate(int64_t bytes) {
    const auto hole = by_size_.lower_bound({bytes, 0});
    if (hole == by_size_.end()) return std::exchange(top_, top_ + bytes);
    const auto [size, offset] = *hole;
    remove(offset);
    if (size > bytes) add(offset + bytes, size - bytes);
    return offset;
  }

  void free(int64_t offset, int64_t bytes) {
    if (by_offset_.contains(offset + bytes)) bytes += remove(offset + bytes);
    if (const auto next = by_offset_.lower_bound(offset); next != by_offset_.begin()) {
      const auto [start, size] = *std::prev(next);
      if (start + size == offset) std::tie(offset, bytes) = std::pair(start, bytes + remove(start));
    }
    if (offset + bytes == top_) {
      top_ = offset;
    } else {
      add(offset, bytes);
    }
  }

  int64_t top() const { return top_; }

 private:
  void add(int64_t offset, int64_t bytes) {
    by_offset_[offset] = bytes;
    by_size_.emplace(bytes, offset);
  }

  int64_t remove(int64_t offset) {
    const int64_t bytes = by_offset_.extract(offset).mapped();
    by_size_.erase({bytes, offset});
    return bytes;
  }

  int64_t top_ = 0;
  std::map<int64_t, int64_t> by_offset_;
  std::set<std::pair<int64_t, int64_t>> by_size_;
};

Placement in_order_of_time(std::span<const Lifetime> blocks, bool backwards) {
  Placement placement{std::vector<int64_t>(blocks.size())};
  Heap heap;
  for (const Event& event : events_of(blocks, backwards)) {
    int64_t& offset = placement.offsets[event.block];
    if (event.is_end) {
      heap.free(offset, blocks[event.block].bytes);
    } else {
      offset = heap.allocate(blocks[event.block].bytes);
    }
    placement.bytes = std::max(placement.bytes, heap.top());
  }
  return placement;
}

// Each block in turn, by `rank`, takes the lowest place that is free for all its life.
template <class Rank>
Placement in_order_of(std::span<const Lifetime> blocks, const Rank& rank) {
  std::vector<int> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int i) { return rank(blocks[i]); });

  Placement placement{std::vector<int64_t>(blocks.size())};
  std::vector<std::pair<int64_t, Lifetime>> placed;  // By offset.
  for (const int i : order) {
    const Lifetime& block = blocks[i];
    int64_t offset = 0;
    for (const auto& [start, other] : placed) {
      if (start >= offset + block.bytes) break;
      if (other.first <= block.last && block.first <= other.last) {
        offset = std::max(offset, start + other.bytes);
      }
    }
    const auto above =
        std::ranges::upper_bound(placed, offset, {}, [](auto& p) { return p.first; });
    placed.insert(above, {offset, block});
    placement.offsets[i] = offset;
    placement.bytes = std::max(placement.bytes, offset + block.bytes);
  }
  return placement;
}

}  // namespace

int64_t peak_of(std::span<const Lifetime> blocks) {
  int64_t live = 0;
  int64_t peak = 0;
  for (const Event& event : events_of(blocks, false)) {
    live += event.is_end ? -blocks[event.block].bytes : blocks[event.block].bytes;
    peak = std::max(peak, live);
  }
  return peak;
}

Placement place(std::span<const Lifetime> blocks) {
  // Placing by rank packs best, but takes quadratic time.
  constexpr std::size_t most_to_rank = 4096;
  const int64_t good_enough = peak_of(blocks) * 51 / 50;

  Placement best = in_order_of_time(blocks, false);
  const auto try_too = [&](const auto& method) {
    if (best.bytes <= good_enough) return;
    if (Placement other = method(); other.bytes < best.bytes) best = std::move(other);
  };
  try_too([&] { return in_order_of_time(blocks, true); });
  if (blocks.size() > most_to_rank) return best;
  try_too([&] { return in_order_of(blocks, [](const Lifetime& b) { return b.bytes; }); });
  try_too([&] { return in_order_of(blocks, [](const Lifetime& b) { return b.last - b.first; }); });
  try_too([&] { return in_order_of(blocks, [](const Lifetime& b) { return b.last; }); });
  try_too([&] {
    return in_order_of(blocks, [](const Lifetime& b) { return b.bytes * (b.last - b.first + 1); });
  });
  return best;
}

}  // namespace retape::plan
