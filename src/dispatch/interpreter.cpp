#include "dispatch/interpreter.h"

#include <algorithm>
#include <atomic>

namespace retape {
namespace {

std::atomic<std::uint64_t> next_interpreter = 1;

}  // namespace

Interpreter::Interpreter() : id(next_interpreter++) { context.interpreter = this; }

bool Interpreter::takes(const AnyOp& /*op*/, const Tensors& inputs) const {
  return std::ranges::any_of(inputs, [&](const Tensor& x) { return x.defined() && follows(x); });
}

Tensors interpret(const AnyOp& op, const Tensors& inputs) {
  // Autocast has already chosen this op's dtypes, and must not affect the ops that implement it.
  const WithoutAutocast no_autocast;
  Interpreter* level = context.interpreter;
  while (level && level != op.owner() && !level->takes(op, inputs)) level = level->outer;
  const Scoped further_out(context.interpreter, level ? level->outer : nullptr);
  return level == op.owner() || !level ? op.run(inputs) : level->apply(op, inputs);
}

bool is_transformed(const Tensor& tensor) {
  for (const Interpreter* level = context.interpreter; level; level = level->outer) {
    if (tensor.defined() && level->follows(tensor)) return true;
  }
  return false;
}

bool has_values(const Tensor& tensor) {
  return !context.inferring && tensor.device() != meta && !impl(tensor).storage->is_example;
}

void add_plain_parts(const Tensor& tensor, Tensors& parts) {
  if (!tensor.defined()) return;
  const Transformed* more = transformed(tensor);
  if (more && more->batch.defined()) {
    add_plain_parts(more->batch, parts);
  } else {
    parts.push_back(tensor);
  }
  if (!more) return;
  for (const auto& tangent : more->tangents) add_plain_parts(tangent->value, parts);
}

}  // namespace retape
