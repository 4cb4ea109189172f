#include "retape/custom_op.h"

#include <mutex>
#include <set>

#include "core/fail.h"
#include "core/sizes.h"
#include "dispatch/apply.h"
#include "dispatch/host_reads.h"
#include "retape/creation.h"

namespace retape {

struct CustomOp::Rules {
  std::string_view name;
  detail::Spread shape;
  kernel::Custom kernel;
  std::optional<std::size_t> kernel_arity;
  detail::Spread gradient;
};

// `run_op` finds this by its arguments, so it stands outside the unnamed namespace.
std::vector<Tensor> allocate(std::string_view op, const std::vector<TensorType>& types,
                             Device device) {
  std::vector<Tensor> results;
  results.reserve(types.size());
  for (const TensorType& type : types) results.push_back(allocate(op, type, device));
  return results;
}

namespace {

// `Saves` has this many bits for inputs, and as many for outputs.
constexpr std::size_t most_custom_tensors = 32;

// Plans and profiles keep a kernel's name, and may outlive its op.
std::string_view interned(std::string_view name) {
  static auto& mutex = *new std::mutex;
  static auto& names = *new std::set<std::string, std::less<>>;
  const std::lock_guard lock(mutex);
  const auto known = names.find(name);
  return known != names.end() ? *known : *names.emplace(name).first;
}

kernel::Custom::Code on_raw_memory(detail::TensorFunction function) {
  return [function = std::move(function)](kernel::Operands operands, kernel::Pointers pointers) {
    // Ops inside the kernel are not recorded as part of the step that runs it.
    const Scoped apart(context, {.grad_enabled = false});
    const Scoped unnoticed(host_has_read, false);
    std::vector<Tensor> tensors;
    tensors.reserve(operands.size());
    for (const kernel::Operand& operand : operands) {
      tensors.push_back(from_blob(*pointers++, operand.dtype, operand.shape,
                                  {.read_only = !operand.is_written()}));
    }
    function(tensors);
  };
}

// One call of a custom op, whose shape rule has run.
struct CustomCall : Op {
  std::string_view name;
  std::shared_ptr<const CustomOp::Rules> rules;
  std::size_t input_count;
  std::vector<TensorType> types;

  const std::vector<TensorType>& type(TensorRefs /*inputs*/) const { return types; }

  void launch(const std::vector<Tensor>& results, TensorRefs inputs) const {
    Launch launch(name, rules->kernel);
    for (const Tensor* input : inputs) launch.read(input->contiguous());
    for (const Tensor& result : results) launch.write(result);
    launch.run();
  }

  // The gradient rule takes the gradients, then the inputs, and then the results, as far as it
  // goes.
  std::size_t gradient_arity() const {
    if (!rules->gradient.function) return 0;
    return rules->gradient.arity.value_or(2 * types.size() + input_count);
  }
  bool reads_inputs() const { return gradient_arity() > types.size(); }
  bool reads_results() const { return gradient_arity() > types.size() + input_count; }

  Saves saves(int /*input*/) const {
    const auto first = [](std::size_t count) {
      return static_cast<std::uint32_t>((1ULL << count) - 1);
    };
    return {first(reads_inputs() ? input_count : 0), first(reads_results() ? types.size() : 0)};
  }

  void gradients(Backward& pass) const {
    if (!rules->gradient.function)
      fail<AutogradError>(name, ": this custom op has no gradient rule");
    const Scoped watch(host_has_read, false);
    const std::vector<Tensor> given = rules->gradient.function(gradient_arguments(pass));
    if (host_has_read && context.grad_enabled) {
      fail<AutogradError>(name,
                          ": its gradient can't be differentiated, since the rule reads values ",
                          "through a pointer, an array or item(). Write it with ops.");
    }
    if (given.size() != input_count) {
      fail<AutogradError>(name, ": the gradient rule gave ", given.size(), " gradients for ",
                          input_count, " inputs");
    }
    for (int input = 0; input < pass.input_count(); ++input) {
      if (!pass.wants(input) || !given[input].defined()) continue;
      if (!broadcasts_to(pass.input_shape(input), given[input].shape())) {
        fail<ShapeError>(name, ": the gradient rule gave a gradient ", given[input].shape(),
                         " for input ", input, ", which is ", pass.input_shape(input));
      }
      pass.give(input, given[input]);
    }
  }

  std::vector<Tensor> gradient_arguments(const Backward& pass) const {
    std::vector<Tensor> arguments;
    for (int i = 0; i < std::ssize(types); ++i) {
      const OutputType& type = pass.output_type(i);
      arguments.push_back(pass.grad(i).defined() ? pass.grad(i)
                                                 : zeros(type.shape, {type.dtype, type.device}));
    }
    for (int i = 0; reads_inputs() && i < pass.input_count(); ++i)
      arguments.push_back(pass.input(i));
    for (int i = 0; reads_results() && i < std::ssize(types); ++i)
      arguments.push_back(pass.output(i));
    return arguments;
  }

  void check_arities() const {
    const std::size_t results = types.size();
    const std::size_t operands = input_count + results;
    if (results == 0 || std::max(input_count, results) > most_custom_tensors) {
      fail<ValueError>(name, ": a custom op has up to ", most_custom_tensors,
                       " inputs, and from 1 to ", most_custom_tensors, " results, but these are ",
                       input_count, " and ", results);
    }
    if (rules->kernel_arity.value_or(operands) != operands) {
      fail<ValueError>(name, ": the kernel takes ", *rules->kernel_arity,
                       " tensors, but the inputs and the results are ", operands);
    }
    const std::size_t arity = gradient_arity();
    if (rules->gradient.function && arity != results && arity != operands &&
        arity != operands + results) {
      fail<ValueError>(name, ": the gradient rule takes ", arity, " tensors. It must take ",
                       results, " for the results' gradients, ", operands, " with the inputs, or ",
                       operands + results, " with the results too.");
    }
  }
};

std::vector<TensorType> result_types(const CustomOp::Rules& rules, TensorRefs inputs) {
  if (rules.shape.arity.value_or(inputs.size()) != inputs.size()) {
    fail<ValueError>(rules.name, ": it takes ", *rules.shape.arity, " inputs, not ", inputs.size());
  }
  std::vector<Tensor> stand_ins;
  for (const Tensor* input : inputs)
    stand_ins.push_back(allocate(rules.name, type_of(*input), meta));
  std::vector<TensorType> types;
  for (const Tensor& result : rules.shape.function(stand_ins)) {
    if (!result.defined())
      fail<ValueError>(rules.name, ": the shape rule must give a tensor for each result");
    types.push_back(type_of(result));
  }
  return types;
}

struct Custom : Op {
  std::string_view name;
  std::shared_ptr<const CustomOp::Rules> rules;

  static void attributes(Attributes& /*visit*/) {}

  std::vector<Tensor> run(TensorRefs inputs) const {
    const CustomCall call{{}, name, rules, inputs.size(), result_types(*rules, inputs)};
    call.check_arities();
    return run_op(call, inputs, inputs);
  }
};

}  // namespace

std::shared_ptr<const CustomOp::Rules> CustomOp::define(std::string_view name, detail::Spread shape,
                                                        detail::Spread kernel,
                                                        detail::Spread gradient) {
  if (!shape.function || !kernel.function)
    fail<ValueError>(name, ": a custom op needs a shape rule and a kernel");
  auto code = std::make_shared<kernel::Custom::Code>(on_raw_memory(std::move(kernel.function)));
  return std::make_shared<Rules>(Rules{interned(name),
                                       std::move(shape),
                                       {std::move(code), kernel.may_throw},
                                       kernel.arity,
                                       std::move(gradient)});
}

std::vector<Tensor> CustomOp::operator()(const std::vector<Tensor>& inputs) const {
  return apply_to_list(Custom{{}, rules_->name, rules_}, refs_to(inputs));
}

Tensor CustomOp::only_result(const std::vector<Tensor>& inputs) const {
  std::vector<Tensor> results = (*this)(inputs);
  if (results.size() != 1) {
    fail<ValueError>(rules_->name, ": it has ", results.size(),
                     " results. Pass the inputs in braces to get them all.");
  }
  return std::move(results[0]);
}

}  // namespace retape
