// The elements of float16 and bfloat16 tensors. They only convert: arithmetic happens in float.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

namespace retape {
namespace detail {

// No conversion here branches, so that loops over them vectorise.

/// 5 bits of exponent, and 10 of fraction.
struct Binary16 {
  static constexpr std::uint32_t rebias = (127 - 15) << 23;

  static constexpr std::uint16_t from_float(float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t size = bits & 0x7FFFFFFF;
    const std::uint32_t normal = (size - rebias + 0xFFF + (size >> 13 & 1)) >> 13;
    // The last place of 0.5 is that of a subnormal, so the addition rounds as wanted.
    const std::uint32_t subnormal =
        std::bit_cast<std::uint32_t>(std::bit_cast<float>(size) + 0.5F) & 0x7FF;
    const std::uint32_t is_tiny = size < 0x38800000 ? ~0U : 0;
    const std::uint32_t finite = (subnormal & is_tiny) | (normal & ~is_tiny);
    const std::uint32_t beyond = size > 0x7F800000 ? 0x7E00 : 0x7C00;
    const std::uint32_t is_huge = size >= 0x47800000 ? ~0U : 0;
    return static_cast<std::uint16_t>((bits >> 16 & 0x8000) | (beyond & is_huge) |
                                      (finite & ~is_huge));
  }

  static constexpr float to_float(std::uint32_t bits) {
    const std::uint32_t size = (bits & 0x7FFF) << 13;
    const std::uint32_t normal = size + (size >= 0x0F800000 ? 2 * rebias : rebias);
    const auto subnormal =
        std::bit_cast<std::uint32_t>(std::bit_cast<float>(size + rebias + (1 << 23)) - 0x1p-14F);
    const std::uint32_t is_tiny = size < 0x00800000 ? ~0U : 0;
    return std::bit_cast<float>((bits & 0x8000) << 16 | (subnormal & is_tiny) |
                                (normal & ~is_tiny));
  }
};

/// The upper half of a float.
struct Brain16 {
  static constexpr std::uint16_t from_float(float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t rounded = bits + 0x7FFF + (bits >> 16 & 1);
    return static_cast<std::uint16_t>(((bits & 0x7FFFFFFF) > 0x7F800000 ? 0x7FC00000 : rounded) >>
                                      16);
  }
  static constexpr float to_float(std::uint32_t bits) { return std::bit_cast<float>(bits << 16); }
};

/// Of the two floats around an inexact value, the one whose last bit is set. Rounding that again,
/// to fewer digits, is the same as rounding once.
constexpr float rounded_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  const auto bits = std::bit_cast<std::uint32_t>(nearest);
  const bool overshot = value < 0 ? nearest < value : nearest > value;
  return std::bit_cast<float>((bits - (overshot ? 1 : 0)) | (nearest != value ? 1 : 0));
}

template <class Format>
struct Half {
  std::uint16_t bits;

  Half() = default;
  /// Rounds to nearest, and ties to even.
  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  constexpr explicit Half(Number value)
      : bits(Format::from_float(std::is_same_v<Number, float>
                                    ? static_cast<float>(value)
                                    : rounded_to_odd(static_cast<double>(value)))) {}

  constexpr operator float() const { return Format::to_float(bits); }
};

}  // namespace detail

/// An element of a float16 tensor. It converts to and from float, and has no arithmetic.
using Float16 = detail::Half<detail::Binary16>;
/// An element of a bfloat16 tensor. It converts to and from float, and has no arithmetic.
using BFloat16 = detail::Half<detail::Brain16>;

}  // namespace retape
