// The patterns that exporters write for our ops, and those ops. Shapes are known only when a graph
// runs, so each op first checks that it means the same as its parts.

#include <cmath>
#include <numbers>

#include "core/layout.h"
#include "onnx/import/fuse.h"
#include "onnx/import/operators.h"
#include "retape/ops.h"
#include "retape/ops/activations.h"
#include "retape/ops/attention.h"
#include "retape/ops/normalization.h"

namespace retape::onnx {
namespace {

using Patterns = std::vector<Pattern>;

Pattern node(std::string_view name, Patterns operands, std::string_view label = {}) {
  return {.kind = Pattern::Kind::op, .name = name, .operands = std::move(operands), .label = label};
}
Pattern either(Patterns choices) { return {Pattern::Kind::either, {}, std::move(choices)}; }
Pattern about(double number) { return {.kind = Pattern::Kind::number, .number = number}; }
Pattern input(int slot) { return {.kind = Pattern::Kind::any, .slot = slot}; }
Pattern known(int slot) { return {.kind = Pattern::Kind::known, .slot = slot}; }
Pattern fixed(int slot) { return {.kind = Pattern::Kind::fixed, .slot = slot}; }

Pattern operator+(const Pattern& a, const Pattern& b) { return node("Add", {a, b}); }
Pattern operator*(const Pattern& a, const Pattern& b) { return node("Mul", {a, b}); }
Pattern operator/(const Pattern& a, const Pattern& b) { return node("Div", {a, b}); }

// Products.

Pattern maybe_transposed(int slot, std::string_view label) {
  return either({node("Transpose", {input(slot)}, label), input(slot)});
}

Pattern matmul_pattern() {
  const Pattern product = node("MatMul", {maybe_transposed(0, "a"), maybe_transposed(1, "b")});
  const Pattern weight = either({node("Transpose", {fixed(1)}, "b"), fixed(1)});
  return either({node("MatMul", {maybe_transposed(0, "a"), weight}) + fixed(2), product});
}

Pattern gemm_pattern() {
  const Pattern a = maybe_transposed(0, "a");
  const Pattern b = maybe_transposed(1, "b");
  return either({node("Gemm", {a, b, input(2)}, "gemm"), node("Gemm", {a, b}, "gemm")});
}

struct Factor {
  Tensor tensor;
  bool is_transposed;
};

// A swap of the last two axes becomes a flag. Any other order is a view.
Factor factor_of(const Call& call, int input, const std::string& label) {
  const Tensor x = call[input];
  if (!call.has(label)) return {x, false};
  Shape order = identity_order(x.dim());
  std::ranges::reverse(order);
  if (call.has(label + ".perm")) order = shape_from(call.attribute<Integers>(label + ".perm"));
  Shape swap = identity_order(x.dim());
  if (x.dim() >= 2) std::swap(swap[x.dim() - 2], swap[x.dim() - 1]);
  return x.dim() >= 2 && order == swap ? Factor{x, true} : Factor{x.permute(order), false};
}

Tensors fused_product(const Call& call) {
  const Factor a = factor_of(call, 0, "a");
  const Factor b = factor_of(call, 1, "b");
  const bool flips_a = a.is_transposed != call.flag("gemm.transA");
  const bool flips_b = b.is_transposed != call.flag("gemm.transB");
  if (a.tensor.dim() == 0 || (a.tensor.dim() == 1 && flips_a) || call.real("gemm.alpha", 1) != 1 ||
      call.real("gemm.beta", 1) != 1) {
    return {};
  }
  const Tensor bias = call.optional(2);
  const bool is_bias = bias.defined() && bias.dim() == 1 && b.tensor.dim() == 2 &&
                       bias.shape()[0] == b.tensor.shape()[flips_b ? 0 : 1];
  const Tensor y = flagged_product(a.tensor, b.tensor, is_bias ? bias : Tensor(), flips_a, flips_b);
  return {bias.defined() && !is_bias ? y + bias : y};
}

// GELU.

Pattern gelu_pattern() {
  const Pattern x = input(0);
  const Pattern scaled = either({x / about(std::numbers::sqrt2), x * about(std::sqrt(0.5))});
  const Pattern cube = either({node("Pow", {x, about(3)}), x * x * x});
  const Pattern inner = (x + cube * about(0.044715)) * about(std::sqrt(2 / std::numbers::pi));
  const Pattern gate = either({node("Erf", {scaled}), node("Tanh", {inner}, "tanh")}) + about(1);
  const Pattern half = about(0.5);
  return either({x * gate * half, x * (gate * half), x * half * gate});
}

Tensor fused_gelu(const Call& call) {
  return nn::gelu(call[0], {call.has("tanh") ? nn::Approximation::tanh : nn::Approximation::none});
}

// Layer and RMS normalisation.

Pattern normalised(const Pattern& deviation) {
  const Pattern square = either({node("Pow", {deviation, about(2)}), deviation * deviation});
  const Pattern root = node("Sqrt", {node("ReduceMean", {square}) + known(1)});
  return either(
      {deviation / root, deviation * node("Reciprocal", {root}), deviation * (about(1) / root)});
}

Pattern layer_norm_pattern() {
  const Pattern u = normalised(node("Sub", {input(0), node("ReduceMean", {input(0)})}));
  return either({u * fixed(2) + fixed(3), u * fixed(2), u});
}

Pattern rms_norm_pattern() {
  const Pattern u = normalised(input(0));
  return either({u * fixed(2), u});
}

Tensors fused_norm(const Call& call) {
  const Tensor x = call[0];
  const bool centres = call.step.op->name == "LayerNormalization";
  // A pattern that names a step twice may have matched two, so each part is checked.
  for (const Step& part : call.step.parts) {
    if (part.op->name != "ReduceMean") continue;
    const Call mean(part, {}, call.run_context);
    const Integers axes = mean.attribute("axes", Integers());
    const bool is_last = axes == Integers{-1} || axes == Integers{x.dim() - 1};
    if (x.dim() == 0 || !is_last || !mean.flag("keepdims", true)) return {};
  }
  const Shape row{x.shape().back()};
  const auto fits = [&](int input) {
    return !call.has(input) || (call.shape(input) == row && call.dtype(input) == x.dtype());
  };
  if (!call.is_number(1) || call.shape(1).size() > x.dim() || !fits(2) || !fits(3)) return {};
  const auto eps = call.number(1).to<double>();
  return {centres ? nn::layer_norm(x, row, {call.optional(2), call.optional(3), eps})
                  : nn::rms_norm(x, row, {call.optional(2), eps})};
}

// Attention.

struct AttentionInput {
  enum { query, keys, value, mask, query_factor, key_factor, factor, divisor };
};

Pattern attention_pattern() {
  using In = AttentionInput;
  const auto scaled = [](int slot, int factor) {
    return either({input(slot) * known(factor), input(slot)});
  };
  const Pattern product =
      node("MatMul", {scaled(In::query, In::query_factor), scaled(In::keys, In::key_factor)});
  const Pattern scores =
      either({product * known(In::factor), product / known(In::divisor), product});
  const Pattern hidden = about(-INFINITY);
  const Pattern masked =
      either({scores + input(In::mask), node("Where", {input(In::mask), hidden, scores}, "hides"),
              node("Where", {input(In::mask), scores, hidden}), scores});
  const Pattern weights = node("Softmax", {masked}, "softmax");
  const Pattern guarded = node("Where", {node("IsNaN", {weights}), about(0), weights});
  return node("MatMul", {either({guarded, weights}), input(In::value)});
}

// Whether a known mask lets query i see the keys up to i, and changes nothing else.
bool is_causal(const Call& call, int64_t queries, int64_t keys) {
  const Shape& shape = call.shape(AttentionInput::mask);
  if (!call.value(AttentionInput::mask).is_known || shape.size() < 2 || shape.back() != keys ||
      shape[shape.size() - 2] != queries || product(shape) != queries * keys) {
    return false;
  }
  const bool adds = is_floating_point(call.dtype(AttentionInput::mask));
  const bool hides = call.has("hides");
  const Reals mask = call.reals(AttentionInput::mask);
  for (int64_t i = 0; i < std::ssize(mask); ++i) {
    const bool sees = i % keys <= i / keys;
    const bool agrees =
        adds ? (sees ? mask[i] == 0 : mask[i] < -1e30) : (mask[i] != 0) == (sees != hides);
    if (!agrees) return false;
  }
  return true;
}

Tensors fused_attention(const Call& call) {
  using In = AttentionInput;
  const Tensor query = call[In::query];
  const int64_t rank = query.dim();
  const int64_t axis = call.integer("softmax.axis", call.run_context.opset < 13 ? 1 : -1);
  if (rank < 2 || call.shape(In::keys).size() != rank || call.shape(In::value).size() != rank ||
      (axis != -1 && axis != rank - 1) || !query.is_floating_point()) {
    return {};
  }
  double scale = 1;
  for (const int slot : {In::query_factor, In::key_factor, In::factor, In::divisor}) {
    if (!call.has(slot)) continue;
    if (!call.is_number(slot) || call.shape(slot).size() > rank) return {};
    const auto number = call.number(slot).to<double>();
    scale *= slot == In::divisor ? 1 / number : number;
  }
  nn::AttentionOptions options{.scale = scale};
  const Tensor key = call[In::keys].transpose(-2, -1);
  if (call.has(In::mask)) {
    Shape scores = query.shape();
    scores.back() = key.shape()[rank - 2];
    if (!broadcasts_to(call.shape(In::mask), scores)) return {};
    options.is_causal = is_causal(call, scores[rank - 2], scores.back());
    if (!options.is_causal)
      options.attn_mask = call.has("hides") ? !call[In::mask] : call[In::mask];
  }
  return {nn::scaled_dot_product_attention(query, key, call[In::value], options)};
}

// The rest.

Pattern log_softmax_pattern() {
  const Pattern total = node("ReduceSum", {node("Exp", {input(0)}), known(1)}, "sum");
  return node("Sub", {input(0), node("Log", {total})});
}

Tensors fused_log_softmax(const Call& call) {
  if (!call.is_number(1) || !call.flag("sum.keepdims", true)) return {};
  return {log_probabilities(call[0], call.integers(1)[0])};
}

Tensor fused_silu(const Call& call) { return nn::silu(call[0]); }

}  // namespace

const std::vector<Fusion>& fusions() {
  static const auto& all =
      *new std::vector<Fusion>{{{"Attention", "xxxxssss", fused_attention}, attention_pattern()},
                               {{"LayerNormalization", "xsxx", fused_norm}, layer_norm_pattern()},
                               {{"RMSNormalization", "xsx", fused_norm}, rms_norm_pattern()},
                               {{"Gelu", "x", fused_gelu}, gelu_pattern()},
                               {{"LogSoftmax", "xs", fused_log_softmax}, log_softmax_pattern()},
                               {{"Swish", "x", fused_silu}, input(0) * node("Sigmoid", {input(0)})},
                               {{"MatMul", "xxx", fused_product}, matmul_pattern()},
                               {{"Gemm", "xxx", fused_product}, gemm_pattern()}};
  return all;
}

}  // namespace retape::onnx
