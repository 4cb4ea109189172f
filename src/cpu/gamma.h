// The gamma function on single numbers.
#pragma once

namespace retape::kernel::cpu {

/// std::lgamma, without its write to a global variable.
double log_gamma(double x);

/// Derivative n + 1 of `log_gamma`, for a whole n >= 0. The poles are as in PyTorch.
double log_gamma_derivative(double n, double x);

}  // namespace retape::kernel::cpu
