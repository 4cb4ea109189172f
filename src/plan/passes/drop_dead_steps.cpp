#include <algorithm>

#include "plan/passes/passes.h"

namespace retape::plan {

void drop_dead_steps(Program& program) {
  // Whether anything reads what a value holds at the step that the walk has reached.
  std::vector<bool> live;
  for (const Value& value : program.values) live.push_back(value.kind != Value::Kind::temporary);

  for (auto place = program.steps.rbegin(); place != program.steps.rend(); ++place) {
    Step& step = *place;
    const bool matters = std::ranges::any_of(step.uses, [&](const Use& use) {
      return use.is_written() && live[use.value] && product(use.shape) > 0;
    });
    if (!matters && !step.is_pinned()) step.uses.clear();
    for (const Use& use : step.uses) {
      if (!use.is_read() && program.is_temporary(use.value) && program.covers(use)) {
        live[use.value] = false;
      }
    }
    for (const Use& use : step.uses) {
      if (use.is_read()) live[use.value] = true;
    }
  }
}

}  // namespace retape::plan
