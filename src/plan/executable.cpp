#include "plan/executable.h"

#include "core/host.h"
#include "dispatch/context.h"
#include "dispatch/gpu.h"
#include "dispatch/launch.h"

namespace retape::plan {
namespace {

std::vector<kernel::Operand> operands_of(const Program& program, const Step& step) {
  std::vector<kernel::Operand> operands;
  for (const Use& use : step.uses)
    operands.emplace_back(use).device = program.values[use.value].device;
  return operands;
}

int64_t byte_offset(const Use& use) { return use.offset * itemsize(use.dtype); }

}  // namespace

Executable::Executable(Program program)
    : program_(std::move(program)), arena_(plan_arena(program_)) {
  int pointer = 0;
  for (const Step& step : program_.steps) {
    calls_.push_back(
        {prepare(step.primitive, operands_of(program_, step)), pointer, step.position});
    const std::size_t earlier_patches = patches_.size();
    cost_ += calls_.back().kernel->cost;
    for (const Use& use : step.uses) {
      const int binding = program_.values[use.value].binding;
      if (binding >= 0) patches_.push_back({pointer, binding, byte_offset(use)});
      uses_gpu_ |= is_gpu(program_.values[use.value].device);
      ++pointer;
    }
    if (!calls_.back().kernel->can_be_captured || patches_.size() > earlier_patches) continue;
    const std::size_t call = calls_.size() - 1;
    if (graphs_.empty() || graphs_.back().end != call) graphs_.push_back({call, call});
    ++graphs_.back().end;
  }
  idle_frames_ = new_frame();
}

std::unique_ptr<Executable::Frame> Executable::new_frame() const {
  auto frame = std::make_unique<Frame>();
  frame->arena = Ref<Storage>::make(arena_.bytes);
  frame->arena->allocate();
  if (uses_gpu_) {
    frame->gpu_arena = Ref<Storage>::make(arena_.gpu_bytes, gpu_device);
    frame->gpu_arena->allocate();
  }
  for (const Step& step : program_.steps) {
    for (const Use& use : step.uses) {
      const Value& value = program_.values[use.value];
      const Storage& arena = is_gpu(value.device) ? *frame->gpu_arena : *frame->arena;
      std::byte* start = program_.is_temporary(use.value) ? arena.address(arena_.offsets[use.value])
                                                          : value.address;
      frame->pointers.push_back(start ? start + byte_offset(use) : nullptr);
    }
  }
  return frame;
}

std::unique_ptr<Executable::Frame> Executable::take_frame() const {
  const std::lock_guard lock(frames_mutex_);
  if (!idle_frames_) return new_frame();
  std::unique_ptr<Frame> next = std::move(idle_frames_->next_idle);
  return std::exchange(idle_frames_, std::move(next));
}

void Executable::give_back(std::unique_ptr<Frame> frame) const {
  const std::lock_guard lock(frames_mutex_);
  frame->next_idle = std::move(idle_frames_);
  idle_frames_ = std::move(frame);
}

void Executable::run(const Bindings& bindings, int& position) const {
  std::unique_ptr<Frame> frame = take_frame();
  void** pointers = frame->pointers.data();
  for (const Patch& patch : patches_) {
    const Binding& binding = bindings[patch.binding];
    pointers[patch.pointer] = binding.storage->address(binding.first_byte + patch.offset);
  }
  if (uses_gpu_) {
    run_with_gpu(*frame, position);
  } else if (context.profiler) {
    run_profiled(*frame, position);
  } else {
    const OutsideHost outside(cost_ >= long_work);
    run_calls(*frame, {0, calls_.size()}, position);
  }
  give_back(std::move(frame));
}

void Executable::run_calls(const Frame& frame, Stretch stretch, int& position) const {
  for (const KernelCall& call : std::span(calls_).first(stretch.end).subspan(stretch.begin)) {
    position = call.position;
    call.kernel->run(frame.pointers.data() + call.first_pointer);
  }
}

void Executable::run_with_gpu(Frame& frame, int& position) const {
  // The profiler waits after each step, and an earlier error must not come before the inputs are
  // in.
  if (context.profiler) gpu().synchronize();
  try {
    context.profiler ? run_profiled(frame, position) : run_graphs(frame, position);
  } catch (const Error&) {
    // What the step has written up to here must still leave the arena.
    const KernelCall& last = calls_.back();
    if (last.position == end_of_step) last.kernel->run(frame.pointers.data() + last.first_pointer);
    throw;
  }
}

void Executable::run_graphs(Frame& frame, int& position) const {
  const OutsideHost outside(cost_ >= long_work);
  // The first run lets cuBLAS load and allocate what it needs, which no capture may do.
  if (!std::exchange(frame.has_run, true)) return run_calls(frame, {0, calls_.size()}, position);
  std::size_t next = 0;
  for (std::size_t i = 0; i < graphs_.size(); ++i) {
    run_calls(frame, {std::exchange(next, graphs_[i].end), graphs_[i].begin}, position);
    if (frame.graphs.size() == i) {
      frame.graphs.push_back(gpu().capture([&] { run_calls(frame, graphs_[i], position); }));
    }
    frame.graphs[i]->run(nullptr);
  }
  run_calls(frame, {next, calls_.size()}, position);
}

void Executable::run_profiled(const Frame& frame, int& position) const {
  for (std::size_t i = 0; i < calls_.size(); ++i) {
    const std::vector<kernel::Operand> operands = operands_of(program_, program_.steps[i]);
    position = calls_[i].position;
    const auto start = Profiler::Clock::now();
    calls_[i].kernel->run(frame.pointers.data() + calls_[i].first_pointer);
    if (uses_gpu_) gpu().synchronize();
    context.profiler->note(program_.steps[i].name, operands, start, true);
  }
}

}  // namespace retape::plan
