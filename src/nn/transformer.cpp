#include "retape/nn/transformer.h"

namespace retape::nn {

TransformerEncoderLayer::TransformerEncoderLayer(int64_t d_model, int64_t nhead,
                                                 const TransformerEncoderLayerOptions& options)
    : self_attn(d_model, nhead,
                {.dropout = options.dropout,
                 .bias = options.bias,
                 .batch_first = options.batch_first,
                 .dtype = options.dtype,
                 .device = options.device}),
      linear1(d_model, options.dim_feedforward, {options.bias, options.dtype, options.device}),
      dropout(options.dropout),
      linear2(options.dim_feedforward, d_model, {options.bias, options.dtype, options.device}),
      norm1(d_model, {options.layer_norm_eps, true, options.bias, options.dtype, options.device}),
      norm2(clone(norm1)),
      dropout1(options.dropout),
      dropout2(options.dropout),
      activation_(options.activation),
      norm_first_(options.norm_first) {}

Tensor TransformerEncoderLayer::operator()(const Tensor& x, const EncoderMasks& masks) const {
  const MultiheadAttentionCallOptions call{.key_padding_mask = masks.src_key_padding_mask,
                                           .need_weights = false,
                                           .attn_mask = masks.mask,
                                           .is_causal = masks.is_causal};
  const auto attend = [&](const Tensor& t) { return dropout1(self_attn(t, t, t, call).output); };
  const auto feed = [&](const Tensor& t) {
    return dropout2(linear2(dropout(activation_(linear1(t)))));
  };
  if (norm_first_) {
    const Tensor mixed = x + attend(norm1(x));
    return mixed + feed(norm2(mixed));
  }
  const Tensor mixed = norm1(x + attend(x));
  return norm2(mixed + feed(mixed));
}

void TransformerEncoderLayer::members(Visitor& visit) {
  visit("self_attn", self_attn);
  visit("linear1", linear1);
  visit("dropout", dropout);
  visit("linear2", linear2);
  visit("norm1", norm1);
  visit("norm2", norm2);
  visit("dropout1", dropout1);
  visit("dropout2", dropout2);
}

TransformerEncoder::TransformerEncoder(const TransformerEncoderLayer& encoder_layer,
                                       int64_t num_layers, std::optional<AnyModule> norm)
    : norm(std::move(norm)) {
  for (int64_t count = 0; count < num_layers; ++count) layers.append(clone(encoder_layer));
}

Tensor TransformerEncoder::operator()(const Tensor& x, const EncoderMasks& masks) const {
  Tensor result = x;
  for (const TransformerEncoderLayer& layer : layers) result = layer(result, masks);
  return norm ? (*norm)(result) : result;
}

void TransformerEncoder::members(Visitor& visit) {
  visit("layers", layers);
  if (norm) visit("norm", norm->module());
}

}  // namespace retape::nn
