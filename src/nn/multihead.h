// What MultiheadAttention computes, in both languages.
#pragma once

#include "retape/nn/transformer.h"

namespace retape::nn {

/// The parameters of the module, of which most may be undefined, and its settings.
struct Heads {
  Tensor in_proj_weight, q_proj_weight, k_proj_weight, v_proj_weight, in_proj_bias;
  Tensor bias_k, bias_v, out_weight, out_bias;
  int64_t count = 1;
  double dropout = 0;
  bool add_zero_attn = false;
  bool batch_first = false;
};

/// Throws unless the width splits evenly.
void check_heads(int64_t embed_dim, int64_t num_heads);

MultiheadAttentionResult attend(const Heads& heads, const Tensor& query, const Tensor& key,
                                const Tensor& value, const MultiheadAttentionCallOptions& options);

}  // namespace retape::nn
