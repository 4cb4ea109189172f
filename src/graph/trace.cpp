#include "graph/trace.h"

#include <utility>

#include "core/fail.h"
#include "dispatch/history.h"

namespace retape {
namespace {

// The interpreter that notes each op, and passes it on to its shape rule.
class Tracer final : public Interpreter {
 public:
  Tracer(Trace& trace, Functions functions) : trace_(trace), functions_(functions) {}

  // The trace keeps the tensor alive, so that no other tensor gets its address.
  int add(const Tensor& value) {
    if (!value.defined()) return -1;
    trace_.values.push_back(value);
    const auto count = static_cast<int>(trace_.values.size());
    if (!has_addresses(value)) mark(impl(value), count);
    return numbers_[&impl(value)] = count - 1;
  }

  int number_of(std::string_view op, const Tensor& value) {
    if (!value.defined()) return -1;
    if (const auto known = numbers_.find(&impl(value)); known != numbers_.end())
      return known->second;
    if (!has_addresses(value)) {
      const int64_t saved = value.storage_offset() - 1;
      if (saved >= 0 && saved < std::ssize(trace_.values) &&
          impl(trace_.values[saved]).storage == impl(value).storage &&
          layout_of(trace_.values[saved]) == layout_of(value)) {
        return static_cast<int>(saved);
      }
      fail<ShapeError>("graph_of: ", op, " takes a tensor ", value.shape(),
                       " that no op has made. It ",
                       "needs a size that is unknown, or the strides of a view.");
    }
    return trace_.constants.emplace(add(value), value).first->first;
  }

  bool carries_state(const Tensor& before, const Tensor& after) const {
    if (!numbers_.contains(&impl(before))) return false;
    int source = numbers_.contains(&impl(after)) ? numbers_.at(&impl(after)) : -1;
    for (auto step = trace_.steps.rbegin(); step != trace_.steps.rend(); ++step) {
      if (step->op->name() == "to" && step->outputs == std::vector{source})
        source = step->inputs[0];
    }
    return source != numbers_.at(&impl(before));
  }

  bool follows(const Tensor& /*tensor*/) const override { return true; }
  bool takes(const AnyOp& /*op*/, const Tensors& /*inputs*/) const override { return true; }

  Tensors apply(const AnyOp& op, const Tensors& inputs) override {
    if (op.kind() == OpKind::transform || (functions_ == Functions::inlined && !op.is_pure())) {
      const Scoped<Interpreter*> again(context.interpreter, this);
      return op.run(inputs);
    }
    Trace::Step step{op.copy(), context.grad_enabled, {}, {}};
    for (const Tensor& input : inputs) step.inputs.push_back(number_of(op.name(), input));
    Tensors outputs = op.run(inputs);
    if (op.kind() == OpKind::write && !has_addresses(inputs[0]))
      impl(inputs[0]).storage->note_write();
    for (const Tensor& output : outputs) step.outputs.push_back(add(output));
    trace_.steps.push_back(std::move(step));
    return outputs;
  }

 private:
  // The tape saves layouts, not handles. A meta tensor has no use for its offset, so that field
  // identifies the value.
  static void mark(TensorImpl& value, int64_t offset) {
    value.layout.offset = offset;
    if (!value.node) return;
    for (Saved& saved : static_cast<Node&>(*value.node).saved) {
      if (saved.is_output && std::cmp_equal(saved.index, value.output))
        saved.layout.offset = offset;
    }
  }

  Trace& trace_;
  Functions functions_;
  std::map<const TensorImpl*, int> numbers_;
};

}  // namespace

Trace trace(const detail::TensorFunction& function, const std::vector<Spec>& specs,
            ShapesOnly& shapes_only, Functions functions) {
  shapes_only.symbols.are_exact = true;
  // Whether the graph will be differentiated is not known yet, so the function must allow for it.
  const Scoped grad_mode(context.grad_enabled, true);
  Tensors inputs;
  for (const Spec& spec : specs) {
    if (!spec.shape)
      fail<ShapeError>("graph_of: each Spec needs a shape, though its sizes may be free");
    inputs.push_back(tensor_for(spec).requires_grad_(is_inexact(spec.dtype)).clone());
  }
  Trace result;
  Tracer tracer(result, functions);
  for (const Tensor& input : inputs) result.inputs.push_back(tracer.add(input));
  for (const Tensor& output : function(inputs)) {
    result.outputs.push_back(tracer.number_of("the result", output));
  }
  return result;
}

bool carries_state(const Tensor& before, const Tensor& after) {
  const auto* tracer = dynamic_cast<const Tracer*>(context.interpreter);
  return tracer && tracer->carries_state(before, after);
}

}  // namespace retape
