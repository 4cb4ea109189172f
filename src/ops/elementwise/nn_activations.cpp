// Each gradient is one formula. One that has only g and x can be the epilogue of a product.
#include "retape/ops/activations.h"

#include <numbers>

#include "core/fail.h"
#include "core/sizes.h"
#include "ops/in_place.h"
#include "ops/pointwise.h"
#include "ops/precision.h"
#include "retape/ops/elementwise.h"

namespace retape::nn {
namespace {

// `pointwise`, written into the first operand if `inplace`.
template <class Formula, class... Lambdas>
Tensor activate(std::string_view op, bool inplace, std::initializer_list<TensorOrScalar> operands,
                Lambdas... derivatives) {
  const Tensor& x = *operands.begin()->tensor();
  if (Formula::typing == kernel::Typing::real) check_floating(op, x.dtype());
  const auto compute = [&] { return pointwise<Formula>(op, operands, derivatives...); };
  return inplace ? in_place<Formula>(op, x, operands, compute) : compute();
}

Tensor leaky_relu_backward(const Tensor& g, const Tensor& x, const Tensor& slope) {
  return pointwise<kernel::LeakyReluBackward>(
      {g, x, slope}, [](Grad h, Second x, Third slope) { return leaky_relu_backward(h, x, slope); },
      zero_derivative, [](Grad h, First g, Second x) { return where(x > 0, 0, h * g); });
}

Tensor leak(std::string_view op, const Tensor& x, const TensorOrScalar& slope, bool inplace) {
  return activate<kernel::LeakyRelu>(
      op, inplace, {x, slope},
      [](Grad g, First x, Second slope) { return leaky_relu_backward(g, x, slope); },
      [](Grad g, First x) { return where(x > 0, 0, g * x); });
}

Tensor shrink_backward(const Tensor& g, const Tensor& x, const Tensor& lambd) {
  return pointwise<kernel::ShrinkBackward>(
      {g, x, lambd}, [](Grad h, Second x, Third lambd) { return shrink_backward(h, x, lambd); },
      zero_derivative, no_derivative);
}

template <class Formula>
Tensor shrink(const Tensor& x, const TensorOrScalar& lambd) {
  return activate<Formula>(
      Formula::name, false, {x, lambd},
      [](Grad g, First x, Second lambd) { return shrink_backward(g, x, lambd); }, no_derivative);
}

Tensor elu_backward(const Tensor& g, const Tensor& x, const Tensor& alpha) {
  return pointwise<kernel::EluBackward>(
      {g, x, alpha}, [](Grad h, Second x, Third alpha) { return elu_backward(h, x, alpha); },
      [](Grad h, First g, Second x, Third alpha) {
        return where(x < 0, elu_backward(h * g, x, alpha), 0);
      },
      no_derivative);
}

// The second derivative of x cdf(x).
Tensor gelu_curvature(const Tensor& x) {
  const Tensor squared = square(x);
  return exp(squared * -0.5) * (2 - squared) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
}

// The second derivative of x sigmoid(w(x)), from w and its first two derivatives.
Tensor gate_curvature(const Tensor& x, const Tensor& w, const TensorOrScalar& first,
                      const TensorOrScalar& second) {
  const Tensor s = sigmoid(w);
  return s * (1 - s) * (first * (2 + x * first * (1 - 2 * s)) + x * second);
}

Tensor gelu_tanh_curvature(const Tensor& x) {
  constexpr double linear = kernel::GeluTanh::linear;
  constexpr double cubic = kernel::GeluTanh::cubic;
  const Tensor squared = square(x);
  return gate_curvature(x, x * (linear + cubic * squared), linear + 3 * cubic * squared,
                        6 * cubic * x);
}

Tensor silu_curvature(const Tensor& x) { return gate_curvature(x, x, 1, 0); }

Tensor logsigmoid_curvature(const Tensor& x) { return -sigmoid(x) * sigmoid(-x); }

Tensor no_curvature(const Tensor& x) { return zeros_like(x); }

Tensor hardswish_curvature(const Tensor& x) { return (abs(x) < 3).to(x.dtype()) / 3; }

// g f'(x), where `curvature` is f''.
template <class Formula, Tensor (*curvature)(const Tensor&)>
Tensor times_slope(const Tensor& g, const Tensor& x) {
  return pointwise<Formula>(
      {g, x}, [](Grad h, Second x) { return times_slope<Formula, curvature>(h, x); },
      [](Grad h, First g, Second x) { return h * g * curvature(x); });
}

// An activation without parameters.
template <class Forward, class Backward, Tensor (*curvature)(const Tensor&)>
Tensor with_slope(std::string_view op, const Tensor& x, bool inplace = false) {
  return activate<Forward>(op, inplace, {x},
                           [](Grad g, First x) { return times_slope<Backward, curvature>(g, x); });
}

Tensor softplus_backward(const Tensor& g, const Tensor& x, const Tensor& threshold) {
  return pointwise<kernel::SoftplusBackward>(
      {g, x, threshold},
      [](Grad h, Second x, Third threshold) { return softplus_backward(h, x, threshold); },
      [](Grad h, First g, Second x, Third threshold) {
        return where(x < threshold, -h * g * logsigmoid_curvature(x), 0);
      },
      no_derivative);
}

Tensor hardtanh_backward(const Tensor& g, const Tensor& x, const Tensor& min, const Tensor& max) {
  return pointwise<kernel::HardtanhBackward>(
      {g, x, min, max},
      [](Grad h, Second x, Third min, Fourth max) { return hardtanh_backward(h, x, min, max); },
      zero_derivative, no_derivative, no_derivative);
}

Tensor saturate(std::string_view op, const Tensor& x, const HardtanhOptions& options) {
  const auto [min, max, inplace] = options;
  if (min > max) fail<ValueError>(op, ": min_val ", min, " must not be above max_val ", max);
  check_fits(op, min, x.dtype());
  check_fits(op, max, x.dtype());
  return activate<kernel::Clamp>(
      op, inplace, {x, constant(min, x.dtype()), constant(max, x.dtype())},
      [](Grad g, First x, Second min, Third max) { return hardtanh_backward(g, x, min, max); },
      no_derivative, no_derivative);
}

}  // namespace

Tensor leaky_relu(const Tensor& x, const LeakyReluOptions& options) {
  return leak("leaky_relu", x, options.negative_slope, options.inplace);
}

Tensor prelu(const Tensor& x, const Tensor& weight) {
  check_floating("prelu", x.dtype());
  if (product_dtype_of(weight) != product_dtype_of(x)) {
    fail<DtypeError>("prelu: the input is ", x.dtype(), ", but the weight is ", weight.dtype(),
                     ". Convert one of them.");
  }
  const int64_t slopes = weight.numel();
  if (weight.dim() > 1 || (slopes != 1 && (x.dim() < 2 || !unify(x.shape()[1], slopes)))) {
    fail<ShapeError>("prelu: the weight ", weight.shape(), " must have one slope, or one for each ",
                     "channel of the input ", x.shape());
  }
  Shape along = Shape::filled(x.dim(), 1);
  if (slopes != 1) along[1] = slopes;
  return leak("prelu", x, weight.to(x.dtype()).reshape(along), false);
}

Tensor elu(const Tensor& x, const EluOptions& options) {
  return activate<kernel::Elu>(
      "elu", options.inplace, {x, options.alpha},
      [](Grad g, First x, Second alpha) { return elu_backward(g, x, alpha); }, no_derivative);
}

Tensor gelu(const Tensor& x, const GeluOptions& options) {
  return options.approximate == Approximation::tanh
             ? with_slope<kernel::GeluTanh, kernel::GeluTanhBackward, gelu_tanh_curvature>("gelu",
                                                                                           x)
             : with_slope<kernel::Gelu, kernel::GeluBackward, gelu_curvature>("gelu", x);
}

Tensor silu(const Tensor& x, const InplaceOptions& options) {
  return with_slope<kernel::Silu, kernel::SiluBackward, silu_curvature>("silu", x, options.inplace);
}

Tensor logsigmoid(const Tensor& x) {
  return with_slope<kernel::Logsigmoid, kernel::LogsigmoidBackward, logsigmoid_curvature>(
      "logsigmoid", x);
}

Tensor softplus(const Tensor& x, const SoftplusOptions& options) {
  check_floating("softplus", x.dtype());
  if (options.beta != 1) {
    if (is_half(x))
      return in_float32(is_gpu(x.device()) ? sum_dtype_of(x) : x.dtype(), softplus, x, options);
    const Tensor scaled = x * options.beta;  // It may overflow where the result is x.
    return where(scaled > options.threshold, x,
                 softplus(scaled, {.threshold = options.threshold}) / options.beta);
  }
  return pointwise<kernel::Softplus>(
      {x, options.threshold},
      [](Grad g, First x, Second threshold) { return softplus_backward(g, x, threshold); },
      no_derivative);
}

Tensor hardtanh(const Tensor& x, const HardtanhOptions& options) {
  return saturate("hardtanh", x, options);
}

Tensor relu6(const Tensor& x, const InplaceOptions& options) {
  return saturate("relu6", x, {0, 6, options.inplace});
}

Tensor hardsigmoid(const Tensor& x, const InplaceOptions& options) {
  return with_slope<kernel::Hardsigmoid, kernel::HardsigmoidBackward, no_curvature>(
      "hardsigmoid", x, options.inplace);
}

Tensor hardswish(const Tensor& x, const InplaceOptions& options) {
  return with_slope<kernel::Hardswish, kernel::HardswishBackward, hardswish_curvature>(
      "hardswish", x, options.inplace);
}

Tensor hardshrink(const Tensor& x, const ShrinkOptions& options) {
  check_floating("hardshrink", x.dtype());
  return shrink<kernel::Hardshrink>(x, constant(options.lambd, x.dtype()));
}

Tensor softshrink(const Tensor& x, const ShrinkOptions& options) {
  const double lambd = options.lambd;
  if (!(lambd >= 0)) fail<ValueError>("softshrink: lambd must not be negative, but it is ", lambd);
  return shrink<kernel::Softshrink>(x, lambd);
}

}  // namespace retape::nn
