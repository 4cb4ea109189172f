#include "plan/loop_kernel.h"

#include <atomic>
#include <mutex>

#include "cpu/one_thread.h"
#include "cpu/strategy.h"
#include "cpu/threads.h"
#include "dispatch/context.h"
#include "dispatch/launch.h"
#include "plan/kernel_cache.h"

namespace retape::plan {
namespace {

namespace host_kernels = kernel::cpu;

// Of the tiles that fail, the one with the earliest step, and then with the earliest rows.
class FirstFailure {
 public:
  void note_current(int member, int64_t tile, int position) {
    const std::scoped_lock lock(mutex_);
    if (failure_.error && place_ < std::pair(member, tile)) return;
    place_ = {member, tile};
    failure_ = {position, std::current_exception()};
  }

  void rethrow() const {
    if (failure_.error) throw StepFailure(failure_);
  }

 private:
  std::mutex mutex_;
  std::pair<int, int64_t> place_;
  StepFailure failure_{};
};

}  // namespace

LoopKernel::LoopKernel(const Program& program, const Loop& loop)
    : program_(program), loop_(loop), tiles_(loop.tiles()) {
  const host_kernels::OneThread one_thread;
  KernelCache kernels;
  const int64_t last_rows = loop.rows - (tiles_ - 1) * loop.tile_rows;
  for (int index = loop.first; index < loop.end; ++index) {
    const Step& step = program.steps[index];
    std::vector<kernel::Operand> operands = program.operands_of(step);
    const Ref<Kernel> kernel = kernels.prepare(step.primitive, operands);
    Member& member = members_.emplace_back(Member{
        kernel, kernel, static_cast<int>(steppings_.size()), static_cast<int>(operands.size())});
    cost += kernel->cost * (index < loop.body ? loop.shares() : tiles_);
    for (std::size_t place = 0; place < operands.size(); ++place) {
      const int axis = steppings_.emplace_back(step.uses[place].stepping).axis;
      if (axis < 0) continue;
      int64_t& size = operands[place].shape[axis];
      size = size / loop.tile_rows * last_rows;
    }
    if (last_rows != loop.tile_rows)
      member.for_last_tile = kernels.prepare(step.primitive, operands);
  }
}

void LoopKernel::run(kernel::Pointers pointers) const {
  FirstFailure failure;
  const auto run_share = [&](int task, int share) {
    const host_kernels::Range tiles = tiles_of(share);
    int end = loop_.end - loop_.first;
    for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
      int index = tile == tiles.begin ? 0 : loop_.body - loop_.first;
      try {
        for (; index < end; ++index) run_member(index, pointers, {tile, task, share});
      } catch (...) {
        failure.note_current(index, tile, program_.steps[loop_.first + index].position);
        end = index;  // An earlier step may still fail on later rows.
      }
    }
  };
  static_assert(host_kernels::max_tasks <= 64);
  alignas(host_kernels::cache_line) std::atomic<std::uint64_t> taken_spares = 0;
  host_kernels::parallel_for(loop_.tasks, [&](int task) {
    run_share(task, task);
    for (int turn = 0; turn < loop_.shares() - loop_.tasks; ++turn) {
      const int owner = (task + turn) % loop_.tasks;
      const std::uint64_t bit = std::uint64_t{1} << owner;
      if ((taken_spares.fetch_or(bit) & bit) == 0) run_share(task, loop_.tasks + owner);
    }
  });
  failure.rethrow();
}

host_kernels::Range LoopKernel::tiles_of(int share) const {
  const auto [begin, end] = host_kernels::share_of(tiles_, share % loop_.tasks, loop_.tasks);
  const int64_t first_spare = end - loop_.spare_tiles;
  if (share < loop_.tasks) return {begin, first_spare};
  return {first_spare, end};
}

void LoopKernel::run_member(int index, kernel::Pointers pointers, Turn turn) const {
  const Member& member = members_[index];
  void* own[Loop::most_operands];
  for (int place = 0; place < member.operand_count; ++place) {
    const Stepping& stepping = steppings_[member.first_operand + place];
    own[place] = static_cast<std::byte*>(pointers[member.first_operand + place]) +
                 (turn.tile * stepping.by_tile + turn.task * stepping.by_task +
                  turn.share * stepping.by_share);
  }
  const Kernel& kernel = turn.tile + 1 == tiles_ ? *member.for_last_tile : *member.kernel;
  if (!context.profiler) return kernel.run(own);

  const Step& step = program_.steps[loop_.first + index];
  const std::vector<kernel::Operand> operands = program_.operands_of(step);
  const auto start = Profiler::Clock::now();
  kernel.run(own);
  context.profiler->note(step.name, operands, start, true);
}

std::string LoopKernel::strategy() const {
  return message(tiles_, " tiles of ", loop_.tile_rows, " in ", loop_.rows, " rows",
                 host_kernels::on_threads(loop_.tasks),
                 loop_.shares() > loop_.tasks ? ", balanced" : "");
}

std::string LoopKernel::strategy_of(int step) const {
  return members_[step - loop_.first].kernel->strategy() +
         (step < loop_.body ? ", once for each share" : "");
}

}  // namespace retape::plan
