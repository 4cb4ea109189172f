// Functions of functions: derivatives, and vmap. They nest in any order, and change no `grad()`.
//
// A result is on the tape only if it depends on something else that is, such as a captured weight.
#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "retape/detail/tensor_function.h"
#include "retape/detail/tensors_in.h"

namespace retape {
namespace autograd {
class Pullback;
}

namespace func {

/// What the examples of a vmap get when the function draws random numbers.
enum class Randomness { error, same, different };

/// The axis along which a tensor lists the examples, or nothing if they all share it.
using BatchAxis = std::optional<int64_t>;

struct VmapOptions {
  std::vector<BatchAxis> in_dims = {0};   ///< One for all arguments, or one for each.
  std::vector<BatchAxis> out_dims = {0};  ///< One for all tensors of the result, or one for each.
  Randomness randomness = Randomness::error;
  std::optional<int64_t> chunk_size = {};  ///< So many examples at a time, to save memory.
};

/// A function's outputs, and their change along the tangents.
struct Jvp {
  std::vector<Tensor> outputs;
  std::vector<Tensor> tangents;
};

}  // namespace func

namespace detail {

/// Tensors, with an axis for each or one for all.
struct Mapped {
  std::vector<Tensor> tensors;
  std::vector<func::BatchAxis> axes;
};

std::vector<Tensor> vmap(const std::function<Mapped(const std::vector<Tensor>&)>& function,
                         const Mapped& inputs, func::Randomness randomness,
                         std::optional<int64_t> chunk_size);

/// An axis for each tensor, from `in_dims` and the number of tensors in each argument.
std::vector<func::BatchAxis> axes_of_tensors(const std::vector<func::BatchAxis>& in_dims,
                                             const std::vector<std::size_t>& counts);

func::Jvp jvp(const TensorFunction& function, const std::vector<Tensor>& primals,
              const std::vector<Tensor>& tangents);

/// In place of tangents, the Jacobians: those of the first output by each primal, and so on.
func::Jvp jacfwd(const TensorFunction& function, const std::vector<Tensor>& primals,
                 func::Randomness randomness);

}  // namespace detail

namespace func {

/// Maps a function of one example over a batch. The arguments and the result may be tensors, or
/// hold them in containers, tuples and optionals.
template <class Function>
auto vmap(Function function, VmapOptions options = {}) {
  return [function = std::move(function), options = std::move(options)](const auto&... arguments) {
    // What holds no tensor is only referred to.
    const std::tuple<std::conditional_t<detail::holds_tensors<std::decay_t<decltype(arguments)>>(),
                                        std::decay_t<decltype(arguments)>, decltype(arguments)>...>
    given(arguments...);
    std::optional<std::decay_t<decltype(std::apply(function, given))>> result;
    const auto of_tensors = [&](const std::vector<Tensor>& examples) {
      const auto own = detail::with_tensors(given, examples);
      return detail::Mapped{detail::tensors_in(result.emplace(std::apply(function, own))),
                            options.out_dims};
    };
    const detail::Mapped inputs{
        detail::tensors_in(given),
        detail::axes_of_tensors(options.in_dims, {detail::tensors_in(arguments).size()...})};
    const std::vector<Tensor> outputs =
        detail::vmap(of_tensors, inputs, options.randomness, options.chunk_size);
    return detail::with_tensors(std::move(*result), outputs);
  };
}

/// A function's outputs at one point, and its reverse-mode derivative there.
class Vjp {
 public:
  Vjp(const detail::TensorFunction& function, const std::vector<Tensor>& primals);

  const std::vector<Tensor>& outputs() const;

  /// The gradient for each primal, given a gradient for each output. An undefined tensor counts as
  /// zeros.
  std::vector<Tensor> operator()(const std::vector<Tensor>& cotangents) const;

  /// The gradient of an output that is a scalar.
  std::vector<Tensor> gradient(std::size_t output = 0) const;
  /// For each primal, a tensor with the output's axes and then the primal's. One pass gives
  /// `chunk_size` rows, by default all of an output of up to 4,096 elements.
  std::vector<Tensor> jacobian(std::size_t output = 0,
                               std::optional<int64_t> chunk_size = {}) const;

 private:
  std::shared_ptr<const autograd::Pullback> pullback_;
};

/// Runs the function, and keeps its reverse-mode derivative. The function takes the primals as
/// separate tensors or as a vector, and returns a tensor or a vector of them.
template <class Function, std::size_t count>
Vjp vjp(Function&& function, const Tensor (&primals)[count]) {
  return {detail::over_vectors<count>(function), {primals, primals + count}};
}
template <class Function>
Vjp vjp(Function&& function, const std::vector<Tensor>& primals) {
  return {detail::over_vectors<0>(function), primals};
}

/// The function's outputs and their derivatives along `tangents`, in one pass of forward mode. An
/// undefined tangent counts as zeros.
template <class Function, std::size_t count>
Jvp jvp(Function&& function, const Tensor (&primals)[count], const std::vector<Tensor>& tangents) {
  return detail::jvp(detail::over_vectors<count>(function), {primals, primals + count}, tangents);
}
template <class Function>
Jvp jvp(Function&& function, const std::vector<Tensor>& primals,
        const std::vector<Tensor>& tangents) {
  return detail::jvp(detail::over_vectors<0>(function), primals, tangents);
}

// Each of these returns a function that takes the arguments of `function`, and differentiates by
// the first.

/// The value of a scalar function, and its gradient. The first argument may be a tensor or a
/// container of them, such as a StateDict, and the gradient is the same.
template <class Function>
auto value_and_grad(Function function) {
  return [function = std::move(function)]<class First>(const First& x, const auto&... rest) {
    // The gradient of a Parameter is a plain tensor.
    using Tree = std::conditional_t<std::is_base_of_v<Tensor, First>, Tensor, First>;
    const auto of_tensors = [&](const std::vector<Tensor>& primals) {
      const Tree first = detail::with_tensors<Tree>(x, primals);
      return function(first, rest...);
    };
    const Vjp at = vjp(of_tensors, detail::tensors_in(x));
    return std::pair(at.outputs()[0], detail::with_tensors<Tree>(x, at.gradient()));
  };
}

/// The gradient of a scalar function by its first argument, as a function.
template <class Function>
auto grad(Function function) {
  return [both = value_and_grad(std::move(function))](const auto& x, const auto&... rest) {
    return both(x, rest...).second;
  };
}

/// The Jacobian by reverse mode, with the output's axes first. It suits few outputs.
template <class Function>
auto jacrev(Function function) {
  return [function = std::move(function)](const Tensor& x, const auto&... rest) -> Tensor {
    return vjp([&](const Tensor& first) { return function(first, rest...); }, {x}).jacobian()[0];
  };
}

/// The Jacobian by forward mode, with the output's axes first. It suits few inputs.
template <class Function>
auto jacfwd(Function function, Randomness randomness = Randomness::error) {
  return
      [function = std::move(function), randomness](const Tensor& x, const auto&... rest) -> Tensor {
        const auto of_first = [&](const Tensor& first) { return function(first, rest...); };
        return detail::jacfwd(detail::over_vectors<1>(of_first), {x}, randomness).tangents.at(0);
      };
}

/// The matrix of second derivatives of a scalar function, as `jacfwd` of `jacrev`.
template <class Function>
auto hessian(Function function) {
  return jacfwd(jacrev(std::move(function)));
}

}  // namespace func
}  // namespace retape
