// Operators on each element.
#include <cmath>

#include "onnx/import/operators.h"
#include "retape/creation.h"
#include "retape/ops.h"
#include "retape/ops/activations.h"
#include "retape/ops/dropout.h"
#include "retape/random.h"

namespace retape::onnx {
namespace {

using Binary = Tensor (*)(const TensorOrScalar&, const TensorOrScalar&);

Operator unary(std::string_view name, Tensor (*op)(const Tensor&), int64_t since = oldest_opset) {
  return {name, "x", [op](const Call& call) { return op(call[0]).to(call.dtype(0)); }, "", since};
}

Operator binary(std::string_view name, Binary op, int64_t since = oldest_opset) {
  return {name, "xx", [op](const Call& call) { return op(call[0], call[1]); }, "", since};
}

Tensor plus(const TensorOrScalar& a, const TensorOrScalar& b) { return a + b; }
Tensor minus(const TensorOrScalar& a, const TensorOrScalar& b) { return a - b; }

Tensor quotient(const TensorOrScalar& a, const TensorOrScalar& b) {
  return is_floating_point(result_type(a, b)) ? a / b : div(a, b, {RoundingMode::trunc});
}

template <Binary op>
Tensor fold(const Call& call) {
  Tensor result = call[0];
  for (int input = 1; input < call.input_count(); ++input) result = op(result, call[input]);
  return result;
}

Tensor power(const Call& call) {
  const Tensor base = call[0];
  if (call.is_number(1) && call.shape(1).size() <= base.dim() && base.is_floating_point()) {
    return pow(base, call.number(1));
  }
  const Tensor exponent = call[1];
  const bool truncates = !base.is_floating_point() && exponent.is_floating_point();
  return pow(truncates ? base.to(float64) : base, exponent).to(base.dtype());
}

Tensor modulo(const Call& call) {
  return call.flag("fmod") ? fmod(call[0], call[1]) : remainder(call[0], call[1]);
}

Tensor clipped(const Call& call) {
  const Tensor x = call[0];
  if (call.has(1) && call.has(2)) return clamp(x, call[1], call[2]);
  return call.has(1) ? clamp_min(x, call[1]) : call.has(2) ? clamp_max(x, call[2]) : x;
}

Tensor cast(const Call& call) {
  return call[0].to(call.present(*dtype_with_code(call.attribute<int64_t>("to"))));
}

Tensor is_infinite(const Call& call) {
  const Tensor x = call[0];
  return ((x == INFINITY) & call.flag("detect_positive", true)) |
         ((x == -INFINITY) & call.flag("detect_negative", true));
}

Tensor hard_sigmoid(const Call& call) {
  return nn::hardtanh(call[0] * call.real("alpha", 0.2) + call.real("beta", 0.5), {0, 1});
}

Tensor scaled_elu(const Call& call) {
  return nn::elu(call[0], {call.real("alpha", 1.6732632423543772)}) *
         call.real("gamma", 1.0507009873554805);
}

Tensor gaussian_unit(const Call& call) {
  const bool is_exact = call.text("approximate", "none") == "none";
  return nn::gelu(call[0], {is_exact ? nn::Approximation::none : nn::Approximation::tanh});
}

Tensors drop_out(const Call& call) {
  const Tensor x = call[0];
  const double ratio = call.has(1) ? call.number(1).to<double>() : 0.5;
  if (!call.has(2) || !call.number(2).to<bool>() || ratio == 0) {
    return {x, call.wants(1) ? ones_like(x, {bool_}) : Tensor()};
  }
  if (call.has("seed")) {
    fail<ValueError>("retape can't repeat the draws of another runtime's seed");
  }
  const Tensor factors = nn::dropout(ones_like(x), {.p = ratio});
  return {x * factors, factors != 0};
}

template <bool is_normal>
Tensor drawn_like(const Call& call) {
  const std::optional<Dtype> asked = dtype_with_code(call.integer("dtype", 0));
  const RandomOptions options{.dtype = asked ? call.present(*asked) : call.dtype(0),
                              .device = call.run_context.device};
  if (is_normal)
    return randn(call.shape(0), options) * call.real("scale", 1) + call.real("mean", 0);
  const double low = call.real("low", 0);
  return rand(call.shape(0), options) * (call.real("high", 1) - low) + low;
}

Operators activations() {
  return {
      unary("Relu", relu),
      unary("Sigmoid", sigmoid),
      unary("Tanh", tanh),
      unary("Softplus", [](const Tensor& x) { return nn::softplus(x); }),
      unary("Softsign", [](const Tensor& x) { return x / (1 + abs(x)); }),
      unary("Mish", [](const Tensor& x) { return x * tanh(nn::softplus(x)); }),
      unary("HardSwish", [](const Tensor& x) { return nn::hardswish(x); }),
      {"HardSigmoid", "x", hard_sigmoid, "alpha beta"},
      {"Elu", "x", [](const Call& call) { return nn::elu(call[0], {call.real("alpha", 1)}); },
       "alpha"},
      {"LeakyRelu", "x",
       [](const Call& call) { return nn::leaky_relu(call[0], {call.real("alpha", 0.01)}); },
       "alpha"},
      {"PRelu", "xx",
       [](const Call& call) { return where(call[0] > 0, call[0], call[0] * call[1]); }},
      {"Selu", "x", scaled_elu, "alpha gamma"},
      {"Gelu", "x", gaussian_unit, "approximate=none|tanh"},
      {"Dropout", "xss", drop_out, "ratio seed"},
  };
}

}  // namespace

Operators elementwise_operators() {
  Operators all{
      unary("Abs", abs),
      unary("Acos", acos),
      unary("Asin", asin),
      unary("Atan", atan),
      unary("Acosh", acosh),
      unary("Asinh", asinh),
      unary("Atanh", atanh),
      unary("Ceil", ceil),
      unary("Cos", cos),
      unary("Cosh", cosh),
      unary("Erf", erf),
      unary("Exp", exp),
      unary("Floor", floor),
      unary("Log", log),
      unary("Neg", neg),
      unary("Not", logical_not, 1),
      unary("Reciprocal", reciprocal),
      unary("Round", [](const Tensor& x) { return round(x); }),
      unary("Sign", sign),
      unary("Sin", sin),
      unary("Sinh", sinh),
      unary("Sqrt", sqrt),
      unary("Tan", tan),
      binary("Add", plus),
      binary("Sub", minus),
      binary("Mul", mul),
      binary("Div", quotient),
      binary("Equal", eq),
      binary("Greater", gt),
      binary("GreaterOrEqual", ge),
      binary("Less", lt),
      binary("LessOrEqual", le),
      binary("And", logical_and, 7),
      binary("Or", logical_or, 7),
      binary("Xor", logical_xor, 7),
      binary("BitwiseAnd", bitwise_and),
      binary("BitwiseOr", bitwise_or),
      binary("BitwiseXor", bitwise_xor),
      {"Sum", "*", fold<plus>},
      {"Max", "*", fold<maximum>},
      {"Min", "*", fold<minimum>},
      {"Mean", "*", [](const Call& call) { return fold<plus>(call) / call.input_count(); }},
      {"Pow", "xs", power},
      {"Mod", "xx", modulo, "fmod"},
      {"Clip", "xss", clipped},
      {"Where", "xxx", [](const Call& call) { return where(call[0], call[1], call[2]); }},
      {"IsNaN", "x", [](const Call& call) { return isnan(call[0]); }},
      {"IsInf", "x", is_infinite, "detect_negative detect_positive"},
      {"RandomNormalLike", "t", drawn_like<true>, "dtype mean scale"},
      {"RandomUniformLike", "t", drawn_like<false>, "dtype high low"},
      {"Identity", "x", [](const Call& call) { return call[0]; }},
      // The other attributes are for floats of 8 bits.
      {"Cast", "x", cast, "to saturate round_mode"},
      {"CastLike", "xt", [](const Call& call) { return call[0].to(call.dtype(1)); },
       "saturate round_mode"},
  };
  for (const Operator& op : activations()) all.push_back(op);
  return all;
}

}  // namespace retape::onnx
