#include "plan/effect.h"

namespace retape::plan {

bool Effect::needs_outputs() const {
  const auto* set = std::get_if<SetGrad>(&change);
  return set && set->output >= 0;
}

void Effect::apply(const Inputs& inputs, std::span<Tensor> outputs) const {
  if (const auto* grad = std::get_if<SetGrad>(&change)) {
    grad->owner.leaf(inputs).stored_grad =
        grad->output < 0 ? Tensor() : std::move(outputs[grad->output]);
  } else if (const auto* cell = std::get_if<SetCell>(&change)) {
    cell->cell->value = cell->value;
  } else {
    const auto& flag = std::get<SetRequiresGrad>(change);
    flag.tensor(inputs).requires_grad_(flag.value);
  }
}

std::function<void()> Effect::undo(const Inputs& inputs) const {
  if (const auto* grad = std::get_if<SetGrad>(&change)) {
    Leaf& leaf = grad->owner.leaf(inputs);
    return [&leaf, before = leaf.stored_grad] { leaf.stored_grad = before; };
  }
  if (const auto* set = std::get_if<SetCell>(&change)) {
    return [cell = set->cell, before = set->cell->value] { cell->value = before; };
  }
  const Tensor& tensor = std::get<SetRequiresGrad>(change).tensor(inputs);
  return [tensor, before = tensor.requires_grad()] { tensor.requires_grad_(before); };
}

}  // namespace retape::plan
