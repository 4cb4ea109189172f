#include "ops/images/convolution_methods.h"

#include "ops/images/images.h"
#include "ops/images/winograd.h"
#include "ops/pointwise.h"
#include "ops/precision.h"
#include "ops/shape/region.h"
#include "retape/config.h"
#include "retape/ops.h"

namespace retape::nn {
namespace {

using kernel::Convolution;
using kernel::Window;
using Method = Convolution::Method;

bool has_stride(const kernel::Windows& windows) {
  return windows[0].stride != 1 || windows[1].stride != 1;
}

// A weight as (groups, taps, C, F), which is a view of a dense one.
Tensor as_filter(const Tensor& weight, int64_t groups) {
  const Shape& shape = weight.shape();
  return weight.reshape({groups, shape[0] / groups, shape[1], shape[2] * shape[3]})
      .permute({0, 3, 2, 1});
}

bool is_depthwise(const Shape& filter) { return filter[0] > 1 && filter[2] == 1 && filter[3] == 1; }

// A new tensor of `type`, whose axes lie in memory in that order.
Tensor allocate_in_order(std::string_view name, const TensorType& type, const Shape& order,
                         Device device) {
  const Shape shape = permuted({.shape = type.shape, .strides = type.shape}, order).shape;
  return allocate(name, {type.dtype, shape}, device).permute(inverse_order(order));
}

// A copy whose axes lie in memory in that order, and whose taps may be reversed.
Tensor rearranged(std::string_view name, const Tensor& filter, const Shape& order, bool flips) {
  Tensor copy = allocate_in_order(name, type_of(filter), order, filter.device());
  const int64_t taps = filter.size(1);
  launch_copy(flips ? alias(copy, sliced(layout_of(copy), 1, taps - 1, taps, -1)) : copy, filter);
  return copy;
}

// The time for one pair of channels, in multiply-adds. `rows` are pixels or tiles. Each moves its
// channels into the products and out of them. The filter is prepared, or else fetched, which is as
// slow unless it is small enough to stay in cache.
double estimate(int64_t positions, int64_t rows, double moving, const Shape& filter) {
  const double preparing = prepares_filters_once && filter[2] * filter[3] <= 128 * 128 ? 8 : 48;
  const double sides = 1 / static_cast<double>(filter[2]) + 1 / static_cast<double>(filter[3]);
  return static_cast<double>(positions) *
         (static_cast<double>(rows) * (1 + moving * sides) + preparing);
}

// Winograd's best tile, or 0 for a plain product.
int64_t choose_tile(const ConvolutionSettings& how, const Shape& y, const Shape& filter) {
  // Few channels leave the transforms' vectors half empty, and make small patches.
  const bool is_narrow = filter[2] < 6;
  if (how.algorithm == ConvAlgorithm::gemm) return 0;
  // Along a sequence, users count on exact causality.
  const bool is_line = how.windows[0].size == 1 || how.windows[1].size == 1;
  if (how.algorithm != ConvAlgorithm::winograd && (is_narrow || is_line)) return 0;
  int64_t best = 0;
  double least = how.algorithm == ConvAlgorithm::winograd
                     ? std::numeric_limits<double>::infinity()
                     : estimate(filter[1], y[0] * y[2] * y[3], 4, filter);
  for (const int64_t tile : how.possible_tiles()) {
    const auto [down, across] =
        *winograd::forms_for(tile, how.windows[0].size, how.windows[1].size);
    const int64_t tiles = y[0] * ceil_div(y[2], down.m) * ceil_div(y[3], across.m);
    const double time = estimate(down.alpha() * across.alpha(), tiles, 12, filter);
    if (time < least) std::tie(best, least) = std::pair(tile, time);
  }
  return best;
}

Convolution choose(const ConvolutionSettings& how, Convolution::Place writes, const Shape& x,
                   const Shape& y, const Shape& filter, Device device) {
  Convolution chosen{.writes = writes, .windows = how.windows};
  if (is_gpu(device)) return chosen;
  const auto leaves_alone = [&](int axis) {
    return how.windows[axis] == Window{} && x[2 + axis] == y[2 + axis];
  };
  // A tap with few channels is too short a sum to be a product of its own.
  const bool can_shift = !has_stride(how.windows) && (leaves_alone(0) || leaves_alone(1)) &&
                         (filter[1] == 1 || filter[2] >= 16);
  if (is_depthwise(filter) && how.algorithm != ConvAlgorithm::winograd) {
    chosen.method = Method::depthwise;
  } else if (const int64_t tile = choose_tile(how, y, filter)) {
    chosen.method = Method::winograd;
    chosen.tile = static_cast<int>(tile);
  } else if (can_shift) {
    chosen.method = Method::shifts;
  }
  return chosen;
}

Tensor transform_matrix(const Convolution& how, Dtype dtype) {
  return winograd::filter_matrix(
      *winograd::forms_for(how.tile, how.windows[0].size, how.windows[1].size), dtype);
}

// `matrix` applied to the taps of a dense filter.
Tensor along_taps(const Tensor& matrix, const Tensor& filter) {
  return unflatten(matmul(matrix, flatten(filter, -2)), -1, {filter.size(-2), filter.size(-1)});
}

// Unless the user asked for Winograd, its kernel gets the plain filter too, to go the direct way
// wherever the values call for that.
bool is_guarded(const ConvolutionSettings& settings, const Convolution& how) {
  return how.method == Method::winograd && settings.algorithm == ConvAlgorithm::automatic;
}

// The operand whose dtype tells a GPU's kernel to use the tensor cores.
Tensor as_factor(const ConvolutionSettings& settings, const Tensor& x) {
  return settings.half && is_gpu(x.device()) ? converted_in_order(x, *settings.half) : x;
}

void launch(std::string_view name, Convolution how, const Tensor& x, const Tensor& y,
            const Tensor& filter, const Tensor& bias, const Tensor& plain = {}) {
  how.has_bias = bias.defined();
  Launch launch(name, how);
  how.writes == Convolution::input ? launch.write(x) : launch.read(dense_images(x));
  how.writes == Convolution::output ? launch.write(y) : launch.read(dense_images(y));
  how.writes == Convolution::filter ? launch.write(filter) : launch.read(filter);
  if (bias.defined()) launch.read(bias.contiguous());
  if (plain.defined())
    how.writes == Convolution::filter ? launch.update(plain) : launch.read(plain);
  launch.run();
}

void correlate(std::string_view name, const ConvolutionSettings& settings, const Tensor& y,
               const Tensor& x, Tensor filter, bool flips, const Tensor& bias) {
  const Convolution how =
      choose(settings, Convolution::output, x.shape(), y.shape(), filter.shape(), x.device());
  if (how.method == Method::depthwise) {
    filter = rearranged(name, filter, {1, 2, 3, 0}, flips);
  } else if (how.method != Method::shifts || filter.size(1) != 1) {
    filter = rearranged(name, filter, {0, 1, 2, 3}, flips);
  }
  if (how.method != Method::winograd)
    return launch(name, how, x, y, as_factor(settings, filter), bias);
  launch(name, how, x, y, along_taps(transform_matrix(how, x.dtype()), filter), bias,
         is_guarded(settings, how) ? filter : Tensor());
}

}  // namespace

Shape ConvolutionSettings::possible_tiles() const {
  Shape tiles;
  if (has_stride(windows) || windows[0].dilation != 1 || windows[1].dilation != 1) return tiles;
  for (const int64_t m : {2, 4}) {
    if (tile.value_or(m) == m && winograd::forms_for(m, windows[0].size, windows[1].size))
      tiles.push_back(m);
  }
  return tiles;
}

void ConvolutionSettings::launch_output(std::string_view name, const Tensor& y, const Tensor& x,
                                        const Tensor& weight, const Tensor& bias) const {
  correlate(name, *this, y, x, as_filter(weight, groups), false, bias);
}

// At stride 1 this is a convolution of y, with the taps reversed and the channels' roles swapped.
void ConvolutionSettings::launch_input(std::string_view name, const Tensor& x, const Tensor& y,
                                       const Tensor& weight, const Tensor& bias) const {
  const Tensor filter = as_filter(weight, groups);
  const bool by_channel = is_depthwise(filter.shape()) && !is_gpu(x.device());
  // Most of the windows on a much smaller y would hold only padding.
  const bool grows = windows[0].size > 1 && windows[1].size > 1 &&
                     3 * y.size(2) * y.size(3) <= x.size(2) * x.size(3);
  if (has_stride(windows) || (grows && !by_channel && algorithm != ConvAlgorithm::winograd)) {
    const Method method = by_channel ? Method::depthwise : Method::patches;
    const Shape order = by_channel ? Shape{1, 2, 3, 0} : Shape{0, 3, 1, 2};
    return launch(name, {.writes = Convolution::input, .method = method, .windows = windows}, x, y,
                  as_factor(*this, rearranged(name, filter, order, false)), bias);
  }
  ConvolutionSettings reversed = *this;
  for (Window& window : reversed.windows) {
    window = {window.size, 1, window.span() - 1 - window.padding, window.dilation};
  }
  correlate(name, reversed, x, y, filter.transpose(2, 3), true, bias);
}

void ConvolutionSettings::launch_weight(std::string_view name, const Tensor& weight,
                                        const Tensor& x, const Tensor& y) const {
  const Tensor filter = as_filter(weight, groups);
  const Convolution how =
      choose(*this, Convolution::filter, x.shape(), y.shape(), filter.shape(), x.device());
  const Tensor transform =
      how.method == Method::winograd ? transform_matrix(how, x.dtype()) : Tensor();

  // Each thread sums over its share of the pixels, which must be worth a copy of the filter. One
  // that is transformed, and larger than the images, they share by its columns instead.
  const int64_t pixels = y.numel() / y.size(1);
  TensorType type = type_of(filter);
  if (transform.defined()) type.shape[1] = transform.size(0);
  const bool shares = transform.defined() && product(type.shape) > x.numel() + y.numel() &&
                      filter.size(3) % 64 == 0;
  type.shape.insert(
      0, shares || is_gpu(x.device()) ? 1 : std::clamp<int64_t>(pixels / 64, 1, get_num_threads()));
  const Tensor parts = allocate_in_order(
      name, type, how.method == Method::depthwise ? Shape{0, 2, 3, 4, 1} : Shape{0, 1, 2, 3, 4},
      x.device());
  Tensor plain;
  if (is_guarded(*this, how)) {
    type.shape[2] = filter.size(1);
    plain = allocate(name, type, x.device());
    launch_fill(plain, 0);
  }
  launch(name, how, x, as_factor(*this, y), parts, {}, plain);

  Tensor taps = transform.defined() ? along_taps(transform.t(), parts) : parts;
  if (plain.defined()) taps = taps + plain;
  launch_copy(filter, taps.size(0) == 1 ? taps[0] : sum(taps, 0));
}

}  // namespace retape::nn
