// The layers of the functions in `retape/ops/pooling.h`.
#pragma once

#include <utility>

#include "retape/nn/module.h"
#include "retape/ops/pooling.h"

namespace retape::nn {

/// A layer that calls `pool` with a fixed kernel size and options.
template <class Options, Tensor (*pool)(const Tensor&, const Dims&, const Options&)>
class Pooling : public Module {
 public:
  explicit Pooling(const Dims& kernel_size, const Options& options = {})
      : kernel_size_(kernel_size), options_(options) {}
  Tensor operator()(const Tensor& x) const { return pool(x, kernel_size_, options_); }

 private:
  Dims kernel_size_;
  Options options_;
};

/// A layer that calls `pool` with a fixed output size.
template <Tensor (*pool)(const Tensor&, const Dims&)>
class AdaptivePooling : public Module {
 public:
  explicit AdaptivePooling(const Dims& output_size) : output_size_(output_size) {}
  Tensor operator()(const Tensor& x) const { return pool(x, output_size_); }

 private:
  Dims output_size_;
};

using MaxPool1d = Pooling<MaxPoolOptions, max_pool1d>;
using MaxPool2d = Pooling<MaxPoolOptions, max_pool2d>;
using MaxPool3d = Pooling<MaxPoolOptions, max_pool3d>;
using AvgPool1d = Pooling<AvgPoolOptions, avg_pool1d>;
using AvgPool2d = Pooling<AvgPoolOptions, avg_pool2d>;
using AvgPool3d = Pooling<AvgPoolOptions, avg_pool3d>;
using AdaptiveAvgPool1d = AdaptivePooling<adaptive_avg_pool1d>;
using AdaptiveAvgPool2d = AdaptivePooling<adaptive_avg_pool2d>;
using AdaptiveAvgPool3d = AdaptivePooling<adaptive_avg_pool3d>;
using AdaptiveMaxPool1d = AdaptivePooling<adaptive_max_pool1d>;
using AdaptiveMaxPool2d = AdaptivePooling<adaptive_max_pool2d>;
using AdaptiveMaxPool3d = AdaptivePooling<adaptive_max_pool3d>;

/// The layer of `interpolate`.
class Upsample : public Module {
 public:
  explicit Upsample(InterpolateOptions options) : options_(std::move(options)) {}
  Tensor operator()(const Tensor& x) const { return interpolate(x, options_); }

 private:
  InterpolateOptions options_;
};

}  // namespace retape::nn
