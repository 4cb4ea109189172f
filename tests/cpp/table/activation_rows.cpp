#include <algorithm>
#include <cmath>
#include <numbers>

#include "retape/nn/activations.h"
#include "table/table.h"

namespace retape::test {
namespace {

using namespace nn;  // NOLINT(google-build-using-namespace)

// No sample lies on a kink.
constexpr Domain off_kinks{.low = -2.13, .high = 7.31};

Row activation(std::string name, Function function, Variadic<double> formula,
               Typing typing = floating_only) {
  return unary(std::move(name), typing, std::move(function), std::move(formula), off_kinks);
}

double exact_gelu(double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }

double tanh_gelu(double x) {
  return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
}

double leaky(double x) { return x > 0 ? x : x / 5; }

// Each layer is run in place of its function, which it calls.
// clang-format off
const Family activations{
    activation("leaky_relu", LeakyReLU({.negative_slope = 0.2}), leaky)
        .with("in place", activation("", [](auto x) { return leaky_relu(x.clone(), {0.2, true}); },
                                     leaky)),
    activation("elu", ELU({.alpha = 2}), [](double x) { return x > 0 ? x : 2 * std::expm1(x); }),
    activation("gelu", GELU(), exact_gelu)
        .with("tanh", activation("", GELU({.approximate = Approximation::tanh}), tanh_gelu)),
    activation("silu", SiLU(), [](double x) { return x / (1 + std::exp(-x)); }),
    activation("softplus", Softplus({.beta = 2, .threshold = 30}),
               [](double x) { return x > 15 ? x : std::log1p(std::exp(2 * x)) / 2; }),
    activation("logsigmoid", LogSigmoid(), [](double x) { return -std::log1p(std::exp(-x)); }),
    activation("hardtanh", Hardtanh({.min_val = 1, .max_val = 4}),
               [](double x) { return std::clamp(x, 1.0, 4.0); }, same_dtype),
    activation("relu6", ReLU6(), [](double x) { return std::clamp(x, 0.0, 6.0); }, same_dtype),
    activation("celu", CELU({.alpha = 2}),
               [](double x) { return x > 0 ? x : 2 * std::expm1(x / 2); }),
    activation("softsign", Softsign(), [](double x) { return x / (1 + std::abs(x)); }),
    activation("hardsigmoid", Hardsigmoid(), [](double x) { return std::clamp(x + 3, 0., 6.) / 6; }),
    activation("hardswish", Hardswish(), [](double x) { return x * std::clamp(x + 3, 0., 6.) / 6; }),
    activation("softshrink", Softshrink({.lambd = 1}),
               [](double x) { return x - std::clamp(x, -1.0, 1.0); }),
    activation("hardshrink", Hardshrink({.lambd = 1}),
               [](double x) { return std::abs(x) <= 1 ? 0 : x; }),
};
// clang-format on

}  // namespace
}  // namespace retape::test
