// Filling parameters. Each function writes in place, off the tape, and returns its tensor.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "retape/tensor.h"

namespace retape::nn::init {

/// Fills the tensor with `value`, in place and off the tape.
Tensor constant_(const Tensor& tensor, Scalar value);
/// Fills the tensor with zeros, in place and off the tape.
Tensor zeros_(const Tensor& tensor);
/// Fills the tensor with ones, in place and off the tape.
Tensor ones_(const Tensor& tensor);
/// Fills the tensor with uniform draws from [a, b), in place and off the tape.
Tensor uniform_(const Tensor& tensor, double a = 0, double b = 1);
/// Fills the tensor with normal draws of this mean and standard deviation, off the tape.
Tensor normal_(const Tensor& tensor, double mean = 0, double std = 1);

struct TruncNormalOptions {
  double mean = 0;
  double std = 1;
  double a = -2;  ///< The bounds are values, not multiples of `std`.
  double b = 2;
};

/// Fills the tensor with normal draws, on the condition that they lie in [a, b].
Tensor trunc_normal_(const Tensor& tensor, const TruncNormalOptions& options = {});

/// Fills the tensor, as a matrix (first axis, all others), with random orthonormal rows or columns,
/// times `gain`.
Tensor orthogonal_(const Tensor& tensor, double gain = 1);
/// Fills a matrix with normal draws, and zeroes the fraction `sparsity` of each column, rounded up.
Tensor sparse_(const Tensor& tensor, double sparsity, double std = 0.01);

/// Fills a matrix with the identity, so that a Linear with this weight passes its input on.
Tensor eye_(const Tensor& tensor);
/// Fills a convolution's weight with unit impulses, so that each of its `groups` passes its input
/// on.
Tensor dirac_(const Tensor& tensor, int64_t groups = 1);

/// The factor that preserves the variance through "relu", "tanh" and so on. `slope` is that of
/// "leaky_relu".
double calculate_gain(std::string_view nonlinearity, std::optional<double> slope = {});

/// Fills a weight (outputs, inputs, ...) with uniform draws of variance
/// `gain^2 * 2 / (fan_in + fan_out)`.
Tensor xavier_uniform_(const Tensor& tensor, double gain = 1);
/// Fills a weight (outputs, inputs, ...) with normal draws of variance
/// `gain^2 * 2 / (fan_in + fan_out)`.
Tensor xavier_normal_(const Tensor& tensor, double gain = 1);

struct KaimingOptions {
  double a = 0;                 ///< The slope of leaky_relu.
  std::string mode = "fan_in";  ///< Which fan counts: "fan_in" or "fan_out".
  std::string nonlinearity = "leaky_relu";
};

/// Fills a weight (outputs, inputs, ...) with uniform draws of variance `gain^2 / fan`, where the
/// gain is that of the nonlinearity.
Tensor kaiming_uniform_(const Tensor& tensor, const KaimingOptions& options = {});
/// Fills a weight (outputs, inputs, ...) with normal draws of variance `gain^2 / fan`, where the
/// gain is that of the nonlinearity.
Tensor kaiming_normal_(const Tensor& tensor, const KaimingOptions& options = {});

}  // namespace retape::nn::init
