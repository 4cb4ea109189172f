#include "plan/executable.h"

#include "core/fail.h"
#include "core/host.h"
#include "dispatch/context.h"
#include "dispatch/gpu.h"
#include "dispatch/launch.h"
#include "plan/kernel_cache.h"
#include "plan/loop_kernel.h"
#include "plan/staging.h"
#include "plan/table.h"

namespace retape::plan {
namespace {

// A long plan looks for Ctrl-C after this many nanoseconds of work.
constexpr int64_t work_between_checks = 100'000'000;

Program optimised(Program program, PassSet enabled) {
  for (std::size_t i = 0; i < passes.size(); ++i) {
    if (!enabled[i]) continue;
    passes[i].run(program);
    program.erase_dropped_steps();
  }
  stage_for_gpu(program);
  return program;
}

std::intptr_t as_integer(const std::byte* address) {
  return reinterpret_cast<std::intptr_t>(address);
}

}  // namespace

Executable::Executable(Program recorded, PassSet enabled)
    : recorded_steps_(recorded.steps.size()),
      program_(optimised(std::move(recorded), enabled)),
      arena_(plan_arena(program_)) {
  KernelCache kernels;
  auto loop = program_.loops.begin();
  for (int first = 0; first < std::ssize(program_.steps); first = calls_.back().end_step) {
    const Step& step = program_.steps[first];
    KernelCall call{{}, static_cast<int>(addresses_.size()), step.position, first, first + 1};
    if (loop != program_.loops.end() && loop->first == first) {
      call.kernel = Ref<LoopKernel>::make(program_, *loop);
      call.end_step = loop++->end;
    } else {
      call.kernel = kernels.prepare(step.primitive, program_.operands_of(step));
    }
    add_call(std::move(call));
  }
}

void Executable::add_call(KernelCall call) {
  bool has_bindings = false;
  for (int step = call.first_step; step < call.end_step; ++step) {
    for (const Use& use : program_.steps[step].uses) {
      addresses_.push_back(address_of(use));
      has_bindings |= addresses_.back().base >= 0;
      uses_gpu_ |= is_gpu(program_.values[use.value].device);
    }
  }
  cost_ += call.kernel->cost;
  if (call.kernel->can_be_captured && !has_bindings) {
    const std::size_t place = calls_.size();
    if (graphs_.empty() || graphs_.back().end != place) graphs_.push_back({place, place});
    ++graphs_.back().end;
  }
  calls_.push_back(std::move(call));
}

Executable::Address Executable::address_of(const Use& use) const {
  const Value& value = program_.values[use.value];
  const int64_t offset = use.offset * itemsize(use.dtype);
  if (value.binding >= 0) return {value.binding, offset};
  if (!program_.is_temporary(use.value))
    return {Address::absolute, as_integer(value.address) + offset};
  return {is_gpu(value.device) ? Address::in_gpu_arena : Address::in_arena,
          arena_.offsets[use.value] + offset};
}

int64_t Executable::bytes() const {
  constexpr std::size_t kernel_bytes = 1024;
  return static_cast<int64_t>(program_.steps.size() * (sizeof(Step) + kernel_bytes) +
                              addresses_.size() * (sizeof(Use) + sizeof(Address)) +
                              program_.values.size() * sizeof(Value));
}

void Executable::run(Workspace& workspace, std::span<std::byte* const> bindings,
                     Progress& progress) const {
  const std::byte* const others[] = {nullptr, workspace.arena->data(),
                                     workspace.gpu_arena ? workspace.gpu_arena->data() : nullptr};
  if (workspace.pointers.size() < addresses_.size()) workspace.pointers.resize(addresses_.size());
  void** pointer = workspace.pointers.data();
  for (const auto& [base, offset] : addresses_) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    void* const address = reinterpret_cast<void*>(
        as_integer(base >= 0 ? bindings[base] : others[-1 - base]) + offset);
    // Most stay as they are, and other threads have those in their caches.
    if (*pointer != address) *pointer = address;
    ++pointer;
  }
  context.work += cost_;
  if (uses_gpu_) {
    run_with_gpu(workspace, progress);
  } else if (context.profiler) {
    run_profiled(workspace, progress);
  } else if (progress.is_interruptible && cost_ > work_between_checks) {
    run_interruptibly(workspace, progress);
  } else {
    const OutsideHost outside(cost_ >= long_work);
    run_calls(workspace, {0, calls_.size()}, progress);
  }
}

void Executable::run_calls(const Workspace& workspace, CallRange range, Progress& progress) const {
  try {
    for (const KernelCall& call : std::span(calls_).first(range.end).subspan(range.begin)) {
      progress.position = call.position;
      call.kernel->run(workspace.pointers.data() + call.first_pointer);
    }
  } catch (const StepFailure& failure) {
    progress.position = failure.position;
    std::rethrow_exception(failure.error);
  }
}

void Executable::run_interruptibly(const Workspace& workspace, Progress& progress) const {
  for (CallRange range{0, 0}; range.end < calls_.size(); range.begin = range.end) {
    progress.position = -1;
    host().check_interrupt();
    for (int64_t work = 0; work < work_between_checks && range.end < calls_.size(); ++range.end) {
      work += calls_[range.end].kernel->cost;
    }
    const OutsideHost outside(true);
    run_calls(workspace, range, progress);
  }
}

void Executable::run_with_gpu(Workspace& workspace, Progress& progress) const {
  // The profiler waits after each step, and an earlier error must not come before the inputs are
  // in.
  if (context.profiler) gpu().synchronize();
  try {
    context.profiler ? run_profiled(workspace, progress) : run_graphs(workspace, progress);
  } catch (const Error&) {
    // What the step has written up to here must still leave the arena.
    const KernelCall& last = calls_.back();
    if (last.position == end_of_step) last.kernel->run(&workspace.pointers[last.first_pointer]);
    throw;
  }
}

void Executable::run_graphs(Workspace& workspace, Progress& progress) const {
  const OutsideHost outside(cost_ >= long_work);
  const auto own = std::ranges::find(
      workspace.graphs, this, [](const Workspace::Graphs& x) { return x.plan.lock().get(); });
  // The first run lets cuBLAS load and allocate what it needs, which no capture may do.
  if (own == workspace.graphs.end()) {
    std::erase_if(workspace.graphs, [](const Workspace::Graphs& x) { return x.plan.expired(); });
    workspace.graphs.push_back({weak_from_this(), {}});
    return run_calls(workspace, {0, calls_.size()}, progress);
  }
  std::size_t next = 0;
  for (std::size_t i = 0; i < graphs_.size(); ++i) {
    run_calls(workspace, {std::exchange(next, graphs_[i].end), graphs_[i].begin}, progress);
    if (own->captured.size() == i) {
      own->captured.push_back(gpu().capture([&] { run_calls(workspace, graphs_[i], progress); }));
    }
    own->captured[i]->run(nullptr);
  }
  run_calls(workspace, {next, calls_.size()}, progress);
}

void Executable::run_profiled(const Workspace& workspace, Progress& progress) const {
  for (std::size_t i = 0; i < calls_.size(); ++i) {
    const Step& step = program_.steps[calls_[i].first_step];
    const std::vector<kernel::Operand> operands = program_.operands_of(step);
    const auto start = Profiler::Clock::now();
    run_calls(workspace, {i, i + 1}, progress);
    if (uses_gpu_) gpu().synchronize();
    // A loop notes its steps itself.
    if (!calls_[i].is_loop()) context.profiler->note(step.name, operands, start, true);
  }
}

std::string Executable::explain() const {
  std::vector<std::vector<std::string>> rows{{"#", "kernel", "shapes", "strategy"}};
  const auto add_row = [&](int index, std::string_view indent, const std::string& strategy) {
    const Step& step = program_.steps[index];
    rows.push_back({message(index), message(indent, step.name),
                    describe(program_.operands_of(step)), strategy});
  };
  for (const KernelCall& call : calls_) {
    if (!call.is_loop()) {
      add_row(call.first_step, "", call.kernel->strategy());
      continue;
    }
    const auto& loop = static_cast<const LoopKernel&>(*call.kernel);
    rows.push_back({"", "for each tile", "", loop.strategy()});
    for (int step = call.first_step; step < call.end_step; ++step) {
      add_row(step, "  ", loop.strategy_of(step));
    }
  }
  return message(format_table(rows, "rlll"), program_.steps.size(), " kernels, from ",
                 recorded_steps_, " recorded. Arena: ", arena_.bytes, " bytes, for at most ",
                 arena_.peak_live_bytes, " live.\n",
                 uses_gpu_ ? message("On the GPU: an arena of ", arena_.gpu_bytes,
                                     " bytes. CUDA graphs: ", graphs_.size(), ".\n")
                           : "");
}

}  // namespace retape::plan
