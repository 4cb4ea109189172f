// Element types.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string_view>
#include <type_traits>

#include "retape/half.h"

namespace retape {

/// A bool takes a byte, and any byte but zero is true.
enum class Dtype : std::uint8_t {
  bool_,
  uint8,
  int8,
  uint16,
  int16,
  int32,
  int64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128
};

inline constexpr Dtype bool_ = Dtype::bool_;
inline constexpr Dtype uint8 = Dtype::uint8;
inline constexpr Dtype int8 = Dtype::int8;
inline constexpr Dtype uint16 = Dtype::uint16;
inline constexpr Dtype int16 = Dtype::int16;
inline constexpr Dtype int32 = Dtype::int32;
inline constexpr Dtype int64 = Dtype::int64;
inline constexpr Dtype float16 = Dtype::float16;
inline constexpr Dtype bfloat16 = Dtype::bfloat16;
inline constexpr Dtype float32 = Dtype::float32;
inline constexpr Dtype float64 = Dtype::float64;
inline constexpr Dtype complex64 = Dtype::complex64;
inline constexpr Dtype complex128 = Dtype::complex128;
inline constexpr Dtype cfloat = complex64;
inline constexpr Dtype cdouble = complex128;

/// Whether the dtype is float16, bfloat16, float32 or float64.
constexpr bool is_floating_point(Dtype dtype) { return dtype >= float16 && dtype <= float64; }
/// Whether the dtype is complex64 or complex128, whose elements are a real part followed by an
/// imaginary part.
constexpr bool is_complex(Dtype dtype) { return dtype >= complex64; }
/// Whether the dtype is floating or complex, as that of a tensor with a gradient must be.
constexpr bool is_inexact(Dtype dtype) { return dtype >= float16; }
/// Whether the dtype is float16 or bfloat16.
constexpr bool is_half(Dtype dtype) { return dtype == float16 || dtype == bfloat16; }

/// The bytes that one element takes.
constexpr std::int64_t itemsize(Dtype dtype) {
  constexpr std::uint8_t sizes[] = {1, 1, 1, 2, 2, 4, 8, 2, 2, 4, 8, 8, 16};
  return sizes[static_cast<int>(dtype)];
}

namespace detail {
/// `std::complex`, known by its members so that programs without one needn't parse its header.
template <class T>
concept ComplexNumber = std::is_floating_point_v<typename T::value_type> && requires(T z) {
  T(z.real(), z.imag());
};
template <class T>
concept Number = std::is_arithmetic_v<T> || ComplexNumber<T>;
}  // namespace detail

/// The dtype that holds the C++ type T.
template <class T>
inline constexpr Dtype dtype_of = [] {
  if constexpr (std::is_same_v<T, bool>) {
    return bool_;
  } else if constexpr (std::is_same_v<T, Float16>) {
    return float16;
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return bfloat16;
  } else if constexpr (std::is_same_v<T, float>) {
    return float32;
  } else if constexpr (std::is_same_v<T, double>) {
    return float64;
  } else if constexpr (detail::ComplexNumber<T>) {
    static_assert(sizeof(T) <= 16, "retape has no dtype for this type");
    return sizeof(T) == 8 ? complex64 : complex128;
  } else if constexpr (std::is_same_v<T, std::uint8_t>) {
    return uint8;
  } else if constexpr (std::is_same_v<T, std::uint16_t>) {
    return uint16;
  } else {
    static_assert(std::is_integral_v<T> && std::is_signed_v<T>,
                  "retape has no dtype for this type");
    return sizeof(T) == 1 ? int8 : sizeof(T) == 2 ? int16 : sizeof(T) == 4 ? int32 : int64;
  }
}();

/// The smallest dtype that both dtypes convert to, by PyTorch's rules.
Dtype promote_types(Dtype a, Dtype b);

/// The dtype of new floating tensors: float32, unless it was set to float64.
Dtype get_default_dtype();
/// Sets the dtype of new floating tensors, to float32 or float64.
void set_default_dtype(Dtype dtype);

std::string_view to_string(Dtype dtype);
std::ostream& operator<<(std::ostream& stream, Dtype dtype);

}  // namespace retape
