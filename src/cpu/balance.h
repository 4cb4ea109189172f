// Cores differ in speed: by design, or because the other half of one serves someone else. So a task
// that falls behind hands the end of a loop to a teammate that has finished.
//
// The items of a loop are fixed, and only who runs them depends on timing, so results repeat.
#pragma once

#include <atomic>
#include <exception>

#include "cpu/threads.h"

namespace retape::kernel::cpu {

/// The teammate finds the data in another core's cache, and leaves the results in its own. With
/// fewer nanoseconds of work left than this, waiting is cheaper.
inline constexpr std::int64_t least_cost_to_share = 10'000;

/// Only such a thread makes offers. A stranger's would overwrite the scratch memory that the team's
/// caller keeps for the kernel that it is running.
inline constinit thread_local bool is_on_team = false;

/// Items that a task would rather leave to another thread.
class Offer {
 public:
  template <class Work>
  Offer(const Work& work, Range items)
      : call_([](const void* context, Range some) { (*static_cast<const Work*>(context))(some); }),
        context_(&work),
        items_(items) {}
  Offer(const Offer&) = delete;
  Offer& operator=(const Offer&) = delete;
  ~Offer() { withdraw_or_await(); }

  /// Whether one of the team's first `threads` was waiting for work. It now has the offer.
  bool post(int threads);
  /// Returns when the items are done, and runs them here unless the teammate has begun.
  void finish();

 private:
  friend class Inbox;

  bool withdraw_or_await();

  void (*call_)(const void* context, Range items);
  const void* context_;
  Range items_;
  class Inbox* inbox_ = nullptr;
  std::exception_ptr failure_;
  std::atomic<bool> is_done_ = false;
};

/// Where a thread of the team takes offers while it waits.
class alignas(cache_line) Inbox {
 public:
  static Inbox& of(int thread);

  void open() { content_.store(this, std::memory_order_release); }
  bool is_free() const { return content_.load(std::memory_order_relaxed) == this; }
  /// Runs the offer, if there is one, and returns whether there was.
  bool close();
  /// For a forked child, which has none of the threads that made offers or waited for them.
  void reset() { content_ = nullptr; }

 private:
  friend class Offer;

  // Null if it is closed, the inbox itself if it is open and empty, and otherwise an offer.
  std::atomic<void*> content_ = nullptr;
};

struct Pace {
  std::int64_t item_cost;  ///< Nanoseconds.
  int threads;             ///< Those that the kernel has, and so may borrow from.
};

/// Calls `own(item)` for the items in order, but may leave the last of them to `rest(items)`, on
/// another thread. Items must not depend on each other.
template <class Own, class Rest>
void balanced(Range items, Pace pace, const Own& own, const Rest& rest) {
  while (items.size() > 0) {
    own(items.begin++);
    if (items.size() < 2 || items.size() * pace.item_cost < least_cost_to_share) continue;
    const std::int64_t middle = items.end - items.size() / 2;
    if (Offer offer(rest, {middle, items.end}); offer.post(pace.threads)) {
      balanced({items.begin, middle}, pace, own, rest);
      return offer.finish();
    }
  }
}

/// The same, where any thread can call `work(item)`.
template <class Work>
void balanced(Range items, Pace pace, const Work& work) {
  balanced(items, pace, work, [&](Range rest) { balanced(rest, pace, work); });
}

/// Calls `work(part, parts)` for each part of work that costs `cost` nanoseconds in all. A task has
/// several parts if that is long enough to balance, and together they are its `share_of` anything.
template <class Work>
void parallel_parts(int tasks, std::int64_t cost, const Work& work) {
  if (tasks == 1) return work(0, 1);
  constexpr int each = 16;
  const int parts = cost < 4 * least_cost_to_share * tasks ? tasks : each * tasks;
  parallel_for(tasks, [&](int task) {
    if (parts == tasks) return work(task, tasks);
    balanced({task * each, (task + 1) * each}, {cost / parts, tasks},
             [&](std::int64_t part) { work(static_cast<int>(part), parts); });
  });
}

}  // namespace retape::kernel::cpu
