// Normalisation and attention.
#include "retape/nn/normalization.h"

#include "retape/ops/attention.h"
#include "table.h"

namespace retape::python {

template <>
struct Convert<nn::LayerNormFunctionOptions>
    : Fields<&nn::LayerNormFunctionOptions::weight, &nn::LayerNormFunctionOptions::bias,
             &nn::LayerNormFunctionOptions::eps> {};

template <>
struct Convert<nn::RMSNormFunctionOptions>
    : Fields<&nn::RMSNormFunctionOptions::weight, &nn::RMSNormFunctionOptions::eps> {};

template <>
struct Convert<nn::NormalizeOptions>
    : Fields<&nn::NormalizeOptions::p, &nn::NormalizeOptions::dim, &nn::NormalizeOptions::eps> {};

template <>
struct Convert<nn::CosineSimilarityOptions>
    : Fields<&nn::CosineSimilarityOptions::dim, &nn::CosineSimilarityOptions::eps> {};

template <>
struct Convert<nn::PairwiseDistanceOptions>
    : Fields<&nn::PairwiseDistanceOptions::p, &nn::PairwiseDistanceOptions::eps,
             &nn::PairwiseDistanceOptions::keepdim> {};

template <>
struct Convert<nn::AttentionOptions>
    : Fields<&nn::AttentionOptions::attn_mask, &nn::AttentionOptions::dropout_p,
             &nn::AttentionOptions::is_causal, &nn::AttentionOptions::scale,
             &nn::AttentionOptions::enable_gqa> {};

namespace {

// For those that PyTorch has in both places.
void function_and_functional(Table& table, std::string_view signature, const Callable& callable) {
  table.function(signature, callable);
  table.functional(signature, callable);
}

const Area area([](Table& table) {
  function_and_functional(table,
                          "layer_norm(input, normalized_shape, weight=None, bias=None, eps=1e-05)",
                          nn::layer_norm);
  function_and_functional(table, "rms_norm(input, normalized_shape, weight=None, eps=None)",
                          nn::rms_norm);
  function_and_functional(table, "cosine_similarity(x1, x2, dim=1, eps=1e-08)",
                          nn::cosine_similarity);
  function_and_functional(table, "pairwise_distance(x1, x2, p=2.0, eps=1e-06, keepdim=False)",
                          nn::pairwise_distance);
  function_and_functional(table, "pdist(input, p=2.0)", nn::pdist);
  table.functional("normalize(input, p=2.0, dim=1, eps=1e-12)", nn::normalize);
  table.functional(
      "scaled_dot_product_attention(query, key, value, attn_mask=None, dropout_p=0.0, "
      "is_causal=False, *, scale=None, enable_gqa=False)",
      nn::scaled_dot_product_attention);
});

}  // namespace
}  // namespace retape::python
