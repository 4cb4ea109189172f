// The layers of the convolutions in `retape/ops/convolution.h`.
#pragma once

#include <optional>

#include "retape/nn/module.h"
#include "retape/ops/convolution.h"

namespace retape::nn {

struct ConvOptions {
  Dims stride = 1;
  ConvPadding padding = 0;
  Dims dilation = 1;
  int64_t groups = 1;
  bool bias = true;
  PadMode padding_mode = PadMode::constant;
  std::optional<Dtype> dtype = {};
  std::optional<Device> device = {};
  ConvAlgorithm algorithm = ConvAlgorithm::automatic;
};

struct ConvTransposeOptions {
  Dims stride = 1;
  Dims padding = 0;
  Dims output_padding = 0;
  int64_t groups = 1;
  bool bias = true;
  Dims dilation = 1;
  std::optional<Dtype> dtype = {};
  std::optional<Device> device = {};
  ConvAlgorithm algorithm = ConvAlgorithm::automatic;
};

/// The weight and the bias of a convolution's layer.
struct Filters : Module {
  Parameter weight;
  Parameter bias;

  /// Draws weight and bias uniformly within 1 / sqrt(the elements of one filter).
  void reset_parameters() const;
  void members(Visitor& visit) override;

 protected:
  void create(int axes, int64_t filters, int64_t channels, const Dims& kernel_size, int64_t groups,
              std::optional<int64_t> biases, const TensorOptions& options);
};

/// A convolution over that many axes, with a weight (out_channels, in_channels / groups,
/// kernel...).
template <int axes>
class Conv : public Filters {
 public:
  Conv(int64_t in_channels, int64_t out_channels, const Dims& kernel_size,
       const ConvOptions& options = {});
  Tensor operator()(const Tensor& x) const;

 private:
  ConvFunctionOptions options_;
};

/// A transposed convolution, with a weight (in_channels, out_channels / groups, kernel...).
template <int axes>
class ConvTranspose : public Filters {
 public:
  ConvTranspose(int64_t in_channels, int64_t out_channels, const Dims& kernel_size,
                const ConvTransposeOptions& options = {});
  Tensor operator()(const Tensor& x) const;

 private:
  ConvTransposeFunctionOptions options_;
};

using Conv1d = Conv<1>;
using Conv2d = Conv<2>;
using Conv3d = Conv<3>;
using ConvTranspose1d = ConvTranspose<1>;
using ConvTranspose2d = ConvTranspose<2>;
using ConvTranspose3d = ConvTranspose<3>;

}  // namespace retape::nn
