// Derivatives of functions, as functions. They nest, and change no `grad()`.
//
// A result is on the tape only if it depends on something else that is, such as a captured weight.
#pragma once

#include <utility>
#include <vector>

#include "retape/detail/tensor_function.h"

namespace retape::func {

/// A function's outputs at one point, and its reverse-mode derivative there.
class Vjp {
 public:
  Vjp(const detail::TensorFunction& function, const std::vector<Tensor>& primals);

  const std::vector<Tensor>& outputs() const { return outputs_; }

  /// The gradient for each primal, from one for each output. An undefined one counts as zeros.
  std::vector<Tensor> operator()(const std::vector<Tensor>& cotangents) const;

  /// The gradient of an output that is a scalar.
  std::vector<Tensor> gradient(std::size_t output = 0) const;
  /// For each primal, a tensor with the output's axes and then the primal's.
  std::vector<Tensor> jacobian(std::size_t output = 0) const;
  /// The change of each output along a tangent for each primal. It takes two reverse passes.
  std::vector<Tensor> forward(const std::vector<Tensor>& tangents) const;

 private:
  std::vector<Tensor> primals_;
  std::vector<Tensor> taped_outputs_;
  std::vector<Tensor> outputs_;
  bool depends_on_others_;
};

/// The function takes the primals as separate tensors or as one vector, and returns a tensor or a
/// vector of them.
template <class Function, std::size_t count>
Vjp vjp(Function&& function, const Tensor (&primals)[count]) {
  return {detail::over_vectors<count>(function), {primals, primals + count}};
}
template <class Function>
Vjp vjp(Function&& function, const std::vector<Tensor>& primals) {
  return {detail::over_vectors<0>(function), primals};
}

struct Jvp {
  std::vector<Tensor> outputs;
  std::vector<Tensor> tangents;
};

template <class Function, std::size_t count>
Jvp jvp(Function&& function, const Tensor (&primals)[count], const std::vector<Tensor>& tangents) {
  const Vjp at = vjp(function, primals);
  return {at.outputs(), at.forward(tangents)};
}

// Each of these returns a function that takes the arguments of `function`, and differentiates by
// the first, a tensor. For several tensors, use `vjp`.

/// The value of a scalar function, and its gradient.
template <class Function>
auto value_and_grad(Function function) {
  return [function = std::move(function)](const Tensor& x, const auto&... rest) {
    const Vjp at = vjp([&](const Tensor& first) { return function(first, rest...); }, {x});
    return std::pair(at.outputs()[0], at.gradient()[0]);
  };
}

template <class Function>
auto grad(Function function) {
  return [both = value_and_grad(std::move(function))](const Tensor& x, const auto&... rest) {
    return both(x, rest...).second;
  };
}

/// The Jacobian, with the output's axes first. It takes a reverse pass for each output element.
template <class Function>
auto jacrev(Function function) {
  return [function = std::move(function)](const Tensor& x, const auto&... rest) -> Tensor {
    return vjp([&](const Tensor& first) { return function(first, rest...); }, {x}).jacobian()[0];
  };
}

template <class Function>
auto hessian(Function function) {
  return jacrev(jacrev(std::move(function)));
}

}  // namespace retape::func
