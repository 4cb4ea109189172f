// The gradient of max_pool(relu(x)) is zero where relu's result is, and otherwise reaches only the
// elements that the pooling chose. So the pooled values can mask it while it is still small, and
// the large ones are free as soon as they have been pooled.
#include <algorithm>

#include "plan/passes/passes.h"

namespace retape::plan {
namespace {

// The max pooling that wrote `value`, if nothing else writes it.
Step* pooling_of(Program& program, const Accesses& accesses, ValueId value, bool is_backward) {
  if (accesses.writes(value).size() != 1) return nullptr;
  Step& step = program.steps[accesses.writes(value)[0]];
  const auto* pool = std::get_if<kernel::Pool>(&step.primitive);
  return pool && pool->kind == kernel::Pool::Kind::max && pool->is_backward == is_backward &&
                 !step.uses.empty()
             ? &step
             : nullptr;
}

bool are_same(const Use& a, const Use& b) { return a.value == b.value && same_elements(a, b); }

}  // namespace

void mask_before_unpooling(Program& program) {
  const Accesses accesses(program);
  for (int index = 1; index < std::ssize(program.steps); ++index) {
    Step& mask = program.steps[index];
    if (!mask.is_formula(kernel::formula_of<kernel::ReluBackward>)) continue;
    const Use result = mask.uses[0];
    const Use spread = mask.uses[1];
    const Use rectified = mask.uses[2];
    Step* unpool = pooling_of(program, accesses, spread.value, true);
    if (unpool != &program.steps[index - 1] || !program.is_temporary(spread.value) ||
        accesses.all(spread.value).size() != 2 || !are_same(unpool->uses[0], spread) ||
        !program.fills(result) || result.shape != spread.shape || unpool->touches(result.value)) {
      continue;
    }
    const Step* pool = pooling_of(program, accesses, unpool->uses[2].value, false);
    if (!pool || !are_same(pool->uses[1], rectified)) continue;
    const auto pooled_at = static_cast<int>(pool - program.steps.data());
    if (accesses.last_write_before(rectified.value, index) > pooled_at ||
        accesses.last_write_before(pool->uses[0].value, index) != pooled_at) {
      continue;
    }

    // The two change places, and the small masked gradient goes between them.
    const Use grad = unpool->uses[1];
    const ValueId masked = program.add(Value::temporary(product(grad.shape) * itemsize(grad.dtype),
                                                        program.values[grad.value].device));
    const Layout layout = dense_layout(grad.dtype, grad.shape);
    mask.uses = {{{layout, kernel::Access::write}, masked},
                 grad,
                 {{pool->uses[0], kernel::Access::read}, pool->uses[0].value}};
    unpool->uses[0] = result;
    unpool->uses[1] = {{layout}, masked};
    std::swap(mask.position, unpool->position);
    std::swap(mask, *unpool);
  }
}

}  // namespace retape::plan
