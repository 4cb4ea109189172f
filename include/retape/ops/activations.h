// Activations. All but `hardtanh`, `relu6` and `threshold` need a floating tensor.
#pragma once

#include "retape/tensor.h"

namespace retape::nn {

struct InplaceOptions {
  bool inplace = false;  ///< Write the result into the input.
};

struct LeakyReluOptions {
  double negative_slope = 0.01;
  bool inplace = false;
};

/// Gives `x` above zero, and `negative_slope * x` elsewhere.
Tensor leaky_relu(const Tensor& x, const LeakyReluOptions& options = {});

struct EluOptions {
  double alpha = 1;
  bool inplace = false;
};

/// The exponential linear unit: `x` above zero, and `alpha * (exp(x) - 1)` elsewhere.
Tensor elu(const Tensor& x, const EluOptions& options = {});

enum class Approximation { none, tanh };

struct GeluOptions {
  Approximation approximate = Approximation::none;
};

/// Multiplies `x` by the standard normal distribution function at `x`, or by its tanh
/// approximation.
Tensor gelu(const Tensor& x, const GeluOptions& options = {});

/// Computes `x * sigmoid(x)`, which is also known as swish.
Tensor silu(const Tensor& x, const InplaceOptions& options = {});

struct SoftplusOptions {
  double beta = 1;
  double threshold = 20;  ///< Where `beta * x` is above this, the result is `x`.
};

/// A smooth `relu`: `log(1 + exp(beta * x)) / beta`, which never overflows.
Tensor softplus(const Tensor& x, const SoftplusOptions& options = {});

/// Computes `log(sigmoid(x))`, and never overflows.
Tensor logsigmoid(const Tensor& x);

struct HardtanhOptions {
  double min_val = -1;
  double max_val = 1;
  bool inplace = false;
};

/// Limits each element to the range from `min_val` to `max_val`. The gradient on a bound is zero.
Tensor hardtanh(const Tensor& x, const HardtanhOptions& options = {});
/// Limits each element to the range from 0 to 6.
Tensor relu6(const Tensor& x, const InplaceOptions& options = {});

/// Gives `x` above zero, and `alpha * (exp(x / alpha) - 1)` elsewhere.
Tensor celu(const Tensor& x, const EluOptions& options = {});
/// Computes 1.0507 times `elu` with an alpha of 1.6733, which preserves a mean of 0 and a variance
/// of 1.
Tensor selu(const Tensor& x, const InplaceOptions& options = {});
/// Computes `x * tanh(softplus(x))` for each element.
Tensor mish(const Tensor& x, const InplaceOptions& options = {});
/// A piecewise linear sigmoid: `relu6(x + 3) / 6`.
Tensor hardsigmoid(const Tensor& x, const InplaceOptions& options = {});
/// A piecewise `silu`: `x * relu6(x + 3) / 6`.
Tensor hardswish(const Tensor& x, const InplaceOptions& options = {});
/// Computes `x / (1 + abs(x))` for each element.
Tensor softsign(const Tensor& x);
/// Computes `x - tanh(x)` for each element.
Tensor tanhshrink(const Tensor& x);

struct ShrinkOptions {
  double lambd = 0.5;
};

/// Gives zero where `abs(x) <= lambd`, and `x` elsewhere.
Tensor hardshrink(const Tensor& x, const ShrinkOptions& options = {});
/// Moves each element toward zero by `lambd`, and stops at zero.
Tensor softshrink(const Tensor& x, const ShrinkOptions& options = {});

/// Gives `x` where it is above `threshold`, and `value` elsewhere.
Tensor threshold(const Tensor& x, Scalar threshold, Scalar value,
                 const InplaceOptions& options = {});

/// A `leaky_relu` whose slopes `weight` can be learned: a single slope, or a slope for each channel
/// of (N, C, ...).
Tensor prelu(const Tensor& x, const Tensor& weight);

struct GluOptions {
  int64_t dim = -1;
};

/// The gated linear unit: splits the axis `dim` in two, and multiplies the first half by the
/// sigmoid of the second.
Tensor glu(const Tensor& x, const GluOptions& options = {});

/// Computes `softmax(-x)` along `dim`, so the smallest element gets the largest share.
Tensor softmin(const Tensor& x, int64_t dim);

struct GumbelSoftmaxOptions {
  double tau = 1;     ///< The temperature.
  bool hard = false;  ///< Give a one-hot draw, with the gradient of the soft draw.
  int64_t dim = -1;
};

/// A differentiable draw of a category: the softmax of the logits plus Gumbel noise.
Tensor gumbel_softmax(const Tensor& logits, const GumbelSoftmaxOptions& options = {});

}  // namespace retape::nn
