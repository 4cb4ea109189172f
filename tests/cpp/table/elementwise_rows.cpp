#include <cmath>
#include <functional>

#include "table/table.h"

namespace retape::test {
namespace {

// The number is part of the op, so this is a function of one tensor.
template <class Operation>
Row with_number(Operation operation, double number) {
  return unary(
      "", same_dtype, [=](const Tensor& x) { return operation(x, static_cast<int>(number)); },
      [=](double x) { return operation(x, number); });
}

template <class Operation>
Row with_alpha(Tensor (*op)(const Operand&, const Operand&, const AddOptions&),
               Operation operation) {
  return binary(
      "", same_dtype, [=](auto a, auto b) { return op(a, b, {.alpha = 3}); },
      [=](double a, double b) { return operation(a, 3 * b); });
}

Row power(double exponent, Domain domain) {
  return unary(
      "", to_floating, [=](const Tensor& x) { return pow(x, exponent); },
      [=](double x) { return std::pow(x, exponent); }, domain);
}

// A leaf can't be written while it requires a gradient, so these write a copy.
Row in_place(std::string name, Function function, Variadic<double> formula, Domain domain = any,
             Typing typing = same_dtype) {
  return Row(std::move(name), typing, std::move(function),
             [formula = std::move(formula)](auto a, auto b) {
               return reference::map(formula, {a, b});
             })
      .on({scalar, {Shape{}, domain}})
      .on({{2, 3, 5}, {{2, 3, 5}, domain}})
      .on({{2, 3, 5}, {{3, 1}, domain}})
      .on({{0, 3}, {{3}, domain}})
      .on({{large, any}, {large, domain}})
      .refuses<ShapeError>({{3}, {2, 3}}, {"(3,)", "(2, 3)"});
}

constexpr Domain exponents{.low = 0, .high = 3};

// clang-format off
const Family arithmetic{
    binary("add", same_dtype, std::plus(), std::plus())
        .with("a number", with_number(std::plus(), 3))
        .with("alpha", with_alpha(add, std::plus())),
    binary("sub", same_dtype, std::minus(), std::minus())
        .with("a number", with_number(std::minus(), 3))
        .with("alpha", with_alpha(sub, std::minus())),
    binary("mul", same_dtype, std::multiplies(), std::multiplies())
        .with("a number", with_number(std::multiplies(), 3)),
    binary("div", to_floating, div, std::divides(), any, positive)
        .with("a number", with_number(std::divides(), 3)),
    binary("pow", same_dtype, pow, std::pow, positive, exponents),
    Row("pow by a number", to_floating)
        .with("2", power(2, any))
        .with("3", power(3, any))
        .with("1", power(1, any))
        .with("0", power(0, any))
        .with("-1", power(-1, positive))
        .with("1.5", power(1.5, positive)),
    binary("maximum", same_dtype, maximum,
           [](double a, double b) { return std::isnan(a) || a > b ? a : b; }),
    binary("minimum", same_dtype, minimum,
           [](double a, double b) { return std::isnan(a) || a < b ? a : b; }),
    unary("neg", same_dtype, neg, std::negate()),
    unary("abs", same_dtype, abs, std::fabs),
    unary("sign", same_dtype, sign, [](double x) { return (x > 0) - (x < 0); }),
    unary("square", same_dtype, square, [](double x) { return x * x; }),
};

const Family transcendentals{
    unary("sqrt", to_floating, sqrt, std::sqrt, positive),
    unary("exp", to_floating, exp, std::exp),
    unary("log", to_floating, log, std::log, positive),
};

const Family activations{
    unary("relu", same_dtype, relu, [](double x) { return x < 0 ? 0 : x; }),
    unary("tanh", to_floating, tanh, std::tanh),
    unary("sigmoid", to_floating, sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }),
};

const Family comparisons{
    binary("eq", to_bool, eq, std::equal_to()),
    binary("ne", to_bool, ne, std::not_equal_to()),
    binary("lt", to_bool, lt, std::less()),
    binary("le", to_bool, le, std::less_equal()),
    binary("gt", to_bool, gt, std::greater()),
    binary("ge", to_bool, ge, std::greater_equal()),
    elementwise("where", same_dtype, where,
                [](double holds, double a, double b) { return holds != 0 ? a : b; },
                {booleans, any, any})
        .refuses<DtypeError>({{3}, {3}, {3}}, {"bool", "float32"}),
};

const Family writes{
    in_place("add_", [](auto a, auto b) { return a.clone().add_(b); }, std::plus()),
    in_place("sub_", [](auto a, auto b) { return a.clone().sub_(b); }, std::minus()),
    in_place("mul_", [](auto a, auto b) { return a.clone().mul_(b); }, std::multiplies()),
    in_place("div_", [](auto a, auto b) { return a.clone().div_(b); }, std::divides(), positive,
             floating_only),
    in_place("copy_", [](auto a, auto b) { return a.clone().copy_(b); },
             [](double /*a*/, double b) { return b; }),
    unary("relu_", same_dtype, [](auto x) { return x.clone().relu_(); },
          [](double x) { return x < 0 ? 0 : x; }),
    unary("fill_", same_dtype, [](auto x) { return x.clone().fill_(7); },
          [](double /*x*/) { return 7; }),
};
// clang-format on

}  // namespace
}  // namespace retape::test
