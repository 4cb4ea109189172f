// Normalisation. Our ops take their statistics in float32 or better, whatever `stash_type` says.
#include "core/dtypes.h"
#include "core/layout.h"
#include "onnx/import/operators.h"
#include "retape/ops.h"
#include "retape/ops/batch_norm.h"
#include "retape/ops/normalization.h"

namespace retape::onnx {
namespace {

double epsilon_of(const Call& call) { return call.real("epsilon", 1e-5); }

Tensors batch_normalization(const Call& call) {
  const Tensor x = call.shape(0).size() == 1 ? call[0].unsqueeze(1) : call[0];
  const auto like_x = [&](int input) { return call[input].to(computing_dtype(x.dtype())); };
  nn::BatchNormFunctionOptions options{like_x(1), like_x(2), call.flag("training_mode")};
  options.eps = epsilon_of(call);
  if (!options.training) {
    return {nn::batch_norm(x, like_x(3).detach(), like_x(4).detach(), options).view(call.shape(0))};
  }
  const Tensor y = nn::batch_norm(x, {}, {}, options);
  Dims others = identity_order(x.dim());
  others.erase(1);
  const double share = 1 - call.real("momentum", 0.9);
  const auto moved = [&](int input, const Tensor& present) {
    return lerp(call[input], present.to(call.dtype(input)), share);
  };
  return {y.view(call.shape(0)), moved(3, mean(x, others)),
          moved(4, var(x, others, {.correction = 0}))};
}

// The scale and the bias may broadcast, which our op leaves to others.
template <bool centres>
Tensors layer_normalization(const Call& call) {
  const Tensor x = call[0];
  const int64_t axis = call.axis(-1);
  const Shape row(x.shape().begin() + axis, x.shape().end());
  const double eps = epsilon_of(call);
  const Tensor scale = call[1];
  const Tensor bias = call.optional(2);
  const auto fits = [&](const Tensor& t) {
    return !t.defined() || (t.shape() == row && t.dtype() == x.dtype());
  };
  const auto normalised = [&](const Tensor& weight, const Tensor& shift) {
    return centres ? nn::layer_norm(x, row, {weight, shift, eps})
                   : nn::rms_norm(x, row, {weight, eps});
  };
  Tensor y;
  if (fits(scale) && fits(bias)) {
    y = normalised(scale, bias);
  } else {
    y = normalised({}, {}) * scale;
    if (bias.defined()) y = y + bias;
  }
  if (!call.wants(1) && !call.wants(2)) return {y};
  const Dims all = identity_order(x.dim());
  const Dims axes(all.begin() + axis, all.end());
  const Tensor wide =
      x.to(call.present(dtype_with_code(call.integer("stash_type", 1)).value_or(float32)));
  return {y, mean(wide, axes, {.keepdim = true}), rsqrt(var(wide, axes, {0, true}) + eps)};
}

Tensor group_normalization(const Call& call) {
  const Tensor x = call[0];
  const int64_t groups = call.attribute<int64_t>("num_groups");
  // Before opset 21, there is a scale and a bias for each group.
  const auto per_channel = [&](int input) {
    const bool is_spread = call.run_context.opset >= 21 || groups < 1;
    return is_spread ? call[input] : repeat_interleave(call[input], x.size(1) / groups);
  };
  return nn::group_norm(x, groups, {per_channel(1), per_channel(2), epsilon_of(call)});
}

Tensor instance_normalization(const Call& call) {
  const Tensor x = call[0];
  return nn::group_norm(x, x.size(1), {call[1], call[2], epsilon_of(call)});
}

}  // namespace

Operators norm_operators() {
  return {
      {"BatchNormalization", "xxxbb", batch_normalization, "epsilon momentum training_mode"},
      {"LayerNormalization", "xxx", layer_normalization<true>, "axis epsilon stash_type"},
      {"RMSNormalization", "xx", layer_normalization<false>, "axis epsilon stash_type"},
      {"GroupNormalization", "xxx", group_normalization, "epsilon num_groups stash_type"},
      {"InstanceNormalization", "xxx", instance_normalization, "epsilon"},
  };
}

}  // namespace retape::onnx
