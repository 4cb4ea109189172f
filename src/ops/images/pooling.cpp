#include "retape/ops/pooling.h"

#include <numeric>

#include "core/fail.h"
#include "core/sizes.h"
#include "dispatch/as_result.h"
#include "ops/images/images.h"
#include "ops/on_host.h"
#include "ops/precision.h"
#include "ops/rules.h"
#include "retape/creation.h"
#include "retape/ops.h"

namespace retape::nn {
namespace {

using kernel::Pool;
using kernel::Window;

constexpr int64_t most_taps = 1 << 24;  // They are numbered in floats.

// The places within its channel of the `taps` that max pooling chose in images of that width.
Tensor places_of(const Tensor& taps, const kernel::Windows& windows, int64_t width) {
  const auto along = [&](int axis, const Tensor& tap) {
    const Window& window = windows[axis];
    const Tensor starts =
        arange(taps.shape()[2 + axis], {.device = taps.device()}) * window.stride - window.padding;
    return tap.to(int64) * window.dilation + (axis == 0 ? starts.unsqueeze(1) : starts);
  };
  const Tensor row = floor(taps / windows[1].size);
  return along(0, row) * width + along(1, taps - row * windows[1].size);
}

// The elements of the images `x` at those taps.
Tensor at_taps(const Tensor& x, const Tensor& taps, const kernel::Windows& windows) {
  const Tensor places = places_of(taps, windows, x.shape()[3]);
  return gather(flatten(x, 2), 2, flatten(places, 2)).view(places.shape());
}

// What both ops have. The examples of a batch are more images to them.
struct Pooling {
  std::string_view name;
  Pool how;
  Shape shape;
  bool ceil_mode = false;  // It is part of the shape, and is kept for exporters.

  void attributes(Attributes& visit) {
    if (how.kind != Pool::Kind::adaptive) visit_fields(visit, how.windows);
    if (how.kind == Pool::Kind::average) {
      visit("counts_padding", how.counts_padding);
      visit("divisor", how.divisor);
    }
    if (ceil_mode) visit("ceil_mode", ceil_mode);
    visit("shape", shape);
  }

  Pooling of_all(const Batch& batch) const {
    Pooling all = *this;
    all.shape[0] = element_count({batch.size, shape[0]});
    return all;
  }
};

// The linear ones: an average, its transpose, and the transpose of picking the `taps`.
struct LinearPooling : LinearOp, Pooling {
  TensorType type(const Tensor& x, const Tensor& /*taps*/) const {
    return {x.dtype(), shape, format_of(x)};
  }

  void launch(const Tensor& result, const Tensor& x, const Tensor& taps) const {
    Launch launch(name, how);
    launch.write(result).read(dense_images(x));
    if (taps.defined()) launch.read(dense_images(taps));
    launch.run();
  }

  static Saves saves(int /*input*/) { return Saves::input(1); }

  Tensor gradient(const Backward& pass, int /*input*/) const {
    if (how.kind == Pool::Kind::max) return at_taps(pass.grad(), pass.input(1), how.windows);
    Pool transpose = how;
    transpose.is_backward = !how.is_backward;
    return apply(LinearPooling{{}, {"avg_pool_gradient", transpose, pass.input_shape(0)}},
                 pass.grad(), Tensor());
  }

  Tensor batched(const Batch& batch) const {
    const LinearPooling all{{}, of_all(batch)};
    return batch.unfolded(apply(all, batch.folded(0), batch.folded(1)), 0, shape[0]);
  }
};

// The results are the values and the chosen taps.
struct MaxPooling : Op, Pooling {
  std::array<TensorType, 2> type(const Tensor& x) const {
    const TensorType pooled{x.dtype(), shape, format_of(x)};
    return {pooled, pooled};
  }

  void launch(const std::array<Tensor, 2>& results, const Tensor& x) const {
    Launch(name, how).write(results[0]).read(dense_images(x)).write(results[1]).run();
  }

  static Saves saves(int /*input*/) { return Saves::output(1); }

  Tensor gradient(const Backward& pass, int /*input*/) const {
    Pool transpose = how;
    transpose.is_backward = true;
    return apply(LinearPooling{{}, {"max_pool_gradient", transpose, pass.input_shape(0)}},
                 pass.grad(), pass.output(1).detach());
  }

  Tensor tangent(const Forward& forward) const {
    return at_taps(forward.tangents[0], forward.outputs[1].detach(), how.windows);
  }

  std::array<Tensor, 2> batched(const Batch& batch) const {
    auto results = apply(MaxPooling{{}, of_all(batch)}, batch.folded(0));
    for (Tensor& result : results) result = batch.unfolded(result, 0, shape[0]);
    return results;
  }
};

void check_not_empty(const ImageForm& form, const Tensor& x) {
  if (std::count(x.shape().end() - form.axes, x.shape().end(), 0) > 0) {
    fail<ShapeError>(form.op, ": there is nothing to pool in ", x.shape());
  }
}

template <class Options>
kernel::Windows windows_of(const ImageForm& form, const Dims& kernel_size, const Options& options,
                           const Dims& dilation) {
  const auto sizes = form.pair("kernel_size", kernel_size, 1, 1);
  const auto strides = options.stride.empty() ? sizes : form.pair("stride", options.stride, 1, 1);
  const auto paddings = form.pair("padding", options.padding, 0, 0);
  const auto dilations = form.pair("dilation", dilation, 1, 1);
  if (2 * paddings[0] > sizes[0] || 2 * paddings[1] > sizes[1]) {
    fail<ValueError>(form.op, ": the padding ", options.padding,
                     " must be at most half of the kernel_size ", kernel_size);
  }
  return {Window{sizes[0], strides[0], paddings[0], dilations[0]},
          Window{sizes[1], strides[1], paddings[1], dilations[1]}};
}

Shape pooled_shape(const ImageForm& form, const Tensor& x, const Tensor& images,
                   std::span<const Window> windows, bool ceil_mode) {
  check_not_empty(form, x);
  Shape shape = resolve(images.shape());
  for (int axis = 0; axis < std::ssize(windows); ++axis) {
    const Window& window = windows[axis];
    int64_t& size = shape[2 + axis];
    const int64_t reach = window.span() - 2 * window.padding - (ceil_mode ? window.stride - 1 : 0);
    if (!assume({size},
                [reach](const Shape& known) { return known[0] >= std::max<int64_t>(reach, 1); })) {
      fail<ShapeError>(form.op, ": a window that spans ", window.span(), " doesn't fit the input ",
                       x.shape(), " with a padding of ", window.padding);
    }
    // No window begins after the input's end.
    size = computed({size}, [window, reach](const Shape& known) {
      return std::min((known[0] - reach) / window.stride + 1,
                      ceil_div(known[0] + window.padding, window.stride));
    });
  }
  return shape;
}

ValuesAndIndices max_pool(const ImageForm& form, const Tensor& x, const Dims& kernel_size,
                          const MaxPoolOptions& options, bool wants_indices) {
  const Pool how{.kind = Pool::Kind::max,
                 .windows = windows_of(form, kernel_size, options, options.dilation)};
  if (how.windows[0].size * how.windows[1].size > most_taps) {
    fail<ValueError>(form.op, ": the kernel_size ", kernel_size,
                     " has over 2^24 elements. Use amax.");
  }
  const Tensor images = form.images(x);
  const Shape shape = pooled_shape(form, x, images, how.windows, options.ceil_mode);
  const auto [largest, taps] =
      apply(MaxPooling{{}, {form.op, how, shape, options.ceil_mode}}, widened(images));
  const Tensor values = is_half(x) ? converted_in_order(largest, x.dtype()) : largest;
  if (!wants_indices) return {form.result(values), {}};
  return {form.result(values),
          form.result(places_of(taps.detach(), how.windows, images.shape()[3]))};
}

Tensor avg_pool(const ImageForm& form, const Tensor& x, const Dims& kernel_size,
                const AvgPoolOptions& options) {
  if (options.divisor_override == 0) fail<ValueError>(form.op, ": the divisor must not be zero");
  const Pool how{Pool::Kind::average, false, options.count_include_pad,
                 options.divisor_override.value_or(0), windows_of(form, kernel_size, options, 1)};
  const Tensor images = form.images(x);
  const Shape shape = pooled_shape(form, x, images, how.windows, options.ceil_mode);
  return form.result(
      apply(LinearPooling{{}, {form.op, how, shape, options.ceil_mode}}, images, Tensor()));
}

Tensor adaptive_avg_pool(const ImageForm& form, const Tensor& x, const Dims& output_size) {
  check_not_empty(form, x);
  const auto [height, width] = form.pair("output_size", output_size, 0, 1);
  const Tensor images = form.images(x);
  assume({images.shape()[2], images.shape()[3]},
         [](const Shape& known) { return product(known) > 0; });
  const Shape shape{images.shape()[0], images.shape()[1], height, width};
  return form.result(
      apply(LinearPooling{{}, {form.op, {Pool::Kind::adaptive}, shape}}, images, Tensor()));
}

// Pooling in three dimensions is two passes in two: over each plane, and then through the depth.
//
// (N, C, D, H, W) -> planes (N C, D, H, W) -> columns (N, C, D, H' W') -> (N, C, D', H', W')
struct TwoPasses {
  TwoPasses(std::string_view op, const Tensor& x)
      : outer(op, 3, x), volumes(outer.images(x)), planes(flatten(volumes, 0, 1)) {
    check_not_empty(outer, x);
  }

  ImageForm form() const { return {outer.op, 2, planes}; }

  // Those of the planes and of the columns.
  template <class Options>
  std::array<std::pair<Dims, Options>, 2> split(const Tensor& x, const Dims& kernel_size,
                                                const Options& options,
                                                const Dims& dilation) const {
    const auto three = [&](std::string_view option, const Dims& values, int64_t least) {
      return for_each_axis(outer.op, option, values, 3, least);
    };
    const Shape sizes = three("kernel_size", kernel_size, 1);
    const Shape strides = options.stride.empty() ? sizes : three("stride", options.stride, 1);
    const Shape paddings = three("padding", options.padding, 0);
    const Shape dilations = three("dilation", dilation, 1);
    std::array<Window, 3> windows;
    for (const int i : {0, 1, 2}) windows[i] = {sizes[i], strides[i], paddings[i], dilations[i]};
    pooled_shape(outer, x, volumes, windows, options.ceil_mode);  // Its errors show the user's x.

    const auto pass = [&](const Window& down, const Window& across) {
      Options own = options;
      own.stride = {down.stride, across.stride};
      own.padding = {down.padding, across.padding};
      if constexpr (requires { own.dilation; }) own.dilation = {down.dilation, across.dilation};
      return std::pair(Dims{down.size, across.size}, own);
    };
    return {pass(windows[1], windows[2]), pass(windows[0], {1, 1, 0, 1})};
  }

  Tensor columns(const Tensor& pooled_planes) const {
    return unflatten(flatten(pooled_planes, 2), 0, {volumes.shape()[0], volumes.shape()[1]});
  }

  Tensor result(const Tensor& pooled_columns, const Tensor& pooled_planes) const {
    const Shape& plane = pooled_planes.shape();
    return outer.result(unflatten(pooled_columns, 3, {plane[2], plane[3]}).contiguous());
  }

  const ImageForm outer;
  const Tensor volumes;
  const Tensor planes;
};

ValuesAndIndices max_pool_volumes(const Tensor& x, const Dims& kernel_size,
                                  const MaxPoolOptions& options, bool wants_indices) {
  const TwoPasses passes("max_pool3d", x);
  const auto [first, second] = passes.split(x, kernel_size, options, options.dilation);
  const auto flat =
      max_pool(passes.form(), passes.planes, first.first, first.second, wants_indices);
  const Tensor columns = passes.columns(flat.values);
  const auto deep = max_pool(passes.form(), columns, second.first, second.second, wants_indices);
  const Tensor values = passes.result(deep.values, flat.values);
  if (!wants_indices) return {values, {}};

  const Shape& shape = passes.planes.shape();
  const Tensor depths = floor_divide(deep.indices, columns.shape()[3]);
  const Tensor in_plane = gather(passes.columns(flat.indices), 2, depths);
  const int64_t area = element_count({shape[2], shape[3]});
  return {values, passes.result(depths * area + in_plane, flat.values)};
}

// The `count` adaptive windows along an axis of `size`, as runs of `taps` elements side by side. A
// short window repeats its last element.
struct AdaptiveWindows {
  int64_t size;
  int64_t count;

  int64_t begin(int64_t window) const { return window * size / count; }
  int64_t end(int64_t window) const { return ceil_div((window + 1) * size, count); }
  int64_t taps() const { return ceil_div(size - std::gcd(size, count), count) + 1; }

  Tensor of(std::string_view op, const Tensor& x, int64_t axis) const {
    if (size % count == 0) return x;
    const auto place = [this, taps = taps()](int64_t i) {
      return std::min(begin(i / taps) + i % taps, end(i / taps) - 1);
    };
    return index_select(x, axis, tabulate<int64_t>(op, count * taps(), place));
  }
};

// One axis after the other, from the last, so that the first of tied elements wins.
ValuesAndIndices max_along_axes(const ImageForm& form, const Tensor& x, const Shape& counts,
                                bool wants_indices) {
  ValuesAndIndices best{x, {}};
  int64_t stride = 1;
  for (int64_t axis = x.dim() - 1; axis >= x.dim() - form.axes; stride *= x.size(axis--)) {
    const int64_t size = x.size(axis);
    const int64_t count = counts[axis - x.dim() + form.axes];
    const AdaptiveWindows windows{size, count};
    const auto [values, chosen] = max(
        unflatten(windows.of(form.op, best.values, axis), axis, {count, windows.taps()}), axis + 1);
    best.values = values;
    if (!wants_indices) continue;

    Shape along = Shape::filled(x.dim() - axis, 1);
    along[0] = count;
    const Tensor starts = floor_divide(arange(count, {.device = x.device()}) * size, count);
    const Tensor place = starts.view(along) + chosen;
    best.indices =
        best.indices.defined() ? place * stride + gather(best.indices, axis, place) : place;
  }
  return best;
}

// Plain pooling is faster, but bounds its windows, and ONNX has no form for its indices.
ValuesAndIndices adaptive_max_pool(const ImageForm& form, const Tensor& x, const Dims& output_size,
                                   bool wants_indices) {
  check_not_empty(form, x);
  const Shape counts = for_each_axis(form.op, "output_size", output_size, form.axes, 1);
  const int64_t first = x.dim() - form.axes;
  const auto along = [&](int64_t axis) {
    return AdaptiveWindows{x.size(axis), counts[axis - first]};
  };
  Dims taps;
  for (int64_t axis = first; axis < x.dim(); ++axis) taps.push_back(along(axis).taps());
  if (wants_indices || product({taps.begin(), taps.end()}) > most_taps) {
    return max_along_axes(form, x, counts, wants_indices);
  }
  const auto in_runs = [&](Tensor runs) {
    for (int64_t axis = -1; axis >= -form.axes; --axis)
      runs = along(x.dim() + axis).of(form.op, runs, axis);
    return runs;
  };
  const auto pool = [&](const Tensor& runs, bool wants_places) {
    return form.axes == 3 ? max_pool_volumes(runs, taps, {}, wants_places)
                          : max_pool(form, runs, taps, {}, wants_places);
  };
  const Shape sizes(x.shape().begin() + first, x.shape().end());
  const bool is_ragged = product({taps.begin(), taps.end()}) * product(counts) != product(sizes);
  if (!is_ragged || !is_on_tape(x) || !is_on_host(x)) return pool(in_runs(x), false);

  // The gradient then goes straight to the maxima, and not back through the runs.
  const Tensor chosen = pool(in_runs(x.detach()), true).indices;
  const Tensor places = take(in_runs(arange(product(sizes)).view(sizes)), chosen);
  const Tensor maxima =
      gather(flatten(x, first), first, flatten(places, first)).view(places.shape());
  return {as_result(x.dim() == 4 && first == 2 ? maxima.contiguous(format_of(x)) : maxima), {}};
}

}  // namespace

Tensor max_pool1d(const Tensor& x, const Dims& kernel_size, const MaxPoolOptions& options) {
  return max_pool({"max_pool1d", 1, x}, x, kernel_size, options, false).values;
}

Tensor max_pool2d(const Tensor& x, const Dims& kernel_size, const MaxPoolOptions& options) {
  return max_pool({"max_pool2d", 2, x}, x, kernel_size, options, false).values;
}

ValuesAndIndices max_pool1d_with_indices(const Tensor& x, const Dims& kernel_size,
                                         const MaxPoolOptions& options) {
  return max_pool({"max_pool1d", 1, x}, x, kernel_size, options, true);
}

ValuesAndIndices max_pool2d_with_indices(const Tensor& x, const Dims& kernel_size,
                                         const MaxPoolOptions& options) {
  return max_pool({"max_pool2d", 2, x}, x, kernel_size, options, true);
}

Tensor avg_pool1d(const Tensor& x, const Dims& kernel_size, const AvgPoolOptions& options) {
  return avg_pool({"avg_pool1d", 1, x}, x, kernel_size, options);
}

Tensor avg_pool2d(const Tensor& x, const Dims& kernel_size, const AvgPoolOptions& options) {
  return avg_pool({"avg_pool2d", 2, x}, x, kernel_size, options);
}

Tensor adaptive_avg_pool1d(const Tensor& x, const Dims& output_size) {
  return adaptive_avg_pool({"adaptive_avg_pool1d", 1, x}, x, output_size);
}

Tensor adaptive_avg_pool2d(const Tensor& x, const Dims& output_size) {
  return adaptive_avg_pool({"adaptive_avg_pool2d", 2, x}, x, output_size);
}

Tensor max_pool3d(const Tensor& x, const Dims& kernel_size, const MaxPoolOptions& options) {
  return max_pool_volumes(x, kernel_size, options, false).values;
}

ValuesAndIndices max_pool3d_with_indices(const Tensor& x, const Dims& kernel_size,
                                         const MaxPoolOptions& options) {
  return max_pool_volumes(x, kernel_size, options, true);
}

Tensor avg_pool3d(const Tensor& x, const Dims& kernel_size, const AvgPoolOptions& options) {
  if (is_half(x)) return in_float32(x.dtype(), avg_pool3d, x, kernel_size, options);
  const TwoPasses passes("avg_pool3d", x);
  auto [first, second] = passes.split(x, kernel_size, options, 1);
  if (options.divisor_override) second.second.divisor_override = 1;
  const Tensor flat = avg_pool(passes.form(), passes.planes, first.first, first.second);
  return passes.result(avg_pool(passes.form(), passes.columns(flat), second.first, second.second),
                       flat);
}

Tensor adaptive_avg_pool3d(const Tensor& x, const Dims& output_size) {
  if (is_half(x)) return in_float32(x.dtype(), adaptive_avg_pool3d, x, output_size);
  const TwoPasses passes("adaptive_avg_pool3d", x);
  const Shape sizes = for_each_axis(passes.outer.op, "output_size", output_size, 3, 1);
  const Tensor flat = adaptive_avg_pool(passes.form(), passes.planes, {sizes[1], sizes[2]});
  return passes.result(
      adaptive_avg_pool(passes.form(), passes.columns(flat), {sizes[0], sizes[1] * sizes[2]}),
      flat);
}

Tensor adaptive_max_pool1d(const Tensor& x, const Dims& output_size) {
  return adaptive_max_pool({"adaptive_max_pool1d", 1, x}, x, output_size, false).values;
}

Tensor adaptive_max_pool2d(const Tensor& x, const Dims& output_size) {
  return adaptive_max_pool({"adaptive_max_pool2d", 2, x}, x, output_size, false).values;
}

Tensor adaptive_max_pool3d(const Tensor& x, const Dims& output_size) {
  return adaptive_max_pool({"adaptive_max_pool3d", 3, x}, x, output_size, false).values;
}

ValuesAndIndices adaptive_max_pool1d_with_indices(const Tensor& x, const Dims& output_size) {
  return adaptive_max_pool({"adaptive_max_pool1d", 1, x}, x, output_size, true);
}

ValuesAndIndices adaptive_max_pool2d_with_indices(const Tensor& x, const Dims& output_size) {
  return adaptive_max_pool({"adaptive_max_pool2d", 2, x}, x, output_size, true);
}

ValuesAndIndices adaptive_max_pool3d_with_indices(const Tensor& x, const Dims& output_size) {
  return adaptive_max_pool({"adaptive_max_pool3d", 3, x}, x, output_size, true);
}

}  // namespace retape::nn
