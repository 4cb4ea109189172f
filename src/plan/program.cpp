#include "plan/program.h"

#include <algorithm>

namespace retape::plan {

using kernel::Access;

const kernel::Instruction* Step::sole_instruction() const {
  const auto* map = std::get_if<kernel::Map>(&primitive);
  return map && map->program.size() == 1 && !uses.empty() ? map->program.data() : nullptr;
}

bool Step::is_plain_copy() const {
  const kernel::Instruction* instruction = sole_instruction();
  return instruction && instruction->formula == kernel::formula_of<kernel::Copy> &&
         instruction->from == instruction->to;
}

bool Step::is_pinned() const {
  return std::holds_alternative<kernel::Random>(primitive) || kernel::checks_data(primitive);
}

bool Step::touches(ValueId value) const {
  return std::ranges::find(uses, value, &Use::value) != uses.end();
}

bool Step::writes(ValueId value) const {
  return std::ranges::any_of(
      uses, [&](const Use& use) { return use.value == value && use.is_written(); });
}

Step copy_step(std::string name, Use target, Use source, int position) {
  target.access = Access::write;
  source.access = Access::read;
  const kernel::Instruction copy{
      kernel::formula_of<kernel::Copy>, source.dtype, target.dtype, 0, {1}};
  return {std::move(name), kernel::Map{{copy}}, {target, source}, position};
}

ValueId Program::add(const Value& value) {
  values.push_back(value);
  return static_cast<ValueId>(values.size()) - 1;
}

bool Program::covers(const Use& use) const {
  return use.offset == 0 && is_contiguous(use) &&
         product(use.shape) * itemsize(use.dtype) == values[use.value].bytes;
}

void Program::erase_dropped_steps() {
  std::erase_if(steps, [](const Step& step) { return step.uses.empty(); });
}

Accesses::Accesses(const Program& program)
    : all_(program.values.size()), writes_(program.values.size()) {
  const auto note = [](std::vector<int>& steps, int step) {
    if (steps.empty() || steps.back() != step) steps.push_back(step);
  };
  for (int step = 0; step < std::ssize(program.steps); ++step) {
    for (const Use& use : program.steps[step].uses) {
      note(all_[use.value], step);
      if (use.is_written()) note(writes_[use.value], step);
    }
  }
}

int Accesses::last_write_before(ValueId value, int step) const {
  const auto later = std::ranges::lower_bound(writes_[value], step);
  return later == writes_[value].begin() ? -1 : later[-1];
}

}  // namespace retape::plan
