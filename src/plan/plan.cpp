#include "plan/plan.h"

#include <algorithm>
#include <exception>
#include "dispatch/launch.h"
#include "plan/staging.h"

namespace retape::plan {
namespace {

Program optimised(Program program, PassSet enabled) {
  for (std::size_t i = 0; i < passes.size(); ++i) {
    if (!enabled[i]) continue;
    passes[i].run(program);
    program.erase_dropped_steps();
  }
  stage_for_gpu(program);
  return program;
}

int position_of_first_check(const Program& program) {
  const auto check = std::ranges::find_if(program.steps, kernel::checks_data, &Step::primitive);
  return check == program.steps.end() ? end_of_step : check->position;
}

}  // namespace

Plan::Plan(Recording recording, PassSet enabled)
    : boundary_(std::move(recording.boundary)),
      recorded_steps_(recording.program.steps.size()),
      executable_(optimised(std::move(recording.program), enabled)) {
  // What is sure to happen goes first, so that the new gradients get the memory of the old ones.
  const int first_check = position_of_first_check(executable_.program());
  for (const Effect& effect : boundary_.effects) {
    if (effect.needs_outputs() || effect.position > first_check) break;
    ++early_effects_;
  }
}

Bindings Plan::bind_inputs(const Inputs& inputs) const {
  Bindings bindings(inputs.get_allocator());
  bindings.reserve(inputs.size() + boundary_.results.size());
  for (const Tensor& input : inputs) {
    Binding& binding = bindings.emplace_back();
    if (!input.defined()) continue;
    require_data("compile", *impl(input).storage);
    binding = {impl(input).storage, extent(layout_of(input)).begin * itemsize(input.dtype())};
  }
  return bindings;
}

// A gradient that is dropped, and that no one else can see, hands itself on to the new one.
void Plan::apply_early_effects(const Inputs& inputs, Bindings& bindings) const {
  for (const Effect& effect : std::span(boundary_.effects).first(early_effects_)) {
    const auto* set = std::get_if<SetGrad>(&effect.change);
    if (!set || set->heir < 0 || boundary_.has_escapes) {
      effect.apply(inputs, {});
      continue;
    }
    Leaf& leaf = set->owner.leaf(inputs);
    Tensor old = std::move(leaf.stored_grad);
    // The user may have given it other data.
    if (!old.defined() || !stands_alone(old) || old.dtype() != leaf.outputs[0].dtype ||
        old.shape() != leaf.outputs[0].shape || old.device() != leaf.outputs[0].device) {
      continue;
    }
    Binding& binding = bindings[set->heir];
    binding.storage = impl(old).storage;
    binding.reused = std::move(old);
  }
}

void Plan::replay(const Inputs& inputs, detail::Call& call) const {
  Bindings bindings = bind_inputs(inputs);
  bindings.resize(inputs.size() + boundary_.results.size());
  apply_early_effects(inputs, bindings);
  for (std::size_t i = 0; i < boundary_.results.size(); ++i) {
    const ResultMemory& result = boundary_.results[i];
    Ref<Storage>& storage = bindings[inputs.size() + i].storage;
    if (storage) continue;
    storage = result.escaped ? result.escaped : Ref<Storage>::make(result.bytes, result.device);
    storage->allocate();
  }
  for (const MemoryRef& memory : boundary_.written) memory.storage(bindings)->note_write();

  // If a check on data fails, the step has had its effects up to there, as an eager one would.
  int reached = 0;
  std::exception_ptr failure;
  try {
    executable_.run(bindings, reached);
    reached = end_of_step;
  } catch (...) {
    failure = std::current_exception();
  }
  boundary_.outputs.build(inputs, bindings, call.results);
  for (const Effect& effect : std::span(boundary_.effects).subspan(early_effects_)) {
    if (effect.position <= reached) effect.apply(inputs, call.results);
  }
  if (failure) std::rethrow_exception(failure);
  call.results.resize(boundary_.returned);
  call.structure = boundary_.structure;
}

}  // namespace retape::plan
