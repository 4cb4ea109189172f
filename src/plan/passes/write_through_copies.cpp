#include <algorithm>

#include "plan/passes/passes.h"

namespace retape::plan {

void write_through_copies(Program& program) {
  const Accesses accesses(program);
  // The two steps are neighbours, so the write passes nothing.
  for (int index = 1; index < std::ssize(program.steps); ++index) {
    Step& copy = program.steps[index];
    Step& producer = program.steps[index - 1];
    if (!copy.is_plain_copy() || producer.is_pinned()) continue;
    const Use target = copy.uses[0];
    const Use source = copy.uses[1];
    const bool only_carries =
        program.is_temporary(source.value) && program.covers(source) &&
        std::ranges::equal(accesses.all(source.value), std::array{index - 1, index});
    if (!only_carries || product(target.shape) != product(source.shape) || !is_contiguous(target) ||
        producer.touches(target.value)) {
      continue;
    }
    for (Use& use : producer.uses) {
      if (use.value != source.value) continue;
      use.value = target.value;
      use.offset += target.offset;
      copy.uses.clear();
    }
  }
}

}  // namespace retape::plan
