// Running a graph, by calling its steps' ops.

#include "core/tensor_impl.h"
#include "graph/specs.h"
#include "onnx/import/program.h"

namespace retape::onnx {
namespace {

// Throws the pending error again, with the node at fault in front.
template <class Exception, class... Others>
[[noreturn]] void blame(const Step& step, const Error& error) {
  if (typeid(error) == typeid(Exception)) {
    fail<Exception>("onnx: ", step.op->name, step.name.empty() ? "" : " '" + step.name + "'", ": ",
                    error.what());
  }
  if constexpr (sizeof...(Others) > 0) blame<Others...>(step, error);
  throw;
}

bool holds_symbols(const Tensor& tensor) {
  return tensor.dtype() == int64 && std::ranges::any_of(tensor.to_vector<int64_t>(), is_symbol);
}

class Run {
 public:
  Run(std::vector<Value>& values, const RunContext& run_context)
      : values_(values), run_context_(run_context) {}

  void take(const Step& step) {
    try {
      if (take_on_host(step) || store(step, step.op->run({step, values_, run_context_}))) return;
    } catch (const Error& error) {
      blame<ShapeError, DtypeError, IndexError, ValueError, OutOfMemoryError>(step, error);
    }
    for (const Step& part : step.parts) take(part);
  }

 private:
  // Shape arithmetic, and all else that doesn't depend on data or weights.
  bool take_on_host(const Step& step) {
    if (step.op->draws() || !step.parts.empty()) return false;
    bool has_symbols = false;
    for (std::size_t place = 0; place < step.inputs.size(); ++place) {
      if (step.inputs[place] == absent || step.op->kind_of_input(place) == 't') continue;
      if (!values_[step.inputs[place]].is_known) return false;
      has_symbols |= values_[step.inputs[place]].has_symbols;
    }
    const bool may_give_symbols = context.inferring && (has_symbols || step.op->inputs == "t");
    RunContext host = run_context_;
    host.device = cpu;
    const Call call(step, values_, host);
    const OnHost on_host;
    const std::optional<Tensors> outputs = has_symbols ? run_on_symbols(call) : step.op->run(call);
    if (!outputs) return false;
    store(step, *outputs);
    for (const int output : step.outputs) {
      if (output == absent) continue;
      const Tensor tensor = as_constant(values_[output].tensor);
      values_[output] = {tensor, true, may_give_symbols && holds_symbols(tensor)};
    }
    return true;
  }

  // Returns false for a fused step that doesn't suit its inputs.
  bool store(const Step& step, const Tensors& outputs) {
    if (outputs.empty() && !step.parts.empty()) return false;
    for (std::size_t i = 0; i < step.outputs.size(); ++i) {
      if (step.outputs[i] == absent) continue;
      if (i >= outputs.size() || !outputs[i].defined()) fail<ValueError>("it has no output ", i);
      values_[step.outputs[i]] = {outputs[i]};
    }
    return true;
  }

  std::vector<Value>& values_;
  RunContext run_context_;
};

bool suits(const Tensor& given, const Spec& spec) {
  if (is_floating_point(spec.dtype) ? !given.is_floating_point() : given.dtype() != spec.dtype) {
    return false;
  }
  return !spec.shape ||
         std::ranges::equal(*spec.shape, given.shape(), [](const SpecSize& wanted, int64_t size) {
           return !wanted.value || unify(*wanted.value, size);
         });
}

}  // namespace

void Program::check(const Tensors& inputs) const {
  if (inputs.size() != inputs_.size()) {
    std::string names;
    for (const Port& port : inputs_) names += (names.empty() ? "" : ", ") + port.name;
    fail<ValueError>("onnx: the graph takes ", inputs_.size(), " inputs (", names, "), but got ",
                     inputs.size());
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto& [name, spec] = inputs_[i];
    if (suits(inputs[i], spec)) continue;
    const std::string fault =
        message("onnx: the input '", name, "' must be ", spec, ", but it is ", spec_of(inputs[i]));
    if (!suits(inputs[i], Spec(std::nullopt, spec.dtype))) throw DtypeError(fault);
    throw ShapeError(fault);
  }
}

// Constants and casts follow the dtype of the first weight, or without one of the first input.
RunContext Program::run_context_of(const Tensors& inputs, const Tensors& weights) const {
  RunContext run_context{opset_, cpu, float32, float32};
  const auto follow = [&](const Tensor& tensor, Dtype stored) {
    if (tensor.device() != cpu && !context.inferring) run_context.device = tensor.device();
    if (!is_floating_point(stored)) return;
    run_context.stored_dtype = stored;
    run_context.present_dtype = tensor.dtype();
  };
  for (std::size_t i = inputs.size(); i-- > 0;) follow(inputs[i], inputs_[i].spec.dtype);
  if (!weights.empty()) follow(weights[0], weights_[0].dtype);
  return run_context;
}

Tensors Program::run(const Tensors& inputs, const Tensors& weights) const {
  check(inputs);
  if (weights.size() != weights_.size()) {
    fail<ValueError>("onnx: the graph has ", weights_.size(), " weights, not ", weights.size());
  }
  std::vector<Value> values = values_;
  for (std::size_t i = 0; i < inputs.size(); ++i) values[i] = {inputs[i]};
  for (std::size_t i = 0; i < weights.size(); ++i) values[weights_[i].value] = {weights[i]};
  const RunContext run_context = run_context_of(inputs, weights);
  Run run(values, run_context);
  for (const Step& step : steps_) {
    run.take(step);
    for (const int value : step.last_uses) values[value] = {};
  }
  const Step last{nullptr, "", results_, {}, {}};
  Tensors outputs = Call(last, values, run_context).all_inputs();
  for (Tensor& output : outputs) {
    // The caller may write to a result.
    if (impl(output).storage->is_constant) output = output.clone();
  }
  return outputs;
}

}  // namespace retape::onnx
