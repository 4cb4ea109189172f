#include "retape/nn/convolution.h"

#include <array>

#include "core/fail.h"
#include "core/sizes.h"
#include "nn/fan_in.h"
#include "ops/images/images.h"
#include "retape/creation.h"

namespace retape::nn {

void Filters::create(int axes, int64_t filters, int64_t channels, const Dims& kernel_size,
                     int64_t groups, std::optional<int64_t> biases, const TensorOptions& options) {
  if (groups < 1 || filters % groups != 0 || channels % groups != 0) {
    fail<ValueError>("Conv: ", channels, " and ", filters, " channels don't both split into ",
                     groups, " groups");
  }
  Shape shape = for_each_axis("Conv", "kernel_size", kernel_size, axes, 1);
  shape.insert(0, channels / groups);
  shape.insert(0, filters);
  weight = Parameter(empty(shape, options));
  if (biases) bias = Parameter(empty({*biases}, options));
  reset_parameters();
}

void Filters::reset_parameters() const {
  init_by_fan_in(product({weight.shape().begin() + 1, weight.shape().end()}), weight, bias);
}

void Filters::members(Visitor& visit) {
  visit("weight", weight);
  visit("bias", bias);
}

template <int axes>
Conv<axes>::Conv(int64_t in_channels, int64_t out_channels, const Dims& kernel_size,
                 const ConvOptions& options)
    : options_{options.stride, options.padding,      options.dilation,
               options.groups, options.padding_mode, options.algorithm} {
  create(axes, out_channels, in_channels, kernel_size, options.groups,
         options.bias ? std::optional(out_channels) : std::nullopt,
         {options.dtype, options.device});
}

template <int axes>
Tensor Conv<axes>::operator()(const Tensor& x) const {
  return std::array{conv1d, conv2d, conv3d}[axes - 1](x, weight, bias, options_);
}

template <int axes>
ConvTranspose<axes>::ConvTranspose(int64_t in_channels, int64_t out_channels,
                                   const Dims& kernel_size, const ConvTransposeOptions& options)
    : options_{options.stride, options.padding,  options.output_padding,
               options.groups, options.dilation, options.algorithm} {
  create(axes, in_channels, out_channels, kernel_size, options.groups,
         options.bias ? std::optional(out_channels) : std::nullopt,
         {options.dtype, options.device});
}

template <int axes>
Tensor ConvTranspose<axes>::operator()(const Tensor& x) const {
  constexpr std::array functions{conv_transpose1d, conv_transpose2d, conv_transpose3d};
  return functions[axes - 1](x, weight, bias, options_);
}

template class Conv<1>;
template class Conv<2>;
template class Conv<3>;
template class ConvTranspose<1>;
template class ConvTranspose<2>;
template class ConvTranspose<3>;

}  // namespace retape::nn
