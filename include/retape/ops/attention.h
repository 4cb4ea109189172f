// Attention.
#pragma once

#include <optional>

#include "retape/tensor.h"

namespace retape::nn {

struct AttentionOptions {
  /// Broadcasts to (..., L, S). A floating mask is added to the scores, and a bool mask is true
  /// where a query may see a key.
  Tensor attn_mask = {};
  double dropout_p = 0;              ///< The dropout of the weights, in training or not.
  bool is_causal = false;            ///< Query i sees the keys up to i.
  std::optional<double> scale = {};  ///< By default 1 / sqrt(E).
  bool enable_gqa = false;  ///< Groups of query heads, on axis -3, share a key and a value head.
};

/// Computes `softmax(scale * query @ key.mT + mask) @ value`: (..., L, E), (..., S, E) and
/// (..., S, Ev) give (..., L, Ev). The leading axes broadcast. A query that sees no key gives
/// zeros.
///
/// Memory is linear in L and S, unless the mask needs a gradient or the gradient is differentiated.
Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const AttentionOptions& options = {});

}  // namespace retape::nn
