// Convolution, which as in PyTorch doesn't flip the filter. The input is (N, C, L), (N, C, H, W) or
// (N, C, D, H, W), and N may be left out. The result has the input's memory format.
//
// An option of type Dims takes a number for each spatial axis, or one for all.
#pragma once

#include <optional>

#include "retape/ops/padding.h"
#include "retape/tensor.h"

namespace retape::nn {

/// Winograd's algorithm is for stride and dilation 1, and filters of 3x3, 5x5, or one row or column
/// of 3 or 5. Its rounding error is several times larger, and it mixes the pixels of a tile.
/// `automatic` takes it only where it is faster and each output still depends only on its own
/// window.
enum class ConvAlgorithm { automatic, gemm, winograd };

/// The width of the margins on both sides of each axis.
class ConvPadding {
 public:
  ConvPadding(int64_t width) : widths_(width) {}
  ConvPadding(std::initializer_list<int64_t> widths) : widths_(widths) {}
  explicit ConvPadding(const Dims& widths) : widths_(widths) {}

  /// What keeps the size at stride 1. Of an odd total, the larger part comes after the input.
  static ConvPadding same() { return ConvPadding(); }

  /// Nothing for `same`.
  const std::optional<Dims>& widths() const { return widths_; }

 private:
  ConvPadding() = default;

  std::optional<Dims> widths_;
};

struct ConvFunctionOptions {
  Dims stride = 1;
  ConvPadding padding = 0;
  Dims dilation = 1;   ///< The distance between the filter's taps.
  int64_t groups = 1;  ///< The channels form this many groups that don't mix.
  PadMode padding_mode = PadMode::constant;
  ConvAlgorithm algorithm = ConvAlgorithm::automatic;
  /// Winograd's outputs along a tile: 2, or for 3 taps also 4.
  std::optional<int64_t> tile = {};
};

/// Convolves (N, C, L) with a weight (F, C / groups, k), and adds the optional bias (F). The result
/// has F channels. N may be left out, and as in PyTorch the filter isn't flipped.
Tensor conv1d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
              const ConvFunctionOptions& options = {});
/// Convolves (N, C, H, W) with a weight (F, C / groups, kH, kW), and adds the optional bias (F).
/// The result has F channels. N may be left out, and as in PyTorch the filter isn't flipped.
Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
              const ConvFunctionOptions& options = {});
/// Convolves (N, C, D, H, W) with a weight (F, C / groups, kD, kH, kW), and adds the optional bias
/// (F). The result has F channels. N may be left out, and as in PyTorch the filter isn't flipped.
Tensor conv3d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
              const ConvFunctionOptions& options = {});

struct ConvTransposeFunctionOptions {
  Dims stride = 1;
  Dims padding = 0;
  /// Added to the result's size, which a stride above 1 leaves ambiguous.
  Dims output_padding = 0;
  int64_t groups = 1;
  Dims dilation = 1;
  ConvAlgorithm algorithm = ConvAlgorithm::automatic;
  std::optional<int64_t> tile = {};
};

/// The transpose of `conv1d`, which is its gradient by the input: (N, C, L) with a weight
/// (C, F / groups, k) and an optional bias (F) gives F channels.
Tensor conv_transpose1d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                        const ConvTransposeFunctionOptions& options = {});
/// The transpose of `conv2d`, which is its gradient by the input: (N, C, H, W) with a weight
/// (C, F / groups, kH, kW) and an optional bias (F) gives F channels.
Tensor conv_transpose2d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                        const ConvTransposeFunctionOptions& options = {});
/// The transpose of `conv3d`, which is its gradient by the input: (N, C, D, H, W) with a weight (C,
/// F / groups, kD, kH, kW) and an optional bias (F) gives F channels.
Tensor conv_transpose3d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                        const ConvTransposeFunctionOptions& options = {});

}  // namespace retape::nn
