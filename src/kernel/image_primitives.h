// The primitives on batches of images. An image operand has the shape (N, C, H, W), and is dense in
// either memory format, whichever the others have.
#pragma once

#include <array>
#include <cstdint>

#include "kernel/side_effect.h"

namespace retape::kernel {

/// Along one axis, tap j of output i reads the input at i stride - padding + j dilation.
struct Window {
  std::int64_t size = 1;
  std::int64_t stride = 1;
  std::int64_t padding = 0;  ///< Before the first element. It may be negative.
  std::int64_t dilation = 1;

  /// How much of the input `outputs` neighbours read between them.
  constexpr std::int64_t span(std::int64_t outputs = 1) const {
    return (outputs - 1) * stride + (size - 1) * dilation + 1;
  }
  bool operator==(const Window&) const = default;
};

/// Down, then across.
using Windows = std::array<Window, 2>;

/// y[n, f, i] = Σ x[n, c, the input of tap t of i] filter[t, c, f] within each group, where x is
/// zero outside its bounds. It writes one of the three from the other two.
///
/// Operands: x, y, the filter (groups, taps, C / groups, F / groups), then any dense bias of the
/// image that is written. A filter that is written has a leading axis of parts, still to be summed.
struct Convolution {
  enum Place : std::uint8_t { input, output, filter, bias };

  enum class Method : std::uint8_t {
    /// A product with the patches of x, unfolded a block at a time. The filter is dense, and to
    /// write x it has F before the taps. A GPU has only this, and writes one part.
    patches,
    /// A product for each tap, on the images as they lie. For stride 1, and one row or column of
    /// taps. The filter has any strides. It doesn't write x.
    shifts,
    /// One channel in each group, and the filter dense with the groups last. It doesn't write x.
    depthwise,
    /// The dense filter is transformed: its taps are the positions in a tile. It doesn't write x.
    /// A last operand, the dense filter before its transform, lets the kernel go the direct way
    /// where the values call for that. The direct part of a filter is then added to that operand.
    winograd,
  };

  Place writes = output;
  Method method = Method::patches;
  bool has_bias = false;
  bool rectifies = false;    ///< relu follows the bias.
  bool accumulates = false;  ///< It adds to a filter that it writes. Only on the CPU.
  int tile = 0;              ///< Winograd's m.
  Windows windows = {};

  static constexpr SideEffect side_effect() { return SideEffect::none; }
  bool operator==(const Convolution&) const = default;
};

/// The largest element or the mean of each window. Operands: the result y and the input x, or for
/// the backward pass the gradients of x and of y. For `max` there follows, in the shape and dtype
/// of y, the row-major number of each chosen tap, which the forward pass writes.
struct Pool {
  enum class Kind : std::uint8_t {
    max,
    average,
    adaptive,  ///< An average without `windows`: output i of m reads n i / m to n (i + 1) / m.
  };

  Kind kind{};
  bool is_backward = false;
  bool counts_padding = false;  ///< In the divisor of an average,
  std::int64_t divisor = 0;     ///< unless this is given.
  Windows windows = {};

  static constexpr SideEffect side_effect() { return SideEffect::none; }
  bool operator==(const Pool&) const = default;
};

/// Two numbers for each channel, summed in double precision. Operands: two dense results (C), then
/// the inputs. On the CPU, results and centres may be (N, C), for each image apart.
struct ChannelSums {
  enum class Kind : std::uint8_t {
    moments,   ///< From x: its mean, and its variance over the count.
    products,  ///< From g, x and a dense centre (C): Σ g, and Σ g (x - centre).
    total,     ///< From g: Σ g, twice.
  };

  Kind kind{};

  static constexpr SideEffect side_effect() { return SideEffect::none; }
  bool operator==(const ChannelSums&) const = default;
};

}  // namespace retape::kernel
