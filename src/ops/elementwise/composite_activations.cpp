// The activations that are a few other ops, which a plan fuses.
#include "core/fail.h"
#include "core/sizes.h"
#include "ops/in_place.h"
#include "ops/pointwise.h"
#include "ops/precision.h"
#include "retape/ops.h"
#include "retape/ops/activations.h"
#include "retape/random.h"

namespace retape::nn {
namespace {

// `function(x)`, rounded once, and written into x if `inplace`.
Tensor composite(std::string_view op, const Tensor& x, bool inplace,
                 const std::function<Tensor(const Tensor&)>& function) {
  check_floating(op, x.dtype());
  const auto compute = [&] { return in_float32(x.dtype(), function, x); };
  return inplace ? in_place(op, x, compute) : compute();
}

}  // namespace

Tensor celu(const Tensor& x, const EluOptions& options) {
  const double alpha = options.alpha;
  if (alpha == 0) fail<ValueError>("celu: alpha must not be zero");
  if (alpha == 1 && x.is_floating_point()) return elu(x, options);
  return composite("celu", x, options.inplace, [&](const Tensor& t) {
    return where(t > 0, t, alpha * expm1(clamp_max(t, 0) / alpha));
  });
}

Tensor selu(const Tensor& x, const InplaceOptions& options) {
  return composite("selu", x, options.inplace, [](const Tensor& t) {
    return 1.0507009873554805 * elu(t, {.alpha = 1.6732632423543772});
  });
}

Tensor mish(const Tensor& x, const InplaceOptions& options) {
  return composite("mish", x, options.inplace,
                   [](const Tensor& t) { return t * tanh(softplus(t)); });
}

Tensor softsign(const Tensor& x) {
  return composite("softsign", x, false, [](const Tensor& t) { return t / (1 + abs(t)); });
}

Tensor tanhshrink(const Tensor& x) {
  return composite("tanhshrink", x, false, [](const Tensor& t) { return t - tanh(t); });
}

Tensor threshold(const Tensor& x, Scalar threshold, Scalar value, const InplaceOptions& options) {
  check_fits("threshold", value, x.dtype());
  const Tensor is_low = x <= threshold;
  return options.inplace ? x.masked_fill_(is_low, value) : masked_fill(x, is_low, value);
}

Tensor glu(const Tensor& x, const GluOptions& options) {
  const int64_t axis = existing_axis("glu", options.dim, x.dim());
  const int64_t half = x.size(axis) / 2;
  if (x.size(axis) % 2 != 0) {
    fail<ShapeError>("glu: axis ", axis, " of ", x.shape(), " must have an even size");
  }
  return composite("glu", x, false, [&](const Tensor& t) {
    const std::vector<Tensor> halves = split_with_sizes(t, {half, half}, axis);
    return halves[0] * sigmoid(halves[1]);
  });
}

Tensor softmin(const Tensor& x, int64_t dim) {
  check_floating("softmin", x.dtype());
  return softmax(-x, wrap_axis("softmin", dim, x.dim()));
}

Tensor gumbel_softmax(const Tensor& logits, const GumbelSoftmaxOptions& options) {
  constexpr std::string_view op = "gumbel_softmax";
  if (is_half(logits)) return in_float32(sum_dtype_of(logits), gumbel_softmax, logits, options);
  check_floating(op, logits.dtype());
  if (!(options.tau > 0)) fail<ValueError>(op, ": tau must be positive, but it is ", options.tau);
  const int64_t axis = wrap_axis(op, options.dim, logits.dim());
  // A draw of 0 would give noise of -inf.
  const Tensor uniform = clamp_min(rand_like(logits), limits_of(logits.dtype()).tiny);
  const Tensor soft = softmax((logits - log(-log(uniform))) / options.tau, axis);
  if (!options.hard) return soft;
  const Tensor chosen = scatter(zeros_like(soft), axis, argmax(soft, axis, {.keepdim = true}), 1);
  return chosen + (soft - soft.detach());
}

}  // namespace retape::nn
