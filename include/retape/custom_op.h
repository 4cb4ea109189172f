// A kernel of the user's own, as an op.
//
//   const CustomOp twice(
//       "twice", [](const Tensor& x) { return empty_like(x); },
//       [](const Tensor& x, const Tensor& y) noexcept {
//         std::transform(x.data<float>(), x.data<float>() + x.numel(), y.data<float>(),
//                        [](float value) { return 2 * value; });
//       },
//       [](const Tensor& grad) { return 2 * grad; });
//
//   Tensor y = twice(x);
#pragma once

#include <concepts>
#include <memory>
#include <string_view>
#include <vector>

#include "retape/detail/spread.h"

namespace retape {

/// An op made from a shape rule, a kernel and an optional gradient rule. Each of the three takes
/// separate tensors or a vector of them, and returns a tensor or a vector. A copy is the same op.
class CustomOp {
 public:
  /// `shape(inputs...)` gives tensors with the shapes and dtypes of the results. The inputs are on
  /// the meta device, so ops on them cost no work.
  ///
  /// `kernel(inputs..., results...)` fills the results. All are contiguous and on the host, with
  /// float32 in place of 16-bit floats, and their memory lasts only for the call. It must touch no
  /// other tensor. It runs on every call, compiled or not. In a compiled function that runs its own
  /// code, a `noexcept` kernel is queued with the plan. A kernel that may throw runs at once, so
  /// that its error comes from the right place.
  ///
  /// `gradient(grads..., inputs..., results...)` gives a gradient for each input, from one for each
  /// result. It is written with ops, which may be custom ones. It may leave out the results, or the
  /// inputs too, and the tape saves only what it takes.
  template <class ShapeRule, class Kernel, class Gradient = std::nullptr_t>
  CustomOp(std::string_view name, ShapeRule shape, Kernel kernel, Gradient gradient = nullptr)
      : rules_(define(name, detail::spread(std::move(shape)), detail::spread(std::move(kernel)),
                      detail::spread(std::move(gradient)))) {}

  /// For an op with one result.
  template <std::derived_from<Tensor>... Inputs>
  Tensor operator()(const Inputs&... inputs) const {
    return only_result({inputs...});
  }
  std::vector<Tensor> operator()(const std::vector<Tensor>& inputs) const;

  struct Rules;

 private:
  static std::shared_ptr<const Rules> define(std::string_view name, detail::Spread shape,
                                             detail::Spread kernel, detail::Spread gradient);
  Tensor only_result(const std::vector<Tensor>& inputs) const;

  std::shared_ptr<const Rules> rules_;
};

}  // namespace retape
