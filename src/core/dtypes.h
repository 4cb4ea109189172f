// From a run-time dtype to a C++ type.
#pragma once

#include <cstdint>

#include "retape/dtype.h"
#include "retape/scalar.h"

namespace retape {

/// Calls `function(T{})` with the C++ type of `dtype`.
template <class Function>
decltype(auto) with_type(Dtype dtype, Function&& function) {
  switch (dtype) {
    case Dtype::bool_: return function(bool{});
    case Dtype::uint8: return function(std::uint8_t{});
    case Dtype::int8: return function(std::int8_t{});
    case Dtype::int32: return function(std::int32_t{});
    case Dtype::int64: return function(std::int64_t{});
    case Dtype::float32: return function(float{});
    case Dtype::float64: break;
  }
  return function(double{});
}

/// The same for a dtype that is known to be floating.
template <class Function>
decltype(auto) with_real_type(Dtype dtype, Function&& function) {
  return dtype == float32 ? function(float{}) : function(double{});
}

/// Promotion never leaves a kind for a lower one.
enum class Kind { boolean, integer, real };

constexpr Kind kind_of(Dtype dtype) {
  if (is_floating_point(dtype)) return Kind::real;
  return dtype == bool_ ? Kind::boolean : Kind::integer;
}

/// The dtype that a number takes when no tensor gives it one.
inline Dtype natural_dtype(Scalar number) {
  return number.dtype() == float64 ? get_default_dtype() : number.dtype();
}

/// Whether `number` converts to `dtype` without overflow.
bool fits(Scalar number, Dtype dtype);

}  // namespace retape
