// The primitives that draw random numbers.
#pragma once

#include <cstdint>

#include "kernel/anywhere.h"
#include "kernel/side_effect.h"

namespace retape::kernel {

/// Draws from Philox4x32-10, so that an element depends on its position and not on who computes it.
/// The generator stays on the host, so a GPU is given a `reservation`, which it leaves as it is.
struct Random {
  enum Place : std::uint8_t {
    result,     ///< Dense.
    generator,  ///< The int64 (seed, counter), which it advances.
  };

  enum class Kind : std::uint8_t {
    uniform,      ///< Floating, in [0, 1).
    normal,       ///< Floating.
    integer,      ///< int64, in [low, low + range).
    permutation,  ///< int64, of 0 to n - 1. Only the host draws it.
    reservation,  ///< The (seed, counter) at which the next `range` blocks begin.
  };

  /// Each counter gives a block of this many bytes. An integer takes a whole one.
  static constexpr std::int64_t block_bytes = 16;

  /// Scales a block's 128 bits to [0, bound), where 0 stands for 2^64. No value is favoured by more
  /// than one part in 2^64.
  static RETAPE_ANYWHERE std::uint64_t below(std::uint64_t bound, std::uint64_t first_half,
                                             std::uint64_t second_half) {
    using Wide = __uint128_t;
    if (bound == 0) return second_half;
    return static_cast<std::uint64_t>(
        (Wide{second_half} * bound + (Wide{first_half} * bound >> 64)) >> 64);
  }

  Kind kind{};
  std::int64_t low = 0;
  std::uint64_t range = 0;

  static constexpr SideEffect side_effect() { return SideEffect::draws; }
  bool operator==(const Random&) const = default;
};

/// Draws categories. Weights that are no distribution throw a ValueError. All operands are dense.
struct Multinomial {
  enum Place : std::uint8_t {
    result,   ///< int64 (..., k)
    scratch,  ///< float64, of twice the weights' size.
    weights,  ///< (..., n)
    draws,    ///< Uniform float64 (..., k).
  };

  bool replacement = false;

  static constexpr SideEffect side_effect() { return SideEffect::checks_data; }
  bool operator==(const Multinomial&) const = default;
};

}  // namespace retape::kernel
