#include "ops/pointwise.h"

#include <optional>

#include "core/dtypes.h"
#include "core/fail.h"
#include "core/sizes.h"
#include "ops/complex/formulas.h"
#include "ops/precision.h"
#include "retape/ops/complex.h"

namespace retape {
namespace {

using kernel::Typing;

struct Pointwise : Op {
  static constexpr bool takes_complex = true;
  std::string_view name;
  const PointwiseRule* rule;
  Dtype dtype;

  void attributes(Attributes& visit) {
    std::string_view formula = signature(rule->formula).name;
    if (formula != name) visit("formula", formula);
  }

  TensorType type(TensorRefs inputs) const {
    Shape shape = inputs[0]->shape();
    for (const Tensor* input : inputs.subspan(1)) {
      shape = common_shape(name, shape, input->shape());
    }
    return {dtype, shape};
  }

  void launch(const Tensor& result, TensorRefs inputs) const {
    if (inputs.back()->is_complex()) return launch_complex(rule->formula, result, inputs);
    launch_formula(rule->formula, result, inputs);
  }

  Saves saves(int input) const { return rule->derivatives[input].saves; }

  Tensor derivative(int input, Grad g, Point at) const {
    const auto compute = rule->derivatives[input].compute;
    if (!compute) fail<AutogradError>(name, ": operand ", input, " has no gradient");
    return compute(g, at);
  }

  // A complex formula is holomorphic, so it has the real one's derivative f'. Its gradient is
  // g conj(f').
  Tensor gradient(const Backward& pass, int input) const {
    if (is_complex(dtype) && !kernel::is_additive(rule->formula)) {
      return conj(derivative(input, conj(pass.grad()), {.pass = &pass}));
    }
    return derivative(input, pass.grad(), {.pass = &pass});
  }

  Tensor tangent(const Forward& forward) const {
    Tensor total;
    for (int input = 0; input < std::ssize(forward.inputs); ++input) {
      const Tensor& t = forward.tangents[input];
      if (t.defined()) total = plus(total, derivative(input, t, {.forward = &forward}));
    }
    return total;
  }

  Tensor batched(const Batch& batch) const {
    const int count = static_cast<int>(batch.inputs.size());
    int64_t rank = 0;
    for (int input = 0; input < count; ++input) rank = std::max(rank, batch.rank(input));
    Tensors inputs;
    for (int input = 0; input < count; ++input) inputs.push_back(batch.aligned(input, rank));
    return apply_to_list(*this, refs_to(inputs));
  }
};

// A weaker class of operands counts only if it is of a higher kind, and never adds precision.
std::optional<Dtype> outrank(std::optional<Dtype> strong, std::optional<Dtype> weak) {
  if (!strong || !weak) return strong ? strong : weak;
  if (category_of(*weak) <= category_of(*strong)) return strong;
  return is_floating_point(*strong) ? complex_dtype(*strong) : weak;
}

Dtype operand_dtype(Typing typing, std::span<const TensorOrScalar> operands) {
  const Dtype dtype = common_dtype(operands);
  if (is_inexact(dtype)) return dtype;
  if (typing == Typing::real) return get_default_dtype();
  // Arithmetic wraps around, but a comparison must not: every uint8 is less than 300.
  const auto overflows = [&](const TensorOrScalar& x) {
    return !x.tensor() && !fits(x.number(), dtype);
  };
  return typing == Typing::predicate && std::ranges::any_of(operands, overflows) ? int64 : dtype;
}

}  // namespace

Tensor Point::input(int place) const { return pass ? pass->input(place) : forward->inputs[place]; }
Tensor Point::output() const { return pass ? pass->output() : forward->outputs[0]; }

Shape common_shape(std::string_view op, const Shape& a, const Shape& b) {
  const std::optional<Shape> both = broadcast(a, b);
  if (!both) {
    fail<ShapeError>(op, ": cannot broadcast ", a, " with ", b,
                     ": from the last axis on, sizes must be equal or 1");
  }
  return *both;
}

Dtype common_dtype(std::span<const TensorOrScalar> operands) {
  std::optional<Dtype> with_axes;
  std::optional<Dtype> without_axes;
  std::optional<Dtype> numbers;
  for (const TensorOrScalar& operand : operands) {
    const Tensor* tensor = operand.tensor();
    auto& slot = !tensor ? numbers : tensor->shape().empty() ? without_axes : with_axes;
    const Dtype dtype = tensor ? tensor->dtype() : operand.number().dtype();
    slot = slot ? promote_types(*slot, dtype) : dtype;
  }
  const std::optional<Dtype> tensors = outrank(with_axes, without_axes);
  const Dtype dtype = *outrank(tensors, numbers);
  return tensors && is_inexact(*tensors) ? dtype : natural_dtype(dtype);
}

Tensor as_term(const TensorOrScalar& x, Dtype dtype) {
  const bool is_number = !x.tensor() || (x.tensor()->shape().empty() && own_dtype(x) != dtype);
  return in_dtype(x, is_number ? computing_dtype(dtype) : dtype);
}

void check_floating(std::string_view op, Dtype dtype) {
  if (is_floating_point(dtype)) return;
  if (is_complex(dtype)) fail_on_complex(op);
  fail<DtypeError>(op, ": the dtype must be floating, but it is ", dtype);
}

Tensor to_floating(const Tensor& x) {
  return x.is_floating_point() ? x : x.to(get_default_dtype());
}

Tensor apply_pointwise(std::string_view name, const PointwiseRule& rule,
                       std::span<const TensorOrScalar> operands) {
  const kernel::Signature& formula = signature(rule.formula);
  const std::size_t conditions = formula.typing == Typing::selection ? 1 : 0;
  Dtype dtype = operand_dtype(formula.typing, operands.subspan(conditions));
  if (is_half(dtype)) dtype = pointwise_dtype_of(name, operands, dtype);
  if (is_complex(dtype) && !has_complex_form(rule.formula)) fail_on_complex(name);
  if (formula.typing == Typing::integral && is_floating_point(dtype)) {
    fail<DtypeError>(name, ": the dtype must be an integer or bool, but it is ", dtype);
  }

  const bool is_predicate = formula.typing == Typing::predicate;
  std::array<Tensor, kernel::max_arity> converted;
  std::array<const Tensor*, kernel::max_arity> inputs{};
  for (std::size_t i = 0; i < operands.size(); ++i) {
    inputs[i] = operands[i].tensor();
    if (inputs[i] && (i < conditions || inputs[i]->dtype() == dtype)) continue;
    converted[i] = is_predicate ? in_dtype(operands[i], dtype) : as_term(operands[i], dtype);
    inputs[i] = &converted[i];
  }

  return apply_to_list(Pointwise{{}, name, &rule, is_predicate ? bool_ : dtype},
                       {inputs.data(), operands.size()});
}

void launch_formula(kernel::Formula formula, const Tensor& result, TensorRefs inputs) {
  kernel::Instruction instruction{formula, inputs.back()->dtype(), result.dtype()};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    instruction.operands[i] = static_cast<std::uint8_t>(i + 1);
  }
  Launch launch(signature(formula).name, kernel::Map{{instruction}});
  launch.write(result);
  for (const Tensor* input : inputs) launch.read(*input);
  launch.run();
}

void launch_copy(const Tensor& result, const Tensor& source) {
  launch_formula(kernel::formula_of<kernel::Copy>, result, std::array{&source});
}

void launch_fill(const Tensor& result, Scalar value) {
  launch_copy(result, constant(value, result.dtype()));
}

}  // namespace retape
