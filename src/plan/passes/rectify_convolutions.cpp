#include <algorithm>

#include "plan/passes/passes.h"

namespace retape::plan {

void rectify_convolutions(Program& program) {
  const Accesses accesses(program);
  for (int index = 0; index < std::ssize(program.steps); ++index) {
    Step& step = program.steps[index];
    auto* convolution = std::get_if<kernel::Convolution>(&step.primitive);
    if (!convolution || convolution->writes == kernel::Convolution::filter) continue;
    Use& sums = step.uses[convolution->writes];
    const std::span users = accesses.all(sums.value);
    if (!program.values[sums.value].is_fresh() || users.size() < 2 || users[0] != index) continue;

    Step& relu = program.steps[users[1]];
    if (!relu.is_formula(kernel::formula_of<kernel::Relu>) || relu.uses[1].value != sums.value)
      continue;
    const Use result = relu.uses[0];
    const bool takes_over = program.is_temporary(sums.value) && users.size() == 2 &&
                            program.values[result.value].is_fresh() &&
                            accesses.all(result.value)[0] == users[1];
    if (!same_elements(relu.uses[1], sums) || !same_elements(result, sums) ||
        !(takes_over || result.value == sums.value)) {
      continue;
    }
    convolution->rectifies = true;
    sums.value = result.value;
    step.name += "+" + relu.name;
    relu.uses.clear();
  }
}

}  // namespace retape::plan
