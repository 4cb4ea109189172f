#include "core/fail.h"
#include "plan/plan.h"
#include "plan/table.h"

namespace retape::plan {

std::string explain(const Plan& plan) {
  const Executable& executable = plan.executable();
  const std::vector<Step>& steps = executable.program().steps;
  std::vector<std::vector<std::string>> rows{{"#", "kernel", "shapes", "strategy"}};
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const std::vector<kernel::Operand> operands(steps[i].uses.begin(), steps[i].uses.end());
    rows.push_back(
        {message(i), steps[i].name, describe(operands), executable.kernel_of(i).strategy()});
  }
  return message(format_table(rows, "rlll"), steps.size(), " kernels, from ", plan.recorded_steps(),
                 " recorded. Arena: ", executable.arena().bytes, " bytes, for at most ",
                 executable.arena().peak_live_bytes, " live.\n",
                 executable.uses_gpu()
                     ? message("On the GPU: an arena of ", executable.arena().gpu_bytes,
                               " bytes. CUDA graphs: ", executable.graph_count(), ".\n")
                     : "");
}

}  // namespace retape::plan
