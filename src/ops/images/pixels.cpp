#include "retape/ops/pixels.h"

#include "core/fail.h"
#include "core/size_operations.h"
#include "cpu/images/bilinear.h"
#include "dispatch/as_result.h"
#include "ops/images/images.h"
#include "ops/on_host.h"
#include "ops/pointwise.h"
#include "ops/precision.h"
#include "retape/ops.h"
#include "retape/ops/activations.h"
#include "retape/ops/padding.h"

namespace retape::nn {
namespace {

// The windows over images of `height` and `width`.
struct Patches {
  Patches(std::string_view op, const Tensor& x, int64_t height, int64_t width,
          const Dims& kernel_size, const FoldOptions& options)
      : margins(for_each_axis(op, "padding", options.padding, 2, 0)),
        padded{computed(SizeOperation::add, height, 2 * margins[0]),
               computed(SizeOperation::add, width, 2 * margins[1])} {
    const Shape sizes = for_each_axis(op, "kernel_size", kernel_size, 2, 1);
    const Shape strides = for_each_axis(op, "stride", options.stride, 2, 1);
    const Shape dilations = for_each_axis(op, "dilation", options.dilation, 2, 1);
    for (const int axis : {0, 1}) {
      windows[axis] = {sizes[axis], strides[axis], margins[axis], dilations[axis]};
      counts.push_back(window_count(op, x, padded[axis], windows[axis]));
    }
  }

  int64_t taps() const { return windows[0].size * windows[1].size; }

  // The place in a padded channel of each tap of each window, with the windows last.
  Tensor places(Device device) const {
    const Tensor rows = window_places(windows[0], counts[0], device).t().unsqueeze(1).unsqueeze(3);
    const Tensor columns = window_places(windows[1], counts[1], device).t().unsqueeze(1);
    return flatten(rows * padded[1] + columns);
  }

  Shape margins;
  Shape padded;
  kernel::Windows windows;
  Shape counts;
};

// A copy of (..., C, H, W), whose last three axes are split into `parts`, put in `order`, and
// merged into `merged`.
Tensor regrouped(const Tensor& x, Shape parts, const Dims& order, const Shape& merged) {
  Shape shape(x.shape().begin(), x.shape().end() - 3);
  parts.insert(0, element_count(shape));
  for (const int64_t size : merged) shape.push_back(size);
  return as_result(x.reshape(parts).permute(order).clone().view(shape));
}

void check_factor(std::string_view op, const Tensor& x, int64_t factor) {
  for_each_axis(op, "the factor", factor, 1, 1);
  if (x.dim() >= 3) return;
  fail<ShapeError>(op, ": the input must be (..., C, H, W), but it is ", x.shape());
}

// The pixels along one axis that each point mixes, and their weights: (N, taps, points).
struct Stencil {
  Tensor places;
  Tensor weights;
};

// (N, C, pixels) -> (N, C, points). Many channels are worth moving last, where they are read as
// rows.
Tensor mixed(const Tensor& images, const Stencil& stencil) {
  const int64_t channels = resolve(images.shape()[1]);
  const Shape taps{stencil.places.shape()[1], stencil.places.shape()[2]};
  const Tensor places = flatten(stencil.places, 1);
  if (channels < 16) {
    const Tensor pixels = gather(images, 2, places.unsqueeze(1).expand({-1, channels, -1}));
    return sum(unflatten(pixels, 2, taps) * stencil.weights.unsqueeze(1), 2);
  }
  const Tensor rows = gather(images.transpose(1, 2).contiguous(), 1,
                             places.unsqueeze(2).expand({-1, -1, channels}));
  return sum(unflatten(rows, 1, taps) * stencil.weights.unsqueeze(3), 1)
      .transpose(1, 2)
      .contiguous();
}

// One axis of the image that `grid_sample` reads. Places count in pixels from the first centre.
struct SampledAxis {
  double size;
  const GridSampleOptions& options;

  // As the padding mode has it. On the border, the gradient is zero.
  Tensor brought_inside(Tensor place) const {
    if (options.padding_mode == GridPadding::zeros) return place;
    const double low = options.align_corners ? 0 : -0.5;
    const double span = size - 1 - 2 * low;
    if (options.padding_mode == GridPadding::reflection && span > 0) {
      const Tensor offset = place - low;
      const Tensor in_period = offset - 2 * span * floor(offset / (2 * span));
      place = where(in_period < span, in_period, 2 * span - in_period) + low;
    }
    return hardtanh(place, {0, size - 1});
  }

  // For `zeros`, the image has a margin of one pixel, which stands for all that is outside.
  Tensor index_of(const Tensor& pixel) const {
    const int margin = options.padding_mode == GridPadding::zeros ? 1 : 0;
    return clamp(where(isnan(pixel), 0, pixel) + margin, 0, size - 1 + 2 * margin).to(int64);
  }

  // `coordinate` is (N, 1, points).
  Stencil stencil(const Tensor& coordinate) const {
    const Tensor exact = options.align_corners ? (coordinate + 1) * ((size - 1) / 2)
                                               : (coordinate + 1) * (size / 2) - 0.5;
    if (options.mode == GridSampleMode::bicubic) return cubic_stencil(exact);
    const Tensor place = brought_inside(exact);
    if (options.mode == GridSampleMode::nearest) {
      // Ones, which give the grid a gradient of zero.
      return {index_of(round(place)), where(isnan(place), place, 1)};
    }
    const Tensor first = floor(place.detach());
    const Tensor t = place - first;
    return {index_of(cat({first, first + 1}, 1)), cat({1 - t, t}, 1)};
  }

  Stencil cubic_stencil(const Tensor& place) const {
    constexpr double a = -0.75;
    const auto near = [](const Tensor& d) { return ((a + 2) * d - (a + 3)) * d * d + 1; };
    const auto far = [](const Tensor& d) { return a * (d - 1) * square(d - 2); };
    const Tensor first = floor(place.detach());
    const Tensor t = place - first;
    return {index_of(brought_inside(cat({first - 1, first, first + 1, first + 2}, 1))),
            cat({far(t + 1), near(t), near(1 - t), far(2 - t)}, 1)};
  }
};

// Where nothing differentiates it, as in the augmentation of data.
struct SampleBilinear : ConstantOp {
  static constexpr std::string_view name = "grid_sample";
  bool align_corners;

  static bool takes(const Tensor& x, const Tensor& grid, const GridSampleOptions& options) {
    const bool is_followed =
        context.interpreter || (context.grad_enabled && (is_on_tape(x) || is_on_tape(grid)));
    return !is_followed && is_on_host(x) && x.dim() == 4 &&
           options.mode == GridSampleMode::bilinear && options.padding_mode == GridPadding::zeros;
  }

  void attributes(Attributes& visit) { visit("align_corners", align_corners); }

  static TensorType type(const Tensor& x, const Tensor& grid) {
    return {x.dtype(), {x.shape()[0], x.shape()[1], grid.shape()[1], grid.shape()[2]}};
  }

  void launch(const Tensor& result, const Tensor& x, const Tensor& grid) const {
    Launch launch(name, kernel::cpu::sample_bilinear(align_corners));
    launch.write(result).read(x.contiguous()).read(grid.contiguous()).run();
  }
};

void check_grid(const Tensor& x, const Tensor& grid, const GridSampleOptions& options) {
  constexpr std::string_view op = "grid_sample";
  check_floating(op, x.dtype());
  if (grid.dtype() != x.dtype()) {
    fail<DtypeError>(op, ": the input is ", x.dtype(), ", but the grid is ", grid.dtype(),
                     ". Convert one of them.");
  }
  const int64_t axes = x.dim() - 2;
  if ((axes != 2 && axes != 3) || grid.dim() != x.dim() || !unify(grid.shape().back(), axes) ||
      !unify(grid.shape()[0], x.shape()[0])) {
    fail<ShapeError>(op,
                     ": an input (N, C, H, W) takes a grid (N, H', W', 2), and (N, C, D, H, W) ",
                     "takes (N, D', H', W', 3), but they are ", x.shape(), " and ", grid.shape());
  }
  if (std::count(x.shape().begin() + 2, x.shape().end(), 0) > 0) {
    fail<ShapeError>(op, ": there is nothing to sample in ", x.shape());
  }
  if (axes == 3 && options.mode == GridSampleMode::bicubic) {
    fail<ValueError>(op, ": bicubic is only for two spatial axes");
  }
}

}  // namespace

Tensor unfold(const Tensor& x, const Dims& kernel_size, const FoldOptions& options) {
  const ImageForm form("unfold", 2, x);
  const Tensor images = form.images(x);
  const Shape& shape = images.shape();
  const Patches patches(form.op, x, shape[2], shape[3], kernel_size, options);
  const Shape& margins = patches.margins;
  const Tensor padded = pad(images, {margins[1], margins[1], margins[0], margins[0]});
  return form.result(index_select(flatten(padded, 2), 2, patches.places(x.device()))
                         .view({shape[0], element_count({shape[1], patches.taps()}),
                                element_count(patches.counts)}));
}

Tensor fold(const Tensor& x, const Dims& output_size, const Dims& kernel_size,
            const FoldOptions& options) {
  constexpr std::string_view op = "fold";
  if (is_half(x)) return in_float32(x.dtype(), fold, x, output_size, kernel_size, options);
  check_floating(op, x.dtype());
  const Shape size = for_each_axis(op, "output_size", output_size, 2, 1);
  const Patches patches(op, x, size[0], size[1], kernel_size, options);
  const int64_t count = product(patches.counts);
  if ((x.dim() != 2 && x.dim() != 3) || x.size(-2) % patches.taps() != 0 ||
      !unify(x.shape().back(), count)) {
    fail<ShapeError>(op, ": for the output_size ", size, ", the input must be (N, C * ",
                     patches.taps(), ", ", count, "), with or without N, but it is ", x.shape());
  }
  const Tensor terms = flatten(unflatten(x, -2, {x.size(-2) / patches.taps(), patches.taps()}), -2);
  Shape shape = terms.shape();
  shape.back() = product(patches.padded);
  const Tensor sums =
      index_add(zeros(shape, {x.dtype(), x.device()}), -1, patches.places(x.device()), terms);
  const Shape& margins = patches.margins;
  return pad(unflatten(sums, -1, patches.padded),
             {-margins[1], -margins[1], -margins[0], -margins[0]});
}

Tensor pixel_shuffle(const Tensor& x, int64_t upscale_factor) {
  const int64_t r = upscale_factor;
  check_factor("pixel_shuffle", x, r);
  if (x.size(-3) % (r * r) != 0) {
    fail<ShapeError>("pixel_shuffle: the channels of ", x.shape(), " must be a multiple of ",
                     r * r);
  }
  const int64_t channels = x.size(-3) / (r * r);
  const int64_t height = x.shape()[x.dim() - 2];
  const int64_t width = x.shape().back();
  return regrouped(x, {channels, r, r, height, width}, {0, 1, 4, 2, 5, 3},
                   {channels, element_count({height, r}), element_count({width, r})});
}

Tensor pixel_unshuffle(const Tensor& x, int64_t downscale_factor) {
  const int64_t r = downscale_factor;
  check_factor("pixel_unshuffle", x, r);
  const auto divided = [&](int64_t size) {
    if (!assume({size}, [r](const Shape& known) { return known[0] % r == 0; })) {
      fail<ShapeError>("pixel_unshuffle: the height and width of ", x.shape(),
                       " must be multiples of ", r);
    }
    return computed(SizeOperation::floor_divide, size, r);
  };
  const int64_t channels = x.shape()[x.dim() - 3];
  const int64_t height = divided(x.shape()[x.dim() - 2]);
  const int64_t width = divided(x.shape().back());
  return regrouped(x, {channels, height, r, width, r}, {0, 1, 3, 5, 2, 4},
                   {element_count({channels, r, r}), height, width});
}

Tensor grid_sample(const Tensor& x, const Tensor& grid, const GridSampleOptions& options) {
  if (is_half(x) || is_half(grid))
    return in_float32(sum_dtype_of(x), grid_sample, x, grid, options);
  check_grid(x, grid, options);
  if (SampleBilinear::takes(x, grid, options)) {
    return apply(SampleBilinear{{}, options.align_corners}, x, grid);
  }
  const int64_t axes = x.dim() - 2;
  const Tensor images =
      options.padding_mode == GridPadding::zeros ? pad(x, std::vector<int64_t>(2 * axes, 1)) : x;
  const std::vector<Tensor> coordinates = unbind(flatten(grid, 1, -2).unsqueeze(1), -1);

  // The taps of all axes together are each one's with each other's.
  Stencil all;
  for (int64_t axis = 2; axis < x.dim(); ++axis) {
    const Stencil own = SampledAxis{static_cast<double>(x.size(axis)), options}.stencil(
        coordinates[x.dim() - 1 - axis]);
    all =
        axis == 2
            ? own
            : Stencil{flatten(all.places.unsqueeze(2) * images.size(axis) + own.places.unsqueeze(1),
                              1, 2),
                      flatten(all.weights.unsqueeze(2) * own.weights.unsqueeze(1), 1, 2)};
  }
  return as_result(unflatten(mixed(flatten(images, 2), all), 2,
                             {grid.shape().begin() + 1, grid.shape().end() - 1}));
}

Tensor affine_grid(const Tensor& theta, const Shape& size, const AffineGridOptions& options) {
  constexpr std::string_view op = "affine_grid";
  if (is_half(theta)) return in_float32(sum_dtype_of(theta), affine_grid, theta, size, options);
  check_floating(op, theta.dtype());
  const int64_t axes = size.size() - 2;
  if ((axes != 2 && axes != 3) || !unify(theta.shape(), {size[0], axes, axes + 1})) {
    fail<ShapeError>(op,
                     ": a size (N, C, H, W) takes a theta (N, 2, 3), and (N, C, D, H, W) takes ",
                     "(N, 3, 4), but they are ", size, " and ", theta.shape());
  }
  const Shape counts = for_each_axis(op, "size", {size.begin() + 2, size.end()}, axes, 1);
  std::vector<Tensor> lines;
  for (const int64_t count : counts) {
    const double end = options.align_corners && count > 1 ? 1 : 1 - 1.0 / count;
    lines.push_back(linspace(-end, end, count, {theta.dtype(), theta.device()}));
  }
  std::vector<Tensor> coordinates = meshgrid(lines);
  std::ranges::reverse(coordinates);
  coordinates.push_back(ones_like(coordinates[0]));
  const WithoutAutocast exactly;
  const Tensor points = flatten(stack(coordinates, -1), 0, -2);
  return as_result(unflatten(matmul(points, theta, {.transpose_b = true}), 1, counts));
}

}  // namespace retape::nn
