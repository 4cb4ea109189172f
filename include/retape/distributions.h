// Probability distributions. Parameters broadcast, and gradients flow to them.
#pragma once

#include "retape/tensor.h"

namespace retape::distributions {

struct NormalOptions {
  /// Throw a ValueError for a parameter or a value that is out of range, in a compiled step too.
  bool validate_args = true;
};

/// The normal distribution with mean `loc` and standard deviation `scale`.
class Normal {
 public:
  Normal(const TensorOrScalar& loc, const TensorOrScalar& scale, const NormalOptions& options = {});

  const Shape& batch_shape() const { return loc_.shape(); }
  const Tensor& loc() const { return loc_; }
  const Tensor& scale() const { return scale_; }
  Tensor mean() const { return loc_; }
  Tensor mode() const { return loc_; }
  Tensor stddev() const { return scale_; }
  Tensor variance() const;

  /// Draws in the shape (sample_shape..., batch_shape...), off the tape.
  Tensor sample(const Shape& sample_shape = {}) const;
  /// Draws as `loc + scale * noise`, so that gradients flow to the parameters.
  Tensor rsample(const Shape& sample_shape = {}) const;

  Tensor log_prob(const Tensor& value) const;
  Tensor cdf(const Tensor& value) const;
  Tensor entropy() const;

 private:
  Tensor standardized(const Tensor& value) const;

  Tensor loc_;
  Tensor scale_;
  bool validates_;
};

/// The parameter of a discrete distribution. Pass either `.probs` or `.logits`.
struct Chances {
  Tensor probs = {};
  Tensor logits = {};
  bool validate_args = true;
};

/// A distribution over the indices of the last axis: `Categorical({.logits = scores})`. Both
/// probabilities and logits are normalised.
class Categorical {
 public:
  explicit Categorical(const Chances& chances);

  Shape batch_shape() const;
  Tensor probs() const;
  Tensor logits() const;
  Tensor mode() const;

  /// int64 draws in the shape (sample_shape..., batch_shape...).
  Tensor sample(const Shape& sample_shape = {}) const;
  Tensor log_prob(const Tensor& value) const;
  Tensor entropy() const;

 private:
  Chances chances_;
};

/// A distribution that is 1 with the given probability, and otherwise 0: `Bernoulli({.probs = p})`.
class Bernoulli {
 public:
  explicit Bernoulli(const Chances& chances);

  Shape batch_shape() const;
  Tensor probs() const;
  Tensor logits() const;
  Tensor mean() const { return probs(); }
  /// NaN where both outcomes are as likely.
  Tensor mode() const;
  Tensor stddev() const;
  Tensor variance() const;

  /// Draws in the parameter's dtype, and in the shape (sample_shape..., batch_shape...).
  Tensor sample(const Shape& sample_shape = {}) const;
  Tensor log_prob(const Tensor& value) const;
  Tensor entropy() const;

 private:
  Chances chances_;
};

/// The mean of log p - log q under p, in the shape that the batch shapes broadcast to.
Tensor kl_divergence(const Normal& p, const Normal& q);
Tensor kl_divergence(const Categorical& p, const Categorical& q);
Tensor kl_divergence(const Bernoulli& p, const Bernoulli& q);

}  // namespace retape::distributions
