// The gamma function on single numbers.
#pragma once

#include "kernel/polygamma.h"

namespace retape::kernel::cpu {

/// std::lgamma, without its write to a global variable.
inline double log_gamma(double x) {
  int sign = 0;
  // Below zero it is a difference of two logarithms, which in double loses up to 5 ulp.
  return x < 0 ? static_cast<double>(::lgammal_r(x, &sign)) : ::lgamma_r(x, &sign);
}

}  // namespace retape::kernel::cpu
