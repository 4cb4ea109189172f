// Attention with several heads, and the transformer that is made of it.
//
// Sequences are (length, batch, width), or with `batch_first` (batch, length, width), or a single
// one (length, width). A bool mask is true where a key is hidden, unlike that of
// `scaled_dot_product_attention`. A floating mask is added to the scores.
#pragma once

#include <functional>
#include <optional>

#include "retape/nn/containers.h"
#include "retape/nn/layers.h"
#include "retape/nn/normalization.h"

namespace retape::nn {

struct MultiheadAttentionOptions {
  double dropout = 0;  ///< Of the attention's weights, while training.
  bool bias = true;
  bool add_bias_kv = false;          ///< Append a learned key and value.
  bool add_zero_attn = false;        ///< Then append a key and a value of zeros.
  std::optional<int64_t> kdim = {};  ///< The widths of key and value, by default `embed_dim`.
  std::optional<int64_t> vdim = {};
  bool batch_first = false;
  std::optional<Dtype> dtype = {};
  std::optional<Device> device = {};
};

/// For L queries and S keys.
struct MultiheadAttentionCallOptions {
  Tensor key_padding_mask = {};  ///< (batch, S)
  bool need_weights = true;      ///< Without them, it runs the fused kernel.
  Tensor attn_mask = {};         ///< (L, S) or (batch * num_heads, L, S)
  bool average_attn_weights = true;
  bool is_causal = false;  ///< A promise that `attn_mask`, which must be given, hides the future.
};

struct MultiheadAttentionResult {
  Tensor output;   ///< In the query's shape.
  Tensor weights;  ///< (batch, L, S), or not averaged (batch, num_heads, L, S), or undefined.
};

/// Projects query, key and value, attends in each head, and projects the joined heads.
class MultiheadAttention : public Module {
 public:
  Parameter in_proj_weight;  ///< (3 * embed_dim, embed_dim). With other widths, the next three.
  Parameter q_proj_weight;
  Parameter k_proj_weight;
  Parameter v_proj_weight;
  Parameter in_proj_bias;
  Parameter bias_k;
  Parameter bias_v;
  Linear out_proj;
  Cell<double> dropout;

  MultiheadAttention(int64_t embed_dim, int64_t num_heads,
                     const MultiheadAttentionOptions& options = {});

  MultiheadAttentionResult operator()(const Tensor& query, const Tensor& key, const Tensor& value,
                                      const MultiheadAttentionCallOptions& options = {}) const;
  void members(Visitor& visit) override;

 private:
  int64_t num_heads_;
  bool add_zero_attn_;
  bool batch_first_;
};

struct TransformerEncoderLayerOptions {
  int64_t dim_feedforward = 2048;
  double dropout = 0.1;
  std::function<Tensor(const Tensor&)> activation = ReLU();  ///< It has no parameters.
  double layer_norm_eps = 1e-5;
  bool batch_first = false;
  bool norm_first = false;  ///< Normalise before each branch, and not after its sum.
  bool bias = true;
  std::optional<Dtype> dtype = {};
  std::optional<Device> device = {};
};

/// The masks of an encoder's self-attention, as in MultiheadAttentionCallOptions.
struct EncoderMasks {
  Tensor mask = {};
  Tensor src_key_padding_mask = {};
  bool is_causal = false;
};

/// Self-attention and then a perceptron, each on a residual branch with a layer norm.
class TransformerEncoderLayer : public Module {
 public:
  MultiheadAttention self_attn;
  Linear linear1;
  Dropout dropout;
  Linear linear2;
  LayerNorm norm1;
  LayerNorm norm2;
  Dropout dropout1;
  Dropout dropout2;

  TransformerEncoderLayer(int64_t d_model, int64_t nhead,
                          const TransformerEncoderLayerOptions& options = {});

  Tensor operator()(const Tensor& x, const EncoderMasks& masks = {}) const;
  void members(Visitor& visit) override;

 private:
  std::function<Tensor(const Tensor&)> activation_;
  bool norm_first_;
};

/// `num_layers` clones of a layer, and then `norm` if there is one.
struct TransformerEncoder : Module {
  ModuleList<TransformerEncoderLayer> layers;
  std::optional<AnyModule> norm;

  TransformerEncoder(const TransformerEncoderLayer& encoder_layer, int64_t num_layers,
                     std::optional<AnyModule> norm = {});

  Tensor operator()(const Tensor& x, const EncoderMasks& masks = {}) const;
  void members(Visitor& visit) override;
};

using TransformerDecoderLayerOptions = TransformerEncoderLayerOptions;

/// The masks of a decoder's attention to the target, and of its attention to the memory.
struct DecoderMasks {
  Tensor tgt_mask = {};
  Tensor memory_mask = {};
  Tensor tgt_key_padding_mask = {};
  Tensor memory_key_padding_mask = {};
  bool tgt_is_causal = false;
  bool memory_is_causal = false;
};

/// An encoder's layer that also attends to `memory`, between its two branches.
class TransformerDecoderLayer : public Module {
 public:
  MultiheadAttention self_attn;
  MultiheadAttention multihead_attn;
  Linear linear1;
  Dropout dropout;
  Linear linear2;
  LayerNorm norm1;
  LayerNorm norm2;
  LayerNorm norm3;
  Dropout dropout1;
  Dropout dropout2;
  Dropout dropout3;

  TransformerDecoderLayer(int64_t d_model, int64_t nhead,
                          const TransformerDecoderLayerOptions& options = {});

  Tensor operator()(const Tensor& x, const Tensor& memory, const DecoderMasks& masks = {}) const;
  void members(Visitor& visit) override;

 private:
  std::function<Tensor(const Tensor&)> activation_;
  bool norm_first_;
};

/// `num_layers` clones of a layer, and then `norm` if there is one.
struct TransformerDecoder : Module {
  ModuleList<TransformerDecoderLayer> layers;
  std::optional<AnyModule> norm;

  TransformerDecoder(const TransformerDecoderLayer& decoder_layer, int64_t num_layers,
                     std::optional<AnyModule> norm = {});

  Tensor operator()(const Tensor& x, const Tensor& memory, const DecoderMasks& masks = {}) const;
  void members(Visitor& visit) override;
};

struct TransformerOptions {
  int64_t num_encoder_layers = 6;
  int64_t num_decoder_layers = 6;
  TransformerEncoderLayerOptions layer = {};  ///< Of the layers of both.
};

/// An encoder for the source, and a decoder for the target that attends to its result.
struct Transformer : Module {
  TransformerEncoder encoder;
  TransformerDecoder decoder;

  Transformer(int64_t d_model, int64_t nhead, const TransformerOptions& options = {});

  Tensor operator()(const Tensor& source, const Tensor& target,
                    const EncoderMasks& source_masks = {},
                    const DecoderMasks& target_masks = {}) const;
  void members(Visitor& visit) override;

  /// The floating mask that hides from each position those after it.
  static Tensor generate_square_subsequent_mask(int64_t size, const TensorOptions& options = {});
};

}  // namespace retape::nn
