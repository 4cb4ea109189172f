// One op transforms one axis, and its gradient is the same op in the other direction.
#include "retape/fft.h"

#include <cmath>

#include "core/fail.h"
#include "ops/pointwise.h"
#include "retape/ops/elementwise.h"
#include "retape/ops/shape.h"

namespace retape::fft {
namespace {

// A contiguous tensor as (outer, terms, inner, parts).
Layout as_lines(const Tensor& x, int64_t axis) {
  const Shape& shape = x.shape();
  const int64_t parts = x.is_complex() ? 2 : 1;
  Layout lines = dense_layout(real_dtype(x.dtype()),
                              {product({shape.begin(), shape.begin() + axis}), shape[axis],
                               product({shape.begin() + axis + 1, shape.end()}), parts});
  lines.offset = x.storage_offset() * parts;
  return lines;
}

struct Fourier : LinearOp {
  std::string_view name;
  kernel::Fourier how;
  int64_t axis;
  int64_t terms;  // Of the result.
  Dtype dtype;

  void attributes(Attributes& visit) {
    visit("length", how.length);
    visit("scale", how.scale);
    visit("inverse", how.inverse);
    visit("mirrored", how.mirrored);
    visit("axis", axis);
    visit("terms", terms);
  }

  TensorType type(const Tensor& x) const {
    TensorType result{dtype, x.shape()};
    result.shape[axis] = terms;
    return result;
  }

  void launch(const Tensor& result, const Tensor& x) const {
    const Tensor dense = x.contiguous();
    Launch(name, how)
        .write(result, as_lines(result, axis))
        .read(dense, as_lines(dense, axis))
        .run();
  }

  Tensor gradient(const Backward& pass, int /*input*/) const {
    const TensorType& input = pass.input_type(0);
    Fourier adjoint{{}, name, how, axis, input.shape[axis], input.dtype};
    adjoint.how.inverse = !how.inverse;
    return apply(adjoint, pass.grad());
  }

  Tensor batched(const Batch& batch) const {
    return apply(Fourier{{}, name, how, axis + 1, terms, dtype}, batch[0]);
  }
};

struct Transform {
  std::string_view name;
  bool inverse;
  bool has_real_signal;  // On the last of its axes, the spectrum is then halved.

  Tensor operator()(const Tensor& input, const AxesOptions& options) const {
    Tensor x = checked(input);
    const Shape axes = axes_of(x, options);
    if (axes.empty() && has_real_signal) fail<ShapeError>(name, ": there is no axis to transform");
    if (axes.empty()) return x.is_complex() ? x.clone() : x.to(complex_dtype(x.dtype()));
    // The halved axis comes next to the real signal: first in a transform from real values, and
    // last in a transform to them.
    const int64_t last = axes.size() - 1;
    for (int64_t step = 0; step <= last; ++step) {
      const int64_t i = inverse ? step : last - step;
      const bool is_given = options.s && (*options.s)[i] != -1;
      const bool is_halved = has_real_signal && i == last;
      const int64_t size = x.size(axes[i]);
      const int64_t length = is_given               ? (*options.s)[i]
                             : is_halved && inverse ? 2 * (size - 1)
                                                    : size;
      x = along(x, axes[i], length, is_halved, options.norm);
    }
    return x;
  }

  Tensor operator()(const Tensor& x, const Options& options) const {
    if (!options.n) return (*this)(x, AxesOptions{{}, Shape{options.dim}, options.norm});
    check_length(*options.n);
    return (*this)(x, AxesOptions{Shape{*options.n}, Shape{options.dim}, options.norm});
  }

  Tensor checked(const Tensor& x) const {
    if (is_half(x.dtype())) {
      fail<DtypeError>(name, ": ", x.dtype(), " is not supported. Convert it with float().");
    }
    if (has_real_signal && !inverse && x.is_complex()) {
      fail<DtypeError>(name, ": the signal must be real, but it is ", x.dtype());
    }
    const Tensor inexact = x.is_complex() ? x : to_floating(x);
    return has_real_signal && inverse ? inexact.to(complex_dtype(inexact.dtype())) : inexact;
  }

  void check_length(int64_t length) const {
    require_known(name, length);
    if (length < 1) fail<ShapeError>(name, ": the length must be at least 1, but it is ", length);
  }

  Shape axes_of(const Tensor& x, const AxesOptions& options) const {
    const int64_t count = options.dim ? options.dim->size()
                          : options.s ? options.s->size()
                                      : x.dim();
    if (options.s && options.s->size() != count) {
      fail<ShapeError>(name, ": s ", *options.s, " and dim ", *options.dim, " differ in length");
    }
    Shape axes;
    for (int64_t i = 0; i < count; ++i) {
      axes.push_back(existing_axis(name, options.dim ? (*options.dim)[i] : i - count, x.dim()));
    }
    Axes::of(name, axes, x.dim());  // It refuses repeats.
    return axes;
  }

  Tensor along(const Tensor& x, int64_t axis, int64_t length, bool is_halved, Norm norm) const {
    check_length(length);
    const auto n = static_cast<double>(length);
    const bool divides = inverse == (norm == Norm::backward);
    const double scale = norm == Norm::ortho ? 1 / std::sqrt(n) : divides ? 1 / n : 1;
    const int64_t spectrum = is_halved ? length / 2 + 1 : length;
    const bool gives_real = is_halved && inverse;
    const Fourier op{{},
                     name,
                     {length, scale, inverse, gives_real},
                     axis,
                     inverse ? length : spectrum,
                     gives_real ? real_dtype(x.dtype()) : complex_dtype(x.dtype())};
    const int64_t wanted = inverse ? spectrum : length;
    return apply(op, x.size(axis) > wanted ? x.narrow(axis, 0, wanted) : x);
  }
};

AxesOptions in_a_plane(AxesOptions options) {
  if (!options.dim) options.dim = Shape{-2, -1};
  return options;
}

Tensor rolled_by_half(std::string_view op, const Tensor& x, const Dims& dim, int64_t direction) {
  const Dims axes = dim.empty() ? Dims(identity_order(x.dim())) : dim;
  Dims shifts;
  for (const int64_t axis : axes) {
    shifts.push_back(direction * (x.size(existing_axis(op, axis, x.dim())) / 2));
  }
  return axes.empty() ? x.clone() : roll(x, shifts, axes);
}

// The first `count` frequencies, which are negative from the term `turn` on.
Tensor frequencies(std::string_view op, int64_t n, double d, int64_t count, int64_t turn,
                   const TensorOptions& options) {
  if (n < 0) fail<ShapeError>(op, ": n cannot be negative, but it is ", n);
  const Dtype dtype = options.dtype.value_or(get_default_dtype());
  check_floating(op, real_dtype(dtype));
  const Tensor k = arange(count, {float64, options.device});
  return (where(k < turn, k, k - n) / (static_cast<double>(n) * d))
      .to(dtype)
      .requires_grad_(options.requires_grad);
}

}  // namespace

Tensor fft(const Tensor& x, const Options& options) {
  return Transform{"fft", false, false}(x, options);
}
Tensor ifft(const Tensor& x, const Options& options) {
  return Transform{"ifft", true, false}(x, options);
}
Tensor rfft(const Tensor& x, const Options& options) {
  return Transform{"rfft", false, true}(x, options);
}
Tensor irfft(const Tensor& x, const Options& options) {
  return Transform{"irfft", true, true}(x, options);
}

Tensor fftn(const Tensor& x, const AxesOptions& options) {
  return Transform{"fftn", false, false}(x, options);
}
Tensor ifftn(const Tensor& x, const AxesOptions& options) {
  return Transform{"ifftn", true, false}(x, options);
}
Tensor rfftn(const Tensor& x, const AxesOptions& options) {
  return Transform{"rfftn", false, true}(x, options);
}
Tensor irfftn(const Tensor& x, const AxesOptions& options) {
  return Transform{"irfftn", true, true}(x, options);
}

Tensor fft2(const Tensor& x, const AxesOptions& options) {
  return Transform{"fft2", false, false}(x, in_a_plane(options));
}
Tensor ifft2(const Tensor& x, const AxesOptions& options) {
  return Transform{"ifft2", true, false}(x, in_a_plane(options));
}
Tensor rfft2(const Tensor& x, const AxesOptions& options) {
  return Transform{"rfft2", false, true}(x, in_a_plane(options));
}
Tensor irfft2(const Tensor& x, const AxesOptions& options) {
  return Transform{"irfft2", true, true}(x, in_a_plane(options));
}

Tensor fftshift(const Tensor& x, const Dims& dim) { return rolled_by_half("fftshift", x, dim, 1); }
Tensor ifftshift(const Tensor& x, const Dims& dim) {
  return rolled_by_half("ifftshift", x, dim, -1);
}

Tensor fftfreq(int64_t n, double d, const TensorOptions& options) {
  return frequencies("fftfreq", n, d, n, n - n / 2, options);
}
Tensor rfftfreq(int64_t n, double d, const TensorOptions& options) {
  return frequencies("rfftfreq", n, d, n / 2 + 1, n / 2 + 1, options);
}

}  // namespace retape::fft
