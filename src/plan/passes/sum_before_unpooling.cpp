// The gradient of max pooling moves each number to one place in its channel. So the sum of a
// channel, which is the gradient of a convolution's bias, can be taken while it is still small.
#include "plan/passes/passes.h"

namespace retape::plan {
namespace {

// With padding, a dilated window may lie wholly outside the image, and its gradient is lost.
bool keeps_sums(const Step& step) {
  const auto* pool = std::get_if<kernel::Pool>(&step.primitive);
  return pool && pool->kind == kernel::Pool::Kind::max && pool->is_backward &&
         pool->windows[0].padding == 0 && pool->windows[1].padding == 0;
}

}  // namespace

void sum_before_unpooling(Program& program) {
  const Accesses accesses(program);
  bool has_changed = false;
  for (int index = 0; index < std::ssize(program.steps); ++index) {
    Step& step = program.steps[index];
    const auto* sums = std::get_if<kernel::ChannelSums>(&step.primitive);
    if (!sums || sums->kind != kernel::ChannelSums::Kind::total) continue;
    Use& spread = step.uses[2];
    const int writer = accesses.last_write_before(spread.value, index);
    if (writer < 0 || !keeps_sums(program.steps[writer])) continue;
    const std::vector<Use>& unpooling = program.steps[writer].uses;
    if (same_elements(unpooling[0], spread) &&
        accesses.last_write_before(unpooling[1].value, index) < writer) {
      spread = unpooling[1];
      has_changed = true;
    }
  }
  if (has_changed) drop_dead_steps(program);  // The sum may have been the only reader.
}

}  // namespace retape::plan
