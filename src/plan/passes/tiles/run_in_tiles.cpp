// A chain grows along the program. A step in its way moves ahead of it if it needs nothing from the
// chain, as a weight's transposition does, and otherwise behind it, as the mean of a loss does.
#include <algorithm>
#include <deque>
#include <map>
#include <numeric>

#include "cpu/threads.h"
#include "plan/arena.h"
#include "plan/kernel_cache.h"
#include "plan/passes/passes.h"
#include "plan/passes/tiles/live_values.h"
#include "plan/passes/tiles/step_order.h"
#include "plan/passes/tiles/write_loop.h"

namespace retape::plan {
namespace {

using Link = RowChain::Link;

// A chain ends after so many steps in a row have not joined it.
constexpr std::size_t patience = 32;
// Nothing interrupts a loop, so one of more than a few steps ends after this many nanoseconds.
constexpr int64_t longest_loop = 500'000'000;
constexpr std::size_t few_steps = 8;

// The first steps that are still to be placed, up to the last member of a chain.
struct Window {
  RowChain chain;
  std::vector<int> ahead = {};
  std::vector<int> behind = {};
  std::size_t size = 0;
};

// A lookup, a copy or a formula on a few numbers says little about which axis is the batch.
bool shows_batch(const Step& step) {
  constexpr int64_t few_numbers = 1024;
  if (kernel::checks_data(step.primitive) || step.is_plain_copy()) return false;
  return !std::holds_alternative<kernel::Map>(step.primitive) || forced_tile_rows != 0 ||
         product(step.uses[0].shape) > few_numbers;
}

class Tiler {
 public:
  explicit Tiler(Program& program)
      : program_(program),
        accesses_(program),
        stakes_(stakes_of(program, accesses_)),
        waiting_(program.steps.size()),
        live_(program, accesses_) {
    std::iota(waiting_.begin(), waiting_.end(), 0);
    KernelCache kernels;
    for (const Step& step : program.steps) {
      costs_.push_back(kernels.prepare(step.primitive, program.operands_of(step))->cost);
    }
    most_bytes_ = plan_arena(program).bytes + std::max(threads_, 2) * cache_bytes / 2;
  }

  void run() {
    while (!waiting_.empty()) {
      Outcome outcome = Outcome::too_large;
      std::size_t size = 2 * waiting_.size();
      while (outcome == Outcome::too_large) {
        const Window window = grow_chain(size / 2);
        size = window.size;
        outcome = try_to_place(window);
      }
      if (outcome == Outcome::placed) continue;
      // Going on by half of what was tried keeps the pass linear.
      if (size == 0) size = std::min(patience, waiting_.size());
      for (size = std::max<std::size_t>(size / 2, 1); size > 0; --size) {
        place(waiting_.front());
        waiting_.pop_front();
      }
    }
    program_.steps = std::move(placed_);
  }

 private:
  enum class Outcome : std::uint8_t { placed, no_gain, too_large };

  Window grow_chain(std::size_t most_steps) const {
    Window window{{program_, threads_}};
    Footprint inside;
    Footprint behind;
    int64_t cost = 0;
    for (std::size_t seen = 0; seen < std::min(most_steps, window.size + patience); ++seen) {
      const int index = waiting_[seen];
      const Step& step = program_.steps[index];
      const Stakes& stakes = stakes_[index];
      if (std::holds_alternative<kernel::External>(step.primitive)) break;
      if (cost > longest_loop && window.chain.size() >= few_steps) break;

      const bool is_free = !behind.meets(step) && !stakes.waits_for(behind.stakes());
      const bool can_lead = is_free && !inside.meets(step) && !stakes.waits_for(inside.stakes());
      const bool can_join = is_free && !stakes.waits_for_all_rows_of(inside.stakes()) &&
                            !(stakes.may_fail && stakes.is_lasting);
      const bool can_begin = window.size == 0 && shows_batch(step);
      if (can_join && (window.chain.try_to_add(index, can_begin ? Link::none : Link::follows) ||
                       (!can_lead && window.chain.try_to_add(index, Link::none)))) {
        inside.add(step, stakes);
        cost += costs_[index];
        window.size = seen + 1;
      } else if (can_lead) {
        window.ahead.push_back(index);
      } else {
        window.behind.push_back(index);
        behind.add(step, stakes);
      }
    }
    const int last = window.size == 0 ? -1 : waiting_[window.size - 1];
    std::erase_if(window.ahead, [&](int index) { return index > last; });
    std::erase_if(window.behind, [&](int index) { return index > last; });
    take_in_feeders(window, inside.stakes());
    return window;
  }

  // Of the steps that went ahead, those that make rows for the chain join it after all.
  void take_in_feeders(Window& window, const Stakes& inside) const {
    Footprint staying;
    std::vector<int> ahead;
    for (auto index = window.ahead.rbegin(); index != window.ahead.rend(); ++index) {
      const Step& step = program_.steps[*index];
      const Stakes& stakes = stakes_[*index];
      const bool can_join = !stakes.is_visible && !staying.meets(step) &&
                            !staying.stakes().waits_for(stakes) &&
                            !inside.waits_for_all_rows_of(stakes);
      if (can_join && window.chain.try_to_add(*index, Link::feeds)) continue;
      staying.add(step, stakes);
      ahead.push_back(*index);
    }
    window.ahead.assign(ahead.rbegin(), ahead.rend());
  }

  ClosedChain close(const RowChain& chain) const {
    ClosedChain closed{chain, chain.members(), {}};
    for (const RowChain::Member& member : closed.members) {
      for (const Use& use : program_.steps[member.step].uses) {
        if (product(use.shape) == 0 || !program_.is_temporary(use.value)) continue;
        const RowChain::Claim claim = chain.claim(use.value);
        if ((claim.role == Role::rows || claim.role == Role::scratch) &&
            claim.steps == std::ssize(accesses_.all(use.value))) {
          closed.inner.insert(use.value);
        }
      }
    }
    return closed;
  }

  // Threads can't share a scratch that another step reads.
  bool keeps_scratch_inside(const ClosedChain& closed) const {
    return std::ranges::all_of(closed.members, [&](const RowChain::Member& member) {
      const auto& operands = member.cut.operands;
      const auto scratch = std::ranges::find(operands, Role::scratch, &Cut::Operand::role);
      return scratch == operands.end() ||
             closed.inner.contains(
                 program_.steps[member.step].uses[scratch - operands.begin()].value);
    });
  }

  Outcome try_to_place(const Window& window) {
    if (window.chain.size() < 2) return Outcome::no_gain;
    const ClosedChain closed = close(window.chain);
    std::optional<Loop> loop = choose_tiles(program_, closed, costs_, threads_);
    if (!loop || !keeps_scratch_inside(closed)) return Outcome::no_gain;
    std::optional<LoopSteps> written = write_if_it_fits(window, closed, *loop);
    if (!written && std::exchange(loop->spare_tiles, 0) != 0) {
      written = write_if_it_fits(window, closed, *loop);
    }
    if (!written) return Outcome::too_large;
    LoopSteps& steps = *written;

    for (const int index : window.ahead) place(index);
    for (const RowChain::Member& member : closed.members) {
      live_.begin(program_.steps[member.step]);
      live_.end(program_.steps[member.step]);
    }
    live_.commit();
    const auto append = [&](std::vector<Step>& more) {
      std::ranges::move(more, std::back_inserter(placed_));
      return static_cast<int>(placed_.size());
    };
    loop->first = static_cast<int>(placed_.size());
    loop->body = append(steps.opening);
    loop->end = append(steps.body);
    program_.loops.push_back(*loop);
    if (const int end = append(steps.shared_joins); end != loop->end) {
      program_.loops.push_back({loop->end, loop->end, end, loop->tasks, 1, loop->tasks});
    }
    append(steps.joins);
    waiting_.erase(waiting_.begin(), waiting_.begin() + static_cast<std::ptrdiff_t>(window.size));
    waiting_.insert(waiting_.begin(), window.behind.begin(), window.behind.end());
    return Outcome::placed;
  }

  std::optional<LoopSteps> write_if_it_fits(const Window& window, const ClosedChain& closed,
                                            Loop& loop) {
    const std::size_t old_values = program_.values.size();
    LoopSteps steps = write_loop(program_, closed, loop);
    int64_t own_bytes = 0;
    for (const Value& value : std::span(program_.values).subspan(old_values))
      own_bytes += value.bytes;
    if (peak_bytes(window, closed, loop, own_bytes) <= most_bytes_) return steps;
    program_.values.resize(old_values);
    loop.reuses.clear();
    return std::nullopt;
  }

  // The most that would be live in the window. It also sets the loop's `reuses`.
  int64_t peak_bytes(const Window& window, const ClosedChain& closed, Loop& loop,
                     int64_t own_bytes) {
    int64_t peak = 0;
    const auto pass_over = [&](const std::vector<int>& steps) {
      for (const int index : steps) {
        live_.begin(program_.steps[index]);
        live_.end(program_.steps[index]);
        peak = std::max(peak, live_.bytes());
      }
    };
    pass_over(window.ahead);

    // What a loop touches is live throughout, but rows that have ended may be written again.
    int64_t in_loop = live_.bytes() + own_bytes;
    std::multimap<std::pair<int64_t, int64_t>, ValueId> ended;
    const auto rows_of = [&](ValueId value) {
      const RowChain::Claim claim = closed.chain.claim(value);
      return std::pair(program_.values[value].bytes, claim.role == Role::rows ? claim.period : 0);
    };
    const auto is_outer = [&](ValueId value) {
      return program_.values[value].bytes > 0 && !closed.inner.contains(value);
    };
    for (const RowChain::Member& member : closed.members) {
      for (const ValueId value : live_.begin(program_.steps[member.step])) {
        if (!is_outer(value)) continue;
        if (auto earlier = ended.extract(rows_of(value))) {
          loop.reuses.emplace_back(value, earlier.mapped());
        } else {
          in_loop += program_.values[value].bytes;
        }
      }
      for (const ValueId value : live_.end(program_.steps[member.step])) {
        if (is_outer(value) && rows_of(value).second != 0) ended.emplace(rows_of(value), value);
      }
    }
    pass_over(window.behind);
    live_.roll_back();
    return std::max(peak, in_loop);
  }

  void place(int index) {
    live_.begin(program_.steps[index]);
    live_.end(program_.steps[index]);
    live_.commit();
    placed_.push_back(std::move(program_.steps[index]));
  }

  Program& program_;
  const Accesses accesses_;
  const std::vector<Stakes> stakes_;
  const int threads_ = std::min(get_num_threads(), kernel::cpu::max_tasks);
  std::vector<int64_t> costs_;
  std::deque<int> waiting_;  // Ascending.
  std::vector<Step> placed_;
  LiveValues live_;  // After the steps that are placed.
  int64_t most_bytes_;
};

}  // namespace

void run_in_tiles(Program& program) {
  const auto is_on_cpu = [](const Value& value) { return value.device == cpu; };
  if (std::ranges::all_of(program.values, is_on_cpu)) Tiler(program).run();
}

}  // namespace retape::plan
