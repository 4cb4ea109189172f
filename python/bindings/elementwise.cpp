// Ops on each element.
#include "retape/ops/elementwise.h"
#include "core/fail.h"
#include "ops/in_place.h"
#include "table.h"

namespace retape::python {

template <>
struct Convert<RoundingMode> : Convert<std::optional<std::string>> {
  static RoundingMode from(PyObject* object) {
    if (object == Py_None) return RoundingMode::none;
    const std::string name = Convert<std::string>::from(object);
    if (name == "trunc") return RoundingMode::trunc;
    if (name == "floor") return RoundingMode::floor;
    fail<ValueError>("div: rounding_mode must be None, 'trunc' or 'floor', not '", name, "'");
  }
};

template <>
struct Convert<AddOptions> : Fields<&AddOptions::alpha> {};

template <>
struct Convert<DivOptions> : Fields<&DivOptions::rounding_mode> {};

template <>
struct Convert<CloseOptions>
    : Fields<&CloseOptions::rtol, &CloseOptions::atol, &CloseOptions::equal_nan> {};

namespace {

using Number = std::optional<double>;

void bind_arithmetic(Table& table) {
  table.elementwise("add(input, other, *, alpha=1)", add, &Tensor::add_);
  table.elementwise("sub(input, other, *, alpha=1)", sub, &Tensor::sub_);
  table.elementwise("mul(input, other)", mul, &Tensor::mul_);
  table.elementwise("div(input, other, *, rounding_mode=None)", div,
                    [](const Tensor& x, const TensorOrScalar& other, const DivOptions& options) {
                      return x.div_(other, options);
                    });
  table.elementwise("floor_divide(input, other)", floor_divide);
  table.elementwise("remainder(input, other)", remainder, &Tensor::remainder_);
  table.elementwise("fmod(input, other)", fmod);
  table.elementwise("pow(input, exponent)", pow, &Tensor::pow_);
  table.elementwise("addcmul(input, tensor1, tensor2, *, value=1)", addcmul, &Tensor::addcmul_);
  table.elementwise("addcdiv(input, tensor1, tensor2, *, value=1)", addcdiv, &Tensor::addcdiv_);
  table.elementwise("lerp(input, end, weight)", lerp, &Tensor::lerp_);
  table.elementwise("round(input, *, decimals=0)", round, &Tensor::round_);
  table.function("result_type(tensor1, tensor2)", result_type);
}

void bind_functions(Table& table) {
  table.elementwise("neg(input)", neg, &Tensor::neg_);
  table.elementwise("abs(input)", abs, &Tensor::abs_);
  table.elementwise("sign(input)", sign, &Tensor::sign_);
  table.elementwise("square(input)", square, &Tensor::square_);
  table.elementwise("sqrt(input)", sqrt, &Tensor::sqrt_);
  table.elementwise("rsqrt(input)", rsqrt, &Tensor::rsqrt_);
  table.elementwise("reciprocal(input)", reciprocal, &Tensor::reciprocal_);
  table.elementwise("exp(input)", exp, &Tensor::exp_);
  table.elementwise("log(input)", log, &Tensor::log_);
  table.elementwise("tanh(input)", tanh, &Tensor::tanh_);
  table.elementwise("sigmoid(input)", sigmoid, &Tensor::sigmoid_);
  table.elementwise("relu(input)", relu, &Tensor::relu_);
  table.elementwise("floor(input)", floor, &Tensor::floor_);
  table.elementwise("ceil(input)", ceil, &Tensor::ceil_);
  table.elementwise("expm1(input)", expm1);
  table.elementwise("log1p(input)", log1p);
  table.elementwise("log2(input)", log2);
  table.elementwise("log10(input)", log10);
  table.elementwise("sin(input)", sin);
  table.elementwise("cos(input)", cos);
  table.elementwise("tan(input)", tan);
  table.elementwise("asin(input)", asin);
  table.elementwise("acos(input)", acos);
  table.elementwise("atan(input)", atan);
  table.elementwise("sinh(input)", sinh);
  table.elementwise("cosh(input)", cosh);
  table.elementwise("erf(input)", erf);
  table.elementwise("lgamma(input)", lgamma);
  table.elementwise("digamma(input)", digamma);
  table.elementwise("trunc(input)", trunc);
  table.elementwise("atan2(input, other)", atan2);
  table.function("polygamma(n, input)", polygamma);
  table.method("polygamma(self, n)", [](const Tensor& x, int64_t n) { return polygamma(n, x); });
  table.method("polygamma_(self, n)", [](const Tensor& x, int64_t n) {
    return in_place("polygamma_", x, [&] { return polygamma(n, x); });
  });
}

void bind_logic(Table& table) {
  table.elementwise("eq(input, other)", eq);
  table.elementwise("ne(input, other)", ne);
  table.elementwise("lt(input, other)", lt);
  table.elementwise("le(input, other)", le);
  table.elementwise("gt(input, other)", gt);
  table.elementwise("ge(input, other)", ge);
  table.op("isnan(input)", isnan);
  table.op("isinf(input)", isinf);
  table.op("isfinite(input)", isfinite);
  table.op("isclose(input, other, rtol=1e-05, atol=1e-08, equal_nan=False)", isclose);
  table.op("allclose(input, other, rtol=1e-05, atol=1e-08, equal_nan=False)", allclose);
  table.op("equal(input, other)", equal);
  table.elementwise("logical_and(input, other)", logical_and);
  table.elementwise("logical_or(input, other)", logical_or);
  table.elementwise("logical_xor(input, other)", logical_xor);
  table.elementwise("logical_not(input)", logical_not);
  table.elementwise("bitwise_and(input, other)", bitwise_and);
  table.elementwise("bitwise_or(input, other)", bitwise_or);
  table.elementwise("bitwise_xor(input, other)", bitwise_xor);
  table.elementwise("bitwise_not(input)", bitwise_not);
}

void bind_selection(Table& table) {
  table.op("maximum(input, other)", maximum);
  table.op("minimum(input, other)", minimum);
  table.elementwise("clamp(input, min=None, max=None)", clamp, &Tensor::clamp_);
  table.elementwise("clip(input, min=None, max=None)", clip, &Tensor::clamp_);
  table.elementwise("clamp_min(input, min)", clamp_min, &Tensor::clamp_min_);
  table.elementwise("clamp_max(input, max)", clamp_max, &Tensor::clamp_max_);
  table.function("where(condition, input, other)", where);
  table.method("where(self, condition, other)", &Tensor::where);
  table.elementwise("masked_fill(input, mask, value)", masked_fill, &Tensor::masked_fill_);
  table.elementwise(
      "nan_to_num(input, nan=0.0, posinf=None, neginf=None)",
      [](const Tensor& x, Number nan, Number posinf, Number neginf) {
        return x.nan_to_num({nan.value_or(0), posinf, neginf});
      },
      [](const Tensor& x, Number nan, Number posinf, Number neginf) {
        return x.nan_to_num_({nan.value_or(0), posinf, neginf});
      });
}

const Area area([](Table& table) {
  bind_arithmetic(table);
  bind_functions(table);
  bind_logic(table);
  bind_selection(table);
});

}  // namespace
}  // namespace retape::python
