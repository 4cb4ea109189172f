#include "retape/nn/transformer.h"

#include <cmath>

#include "retape/creation.h"
#include "retape/nn/init.h"

namespace retape::nn {
namespace {

MultiheadAttention attention_for(int64_t d_model, int64_t nhead,
                                 const TransformerEncoderLayerOptions& options) {
  return {d_model,
          nhead,
          {.dropout = options.dropout,
           .bias = options.bias,
           .batch_first = options.batch_first,
           .dtype = options.dtype,
           .device = options.device}};
}

LayerNorm norm_for(int64_t d_model, const TransformerEncoderLayerOptions& options) {
  return LayerNorm(d_model,
                   {options.layer_norm_eps, true, options.bias, options.dtype, options.device});
}

Linear linear_for(int64_t inputs, int64_t outputs, const TransformerEncoderLayerOptions& options) {
  return {inputs, outputs, {options.bias, options.dtype, options.device}};
}

// The output of `attention` from x to `memory`, without the attention weights.
Tensor attention_output(const MultiheadAttention& attention, const Tensor& x, const Tensor& memory,
                        const Tensor& mask, const Tensor& key_padding_mask, bool is_causal) {
  const MultiheadAttentionCallOptions call{.key_padding_mask = key_padding_mask,
                                           .need_weights = false,
                                           .attn_mask = mask,
                                           .is_causal = is_causal};
  return attention(x, memory, memory, call).output;
}

template <class Branch>
Tensor residual(const Tensor& x, const Branch& branch, const LayerNorm& norm, bool norm_first) {
  return norm_first ? x + branch(norm(x)) : norm(x + branch(x));
}

}  // namespace

TransformerEncoderLayer::TransformerEncoderLayer(int64_t d_model, int64_t nhead,
                                                 const TransformerEncoderLayerOptions& options)
    : self_attn(attention_for(d_model, nhead, options)),
      linear1(linear_for(d_model, options.dim_feedforward, options)),
      dropout(options.dropout),
      linear2(linear_for(options.dim_feedforward, d_model, options)),
      norm1(norm_for(d_model, options)),
      norm2(clone(norm1)),
      dropout1(options.dropout),
      dropout2(options.dropout),
      activation_(options.activation),
      norm_first_(options.norm_first) {}

Tensor TransformerEncoderLayer::operator()(const Tensor& x, const EncoderMasks& masks) const {
  const auto attend = [&](const Tensor& t) {
    return dropout1(
        attention_output(self_attn, t, t, masks.mask, masks.src_key_padding_mask, masks.is_causal));
  };
  const auto feed_forward = [&](const Tensor& t) {
    return dropout2(linear2(dropout(activation_(linear1(t)))));
  };
  return residual(residual(x, attend, norm1, norm_first_), feed_forward, norm2, norm_first_);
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

TransformerDecoderLayer::TransformerDecoderLayer(int64_t d_model, int64_t nhead,
                                                 const TransformerDecoderLayerOptions& options)
    : self_attn(attention_for(d_model, nhead, options)),
      multihead_attn(attention_for(d_model, nhead, options)),
      linear1(linear_for(d_model, options.dim_feedforward, options)),
      dropout(options.dropout),
      linear2(linear_for(options.dim_feedforward, d_model, options)),
      norm1(norm_for(d_model, options)),
      norm2(clone(norm1)),
      norm3(clone(norm1)),
      dropout1(options.dropout),
      dropout2(options.dropout),
      dropout3(options.dropout),
      activation_(options.activation),
      norm_first_(options.norm_first) {}

Tensor TransformerDecoderLayer::operator()(const Tensor& x, const Tensor& memory,
                                           const DecoderMasks& masks) const {
  const auto attend = [&](const Tensor& t) {
    return dropout1(attention_output(self_attn, t, t, masks.tgt_mask, masks.tgt_key_padding_mask,
                                     masks.tgt_is_causal));
  };
  const auto attend_to_memory = [&](const Tensor& t) {
    return dropout2(attention_output(multihead_attn, t, memory, masks.memory_mask,
                                     masks.memory_key_padding_mask, masks.memory_is_causal));
  };
  const auto feed_forward = [&](const Tensor& t) {
    return dropout3(linear2(dropout(activation_(linear1(t)))));
  };
  const Tensor mixed = residual(x, attend, norm1, norm_first_);
  return residual(residual(mixed, attend_to_memory, norm2, norm_first_), feed_forward, norm3,
                  norm_first_);
}

void TransformerDecoderLayer::members(Visitor& visit) {
  visit("self_attn", self_attn);
  visit("multihead_attn", multihead_attn);
  visit("linear1", linear1);
  visit("dropout", dropout);
  visit("linear2", linear2);
  visit("norm1", norm1);
  visit("norm2", norm2);
  visit("norm3", norm3);
  visit("dropout1", dropout1);
  visit("dropout2", dropout2);
  visit("dropout3", dropout3);
}

TransformerDecoder::TransformerDecoder(const TransformerDecoderLayer& decoder_layer,
                                       int64_t num_layers, std::optional<AnyModule> norm)
    : norm(std::move(norm)) {
  for (int64_t count = 0; count < num_layers; ++count) layers.append(clone(decoder_layer));
}

Tensor TransformerDecoder::operator()(const Tensor& x, const Tensor& memory,
                                      const DecoderMasks& masks) const {
  Tensor result = x;
  for (const TransformerDecoderLayer& layer : layers) result = layer(result, memory, masks);
  return norm ? (*norm)(result) : result;
}

void TransformerDecoder::members(Visitor& visit) {
  visit("layers", layers);
  if (norm) visit("norm", norm->module());
}

Transformer::Transformer(int64_t d_model, int64_t nhead, const TransformerOptions& options)
    : encoder({d_model, nhead, options.layer}, options.num_encoder_layers,
              norm_for(d_model, options.layer)),
      decoder({d_model, nhead, options.layer}, options.num_decoder_layers,
              norm_for(d_model, options.layer)) {
  for (const Tensor& parameter : parameters()) {
    if (parameter.dim() > 1) init::xavier_uniform_(parameter);
  }
}

Tensor Transformer::operator()(const Tensor& source, const Tensor& target,
                               const EncoderMasks& source_masks,
                               const DecoderMasks& target_masks) const {
  return decoder(target, encoder(source, source_masks), target_masks);
}

void Transformer::members(Visitor& visit) {
  visit("encoder", encoder);
  visit("decoder", decoder);
}

Tensor Transformer::generate_square_subsequent_mask(int64_t size, const TensorOptions& options) {
  return full({size, size}, -INFINITY, options).triu(1);
}

}  // namespace retape::nn
