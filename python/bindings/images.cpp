// Convolution, pooling, resizing, and the norms over channels.
#include "choice.h"
#include "ops/norms/batch_norm.h"
#include "retape/nn/convolution.h"
#include "retape/nn/pooling.h"
#include "retape/ops/pixels.h"
#include "retape/winograd.h"
#include "table.h"

namespace retape::python {
namespace {

// The names of a convolution's margins, which differ from those of `pad`.
struct PaddingMode {
  nn::PadMode mode;
};

// One number, several or None.
struct ScaleFactors {
  std::vector<double> values;
};

struct OutputSize {
  std::vector<std::optional<int64_t>> sizes;
};

}  // namespace

template <>
struct Convert<PaddingMode> : Convert<std::string> {
  static PaddingMode from(PyObject* object) {
    using enum nn::PadMode;
    return {one_of<nn::PadMode>("padding_mode", object,
                                {{"zeros", constant},
                                 {"reflect", reflect},
                                 {"replicate", replicate},
                                 {"circular", circular}})};
  }
};

template <>
struct Convert<nn::ConvAlgorithm> : Convert<std::string> {
  static nn::ConvAlgorithm from(PyObject* object) {
    using Algorithm = nn::ConvAlgorithm;
    return one_of<Algorithm>("algorithm", object,
                             {{"auto", Algorithm::automatic},
                              {"gemm", Algorithm::gemm},
                              {"winograd", Algorithm::winograd}});
  }
};

template <>
struct Convert<nn::InterpolateMode> : Convert<std::string> {
  static nn::InterpolateMode from(PyObject* object) {
    using Mode = nn::InterpolateMode;
    return one_of<Mode>("mode", object,
                        {{"nearest", Mode::nearest},
                         {"linear", Mode::linear},
                         {"bilinear", Mode::bilinear},
                         {"trilinear", Mode::trilinear},
                         {"bicubic", Mode::bicubic},
                         {"nearest-exact", Mode::nearest_exact},
                         {"area", Mode::area}});
  }
};

template <>
struct Convert<nn::ConvPadding> {
  static std::string name() { return "int | Sequence[int] | str"; }
  static bool accepts(PyObject* object) {
    return PyUnicode_Check(object) || Convert<Shape>::accepts(object);
  }
  static nn::ConvPadding from(PyObject* object) {
    if (!PyUnicode_Check(object)) return nn::ConvPadding(Convert<Dims>::from(object));
    return one_of<nn::ConvPadding>("padding", object,
                                   {{"valid", 0}, {"same", nn::ConvPadding::same()}});
  }
};

template <>
struct Convert<ScaleFactors> {
  using Several = Convert<std::vector<double>>;

  static std::string name() { return "float | Sequence[float] | None"; }
  static bool accepts(PyObject* object) {
    return object == Py_None || Convert<double>::accepts(object) || Several::accepts(object);
  }
  static ScaleFactors from(PyObject* object) {
    if (object == Py_None) return {};
    return {is_list_or_tuple(object) ? Several::from(object)
                                     : std::vector{Convert<double>::from(object)}};
  }
};

template <>
struct Convert<OutputSize> {
  using Several = Convert<std::vector<std::optional<int64_t>>>;

  static std::string name() { return "int | Sequence[int | None]"; }
  static bool accepts(PyObject* object) {
    return Convert<int64_t>::accepts(object) || Several::accepts(object);
  }
  static OutputSize from(PyObject* object) {
    if (is_list_or_tuple(object)) return {Several::from(object)};
    return {{Convert<int64_t>::from(object)}};
  }
};

template <>
struct Convert<nn::GridSampleMode> : Convert<std::string> {
  static nn::GridSampleMode from(PyObject* object) {
    using enum nn::GridSampleMode;
    return one_of<nn::GridSampleMode>(
        "mode", object, {{"bilinear", bilinear}, {"nearest", nearest}, {"bicubic", bicubic}});
  }
};

template <>
struct Convert<nn::GridPadding> : Convert<std::string> {
  static nn::GridPadding from(PyObject* object) {
    using enum nn::GridPadding;
    return one_of<nn::GridPadding>(
        "padding_mode", object, {{"zeros", zeros}, {"border", border}, {"reflection", reflection}});
  }
};

template <>
struct Convert<nn::FoldOptions>
    : Fields<&nn::FoldOptions::dilation, &nn::FoldOptions::padding, &nn::FoldOptions::stride> {};

template <>
struct Convert<nn::InstanceNormFunctionOptions>
    : Fields<&nn::InstanceNormFunctionOptions::running_mean,
             &nn::InstanceNormFunctionOptions::running_var,
             &nn::InstanceNormFunctionOptions::weight, &nn::InstanceNormFunctionOptions::bias,
             &nn::InstanceNormFunctionOptions::use_input_stats,
             &nn::InstanceNormFunctionOptions::momentum, &nn::InstanceNormFunctionOptions::eps> {};

template <>
struct Convert<nn::LocalResponseNormOptions>
    : Fields<&nn::LocalResponseNormOptions::alpha, &nn::LocalResponseNormOptions::beta,
             &nn::LocalResponseNormOptions::k> {};

template <>
struct Convert<nn::ConvTransposeFunctionOptions>
    : Fields<&nn::ConvTransposeFunctionOptions::stride, &nn::ConvTransposeFunctionOptions::padding,
             &nn::ConvTransposeFunctionOptions::output_padding,
             &nn::ConvTransposeFunctionOptions::groups, &nn::ConvTransposeFunctionOptions::dilation,
             &nn::ConvTransposeFunctionOptions::algorithm,
             &nn::ConvTransposeFunctionOptions::tile> {};

template <>
struct Convert<nn::AvgPoolOptions>
    : Fields<&nn::AvgPoolOptions::stride, &nn::AvgPoolOptions::padding,
             &nn::AvgPoolOptions::ceil_mode, &nn::AvgPoolOptions::count_include_pad,
             &nn::AvgPoolOptions::divisor_override> {};

template <>
struct Convert<nn::BatchNormFunctionOptions>
    : Fields<&nn::BatchNormFunctionOptions::weight, &nn::BatchNormFunctionOptions::bias,
             &nn::BatchNormFunctionOptions::training, &nn::BatchNormFunctionOptions::momentum,
             &nn::BatchNormFunctionOptions::eps> {};

template <>
struct Convert<nn::GroupNormFunctionOptions>
    : Fields<&nn::GroupNormFunctionOptions::weight, &nn::GroupNormFunctionOptions::bias,
             &nn::GroupNormFunctionOptions::eps> {};

namespace {

template <auto convolve>
Tensor conv(const Tensor& x, const Tensor& weight, const OptionalTensor& bias, const Dims& stride,
            const nn::ConvPadding& padding, const Dims& dilation, int64_t groups,
            PaddingMode margins, nn::ConvAlgorithm algorithm, std::optional<int64_t> tile) {
  return convolve(x, weight, bias,
                  {stride, padding, dilation, groups, margins.mode, algorithm, tile});
}

template <auto convolve>
Tensor conv_transpose(const Tensor& x, const Tensor& weight, const OptionalTensor& bias,
                      const nn::ConvTransposeFunctionOptions& options) {
  return convolve(x, weight, bias, options);
}

template <auto values, auto with_indices>
PyObject* max_pool(const Tensor& x, const Dims& size, const Dims& stride, const Dims& padding,
                   const Dims& dilation, bool ceil_mode, bool return_indices) {
  const nn::MaxPoolOptions options{stride, padding, dilation, ceil_mode};
  if (!return_indices) return Convert<Tensor>::to(values(x, size, options));
  const ValuesAndIndices both = with_indices(x, size, options);
  return Convert<std::vector<Tensor>>::to({both.values, both.indices});
}

// One size, or several of which None keeps that of `x`.
Dims filled(const OutputSize& given, const Tensor& x) {
  Dims sizes;
  for (const std::optional<int64_t>& size : given.sizes) {
    sizes.push_back(size ? *size : x.size(sizes.size() - std::ssize(given.sizes)));
  }
  return sizes;
}

template <auto pool>
Tensor adaptive_avg_pool(const Tensor& x, const OutputSize& size) {
  return pool(x, filled(size, x));
}

template <auto values, auto with_indices>
PyObject* adaptive_max_pool(const Tensor& x, const OutputSize& size, bool return_indices) {
  if (!return_indices) return Convert<Tensor>::to(values(x, filled(size, x)));
  const ValuesAndIndices both = with_indices(x, filled(size, x));
  return Convert<std::vector<Tensor>>::to({both.values, both.indices});
}

Tensor interpolate(const Tensor& x, const Dims& size, const ScaleFactors& factors,
                   nn::InterpolateMode mode, std::optional<bool> align_corners,
                   std::optional<bool> recompute, bool antialias) {
  return nn::interpolate(x, {size, factors.values, mode, align_corners.value_or(false),
                             recompute.value_or(false), antialias});
}

void bind_convolution(Table& table) {
  const auto bind = [&](const std::string& signature, const Callable& callable) {
    table.function(signature, callable);
    table.functional(signature, callable);
  };
  const std::string plain =
      "(input, weight, bias=None, stride=1, padding=0, dilation=1, groups=1, *, "
      "padding_mode='zeros', algorithm='auto', tile=None)";
  const std::string transposed =
      "(input, weight, bias=None, stride=1, padding=0, output_padding=0, groups=1, dilation=1, *, "
      "algorithm='auto', tile=None)";
  bind("conv1d" + plain, conv<nn::conv1d>);
  bind("conv2d" + plain, conv<nn::conv2d>);
  bind("conv3d" + plain, conv<nn::conv3d>);
  bind("conv_transpose1d" + transposed, conv_transpose<nn::conv_transpose1d>);
  bind("conv_transpose2d" + transposed, conv_transpose<nn::conv_transpose2d>);
  bind("conv_transpose3d" + transposed, conv_transpose<nn::conv_transpose3d>);
  table.function_in("winograd", "filter_transform(w, m)", winograd::filter_transform);
  table.function_in("winograd", "input_transform(x, m, r)", winograd::input_transform);
  table.function_in("winograd", "output_transform(y, m, r, size)", winograd::output_transform);
}

void bind_pooling(Table& table) {
  const std::string max =
      "(input, kernel_size, stride=None, padding=0, dilation=1, ceil_mode=False, "
      "return_indices=False)";
  const std::string average =
      "(input, kernel_size, stride=None, padding=0, ceil_mode=False, count_include_pad=True, "
      "divisor_override=None)";
  table.functional("max_pool1d" + max, max_pool<nn::max_pool1d, nn::max_pool1d_with_indices>);
  table.functional("max_pool2d" + max, max_pool<nn::max_pool2d, nn::max_pool2d_with_indices>);
  table.functional("avg_pool1d" + average, nn::avg_pool1d);
  table.functional("avg_pool2d" + average, nn::avg_pool2d);
  table.functional("max_pool3d" + max, max_pool<nn::max_pool3d, nn::max_pool3d_with_indices>);
  table.functional("avg_pool3d" + average, nn::avg_pool3d);
  const std::string means = "(input, output_size)";
  const std::string peaks = "(input, output_size, return_indices=False)";
  table.functional("adaptive_avg_pool1d" + means, adaptive_avg_pool<nn::adaptive_avg_pool1d>);
  table.functional("adaptive_avg_pool2d" + means, adaptive_avg_pool<nn::adaptive_avg_pool2d>);
  table.functional("adaptive_avg_pool3d" + means, adaptive_avg_pool<nn::adaptive_avg_pool3d>);
  table.functional(
      "adaptive_max_pool1d" + peaks,
      adaptive_max_pool<nn::adaptive_max_pool1d, nn::adaptive_max_pool1d_with_indices>);
  table.functional(
      "adaptive_max_pool2d" + peaks,
      adaptive_max_pool<nn::adaptive_max_pool2d, nn::adaptive_max_pool2d_with_indices>);
  table.functional(
      "adaptive_max_pool3d" + peaks,
      adaptive_max_pool<nn::adaptive_max_pool3d, nn::adaptive_max_pool3d_with_indices>);
  table.functional(
      "interpolate(input, size=None, scale_factor=None, mode='nearest', align_corners=None, "
      "recompute_scale_factor=None, antialias=False)",
      interpolate);
}

void bind_pixels(Table& table) {
  table.functional("unfold(input, kernel_size, dilation=1, padding=0, stride=1)", nn::unfold);
  table.functional("fold(input, output_size, kernel_size, dilation=1, padding=0, stride=1)",
                   nn::fold);
  table.functional("pixel_shuffle(input, upscale_factor)", nn::pixel_shuffle);
  table.functional("pixel_unshuffle(input, downscale_factor)", nn::pixel_unshuffle);
  table.functional(
      "grid_sample(input, grid, mode='bilinear', padding_mode='zeros', align_corners=None)",
      [](const Tensor& x, const Tensor& grid, nn::GridSampleMode mode, nn::GridPadding padding,
         std::optional<bool> align_corners) {
        return nn::grid_sample(x, grid, {mode, padding, align_corners.value_or(false)});
      });
  table.functional("affine_grid(theta, size, align_corners=None)",
                   [](const Tensor& theta, const Shape& size, std::optional<bool> align_corners) {
                     return nn::affine_grid(theta, size, {align_corners.value_or(false)});
                   });
}

void bind_norms(Table& table) {
  const std::string statistics =
      "running_mean=None, running_var=None, weight=None, bias=None, use_input_stats=True, "
      "momentum=0.1, eps=1e-05)";
  table.functional("instance_norm(input, " + statistics, nn::instance_norm);
  table.function_in("internal", "instance_norm_layer(input, axes, " + statistics,
                    nn::instance_norm_layer);
  table.functional("local_response_norm(input, size, alpha=0.0001, beta=0.75, k=1.0)",
                   nn::local_response_norm);
  table.functional(
      "batch_norm(input, running_mean, running_var, weight=None, bias=None, training=False, "
      "momentum=0.1, eps=1e-05)",
      [](const Tensor& x, const OptionalTensor& mean, const OptionalTensor& var,
         const nn::BatchNormFunctionOptions& options) {
        return nn::batch_norm(x, mean, var, options);
      });
  table.functional("group_norm(input, num_groups, weight=None, bias=None, eps=1e-05)",
                   nn::group_norm);
  table.function_in(
      "internal",
      "batch_norm_layer(input, axes, mean, var, count, weight, bias, training, momentum, eps)",
      [](const Tensor& x, int64_t axes, const OptionalTensor& mean, const OptionalTensor& var,
         const OptionalTensor& count, const OptionalTensor& weight, const OptionalTensor& bias,
         bool training, std::optional<double> momentum, double eps) {
        return nn::batch_norm_layer(
            x, axes, mean, var, count, momentum,
            {.weight = weight, .bias = bias, .training = training, .eps = eps});
      });
}

const Area area([](Table& table) {
  bind_convolution(table);
  bind_pooling(table);
  bind_pixels(table);
  bind_norms(table);
});

}  // namespace
}  // namespace retape::python
