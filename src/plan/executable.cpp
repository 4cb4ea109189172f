#include "plan/executable.h"

#include "core/host.h"
#include "dispatch/context.h"
#include "dispatch/launch.h"

namespace retape::plan {
namespace {

std::vector<kernel::Operand> operands_of(const Step& step) {
  return {step.uses.begin(), step.uses.end()};
}

int64_t byte_offset(const Use& use) { return use.offset * itemsize(use.dtype); }

}  // namespace

Executable::Executable(Program program)
    : program_(std::move(program)), arena_(plan_arena(program_)) {
  int pointer = 0;
  for (const Step& step : program_.steps) {
    calls_.push_back(
        {backend_of(cpu).prepare(step.primitive, operands_of(step)), pointer, step.position});
    cost_ += calls_.back().kernel->cost;
    for (const Use& use : step.uses) {
      const int binding = program_.values[use.value].binding;
      if (binding >= 0) patches_.push_back({pointer, binding, byte_offset(use)});
      ++pointer;
    }
  }
  idle_frames_ = new_frame();
}

std::unique_ptr<Executable::Frame> Executable::new_frame() const {
  auto frame = std::make_unique<Frame>();
  frame->arena = Ref<Storage>::make(arena_.bytes);
  frame->arena->allocate();
  for (const Step& step : program_.steps) {
    for (const Use& use : step.uses) {
      std::byte* start = program_.is_temporary(use.value)
                             ? frame->arena->address(arena_.offsets[use.value])
                             : program_.values[use.value].address;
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
  if (context.profiler) {
    run_profiled(*frame, position);
  } else {
    const OutsideHost outside(cost_ >= long_work);
    for (const KernelCall& call : calls_) {
      position = call.position;
      call.kernel->run(pointers + call.first_pointer);
    }
  }
  give_back(std::move(frame));
}

void Executable::run_profiled(const Frame& frame, int& position) const {
  for (std::size_t i = 0; i < calls_.size(); ++i) {
    const std::vector<kernel::Operand> operands = operands_of(program_.steps[i]);
    position = calls_[i].position;
    const auto start = Profiler::Clock::now();
    calls_[i].kernel->run(frame.pointers.data() + calls_[i].first_pointer);
    context.profiler->note(program_.steps[i].name, operands, start, true);
  }
}

}  // namespace retape::plan
