// From a run-time dtype to a C++ type.
#pragma once

#include <cstdint>
#include <string_view>

#include "retape/dtype.h"
#include "retape/scalar.h"

namespace retape {

/// The dtype in which kernels compute.
constexpr Dtype computing_dtype(Dtype dtype) { return is_half(dtype) ? float32 : dtype; }

/// The dtype of a complex dtype's parts. Any other dtype is returned unchanged.
constexpr Dtype real_dtype(Dtype dtype) {
  return dtype == complex64 ? float32 : dtype == complex128 ? float64 : dtype;
}

/// The smallest complex dtype that holds a floating or complex dtype.
constexpr Dtype complex_dtype(Dtype dtype) {
  return real_dtype(dtype) == float64 ? complex128 : complex64;
}

[[noreturn]] void fail_on_kernel_dtype(Dtype dtype);
/// The error of every op that has no meaning for complex numbers, or lacks that form.
[[noreturn]] void fail_on_complex(std::string_view op);

/// Calls `function(T{})` with the C++ type of a dtype other than float16, bfloat16 and the complex
/// dtypes.
template <class Function>
decltype(auto) with_computing_type(Dtype dtype, Function&& function) {
  switch (dtype) {
    case Dtype::bool_: return function(bool{});
    case Dtype::uint8: return function(std::uint8_t{});
    case Dtype::int8: return function(std::int8_t{});
    case Dtype::uint16: return function(std::uint16_t{});
    case Dtype::int16: return function(std::int16_t{});
    case Dtype::int32: return function(std::int32_t{});
    case Dtype::int64: return function(std::int64_t{});
    case Dtype::float32: return function(float{});
    case Dtype::float64: return function(double{});
    case Dtype::float16:
    case Dtype::bfloat16:
    case Dtype::complex64:
    case Dtype::complex128: break;
  }
  fail_on_kernel_dtype(dtype);
}

/// The same, including float16 and bfloat16. `core/elements.h` has the same for any dtype.
template <class Function>
decltype(auto) with_type(Dtype dtype, Function&& function) {
  if (dtype == float16) return function(Float16{});
  if (dtype == bfloat16) return function(BFloat16{});
  return with_computing_type(dtype, function);
}

/// The same for float32 or float64.
template <class Function>
decltype(auto) with_real_type(Dtype dtype, Function&& function) {
  return dtype == float32 ? function(float{}) : function(double{});
}

/// `elements[index]` in an array of T. A bool is true for any byte but zero.
template <class T>
T element_at(const void* elements, std::int64_t index = 0) {
  if constexpr (std::is_same_v<T, bool>) {
    return static_cast<const std::uint8_t*>(elements)[index] != 0;
  } else {
    return static_cast<const T*>(elements)[index];
  }
}

struct FloatLimits {
  double epsilon;  ///< From 1 to the next number.
  double tiny;     ///< The smallest positive normal number.
  double max;
};

constexpr FloatLimits limits_of(Dtype dtype) {
  if (dtype == float16) return {0x1p-10, 0x1p-14, 65504};
  if (dtype == bfloat16) return {0x1p-7, 0x1p-126, 0x1.FEp127};
  if (real_dtype(dtype) == float32) return {0x1p-23, 0x1p-126, 0x1.FFFFFEp127};
  return {0x1p-52, 0x1p-1022, 0x1.FFFFFFFFFFFFFp1023};
}

/// Promotion never leaves a category for a lower one.
enum class Category { boolean, integer, real, complex };

constexpr Category category_of(Dtype dtype) {
  if (is_inexact(dtype)) return is_complex(dtype) ? Category::complex : Category::real;
  return dtype == bool_ ? Category::boolean : Category::integer;
}

/// The dtype that plain numbers of this category get when no tensor operand decides it.
inline Dtype natural_dtype(Dtype kind) {
  if (!is_inexact(kind)) return kind;
  return is_complex(kind) ? complex_dtype(get_default_dtype()) : get_default_dtype();
}
inline Dtype natural_dtype(Scalar number) { return natural_dtype(number.dtype()); }

/// Whether `number` converts to `dtype` without overflow.
bool fits(Scalar number, Dtype dtype);

}  // namespace retape
