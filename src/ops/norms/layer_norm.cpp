// Layer and RMS normalisation, which differ only in whether the mean is taken off.

#include "core/dtypes.h"
#include "core/fail.h"
#include "core/sizes.h"
#include "dispatch/as_result.h"
#include "ops/norms/affine.h"
#include "ops/pointwise.h"
#include "ops/precision.h"
#include "retape/creation.h"
#include "retape/ops.h"
#include "retape/ops/normalization.h"

namespace retape::nn {
namespace {

// A dense tensor as rows along its last axis.
Layout as_rows(const Tensor& x) {
  const Shape& shape = x.shape();
  return *reshaped(layout_of(x), {product({shape.begin(), shape.end() - 1}), shape.back()});
}

// The gradients of weight and bias are summed in parts of the rows: short ones, to keep the
// rounding small, and enough of them for threads to share a few long rows.
int64_t parts_for(int64_t rows, int64_t length) {
  return std::max(ceil_div(rows, 128), std::min({rows, int64_t{16}, rows * length / 8192}));
}

// Along the last axis. The inputs are x, the weight and the bias.
struct LayerNorm : Op {
  std::string_view name;
  kernel::LayerNorm norm;

  void attributes(Attributes& visit) { visit("eps", norm.eps); }

  static TensorType type(const Tensor& x, const Tensor& /*weight*/, const Tensor& /*bias*/) {
    return type_of(x);
  }

  void launch(const Tensor& result, const Tensor& x, const Tensor& weight,
              const Tensor& bias) const {
    const Tensor dense = x.contiguous();
    Launch launch(name, norm);
    launch.write(result, as_rows(result)).read(dense, as_rows(dense));
    if (weight.defined()) launch.read(weight.contiguous());
    if (bias.defined()) launch.read(bias.contiguous());
    launch.run();
  }

  static Saves saves(int /*input*/) { return Saves::input(0) | Saves::input(1); }

  static Tensor row_mean(const Tensor& rows) { return mean(rows, -1, {.keepdim = true}); }
  Tensor centred(const Tensor& t) const { return norm.centres ? t - row_mean(t) : t; }

  // The normalised input u, and the product of its Jacobian, which is symmetric, with h.
  std::pair<Tensor, Tensor> linearised(const Tensor& x, const Tensor& h) const {
    // Centring twice removes what the rounding of a large mean has left.
    const Tensor deviation = centred(centred(x));
    const Tensor scale = rsqrt(row_mean(square(deviation)) + norm.eps);
    const Tensor u = deviation * scale;
    return {u, h.defined() ? scale * (centred(h) - u * row_mean(h * u)) : h};
  }

  void gradients(Backward& pass) const {
    const Tensor& g = pass.grad();
    const auto [u, dx] = linearised(pass.input(0), times(g, pass.input(1)));
    pass.give(0, dx);
    if (pass.wants(1)) pass.give(1, g * u);
    pass.give(2, g);
  }

  Tensor tangent(const Forward& forward) const {
    const Tensors& t = forward.tangents;
    const auto [u, du] = linearised(forward.inputs[0], t[0]);
    return affine_tangent(u, du, forward.inputs[1], t[1], t[2]);
  }

  Tensor batched(const Batch& batch) const {
    if (!batch.is_batched[1] && !batch.is_batched[2]) {
      return apply(*this, batch[0], batch[1], batch[2]);
    }
    const Tensor u =
        apply(LayerNorm{{}, name, {norm.eps, norm.centres}}, batch[0], Tensor(), Tensor());
    return plus(times(u, batch.aligned(1, batch.rank(0))), batch.aligned(2, batch.rank(0)));
  }

  void fused_gradients(Backward& pass) const {
    const Tensor x = pass.input(0).contiguous();
    const Tensor weight = pass.input(1);
    const Tensor g = pass.grad().contiguous();
    const Layout rows = as_rows(x);
    const TensorType parts{x.dtype(), {parts_for(rows.shape[0], rows.shape[1]), rows.shape[1]}};
    const auto grads = allocate(name, std::array{type_of(x), parts, parts}, x.device());

    Launch launch(norm.centres ? "layer_norm_backward" : "rms_norm_backward",
                  kernel::LayerNormBackward{norm});
    launch.write(grads[0], as_rows(grads[0])).write(grads[1]).write(grads[2]);
    launch.read(g, as_rows(g)).read(x, rows);
    if (weight.defined()) launch.read(weight.contiguous());
    launch.run();
    for (int input = 0; input < 3; ++input) pass.give(input, grads[input]);
  }
};

void check_rows(std::string_view op, const Tensor& x, const Shape& normalized_shape) {
  check_floating(op, x.dtype());
  if (normalized_shape.empty()) fail<ShapeError>(op, ": the normalized shape needs an axis");
  const Shape& shape = x.shape();
  if (x.dim() < normalized_shape.size() ||
      !unify(Shape(shape.end() - normalized_shape.size(), shape.end()), normalized_shape)) {
    fail<ShapeError>(op, ": the input ", shape, " must end in the normalized shape ",
                     normalized_shape);
  }
}

void check_parameter(std::string_view op, std::string_view role, const Tensor& parameter,
                     const TensorType& expected) {
  if (!parameter.defined()) return;
  if (!unify(parameter.shape(), expected.shape)) {
    fail<ShapeError>(op, ": the ", role, " ", parameter.shape(), " must have the normalized shape ",
                     expected.shape);
  }
  if (parameter.dtype() != expected.dtype) {
    fail<DtypeError>(op, ": the input is ", expected.dtype, ", but the ", role, " is ",
                     parameter.dtype(), ". Convert one of them.");
  }
}

Tensor run_layer_norm(std::string_view name, bool centres, const Tensor& x,
                      const Shape& normalized_shape, const LayerNormFunctionOptions& options) {
  const auto& [weight, bias, eps] = options;
  if (is_half(x)) {
    return in_float32(sum_dtype_of(x), run_layer_norm, name, centres, x, normalized_shape,
                      LayerNormFunctionOptions{widened(weight), widened(bias), eps});
  }
  check_rows(name, x, normalized_shape);
  check_parameter(name, "weight", weight, {x.dtype(), normalized_shape});
  check_parameter(name, "bias", bias, {x.dtype(), normalized_shape});

  const LayerNorm op{{}, name, {eps, centres, weight.defined(), bias.defined()}};
  const int64_t axes = normalized_shape.size();
  if (axes == 1) return apply(op, x, weight, bias);
  const auto merged = [&](const Tensor& t) { return t.defined() ? flatten(t, -axes) : t; };
  return as_result(apply(op, merged(x), merged(weight), merged(bias)).view(x.shape()));
}

}  // namespace

Tensor layer_norm(const Tensor& x, const Shape& normalized_shape,
                  const LayerNormFunctionOptions& options) {
  return run_layer_norm("layer_norm", true, x, normalized_shape, options);
}

Tensor rms_norm(const Tensor& x, const Shape& normalized_shape,
                const RMSNormFunctionOptions& options) {
  const double epsilon = limits_of(computing_dtype(x.dtype())).epsilon;
  return run_layer_norm("rms_norm", false, x, normalized_shape,
                        {.weight = options.weight, .eps = options.eps.value_or(epsilon)});
}

}  // namespace retape::nn
