// The estimates are nanoseconds. Their constants were fitted on AMD Zen 3.
#include "plan/passes/tiles/tile_size.h"

#include <algorithm>
#include <cmath>

#include "cpu/threads.h"
#include "plan/passes/passes.h"
#include "plan/placement.h"

namespace retape::plan {
namespace {

constexpr double call_time = 60;
constexpr double barrier_time = 2000;
// In a loop, the teammates also fetch each kernel's addresses and each weight.
constexpr double start_time = 5000;
// The share of a kernel's time that a tile of its `least_share` wastes.
constexpr double tolerated = 0.04;
// For each byte: from a teammate's cache, and from beyond L2.
constexpr double crossing_time = 0.1;
constexpr double fetching_time = 0.03;

// What a chain would take if all its rows were one tile.
struct Demands {
  double work = 0;
  double time_in_turn = 0;   // With each step shared among the threads by itself.
  double work_per_tile = 0;  // The part of it that each tile repeats.
  double joins = 0;
  double summed_bytes = 0;
  double inner_traffic = 0;
  double live_bytes = 0;
  double parts_bytes = 0;  // Of all threads.

  Demands(const Program& program, const ClosedChain& closed, std::span<const int64_t> costs) {
    std::unordered_map<ValueId, Lifetime> lifetimes;
    for (int index = 0; const auto& [step, cut] : closed.members) {
      const int tasks = kernel::cpu::tasks_for(costs[step]);
      work += static_cast<double>(costs[step]) + call_time;
      time_in_turn += static_cast<double>(costs[step]) / tasks + call_time;
      if (tasks > 1) time_in_turn += barrier_time;
      work_per_tile += call_time + tolerated * cut.least_share * static_cast<double>(costs[step]);
      for (std::size_t place = 0; place < cut.operands.size(); ++place) {
        const Use& use = program.steps[step].uses[place];
        const Role role = cut.operands[place].role;
        const int64_t bytes = role == Role::rows ? bytes_of(use) : 0;
        const auto [entry, is_new] = lifetimes.try_emplace(use.value, Lifetime{0, index, index});
        entry->second = {std::max(entry->second.bytes, bytes), entry->second.first, index};
        if (is_new) note(role, use);
        // Rows that the chain has touched before are still in cache.
        if (!is_new || closed.inner.contains(use.value)) {
          inner_traffic += static_cast<double>(std::min(bytes, product(use.shape) * 8));
        }
      }
      ++index;
    }
    std::vector<Lifetime> blocks;
    blocks.reserve(lifetimes.size());
    for (const auto& [value, lifetime] : lifetimes) blocks.push_back(lifetime);
    live_bytes = static_cast<double>(peak_of(blocks));
  }

 private:
  void note(Role role, const Use& use) {
    if (role == Role::parts) parts_bytes += static_cast<double>(bytes_of(use));
    if (role != Role::summed && role != Role::reduced) return;
    ++joins;
    summed_bytes += static_cast<double>(bytes_of(use));
  }
};

// As many tiles for each task as bring them into cache, and equal ones if a few less allow that.
int64_t tile_rows_for(const Demands& demands, const ClosedChain& closed, int tasks) {
  const double share = std::max(0.5 * cache_bytes / demands.live_bytes,
                                demands.work_per_tile / tolerated / demands.work);
  const int64_t own_rows = ceil_div(closed.chain.rows(), tasks);
  const int64_t most = std::clamp<int64_t>(std::llround(1 / (share * tasks)), 1, own_rows);
  for (int64_t tiles = most; 3 * tiles > 2 * most; --tiles) {
    if (own_rows % tiles == 0) return own_rows / tiles;
  }
  return ceil_div(own_rows, most);
}

// With a quarter to hand on, a core that is up to 1.7 times as slow as another keeps up with it.
int64_t spare_tiles_for(const Demands& demands, const Loop& loop) {
  const int64_t own_tiles = loop.tiles() / loop.tasks;
  const double added_bytes = demands.summed_bytes * loop.tasks + demands.parts_bytes;
  const bool is_cheap = added_bytes * crossing_time < tolerated / 2 * demands.work;
  if (loop.tasks == 1 || own_tiles < 3 || !(is_cheap || forced_tile_rows != 0)) return 0;
  return (own_tiles + 1) / 4;
}

double time_in_tiles(const Demands& demands, const ClosedChain& closed, const Loop& loop) {
  const auto turns = static_cast<double>(ceil_div(loop.tiles(), loop.tasks));
  const double share = static_cast<double>(loop.tile_rows) / static_cast<double>(loop.rows);
  const double calls = static_cast<double>(closed.members.size());
  double time = turns * share * (demands.work - calls * call_time) + calls * call_time +
                (turns - 1) * demands.work_per_tile;
  time += demands.joins * 2 * call_time + demands.summed_bytes * crossing_time;
  if (loop.tasks > 1) time += start_time;

  const auto missing = [](double bytes) { return std::max(0., 1 - cache_bytes / bytes); };
  const double spared =
      missing(demands.live_bytes / loop.tasks) - missing(demands.live_bytes * share);
  return time - spared * demands.inner_traffic * fetching_time / loop.tasks;
}

}  // namespace

std::optional<Loop> choose_tiles(const Program& program, const ClosedChain& closed,
                                 std::span<const int64_t> costs, int threads) {
  const Demands demands(program, closed, costs);
  const int64_t forced = forced_tile_rows;
  Loop loop{.rows = closed.chain.rows()};
  const int wanted = forced != 0 || demands.parts_bytes != 0
                         ? threads
                         : kernel::cpu::tasks_for(static_cast<int64_t>(demands.work));
  loop.tile_rows = forced != 0 ? forced : tile_rows_for(demands, closed, wanted);
  loop.tasks = static_cast<int>(std::min<int64_t>(wanted, loop.tiles()));
  if (loop.tiles() < 2 || (demands.parts_bytes != 0 && loop.tasks != threads)) return std::nullopt;
  loop.spare_tiles = spare_tiles_for(demands, loop);
  const bool pays = time_in_tiles(demands, closed, loop) < demands.time_in_turn;
  return forced != 0 || pays ? std::optional(loop) : std::nullopt;
}

}  // namespace retape::plan
