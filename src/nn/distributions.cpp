#include "retape/distributions.h"

#include <cmath>
#include <numbers>

#include "core/fail.h"
#include "core/sizes.h"
#include "ops/batches.h"
#include "ops/pointwise.h"
#include "ops/precision.h"
#include "ops/require.h"
#include "retape/autograd.h"
#include "retape/nn/activations.h"
#include "retape/nn/losses.h"
#include "retape/ops.h"
#include "retape/random.h"

namespace retape::distributions {
namespace {

const double log_root_two_pi = std::log(2 * std::numbers::pi) / 2;

void require_number(std::string_view op, std::string_view rule, const Tensor& x) {
  require(op, rule, !isnan(x), x);
}

const Tensor& parameter_of(const Chances& chances) {
  return chances.probs.defined() ? chances.probs : chances.logits;
}

Chances floating(std::string_view op, Chances chances) {
  if (chances.probs.defined() == chances.logits.defined()) {
    fail<ValueError>(op, ": give either probs or logits, and not both");
  }
  Tensor& parameter = chances.probs.defined() ? chances.probs : chances.logits;
  parameter = to_floating(parameter);
  return chances;
}

// Keeps probabilities off 0 and 1, so that their logits are finite.
Tensor clamped_probs(const Tensor& probs) {
  const double eps = limits_of(probs.dtype()).epsilon;
  return clamp(probs, eps, 1 - eps);
}

// p (log p - log q) for one outcome. It is 0 where p is, and otherwise infinite where q is 0.
Tensor divergence_term(const Tensor& p, const Tensor& log_p, const Tensor& q, const Tensor& log_q) {
  const Tensor never = p == 0;
  const Tensor gap = where(never | (q == 0), 0, log_p - log_q);
  return where(~never & (q == 0), INFINITY, p * gap);
}

}  // namespace

Normal::Normal(const TensorOrScalar& loc, const TensorOrScalar& scale, const NormalOptions& options)
    : validates_(options.validate_args) {
  const Dtype common = result_type(loc, scale);
  const Dtype dtype = is_floating_point(common) ? common : get_default_dtype();
  const auto as_tensor = [&](const TensorOrScalar& x, const TensorOrScalar& other) {
    const Device device = other.tensor() ? other.tensor()->device() : cpu;
    if (!x.tensor()) return full({}, x.number(), {dtype, device});
    return is_gpu(device) && x.tensor()->shape().empty() ? x.tensor()->to(device).to(dtype)
                                                         : x.tensor()->to(dtype);
  };
  loc_ = as_tensor(loc, scale);
  scale_ = as_tensor(scale, loc);
  if (validates_) {
    require_number("Normal", "loc must be a number", loc_);
    require("Normal", "scale must be positive", scale_ > 0, scale_);
  }
  const Shape shape = common_shape("Normal", loc_.shape(), scale_.shape());
  if (loc_.shape() != shape) loc_ = loc_.expand(shape);
  if (scale_.shape() != shape) scale_ = scale_.expand(shape);
}

Tensor Normal::variance() const { return square(scale_); }

Tensor Normal::sample(const Shape& sample_shape) const {
  const NoGrad no_grad;
  return rsample(sample_shape);
}

Tensor Normal::rsample(const Shape& sample_shape) const {
  const Shape shape = each_of(sample_shape, batch_shape());
  return addcmul(loc_, scale_, randn(shape, {.dtype = loc_.dtype(), .device = loc_.device()}));
}

Tensor Normal::standardized(const Tensor& value) const {
  if (validates_) require_number("Normal", "a value must be a number", value);
  return (value - loc_) / scale_;
}

Tensor Normal::log_prob(const Tensor& value) const {
  return -0.5 * square(standardized(value)) - log(scale_) - log_root_two_pi;
}

Tensor Normal::cdf(const Tensor& value) const {
  return 0.5 * (1 + erf(standardized(value) / std::numbers::sqrt2));
}

Tensor Normal::entropy() const { return log(scale_) + (0.5 + log_root_two_pi); }

Tensor kl_divergence(const Normal& p, const Normal& q) {
  const Tensor ratio = p.scale() / q.scale();
  return 0.5 * (square(ratio) + square((p.loc() - q.loc()) / q.scale()) - 1) - log(ratio);
}

Categorical::Categorical(const Chances& chances) : chances_(floating("Categorical", chances)) {
  auto& [probs, logits, validates] = chances_;
  if (parameter_of(chances_).dim() == 0) {
    fail<ShapeError>("Categorical: the last axis holds the categories, but there is no axis");
  }
  if (probs.defined()) {
    probs = probs / sum(probs, -1, {.keepdim = true});
    if (!validates) return;
    require("Categorical", "probs must be 0 or more, and not all 0", probs >= 0, probs);
  } else {
    logits = log_softmax(logits, -1);
    if (!validates) return;
    require_number("Categorical", "logits must be numbers below inf, and not all -inf", logits);
  }
}

Shape Categorical::batch_shape() const {
  const Shape& shape = parameter_of(chances_).shape();
  return {shape.begin(), shape.end() - 1};
}

Tensor Categorical::probs() const {
  return chances_.probs.defined() ? chances_.probs : exp(chances_.logits);
}

Tensor Categorical::logits() const {
  return chances_.logits.defined() ? chances_.logits : log(clamped_probs(chances_.probs));
}

Tensor Categorical::mode() const { return argmax(parameter_of(chances_), -1); }

Tensor Categorical::sample(const Shape& sample_shape) const {
  const NoGrad no_grad;
  const Tensor weights = probs();
  const Shape shape = each_of(sample_shape, batch_shape());
  const int64_t count = element_count(sample_shape);
  if (count == 0) return empty(shape, {int64, weights.device()});
  const Tensor rows = weights.reshape({element_count(batch_shape()), weights.shape().back()});
  return multinomial(rows, count, {.replacement = true}).t().reshape(shape);
}

Tensor Categorical::log_prob(const Tensor& value) const {
  const Tensor all = logits();
  const int64_t categories = resolve(all.shape().back());
  const Tensor index = value.to(int64);
  if (chances_.validate_args && !is_unknown(categories)) {
    require("Categorical", "a value must be the index of a category",
            (index >= 0) & (index < categories) & (index == value), value);
  }
  const Shape shape = common_shape("log_prob", value.shape(), batch_shape());
  return gather(all.expand(each_of(shape, {categories})), -1, index.expand(shape).unsqueeze(-1))
      .squeeze(-1);
}

Tensor Categorical::entropy() const {
  // A masked category has the logit -inf, and its term must be 0.
  const Tensor all = logits();
  return -sum(probs() * clamp_min(all, -limits_of(all.dtype()).max), -1);
}

Tensor kl_divergence(const Categorical& p, const Categorical& q) {
  return sum(divergence_term(p.probs(), p.logits(), q.probs(), q.logits()), -1);
}

Bernoulli::Bernoulli(const Chances& chances) : chances_(floating("Bernoulli", chances)) {
  const auto& [probs, logits, validates] = chances_;
  if (!validates) return;
  if (logits.defined()) {
    require_number("Bernoulli", "logits must be numbers", logits);
  } else {
    require("Bernoulli", "probs must be between 0 and 1", (probs >= 0) & (probs <= 1), probs);
  }
}

Shape Bernoulli::batch_shape() const { return parameter_of(chances_).shape(); }

Tensor Bernoulli::probs() const {
  return chances_.probs.defined() ? chances_.probs : sigmoid(chances_.logits);
}

Tensor Bernoulli::logits() const {
  if (chances_.logits.defined()) return chances_.logits;
  const Tensor p = clamped_probs(chances_.probs);
  return log(p) - log1p(-p);
}

Tensor Bernoulli::mode() const {
  const Tensor p = probs();
  return where(p == 0.5, NAN, (p > 0.5).to(p.dtype()));
}

Tensor Bernoulli::stddev() const { return sqrt(variance()); }

Tensor Bernoulli::variance() const {
  const Tensor p = probs();
  return p * (1 - p);
}

Tensor Bernoulli::sample(const Shape& sample_shape) const {
  const NoGrad no_grad;
  return bernoulli(probs().expand(each_of(sample_shape, batch_shape())));
}

Tensor Bernoulli::log_prob(const Tensor& value) const {
  if (chances_.validate_args) {
    require("Bernoulli", "a value must be 0 or 1", (value == 0) | (value == 1), value);
  }
  const Tensor x = logits();
  const Shape shape = common_shape("log_prob", value.shape(), x.shape());
  return -nn::binary_cross_entropy_with_logits(x.expand(shape), value.to(x.dtype()).expand(shape),
                                               {.reduction = nn::Reduction::none});
}

Tensor Bernoulli::entropy() const {
  return nn::binary_cross_entropy_with_logits(logits(), probs(),
                                              {.reduction = nn::Reduction::none});
}

Tensor kl_divergence(const Bernoulli& p, const Bernoulli& q) {
  const Tensor x = p.logits();
  const Tensor y = q.logits();
  return divergence_term(p.probs(), nn::logsigmoid(x), q.probs(), nn::logsigmoid(y)) +
         divergence_term(1 - p.probs(), nn::logsigmoid(-x), 1 - q.probs(), nn::logsigmoid(-y));
}

}  // namespace retape::distributions
