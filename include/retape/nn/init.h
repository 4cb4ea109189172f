// Filling parameters. Each function writes in place, off the tape, and returns its tensor.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "retape/tensor.h"

namespace retape::nn::init {

Tensor constant_(const Tensor& tensor, Scalar value);
Tensor zeros_(const Tensor& tensor);
Tensor ones_(const Tensor& tensor);
Tensor uniform_(const Tensor& tensor, double a = 0, double b = 1);
Tensor normal_(const Tensor& tensor, double mean = 0, double std = 1);

struct TruncNormalOptions {
  double mean = 0;
  double std = 1;
  double a = -2;  ///< The bounds are values, not multiples of `std`.
  double b = 2;
};

/// Normal draws, on the condition that they lie in [a, b].
Tensor trunc_normal_(const Tensor& tensor, const TruncNormalOptions& options = {});

/// A random matrix (first axis, all others) with orthonormal rows or columns, times `gain`.
Tensor orthogonal_(const Tensor& tensor, double gain = 1);
/// A normal matrix in which that fraction of each column, rounded up, is zero.
Tensor sparse_(const Tensor& tensor, double sparsity, double std = 0.01);

/// The weights with which a Linear, and a convolution of `groups`, pass their input on.
Tensor eye_(const Tensor& tensor);
Tensor dirac_(const Tensor& tensor, int64_t groups = 1);

/// The factor that keeps the variance through "relu", "tanh" and so on. `slope` is leaky_relu's.
double calculate_gain(std::string_view nonlinearity, std::optional<double> slope = {});

/// Variance gain^2 * 2 / (fan_in + fan_out), for a weight (outputs, inputs, ...).
Tensor xavier_uniform_(const Tensor& tensor, double gain = 1);
Tensor xavier_normal_(const Tensor& tensor, double gain = 1);

struct KaimingOptions {
  double a = 0;                 ///< The slope of leaky_relu.
  std::string mode = "fan_in";  ///< Or "fan_out".
  std::string nonlinearity = "leaky_relu";
};

/// Variance gain^2 / fan.
Tensor kaiming_uniform_(const Tensor& tensor, const KaimingOptions& options = {});
Tensor kaiming_normal_(const Tensor& tensor, const KaimingOptions& options = {});

}  // namespace retape::nn::init
