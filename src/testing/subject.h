// The function that gradcheck examines, and the three ways to its derivative.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "retape/gradcheck.h"

namespace retape::testing {

using Tensors = std::vector<Tensor>;

/// The elements of one input, or of all inexact outputs one after the other. A complex one counts
/// as two, for which PyTorch's complex gradient is the pair of the real gradients.
using Values = std::vector<double>;

Values numbers_of(const Tensor& x);
/// The shape of a tensor's `Values`.
Shape shape_of_numbers(const Tensor& x);

/// 1 at the position, and 0 elsewhere.
Values unit(std::size_t size, std::size_t position);

/// A contiguous tensor with these values, and otherwise like `model`.
Tensor tensor_like(const Tensor& model, const double* values);

struct Subject {
  std::string_view op;
  detail::TensorFunction function;
  Tensors inputs;
  std::function<std::string(std::size_t)> input_name;
  std::function<std::string(std::size_t)> output_name;
  /// The positions of the inputs that require a gradient.
  std::vector<std::size_t> places = checked_places();

  Tensors checked() const;

  /// The Jacobian times a direction for the input at `place`, by central differences.
  Values slopes(std::size_t place, const Values& direction, double eps) const;
  /// The same in forward mode.
  Values tangents(std::size_t place, const Values& direction) const;

  /// Whether the function gets its checked inputs as arguments alone, as forward mode needs.
  bool uses_only_arguments() const;

  /// Its backward pass, as a function of its inputs and of its outputs' gradients.
  Subject backward() const;

  std::vector<std::size_t> checked_places() const;
};

/// One call of the function, on the tape. Another call may overwrite what this one has saved.
class Taped {
 public:
  explicit Taped(const Subject& subject);

  /// The number of elements in all inexact outputs.
  std::size_t size() const { return starts_.back(); }
  /// As in "output 1 at (2, 0)".
  std::string element_name(std::size_t position) const;

  /// A gradient for each output. It is undefined if it is all zeros, or has nowhere to go.
  Tensors seeds(const Values& values) const;
  /// The gradient for each checked input.
  Tensors pull_back(const Tensors& seeds) const;
  /// The same for one input.
  Values pull_back(const Values& values, std::size_t place) const;

 private:
  const Subject& subject_;
  Tensors outputs_;
  std::vector<std::size_t> starts_{0};
};

}  // namespace retape::testing
