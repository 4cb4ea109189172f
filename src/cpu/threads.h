// The one team of threads that kernels share.
#pragma once

#include <algorithm>
#include <cstdint>

#include "cpu/machine.h"
#include "retape/config.h"

namespace retape::kernel::cpu {

inline constexpr std::int64_t cache_line = 64;

/// No kernel splits into more tasks, so that partial results fit on the stack.
inline constexpr int max_tasks = 64;

/// Handing a task to a spinning thread and hearing back takes about 0.3 µs, and the task's data has
/// to cross between the cores. Below this many nanoseconds of work, that eats the gain.
inline constexpr std::int64_t least_task_cost = 2000;

/// How many tasks work of `cost` nanoseconds is worth splitting into.
inline int tasks_for(std::int64_t cost) {
  if (cost < 2 * least_task_cost) return 1;
  return static_cast<int>(
      std::min<std::int64_t>(cost / least_task_cost, std::min(get_num_threads(), max_tasks)));
}

/// The same for work on the rows of a tensor of `bytes`, which from 64 KiB on is split however
/// cheap it is. Its neighbours are, so half of it lies in another core's cache, and fetching that
/// from a distant core takes ten times as long as the work.
inline int tasks_for(std::int64_t cost, std::int64_t bytes) {
  return tasks_for(bytes < 2 * Machine::l1_bytes ? cost : std::max(cost, 2 * least_task_cost));
}

/// This many processes use our cores. It changes nothing if the user has chosen a thread count.
void share_cores(int processes);

struct Range {
  std::int64_t begin;
  std::int64_t end;

  std::int64_t size() const { return end - begin; }
  /// The part that lies in [0, count).
  Range within(std::int64_t count) const {
    return {std::clamp<std::int64_t>(begin, 0, count), std::clamp<std::int64_t>(end, 0, count)};
  }
};

/// The share of [0, count) that `task` of `tasks` takes. Shares begin at multiples of `grain`.
constexpr Range share_of(std::int64_t count, int task, int tasks, std::int64_t grain = 1) {
  const std::int64_t grains = (count + grain - 1) / grain;
  return {std::min(count, grains * task / tasks * grain),
          std::min(count, grains * (task + 1) / tasks * grain)};
}

void run_on_team(int tasks, void (*call)(const void* context, int task), const void* context);

/// Calls `work(task)` for each task in [0, tasks), and rethrows what one of them threw.
///
/// Task i goes to thread i, so that a slice of a batch stays in one core's cache from op to op. But
/// the caller takes every task that no one else has begun, so tasks must not wait for each other.
template <class Work>
void parallel_for(int tasks, const Work& work) {
  if (tasks == 1) return work(0);
  run_on_team(
      tasks, [](const void* context, int task) { (*static_cast<const Work*>(context))(task); },
      &work);
}

}  // namespace retape::kernel::cpu
