// The forms of elementwise ops, by their formulas.

#include <charconv>

#include "onnx/export/forms.h"

namespace retape::onnx {
namespace {

// The operands are a, b, c and d. A name with a capital is ONNX's, and any other is in this table.
struct Expression {
  std::string_view formula;
  std::string_view of_reals;
  std::string_view of_integers = of_reals;
};

constexpr Expression expressions[] = {
    {"add", "Add(a, b)"},
    {"sub", "Sub(a, b)"},
    {"mul", "Mul(a, b)"},
    {"div", "Div(a, b)"},
    {"pow", "Pow(a, b)"},
    {"neg", "Neg(a)"},
    {"abs", "Abs(a)"},
    {"maximum", "Max(a, b)"},
    {"minimum", "Min(a, b)"},
    {"clamp", "Min(Max(a, b), c)"},
    {"where", "Where(a, b, c)"},
    {"sign", "Where(IsNaN(a), 0, Sign(a))", "Sign(a)"},
    {"square", "Mul(a, a)"},
    {"cube", "Mul(Mul(a, a), a)"},
    {"mul_add", "Add(a, Mul(b, c))"},
    {"addcmul", "Add(a, Mul(Mul(d, b), c))"},
    {"addcdiv", "Add(a, Div(Mul(d, b), c))"},
    {"lerp",
     "Where(Less(Abs(c), 0.5), mul_add(a, c, Sub(b, a)), mul_add(b, Sub(c, 1), Sub(b, a)))"},
    {"nan_to_num", "Where(IsNaN(a), b, Where(Equal(a, inf), c, Where(Equal(a, -inf), d, a)))"},
    {"eq", "Equal(a, b)"},
    {"ne", "Not(Equal(a, b))"},
    {"lt", "Less(a, b)"},
    {"le", "LessOrEqual(a, b)"},
    {"floor", "Floor(a)"},
    {"ceil", "Ceil(a)"},
    {"round", "Round(a)"},
    {"trunc", "Where(Less(a, 0), Ceil(a), Floor(a))"},
    {"fmod", "Fmod(a, b)", "Sub(a, Mul(Div(a, b), b))"},
    {"remainder", "Where(Less(Mul(fmod(a, b), Sign(b)), 0), Add(fmod(a, b), b), fmod(a, b))",
     "Mod(a, b)"},
    {"trunc_divide", "trunc(Div(a, b))", "Div(a, b)"},
    {"floor_divide",
     "Where(Equal(b, 0), Div(a, b), Sub(Round(Div(Sub(a, fmod(a, b)), b)), "
     "Where(Less(Mul(fmod(a, b), Sign(b)), 0), 1, 0)))",
     "Div(Sub(a, Mod(a, b)), b)"},
    {"sqrt", "Sqrt(a)"},
    {"rsqrt", "Reciprocal(Sqrt(a))"},
    {"exp", "Exp(a)"},
    {"exp2", "Pow(2, a)"},
    {"log", "Log(a)"},
    // These two stay accurate near zero.
    {"expm1",
     "Where(Less(Abs(a), 1), Mul(Sinh(Mul(a, 0.5)), Mul(Exp(Mul(a, 0.5)), 2)), Sub(Exp(a), 1))"},
    {"log1p",
     "Where(Less(Abs(a), 0.5), Add(Log(Add(a, 1)), Div(Sub(a, Sub(Add(a, 1), 1)), Add(a, 1))), "
     "Log(Add(a, 1)))"},
    {"log2", "Div(Log(a), 0.6931471805599453)"},
    {"log10", "Div(Log(a), 2.302585092994046)"},
    {"sin", "Sin(a)"},
    {"cos", "Cos(a)"},
    {"tan", "Tan(a)"},
    {"asin", "Asin(a)"},
    {"acos", "Acos(a)"},
    {"atan", "Atan(a)"},
    {"atan2",
     "Add(Atan(Where(Equal(Abs(a), Abs(b)), Mul(Sign(a), Sign(b)), Div(a, b))), "
     "Mul(Where(is_negative(a), -3.141592653589793, 3.141592653589793), "
     "Where(is_negative(b), 1, 0)))"},
    {"is_negative", "Or(Less(a, 0), Less(Div(1, a), 0))"},
    {"sinh", "Sinh(a)"},
    {"cosh", "Cosh(a)"},
    {"asinh", "Asinh(a)"},
    {"acosh", "Acosh(a)"},
    {"atanh", "Atanh(a)"},
    {"erf", "Erf(a)"},
    {"sinc",
     "Where(Equal(a, 0), 1, Div(Sin(Mul(a, 3.141592653589793)), Mul(a, 3.141592653589793)))"},
    {"logit", "Log(Div(a, Sub(1, a)))"},
    {"xlogy", "Where(And(Equal(a, 0), Not(IsNaN(b))), 0, Mul(a, Log(b)))"},
    {"logaddexp", "Add(Max(a, b), Softplus(Where(Equal(a, b), 0, Neg(Abs(Sub(a, b))))))"},
    {"hypot",
     "Where(Or(Equal(Abs(a), inf), Equal(Abs(b), inf)), inf, "
     "hypot_in_order(Max(Abs(a), Abs(b)), Min(Abs(a), Abs(b))))"},
    {"hypot_in_order", "Where(Equal(a, 0), 0, Mul(a, Sqrt(Add(square(Div(b, a)), 1))))"},
    {"copysign", "Mul(Abs(a), Where(is_negative(b), -1, 1))"},
    {"tanh", "Tanh(a)"},
    {"sigmoid", "Sigmoid(a)"},
    {"relu", "Relu(a)", "Max(a, 0)"},
    {"leaky_relu", "Where(Greater(a, 0), a, Mul(a, b))"},
    {"hardsigmoid", "Div(clamp(Add(a, 3), 0, 6), 6)"},
    {"hardswish", "Mul(a, hardsigmoid(a))"},
    {"hardshrink", "shrink_backward(a, a, b)"},
    {"softshrink", "Sub(a, clamp(a, Neg(b), b))"},
    {"elu", "Where(LessOrEqual(a, 0), Mul(b, Sub(Exp(a), 1)), a)"},
    {"gelu", "Mul(Mul(a, Add(Erf(Div(a, 1.4142135623730951)), 1)), 0.5)"},
    {"gelu_tanh",
     "Mul(Mul(a, Add(Tanh(Mul(Add(a, Mul(cube(a), 0.044715)), 0.7978845608028654)), 1)), 0.5)"},
    {"silu", "Mul(a, Sigmoid(a))"},
    {"logsigmoid", "Neg(Softplus(Neg(a)))"},
    {"softplus", "Where(Greater(a, b), a, Softplus(a))"},
    {"bernoulli", "Where(Less(a, b), 1, 0)"},
    {"dropout_mask", "Where(Less(a, b), 0, c)"},
    {"huber_loss", "Mul(Min(Abs(a), b), Sub(Abs(a), Mul(Min(Abs(a), b), 0.5)))"},
    {"binary_cross_entropy",
     "Sub(Mul(Sub(b, 1), Max(log1p(Neg(a)), -100)), Mul(b, Max(Log(a), -100)))"},
    {"binary_cross_entropy_with_logits",
     "mul_add(Softplus(Neg(Abs(a))), Where(Less(a, 0), Neg(b), Sub(1, b)), a)"},
    // A model may take derivatives itself, as of an energy.
    {"tanh_backward", "Mul(a, Sub(1, Mul(b, b)))"},
    {"tanh_curvature", "Mul(Mul(Mul(a, b), c), -2)"},
    {"sigmoid_backward", "Mul(Mul(a, Sub(1, b)), b)"},
    {"relu_backward", "Where(LessOrEqual(b, 0), 0, a)"},
    {"leaky_relu_backward", "Where(Greater(b, 0), a, Mul(a, c))"},
    {"shrink_backward", "Where(LessOrEqual(Abs(b), c), 0, a)"},
    {"silu_backward", "Mul(Mul(a, Sigmoid(b)), mul_add(1, b, Sub(1, Sigmoid(b))))"},
    {"softplus_backward", "Where(Greater(b, c), a, Mul(a, Sigmoid(b)))"},
};

class Expander {
 public:
  Expander(Builder& node, Dtype dtype) : node_(node), dtype_(dtype) {}

  Name call(std::string_view function, const Names& operands) {
    if (function == "Fmod") return node_("Mod", operands, {{"fmod", int64_t{1}}});
    if (function[0] <= 'Z') return node_(std::string(function), operands);
    const auto* found = std::ranges::find(expressions, function, &Expression::formula);
    if (found == std::end(expressions)) throw NoForm();
    std::string_view text = is_floating_point(dtype_) ? found->of_reals : found->of_integers;
    return take_term(text, operands);
  }

 private:
  Name take_term(std::string_view& text, const Names& operands) {
    const std::string_view word = text.substr(0, text.find_first_of("(,)"));
    text.remove_prefix(word.size());
    if (!text.starts_with('(')) {
      if (word.size() == 1 && word[0] >= 'a') return operands[word[0] - 'a'];
      double number = 0;
      std::from_chars(word.begin(), word.end(), number);
      return node_.number(number, dtype_);
    }
    Names arguments;
    while (!text.starts_with(')')) {
      text.remove_prefix(text.starts_with(',') ? 2 : 1);
      arguments.push_back(take_term(text, operands));
    }
    text.remove_prefix(1);
    return call(word, arguments);
  }

  Builder& node_;
  Dtype dtype_;
};

Name bitwise(const TracedOp& op, std::string_view formula) {
  const std::string logical = formula.ends_with("and")   ? "And"
                              : formula.ends_with("xor") ? "Xor"
                                                         : "Or";
  if (op.dtype(0) == bool_) return op.node(logical, op.inputs);
  if (op.node.opset < 18) throw NoForm{"on integers it needs opset 18"};
  return op.node("Bitwise" + logical, op.inputs);
}

// The operators that take their settings as attributes, and that other runtimes fuse.
std::optional<Name> as_one_node(const TracedOp& op, std::string_view formula, const Names& x) {
  if ((formula == "gelu" || formula == "gelu_tanh") && op.node.opset >= 20) {
    return op.node("Gelu", x, {{"approximate", std::string(formula == "gelu" ? "none" : "tanh")}});
  }
  if (op.dtype(0) != float32) return std::nullopt;
  if (formula == "hardswish") return op.node("HardSwish", x);
  if (formula == "hardsigmoid") return op.node("HardSigmoid", x, {{"alpha", 1.0 / 6}});
  if (formula == "clamp" && op.number(1) && op.number(2) && *op.number(1) <= *op.number(2)) {
    return op.node("Clip", x);
  }
  if ((formula != "leaky_relu" && formula != "elu") || !op.number(1)) return std::nullopt;
  return op.node(formula == "elu" ? "Elu" : "LeakyRelu", {x[0]}, {{"alpha", *op.number(1)}});
}

}  // namespace

Names pointwise_form(const TracedOp& op) {
  const std::string formula = op.has("formula") ? op.text("formula") : std::string(op.name);
  if (formula.starts_with("bitwise_")) return {bitwise(op, formula)};
  const int count = static_cast<int>(op.inputs.size());
  Names operands;
  for (int i = 0; i < count; ++i) {
    operands.push_back(formula == "where" && i == 0 ? op.inputs[0] : op.wide(i));
  }
  std::optional<Name> y = as_one_node(op, formula, operands);
  if (!y) y = Expander(op.node, TracedOp::wide(op.dtype(count - 1))).call(formula, operands);
  const bool compares = formula == "eq" || formula == "ne" || formula == "lt" || formula == "le";
  return {compares ? *y : op.narrowed(*y)};
}

}  // namespace retape::onnx
