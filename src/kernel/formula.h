// Names and numbers for the formulas of `formulas-inl.h`.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <string_view>
#include <type_traits>

#include "kernel/anywhere.h"

namespace retape::kernel {

/// How a formula's dtypes relate. Unless it says otherwise, operands and result have one dtype.
enum class Typing : std::uint8_t {
  real,        ///< Floating dtypes only.
  integral,    ///< Integers and bool only.
  numeric,     ///< Any dtype.
  predicate,   ///< Any dtype, and the result is bool.
  selection,   ///< Any dtype, and the first operand is bool.
  conversion,  ///< From any dtype to any other.
};

namespace family {

/// `cost` is roughly the time for an element, in units of the time of an addition.
template <Typing typing_, int arity_, int cost_ = 1>
struct Family {
  static constexpr Typing typing = typing_;
  static constexpr int arity = arity_;
  static constexpr int cost = cost_;
};

template <int arity, int cost = 1>
using Real = Family<Typing::real, arity, cost>;
template <int arity>
using Integral = Family<Typing::integral, arity>;
template <int arity, int cost = 1>
using Numeric = Family<Typing::numeric, arity, cost>;
template <int arity>
using Predicate = Family<Typing::predicate, arity>;
using Selection = Family<Typing::selection, 3>;
using Conversion = Family<Typing::conversion, 1>;

template <class... Members>
struct List {
  static constexpr std::size_t size = sizeof...(Members);

  template <class... Others>
  List<Members..., Others...> followed_by(List<Others...> others) const;
};

template <class First, class Second>
using Joined = decltype(First{}.followed_by(Second{}));

}  // namespace family

using namespace family;  // NOLINT(google-build-using-namespace)
#include "kernel/formulas-inl.h"

inline constexpr int max_arity = 4;

enum class Formula : std::uint8_t {};

template <class F>
inline constexpr Formula formula_of = []<class... All>(List<All...>) {
  static_assert((std::is_same_v<F, All> || ...), "add the formula to the list that ends its file");
  int index = 0;
  (void)((std::is_same_v<F, All> || (++index, false)) || ...);
  return static_cast<Formula>(index);
}(Formulas{});

struct Signature {
  std::string_view name;
  int arity;
  int cost;
  Typing typing;
};

inline constexpr auto signatures = []<class... All>(List<All...>) {
  return std::array{Signature{All::name, All::arity, All::cost, All::typing}...};
}(Formulas{});

constexpr const Signature& signature(Formula formula) {
  return signatures[static_cast<std::size_t>(formula)];
}

}  // namespace retape::kernel
