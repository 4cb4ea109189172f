// The keyword arguments of Tensor's methods, and of the functions of the same names.
#pragma once

#include <optional>

#include "retape/device.h"
#include "retape/scalar.h"

namespace retape {

/// How a new tensor is made. Each function says which dtype it gives by default.
struct TensorOptions {
  std::optional<Dtype> dtype = {};
  std::optional<Device> device = {};
  bool requires_grad = false;
};

/// How the elements of images (N, C, H, W) lie in memory: in that order, or as (N, H, W, C).
enum class MemoryFormat : std::uint8_t { contiguous_format, channels_last };

inline constexpr MemoryFormat contiguous_format = MemoryFormat::contiguous_format;
inline constexpr MemoryFormat channels_last = MemoryFormat::channels_last;

struct AddOptions {
  Scalar alpha = 1;  ///< Multiplies the second operand.
};

enum class RoundingMode { none, trunc, floor };

struct DivOptions {
  /// Round the quotient: trunc toward zero, or floor downward.
  RoundingMode rounding_mode = RoundingMode::none;
};

/// What replaces each value that isn't finite. For an infinity it is by default the dtype's
/// extreme.
struct NanToNumOptions {
  double nan = 0;
  std::optional<double> posinf = {};
  std::optional<double> neginf = {};
};

/// An element a is close to b if `abs(a - b) <= atol + rtol * abs(b)`.
struct CloseOptions {
  double rtol = 1e-5;
  double atol = 1e-8;
  bool equal_nan = false;  ///< Count NaN as close to NaN.
};

struct ReduceOptions {
  bool keepdim = false;             ///< Keep each reduced axis, with size 1.
  std::optional<Dtype> dtype = {};  ///< Convert to this dtype first.
};

struct VarianceOptions {
  double correction = 1;  ///< The divisor is the count less this, which is 1 by default.
  bool keepdim = false;   ///< Keep each reduced axis, with size 1.
};

/// Sorting is always stable.
struct SortOptions {
  bool descending = false;  ///< Put the largest element first.
};

struct TopkOptions {
  bool largest = true;  ///< If false, take the smallest values, in ascending order.
};

struct IndexPutOptions {
  bool accumulate = false;  ///< Add the values, as often as an index repeats.
};

/// The factors of `beta * input + alpha * product`.
struct AddmmOptions {
  Scalar beta = 1;
  Scalar alpha = 1;
};

}  // namespace retape
