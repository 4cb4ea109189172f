// Names and numbers for the formulas of `formulas-inl.h`.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

namespace retape::kernel {

/// How a formula's dtypes relate. Unless it says otherwise, operands and result have one dtype.
enum class Typing : std::uint8_t {
  real,        ///< Floating dtypes only.
  numeric,     ///< Any dtype.
  predicate,   ///< Any dtype, and the result is bool.
  selection,   ///< Any dtype, and the first operand is bool.
  conversion,  ///< From any dtype to any other.
};

namespace family {

template <Typing typing_, int arity_>
struct Family {
  static constexpr Typing typing = typing_;
  static constexpr int arity = arity_;
};

template <int arity>
using Real = Family<Typing::real, arity>;
template <int arity>
using Numeric = Family<Typing::numeric, arity>;
template <int arity>
using Predicate = Family<Typing::predicate, arity>;
using Selection = Family<Typing::selection, 3>;
using Conversion = Family<Typing::conversion, 1>;

template <class... Members>
struct List {};

}  // namespace family

using namespace family;  // NOLINT(google-build-using-namespace)
#include "kernel/formulas-inl.h"

inline constexpr int max_arity = 3;

enum class Formula : std::uint8_t {};

template <class F>
inline constexpr Formula formula_of = []<class... All>(List<All...>) {
  static_assert((std::is_same_v<F, All> || ...), "add the formula to Formulas");
  int index = 0;
  (void)((std::is_same_v<F, All> || (++index, false)) || ...);
  return static_cast<Formula>(index);
}(Formulas{});

struct Signature {
  const char* name;
  int arity;
  Typing typing;
};

inline constexpr auto signatures = []<class... All>(List<All...>) {
  return std::array{Signature{All::name, All::arity, All::typing}...};
}(Formulas{});

constexpr const Signature& signature(Formula formula) {
  return signatures[static_cast<std::size_t>(formula)];
}

}  // namespace retape::kernel
