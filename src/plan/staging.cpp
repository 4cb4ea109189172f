#include "plan/staging.h"

#include <algorithm>

#include "core/devices.h"

namespace retape::plan {
namespace {

using kernel::Access;

// A larger value is used where it is. Its kernels then stay out of the graph.
constexpr int64_t most_staged_bytes = int64_t{16} << 20;

Use all_of(const Program& program, ValueId value, Access access) {
  return {{dense_layout(uint8, {program.values[value].bytes}), access}, value};
}

void stage_bindings(Program& program, Step& entry, Step& exit) {
  const Accesses accesses(program);
  std::vector<ValueId> stand_ins(program.values.size(), -1);
  for (ValueId id = 0; id < std::ssize(stand_ins); ++id) {
    const Value value = program.values[id];
    if (value.binding < 0 || !is_gpu(value.device) || value.bytes > most_staged_bytes ||
        accesses.all(id).empty()) {
      continue;
    }
    stand_ins[id] = program.add(Value::temporary(value.bytes, value.device));
    const auto copy = [&](Step& step, ValueId to, ValueId from) {
      step.uses.push_back(all_of(program, to, Access::write));
      step.uses.push_back(all_of(program, from, Access::read));
    };
    if (value.kind == Value::Kind::input) copy(entry, stand_ins[id], id);
    if (!accesses.writes(id).empty()) copy(exit, id, stand_ins[id]);
  }
  for (Step& step : program.steps) {
    for (Use& use : step.uses) {
      if (stand_ins[use.value] >= 0) use.value = stand_ins[use.value];
    }
  }
}

// Takes the host's steps out of the program, and adds its uploads to `entry`, up to the first that
// waits for the GPU or may throw.
std::vector<Step> hoist_host_steps(Program& program, Step& entry) {
  const Accesses accesses(program);
  const auto is_on_gpu = [&](const Use& use) { return is_gpu(program.values[use.value].device); };
  std::vector<Step> hoisted;
  for (int index = 0; index < std::ssize(program.steps); ++index) {
    Step& step = program.steps[index];
    if (std::ranges::all_of(step.uses, is_on_gpu)) continue;
    if (std::ranges::none_of(step.uses, is_on_gpu)) {
      if (kernel::checks_data(step.primitive)) break;
      hoisted.push_back(std::exchange(step, {}));
      continue;
    }
    const Use& target = step.uses[0];
    const std::span writes = accesses.writes(step.uses[1].value);
    if (!is_on_gpu(target) || !program.is_temporary(target.value) || entry.touches(target.value) ||
        accesses.all(target.value).front() != index || (!writes.empty() && writes.back() > index)) {
      break;
    }
    entry.uses.insert(entry.uses.end(), step.uses.begin(), step.uses.end());
    step.uses.clear();
  }
  return hoisted;
}

}  // namespace

void stage_for_gpu(Program& program) {
  if (std::ranges::none_of(program.values, is_gpu, &Value::device)) return;
  Step entry{"stage inputs", kernel::Transfer{}, {}, 0};
  Step exit{"deliver results", kernel::Transfer{}, {}, end_of_step};
  stage_bindings(program, entry, exit);
  std::vector<Step> steps = hoist_host_steps(program, entry);
  steps.push_back(std::move(entry));
  std::ranges::move(program.steps, std::back_inserter(steps));
  steps.push_back(std::move(exit));
  program.steps = std::move(steps);
  program.erase_dropped_steps();
}

}  // namespace retape::plan
