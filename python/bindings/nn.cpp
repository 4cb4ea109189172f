// The functions behind layers, initialisation, and what modules do with their tensors.
#include "autograd/zero_grad.h"
#include "choice.h"
#include "core/fail.h"
#include "core/tensor_impl.h"
#include "nn/state.h"
#include "retape/nn/functional.h"
#include "retape/nn/init.h"
#include "retape/ops/elementwise.h"
#include "retape/ops/embedding.h"
#include "table.h"

namespace retape::python {

template <>
struct Convert<nn::ClipOptions>
    : Fields<&nn::ClipOptions::norm_type, &nn::ClipOptions::error_if_nonfinite> {};

template <>
struct Convert<nn::init::KaimingOptions>
    : Fields<&nn::init::KaimingOptions::a, &nn::init::KaimingOptions::mode,
             &nn::init::KaimingOptions::nonlinearity> {};

template <>
struct Convert<nn::init::TruncNormalOptions>
    : Fields<&nn::init::TruncNormalOptions::mean, &nn::init::TruncNormalOptions::std,
             &nn::init::TruncNormalOptions::a, &nn::init::TruncNormalOptions::b> {};

template <>
struct Convert<nn::DropoutOptions>
    : Fields<&nn::DropoutOptions::p, &nn::DropoutOptions::training, &nn::DropoutOptions::inplace> {
};

template <>
struct Convert<nn::EmbeddingFunctionOptions>
    : Fields<&nn::EmbeddingFunctionOptions::max_norm, &nn::EmbeddingFunctionOptions::norm_type,
             &nn::EmbeddingFunctionOptions::scale_grad_by_freq,
             &nn::EmbeddingFunctionOptions::sparse> {};

template <>
struct Convert<nn::BagMode> : Convert<std::string> {
  static nn::BagMode from(PyObject* object) {
    using enum nn::BagMode;
    return one_of<nn::BagMode>("mode", object, {{"sum", sum}, {"mean", mean}, {"max", max}});
  }
};

template <>
struct Convert<nn::EmbeddingBagFunctionOptions>
    : Fields<&nn::EmbeddingBagFunctionOptions::mode, &nn::EmbeddingBagFunctionOptions::sparse,
             &nn::EmbeddingBagFunctionOptions::per_sample_weights,
             &nn::EmbeddingBagFunctionOptions::include_last_offset,
             &nn::EmbeddingBagFunctionOptions::padding_idx> {};

namespace {

Tensor embedding_bag(const Tensor& indices, const Tensor& weight, const OptionalTensor& offsets,
                     std::optional<double> max_norm, double norm_type, bool scale_grad_by_freq,
                     nn::EmbeddingBagFunctionOptions options) {
  if (scale_grad_by_freq) fail<ValueError>("embedding_bag: scale_grad_by_freq is not supported");
  options.max_norm = max_norm;
  options.norm_type = norm_type;
  return nn::embedding_bag(indices, weight, offsets, options);
}

void bind_functional(Table& table) {
  table.functional("relu(input, inplace=False)",
                   [](const Tensor& x, bool inplace) { return inplace ? x.relu_() : relu(x); });
  table.functional("tanh(input)", tanh);
  table.functional("sigmoid(input)", sigmoid);
  table.functional("dropout(input, p=0.5, training=True, inplace=False)", nn::dropout);
  table.functional("dropout1d(input, p=0.5, training=True, inplace=False)", nn::dropout1d);
  table.functional("dropout2d(input, p=0.5, training=True, inplace=False)", nn::dropout2d);
  table.functional("dropout3d(input, p=0.5, training=True, inplace=False)", nn::dropout3d);
  table.functional("alpha_dropout(input, p=0.5, training=False, inplace=False)", nn::alpha_dropout);
  table.functional("bilinear(input1, input2, weight, bias=None)",
                   [](const Tensor& a, const Tensor& b, const Tensor& weight,
                      const OptionalTensor& bias) { return nn::bilinear(a, b, weight, bias); });
  table.functional(
      "embedding(input, weight, padding_idx=None, max_norm=None, norm_type=2.0, "
      "scale_grad_by_freq=False, sparse=False)",
      nn::embedding);
  table.functional(
      "embedding_bag(input, weight, offsets=None, max_norm=None, norm_type=2.0, "
      "scale_grad_by_freq=False, mode='mean', sparse=False, per_sample_weights=None, "
      "include_last_offset=False, padding_idx=None)",
      embedding_bag);
}

void bind_init(Table& table) {
  using namespace nn::init;
  table.function_in("init", "constant_(tensor, val)", constant_);
  table.function_in("init", "zeros_(tensor)", zeros_);
  table.function_in("init", "ones_(tensor)", ones_);
  table.function_in("init", "uniform_(tensor, a=0.0, b=1.0)", uniform_);
  table.function_in("init", "normal_(tensor, mean=0.0, std=1.0)", normal_);
  table.function_in("init", "calculate_gain(nonlinearity, param=None)", calculate_gain);
  table.function_in("init", "xavier_uniform_(tensor, gain=1.0)", xavier_uniform_);
  table.function_in("init", "xavier_normal_(tensor, gain=1.0)", xavier_normal_);
  table.function_in("init",
                    "kaiming_uniform_(tensor, a=0, mode='fan_in', nonlinearity='leaky_relu')",
                    kaiming_uniform_);
  table.function_in("init",
                    "kaiming_normal_(tensor, a=0, mode='fan_in', nonlinearity='leaky_relu')",
                    kaiming_normal_);
  table.function_in("init", "trunc_normal_(tensor, mean=0.0, std=1.0, a=-2.0, b=2.0)",
                    trunc_normal_);
  table.function_in("init", "orthogonal_(tensor, gain=1)", orthogonal_);
  table.function_in("init", "sparse_(tensor, sparsity, std=0.01)", sparse_);
  table.function_in("init", "eye_(tensor)", eye_);
  table.function_in("init", "dirac_(tensor, groups=1)", dirac_);
}

using Names = std::vector<std::string>;

std::vector<Names> load_state(const StateDict& own, const StateDict& given, bool strict,
                              const std::vector<Tensor>& unshaped) {
  const nn::IncompatibleKeys keys = nn::load_state(own, given, {.strict = strict}, unshaped);
  return {keys.missing_keys, keys.unexpected_keys};
}

void bind_state(Table& table) {
  table.function_in("internal", "load_state(own, given, strict, unshaped)", load_state);
  table.function_in("internal", "load_part(own, given, unshaped)",
                    [](const StateDict& own, const StateDict& given,
                       const std::vector<Tensor>& unshaped) -> std::vector<Names> {
                      const nn::Mismatches found = nn::load_part(own, given, unshaped);
                      return {found.missing_keys, found.faults};
                    });
  table.function_in(
      "internal", "refuse_mismatches(missing, unexpected, faults, strict)",
      [](const Names& missing, const Names& unexpected, const Names& faults, bool strict) {
        nn::Mismatches{{missing, unexpected}, faults}.refuse({strict});
      });
  table.function_in("internal", "undo_on_error(tensors, function)",
                    [](const std::vector<Tensor>& tensors, PyObject* function) {
                      nn::Snapshot before;
                      before.take(tensors);
                      try {
                        Py_DECREF(checked(PyObject_CallNoArgs(function)));
                      } catch (const std::exception&) {
                        before.restore();
                        throw;
                      }
                    });
  table.function_in("internal", "whole_storage(tensor)", nn::whole_storage);
  table.function_in("internal", "storage_id(tensor)", [](const Tensor& tensor) {
    return reinterpret_cast<int64_t>(impl(tensor).storage.get());
  });
}

const Area area([](Table& table) {
  bind_functional(table);
  bind_init(table);
  bind_state(table);
  table.function_in("internal",
                    "clip_grad_norm_(parameters, max_norm, norm_type, error_if_nonfinite)",
                    nn::clip_grad_norm_);
  table.function_in("internal", "lazy_linear(input, weight, bias)",
                    [](const Tensor& x, const Tensor& weight, const OptionalTensor& bias) {
                      return nn::lazy_linear(x, weight, bias);
                    });
  table.function_in("internal", "parameters_to_vector(parameters)", nn::parameters_to_vector);
  table.function_in("internal", "vector_to_parameters(vec, parameters)", nn::vector_to_parameters);
  table.function_in("internal", "convert(tensor, dtype)", nn::convert);
  table.function_in("internal", "move(tensor, device)", nn::move);
  table.function_in("internal", "zero_grad(parameters, set_to_none)", autograd::zero_grad);
});

}  // namespace
}  // namespace retape::python
