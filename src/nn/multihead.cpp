#include "nn/multihead.h"

#include <array>
#include <cmath>
#include <limits>

#include "core/fail.h"
#include "core/sizes.h"
#include "ops/attention/attention_weights.h"
#include "retape/autograd.h"
#include "retape/creation.h"
#include "retape/nn/init.h"
#include "retape/ops.h"
#include "retape/ops/attention.h"

namespace retape::nn {
namespace {

constexpr std::string_view op = "MultiheadAttention";

// The query, the key and the value.
using Sequences = std::array<Tensor, 3>;

class MultiheadCall {
 public:
  MultiheadCall(const Heads& heads, const Sequences& inputs)
      : heads_(heads), inputs_(inputs), has_batch_(inputs[0].dim() == 3) {
    check_inputs();
    check_heads(width(), heads.count);
  }

  MultiheadAttentionResult run(const MultiheadAttentionCallOptions& options) const {
    if (options.is_causal && !options.attn_mask.defined()) {
      fail<ValueError>(op,
                       ": is_causal only says that attn_mask is causal, so give that mask too, ",
                       "such as triu(ones(L, L, dtype=bool), 1)");
    }
    Tensor query;
    Tensor key;
    Tensor value;
    std::tie(query, key, value) = std::tuple_cat(projections());
    Tensor mask = joined_masks(options);
    const auto append = [&](const Tensor& extra_key, const Tensor& extra_value) {
      const Shape one{batch(), heads_.count, 1, depth()};
      key = cat({key, extra_key.view({heads_.count, 1, depth()}).expand(one)}, 2);
      value = cat({value, extra_value.view({heads_.count, 1, depth()}).expand(one)}, 2);
      if (mask.defined()) mask = cat({mask, zeros_like(mask.narrow(-1, 0, 1))}, -1);
    };
    if (heads_.bias_k.defined()) append(heads_.bias_k, heads_.bias_v);
    if (heads_.add_zero_attn) {
      const Tensor nothing = zeros({width()}, {query.dtype(), query.device()});
      append(nothing, nothing);
    }

    if (!options.need_weights) {
      const bool is_causal = options.is_causal && !options.key_padding_mask.defined();
      const AttentionOptions fused{is_causal ? Tensor() : mask, heads_.dropout, is_causal};
      return {output(scaled_dot_product_attention(query, key, value, fused)), {}};
    }
    const Tensor scores = matmul(query * (1 / std::sqrt(depth())), key, {.transpose_b = true});
    const Tensor weights =
        dropout(mask.defined() ? attention_weights(scores + mask) : softmax(scores, -1),
                {.p = heads_.dropout});
    const Tensor shown = options.average_attn_weights ? mean(weights, 1) : weights;
    return {output(matmul(weights, value)), has_batch_ ? shown : shown.squeeze(0)};
  }

 private:
  int64_t width() const { return heads_.out_weight.size(-1); }
  int64_t depth() const { return width() / heads_.count; }
  int64_t length_axis() const { return has_batch_ && heads_.batch_first ? 1 : 0; }
  int64_t length(int input) const { return inputs_[input].shape()[length_axis()]; }
  int64_t batch(int input = 0) const {
    return has_batch_ ? inputs_[input].shape()[1 - length_axis()] : 1;
  }

  template <class... Parts>
  [[noreturn]] void fail_on_shapes(const Parts&... fault) const {
    fail<ShapeError>(op, ": the query is ", inputs_[0].shape(), ", the key ", inputs_[1].shape(),
                     " and the value ", inputs_[2].shape(), ", but ", fault...);
  }

  void check_inputs() const {
    for (const Tensor& input : inputs_) {
      if (input.dim() != (has_batch_ ? 3 : 2)) {
        fail_on_shapes("all need 3 axes, or all 2 without a batch");
      }
    }
    if (!unify(batch(0), batch(1)) || !unify(batch(0), batch(2)) || !unify(length(1), length(2))) {
      fail_on_shapes("all need one batch size, and each key one value. batch_first is ",
                     heads_.batch_first ? "true" : "false");
    }
    const Sequences own{heads_.q_proj_weight, heads_.k_proj_weight, heads_.v_proj_weight};
    for (int input = 0; input < 3; ++input) {
      const int64_t expected = heads_.in_proj_weight.defined() ? width() : own[input].size(-1);
      if (!unify(inputs_[input].shape().back(), expected)) {
        fail_on_shapes(std::array{"embed_dim", "kdim", "vdim"}[input], " is ", expected);
      }
    }
  }

  // PyTorch saves a copy of a batch-first input, so `x += layer(x)` must work here too.
  Tensor project(const Tensor& x, const Tensor& weight, const Tensor& bias) const {
    const bool is_saved = is_grad_enabled() && weight.requires_grad();
    return dense(is_saved && length_axis() == 1 ? x.clone() : x, weight, bias);
  }

  // Each is (batch, heads, length, depth).
  Sequences projections() const {
    const bool is_packed = heads_.in_proj_weight.defined();
    std::vector<Tensor> parts;
    if (is_packed && inputs_[0].is_same(inputs_[1]) && inputs_[0].is_same(inputs_[2])) {
      parts = chunk(project(inputs_[0], heads_.in_proj_weight, heads_.in_proj_bias), 3, -1);
    } else {
      const std::vector<Tensor> weights =
          is_packed ? chunk(heads_.in_proj_weight, 3)
                    : std::vector{heads_.q_proj_weight, heads_.k_proj_weight, heads_.v_proj_weight};
      const std::vector<Tensor> biases =
          heads_.in_proj_bias.defined() ? chunk(heads_.in_proj_bias, 3) : std::vector<Tensor>(3);
      for (int i = 0; i < 3; ++i) parts.push_back(project(inputs_[i], weights[i], biases[i]));
    }
    const auto split_heads = [&](const Tensor& part) {
      const Tensor x =
          (has_batch_ ? part : part.unsqueeze(1)).unflatten(2, {heads_.count, depth()});
      return x.permute({1 - length_axis(), 2, length_axis(), 3});
    };
    return {split_heads(parts[0]), split_heads(parts[1]), split_heads(parts[2])};
  }

  Tensor output(const Tensor& mixed) const {
    const Tensor ordered = length_axis() == 0 ? mixed.permute({2, 0, 1, 3}) : mixed.transpose(1, 2);
    const Tensor result = dense(flatten(ordered, 2), heads_.out_weight, heads_.out_bias);
    return has_batch_ ? result : result.squeeze(1);
  }

  Tensor additive(std::string_view role, const Tensor& mask) const {
    const Dtype dtype = inputs_[0].dtype();
    if (mask.is_floating_point()) return mask.to(dtype);
    if (mask.dtype() != bool_) {
      fail<DtypeError>(op, ": ", role, " must be bool or floating, but it is ", mask.dtype());
    }
    return where(mask, -std::numeric_limits<double>::infinity(), zeros({}, {dtype, mask.device()}));
  }

  // What is added to the scores (batch, heads, L, S), or undefined.
  Tensor joined_masks(const MultiheadAttentionCallOptions& options) const {
    Tensor mask = options.attn_mask;
    if (mask.defined()) {
      const Shape plain{length(0), length(1)};
      const Shape per_head{element_count({batch(), heads_.count}), length(0), length(1)};
      if (!unify(mask.shape(), mask.dim() == 2 ? plain : per_head)) {
        fail<ShapeError>(op, ": attn_mask must be ", plain, " or ", per_head, ", but it is ",
                         mask.shape());
      }
      mask = additive("attn_mask", mask.dim() == 2 ? mask : mask.unflatten(0, {-1, heads_.count}));
    }
    if (!options.key_padding_mask.defined()) return mask;
    const Shape expected = has_batch_ ? Shape{batch(), length(1)} : Shape{length(1)};
    if (!unify(options.key_padding_mask.shape(), expected)) {
      fail<ShapeError>(op, ": key_padding_mask must be ", expected, ", but it is ",
                       options.key_padding_mask.shape());
    }
    const Tensor padding =
        additive("key_padding_mask", options.key_padding_mask).unsqueeze(-2).unsqueeze(-2);
    return mask.defined() ? mask + padding : padding;
  }

  const Heads& heads_;
  const Sequences& inputs_;
  bool has_batch_;
};

}  // namespace

void check_heads(int64_t embed_dim, int64_t num_heads) {
  if (embed_dim <= 0 || num_heads <= 0 || embed_dim % num_heads != 0) {
    fail<ValueError>(op, ": embed_dim must be a positive multiple of num_heads, but they are ",
                     embed_dim, " and ", num_heads);
  }
}

MultiheadAttentionResult attend(const Heads& heads, const Tensor& query, const Tensor& key,
                                const Tensor& value, const MultiheadAttentionCallOptions& options) {
  return MultiheadCall(heads, {query, key, value}).run(options);
}

MultiheadAttention::MultiheadAttention(int64_t embed_dim, int64_t num_heads,
                                       const MultiheadAttentionOptions& options)
    : out_proj(embed_dim, embed_dim, {options.bias, options.dtype, options.device}),
      dropout(options.dropout),
      num_heads_(num_heads),
      add_zero_attn_(options.add_zero_attn),
      batch_first_(options.batch_first) {
  check_heads(embed_dim, num_heads);
  const auto blank = [&](const Shape& shape) {
    return empty(shape, {options.dtype, options.device});
  };
  const auto weight = [&](int64_t rows, int64_t columns) {
    return Parameter(init::xavier_uniform_(blank({rows, columns})));
  };
  const int64_t kdim = options.kdim.value_or(embed_dim);
  const int64_t vdim = options.vdim.value_or(embed_dim);
  if (kdim == embed_dim && vdim == embed_dim) {
    in_proj_weight = weight(3 * embed_dim, embed_dim);
  } else {
    q_proj_weight = weight(embed_dim, embed_dim);
    k_proj_weight = weight(embed_dim, kdim);
    v_proj_weight = weight(embed_dim, vdim);
  }
  if (options.bias) {
    in_proj_bias = Parameter(init::zeros_(blank({3 * embed_dim})));
    init::zeros_(out_proj.bias);
  }
  if (options.add_bias_kv) {
    bias_k = Parameter(init::xavier_normal_(blank({1, 1, embed_dim})));
    bias_v = Parameter(init::xavier_normal_(blank({1, 1, embed_dim})));
  }
}

MultiheadAttentionResult MultiheadAttention::operator()(
    const Tensor& query, const Tensor& key, const Tensor& value,
    const MultiheadAttentionCallOptions& options) const {
  const double p = training() ? static_cast<double>(dropout) : 0;
  const Heads heads{in_proj_weight,
                    q_proj_weight,
                    k_proj_weight,
                    v_proj_weight,
                    in_proj_bias,
                    bias_k,
                    bias_v,
                    out_proj.weight,
                    out_proj.bias,
                    num_heads_,
                    p,
                    add_zero_attn_,
                    batch_first_};
  return attend(heads, query, key, value, options);
}

void MultiheadAttention::members(Visitor& visit) {
  visit("in_proj_weight", in_proj_weight);
  visit("q_proj_weight", q_proj_weight);
  visit("k_proj_weight", k_proj_weight);
  visit("v_proj_weight", v_proj_weight);
  visit("in_proj_bias", in_proj_bias);
  visit("bias_k", bias_k);
  visit("bias_v", bias_v);
  visit("out_proj", out_proj);
}

}  // namespace retape::nn
