// Resizing, one axis after the other, by picking slices and mixing them.
#include <cmath>

#include "core/fail.h"
#include "core/sizes.h"
#include "ops/images/images.h"
#include "ops/pointwise.h"
#include "ops/precision.h"
#include "retape/ops.h"
#include "retape/ops/pooling.h"

namespace retape::nn {
namespace {

constexpr std::string_view op = "interpolate";

using Mode = InterpolateMode;

double triangle(double distance) { return std::max(1 - std::abs(distance), 0.); }

// Keys's cubic, whose slope at a distance of 1 is `a`.
double cubic(double distance, double a) {
  const double d = std::abs(distance);
  if (d >= 2) return 0;
  return d < 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : a * (d - 1) * (d - 2) * (d - 2);
}

struct Resizing {
  int64_t axis;
  int64_t from;
  int64_t to;
  double step;  // In the input, from one output to the next.

  // In float32, since rounding decides between neighbours, and should do so as it does in PyTorch.
  Tensor nearest(const Tensor& x, float offset) const {
    return index_select(x, axis, tabulate<int64_t>(op, to, [&](int64_t i) {
                          const float place =
                              (static_cast<float>(i) + offset) * static_cast<float>(step);
                          return std::min(static_cast<int64_t>(place), from - 1);
                        }));
  }

  // Where the centre of an output lies among the centres of the inputs.
  double centre(int64_t output, bool align_corners) const {
    const auto [i, last] = std::array{static_cast<double>(output), static_cast<double>(from - 1)};
    if (align_corners) return output == 0 ? 0 : i * last / static_cast<double>(to - 1);
    return (i + 0.5) * step - 0.5;
  }

  // A table of weights (..., to), as it broadcasts along the axis.
  Tensor spread(const Tensor& weights, Shape shape, const Tensor& x) const {
    for (int64_t later = axis + 1; later < x.dim(); ++later) shape.push_back(1);
    return weights.to(x.device()).to(x.dtype()).view(shape);
  }

  Tensor linear(const Tensor& x, bool align_corners) const {
    const auto place = [&](int64_t i) {
      return std::clamp(centre(i, align_corners), 0., static_cast<double>(from - 1));
    };
    const auto neighbours = [&](int64_t side) {
      return index_select(x, axis, tabulate<int64_t>(op, to, [&](int64_t i) {
                            return std::min(static_cast<int64_t>(place(i)) + side, from - 1);
                          }));
    };
    const Tensor weights =
        tabulate<double>(op, to, [&](int64_t i) { return std::fmod(place(i), 1); });
    return lerp(neighbours(0), neighbours(1), spread(weights, {to}, x));
  }

  struct Tap {
    int64_t place;
    double weight;
  };

  // Each output is the weighted mean of its taps, `tap(output, k)`.
  Tensor filtered(const Tensor& x, int64_t taps,
                  const std::function<Tap(int64_t, int64_t)>& tap) const {
    const int64_t count = element_count({taps, to});
    const Tensor places =
        tabulate<int64_t>(op, count, [&](int64_t i) { return tap(i % to, i / to).place; });
    const Tensor weights = tabulate<double>(op, count, [&](int64_t i) {
                             return tap(i % to, i / to).weight;
                           }).view({taps, to});
    const Tensor picked = unflatten(index_select(x, axis, places), axis, {taps, to});
    return sum(picked * spread(weights / sum(weights, 0), {taps, to}, x), axis);
  }

  // Beyond the edge, the last pixel repeats.
  Tensor bicubic(const Tensor& x, bool align_corners) const {
    return filtered(x, 4, [&](int64_t output, int64_t k) {
      const double at = centre(output, align_corners);
      const int64_t place = static_cast<int64_t>(std::floor(at)) - 1 + k;
      return Tap{std::clamp<int64_t>(place, 0, from - 1), cubic(at - place, -0.75)};
    });
  }

  // Pillow's filters, which are cut off at the edge.
  Tensor antialiased(const Tensor& x, bool is_cubic, bool align_corners) const {
    const double scale = align_corners ? centre(to > 1 ? 1 : 0, true) : step;
    const double width = std::max(scale, 1.);
    const double reach = width * (is_cubic ? 2 : 1);
    const int64_t taps = std::min(static_cast<int64_t>(2 * reach) + 1, from);
    return filtered(x, taps, [&](int64_t output, int64_t k) {
      const double at = scale * (output + 0.5) + 0.5;
      const int64_t place = std::max<int64_t>(static_cast<int64_t>(at - reach), 0) + k;
      const int64_t last = std::min(static_cast<int64_t>(at + reach), from) - 1;
      if (place > last) return Tap{last, 0};
      const double distance = (place + 1 - at) / width;
      return Tap{place, is_cubic ? cubic(distance, -0.5) : triangle(distance)};
    });
  }

  Tensor operator()(const Tensor& x, const InterpolateOptions& options) const {
    const Mode mode = options.mode;
    // As in PyTorch, only these two move the pixels by a factor that leaves the size as it is.
    const bool follows_factor =
        mode == Mode::nearest_exact || (mode == Mode::bicubic && !options.antialias);
    if (to == from && (step == 1 || !follows_factor)) return x;
    if (options.antialias) return antialiased(x, mode == Mode::bicubic, options.align_corners);
    if (mode == Mode::nearest) return nearest(x, 0);
    if (mode == Mode::nearest_exact) return nearest(x, 0.5);
    return mode == Mode::bicubic ? bicubic(x, options.align_corners)
                                 : linear(x, options.align_corners);
  }
};

// The number of spatial axes that a mode is for, or 0 for any.
int64_t axes_of(Mode mode) {
  if (mode == Mode::linear) return 1;
  if (mode == Mode::bilinear || mode == Mode::bicubic) return 2;
  return mode == Mode::trilinear ? 3 : 0;
}

void check(const Tensor& x, const InterpolateOptions& options) {
  const int64_t axes = x.dim() - 2;
  const int64_t expected = axes_of(options.mode);
  if (expected == 0 ? axes < 1 : axes != expected) {
    fail<ShapeError>(
        op, ": the input ", x.shape(), " must be (N, C, L) for linear, (N, C, H, W) ",
        "for bilinear and bicubic, (N, C, D, H, W) for trilinear, and else (N, C, ...)");
  }
  if (expected != 0 || options.mode == Mode::area) check_floating(op, x.dtype());
  if (expected == 0 && options.align_corners) {
    fail<ValueError>(op, ": nearest and area take no align_corners");
  }
  if (options.antialias && expected != 2) {
    fail<ValueError>(op, ": antialias is only for bilinear and bicubic");
  }
  const int64_t factors = std::ssize(options.scale_factor);
  if (options.size.empty() == (factors == 0))
    fail<ValueError>(op, ": give a size or a scale_factor, and not both");
  if (factors > 1 && factors != axes) {
    fail<ValueError>(op, ": there are ", factors, " scale factors for the ", axes,
                     " spatial axes of ", x.shape());
  }
}

Resizing resizing_of(const Tensor& x, int64_t axis, const InterpolateOptions& options) {
  Resizing resizing{axis, x.size(axis), 0, 0};
  const auto from = static_cast<double>(resizing.from);
  if (options.size.empty()) {
    const double factor = options.scale_factor[options.scale_factor.size() == 1 ? 0 : axis - 2];
    if (!(from * factor >= 1 && from * factor < 1e15)) {
      fail<ShapeError>(op, ": cannot scale the input ", x.shape(), " by ", factor);
    }
    resizing.to = static_cast<int64_t>(from * factor);
    if (!options.recompute_scale_factor) resizing.step = 1 / factor;
  } else {
    resizing.to = for_each_axis(op, "size", options.size, x.dim() - 2, 1)[axis - 2];
  }
  if (resizing.from == 0) fail<ShapeError>(op, ": there is nothing to resize in ", x.shape());
  if (resizing.step == 0) resizing.step = from / static_cast<double>(resizing.to);
  return resizing;
}

}  // namespace

Tensor interpolate(const Tensor& x, const InterpolateOptions& options) {
  check(x, options);
  if (options.mode == Mode::area) {
    Dims sizes;
    for (int64_t axis = 2; axis < x.dim(); ++axis)
      sizes.push_back(resizing_of(x, axis, options).to);
    if (sizes.size() == 1) return adaptive_avg_pool1d(x, sizes);
    return sizes.size() == 2 ? adaptive_avg_pool2d(x, sizes) : adaptive_avg_pool3d(x, sizes);
  }
  if (is_half(x) && (options.antialias || options.mode == Mode::bicubic)) {
    return in_float32(x.dtype(), interpolate, x, options);
  }
  // The last axis goes first: it is picked element by element, and an enlargement is still small.
  Tensor result = x;
  for (int64_t axis = x.dim() - 1; axis >= 2; --axis) {
    result = resizing_of(x, axis, options)(result, options);
  }
  return result.is_same(x) ? x.clone() : result;
}

}  // namespace retape::nn
