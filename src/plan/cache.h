// The plans of one compiled function.
#pragma once

#include <atomic>
#include <list>
#include <mutex>

#include "plan/plan.h"

namespace retape::detail {

struct PlanCache::State {
  /// Past this many plans, the one that was used longest ago goes.
  static constexpr std::size_t capacity = 32;

  bool check = false;
  /// Tests turn passes off.
  plan::PassSet passes = plan::PassSet().set();

  /// The function keeps tensors of each call, so that no plan can stand for it.
  std::atomic<bool> runs_eagerly = false;

  /// For all below. Nothing that may enter the host language runs under it.
  std::mutex mutex;
  std::list<std::shared_ptr<const plan::Plan>> plans;  ///< The latest first.
  int64_t calls = 0;
  int64_t recordings = 0;
  int escapes_in_a_row = 0;
  bool has_warned = false;
};

}  // namespace retape::detail
