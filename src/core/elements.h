// The host's access to elements of any dtype. Kernels never see complex dtypes.
#pragma once

#include <complex>

#include "core/dtypes.h"

namespace retape {

/// Calls `function(T{})` with the C++ type of the dtype.
template <class Function>
decltype(auto) with_element_type(Dtype dtype, Function&& function) {
  if (dtype == complex64) return function(std::complex<float>{});
  if (dtype == complex128) return function(std::complex<double>{});
  return with_type(dtype, function);
}

}  // namespace retape
