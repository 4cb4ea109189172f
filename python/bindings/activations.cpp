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
});

}  // namespace
}  // namespace retape::python
