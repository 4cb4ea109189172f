// The activations of `retape.nn.functional`.
#include "retape/nn/activations.h"
#include "core/fail.h"
#include "table.h"

namespace retape::python {

template <>
struct Convert<nn::Approximation> : Convert<std::string> {
  static nn::Approximation from(PyObject* object) {
    const std::string name = Convert<std::string>::from(object);
    if (name == "none") return nn::Approximation::none;
    if (name == "tanh") return nn::Approximation::tanh;
    fail<ValueError>("gelu: approximate must be 'none' or 'tanh', not '", name, "'");
  }
};

template <>
struct Convert<nn::InplaceOptions> : Fields<&nn::InplaceOptions::inplace> {};

template <>
struct Convert<nn::LeakyReluOptions>
    : Fields<&nn::LeakyReluOptions::negative_slope, &nn::LeakyReluOptions::inplace> {};

template <>
struct Convert<nn::EluOptions> : Fields<&nn::EluOptions::alpha, &nn::EluOptions::inplace> {};

template <>
struct Convert<nn::GeluOptions> : Fields<&nn::GeluOptions::approximate> {};

template <>
struct Convert<nn::SoftplusOptions>
    : Fields<&nn::SoftplusOptions::beta, &nn::SoftplusOptions::threshold> {};

template <>
struct Convert<nn::HardtanhOptions>
    : Fields<&nn::HardtanhOptions::min_val, &nn::HardtanhOptions::max_val,
             &nn::HardtanhOptions::inplace> {};

template <>
struct Convert<nn::ShrinkOptions> : Fields<&nn::ShrinkOptions::lambd> {};

template <>
struct Convert<nn::GluOptions> : Fields<&nn::GluOptions::dim> {};

namespace {

const Area area([](Table& table) {
  table.functional("leaky_relu(input, negative_slope=0.01, inplace=False)", nn::leaky_relu);
  table.functional("elu(input, alpha=1.0, inplace=False)", nn::elu);
  table.functional("gelu(input, *, approximate='none')", nn::gelu);
  table.functional("silu(input, inplace=False)", nn::silu);
  table.functional("softplus(input, beta=1.0, threshold=20.0)", nn::softplus);
  table.functional("logsigmoid(input)", nn::logsigmoid);
  table.functional("hardtanh(input, min_val=-1.0, max_val=1.0, inplace=False)", nn::hardtanh);
  table.functional("relu6(input, inplace=False)", nn::relu6);
  table.functional("celu(input, alpha=1.0, inplace=False)", nn::celu);
  table.functional("selu(input, inplace=False)", nn::selu);
  table.functional("mish(input, inplace=False)", nn::mish);
  table.functional("hardsigmoid(input, inplace=False)", nn::hardsigmoid);
  table.functional("hardswish(input, inplace=False)", nn::hardswish);
  table.functional("softsign(input)", nn::softsign);
  table.functional("tanhshrink(input)", nn::tanhshrink);
  table.functional("hardshrink(input, lambd=0.5)", nn::hardshrink);
  table.functional("softshrink(input, lambd=0.5)", nn::softshrink);
  table.functional("threshold(input, threshold, value, inplace=False)", nn::threshold);
  table.functional("prelu(input, weight)", nn::prelu);
  table.functional("glu(input, dim=-1)", nn::glu);
  table.functional("softmin(input, dim, *, dtype=None)",
                   [](const Tensor& x, int64_t dim, std::optional<Dtype> dtype) {
                     return nn::softmin(x.to(dtype.value_or(x.dtype())), dim);
                   });
  table.functional(
      "gumbel_softmax(logits, tau=1.0, hard=False, eps=1e-10, dim=-1): `eps` has no effect.",
      [](const Tensor& logits, double tau, bool hard, double /*eps*/, int64_t dim) {
        return nn::gumbel_softmax(logits, {tau, hard, dim});
      });
});

}  // namespace
}  // namespace retape::python
