// Checking gradients against finite differences.
//
// The function takes the inputs as separate tensors or as one vector, and returns a tensor or a
// vector of them. The inputs that require a gradient are checked, and should be float64. They are
// nudged in place and restored, so the function may also reach them another way, as a module does.
#pragma once

#include <exception>
#include <optional>
#include <vector>

#include "retape/detail/tensor_function.h"

namespace retape {

struct GradcheckOptions {
  double eps = 1e-6;   ///< The step of the central difference.
  double atol = 1e-5;  ///< An element passes within atol + rtol |numerical|.
  double rtol = 1e-3;
  bool raise_exception = true;  ///< Otherwise a failure returns false.
  /// Test the Jacobian along random directions, in place of comparing all of it. That takes a few
  /// calls for each input, or about a hundred to find the element at fault.
  bool fast_mode = false;
  /// Whether forward mode, and a backward pass under `vmap`, must agree with the plain backward
  /// pass. By default each must, unless it throws, as it does for a function that reads raw values.
  std::optional<bool> check_forward_ad = {};
  std::optional<bool> check_batched_grad = {};
};

namespace detail {
/// Whether an exception asks the program to stop, so that no check may catch it.
using IsInterrupt = bool (*)(const std::exception&);

bool gradcheck(const TensorFunction& function, const std::vector<Tensor>& inputs, int order,
               const GradcheckOptions& options, IsInterrupt is_interrupt = nullptr);
}  // namespace detail

/// Compares the function's whole Jacobian with finite differences. It also checks that the backward
/// pass is linear in the incoming gradient, and accepts a strided or broadcast gradient. A
/// GradcheckError names the input, the worst element and both values.
template <class Function, std::size_t count>
bool gradcheck(Function&& function, const Tensor (&inputs)[count],
               const GradcheckOptions& options = {}) {
  return detail::gradcheck(detail::over_vectors<count>(function), {inputs, inputs + count}, 1,
                           options);
}
template <class Function>
bool gradcheck(Function&& function, const std::vector<Tensor>& inputs,
               const GradcheckOptions& options = {}) {
  return detail::gradcheck(detail::over_vectors<0>(function), inputs, 1, options);
}

/// Checks second derivatives: `gradcheck` of the backward pass, from random output gradients.
template <class Function, std::size_t count>
bool gradgradcheck(Function&& function, const Tensor (&inputs)[count],
                   const GradcheckOptions& options = {}) {
  return detail::gradcheck(detail::over_vectors<count>(function), {inputs, inputs + count}, 2,
                           options);
}
template <class Function>
bool gradgradcheck(Function&& function, const std::vector<Tensor>& inputs,
                   const GradcheckOptions& options = {}) {
  return detail::gradcheck(detail::over_vectors<0>(function), inputs, 2, options);
}

namespace autograd {
using retape::gradcheck;
using retape::gradgradcheck;
}  // namespace autograd

}  // namespace retape
