// Ops with a gradient rule of the user's own.
//
//   struct Scale : autograd::Function<Scale> {
//     static Tensor forward(autograd::FunctionContext& context, const Tensor& x, double k) {
//       context.saved_data["k"] = k;
//       return x * k;
//     }
//     static Tensor backward(autograd::FunctionContext& context, const Tensor& grad) {
//       return grad * std::any_cast<double>(context.saved_data["k"]);
//     }
//   };
//
//   Tensor y = Scale::apply(x, 3.0);
#pragma once

#include <any>
#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <vector>

#include "retape/detail/tensors_in.h"
#include "retape/func.h"

namespace retape {
namespace detail {
class FunctionNode;
class FunctionOp;
}  // namespace detail

namespace autograd {

/// What `forward` leaves for `backward`.
class FunctionContext {
 public:
  /// Keeps tensors, and has `backward` throw if they are written to meanwhile.
  void save_for_backward(std::vector<Tensor> tensors) { saved_ = std::move(tensors); }
  const std::vector<Tensor>& saved_tensors() const { return saved_; }
  /// What `jvp` finds as `saved_tensors`, if that differs.
  void save_for_forward(std::vector<Tensor> tensors) { saved_for_forward_ = std::move(tensors); }
  /// For values other than tensors.
  std::map<std::string, std::any> saved_data;

  /// Whether `backward` has to give a gradient for that input.
  bool needs_input_grad(std::size_t input) const { return needs_grad_.at(input); }

  /// Names the inputs that `forward` has written to. It must return them.
  void mark_dirty(std::vector<Tensor> inputs) { dirty_ = std::move(inputs); }
  /// Keeps these outputs off the tape.
  void mark_non_differentiable(std::vector<Tensor> outputs) { off_tape_ = std::move(outputs); }
  /// With false, an output that no gradient reached gets an undefined tensor, and not zeros.
  void set_materialize_grads(bool materialize) { materializes_grads_ = materialize; }

 private:
  friend detail::FunctionNode;
  friend detail::FunctionOp;

  std::vector<Tensor> saved_;
  std::vector<Tensor> saved_for_forward_;
  std::vector<Tensor> dirty_;
  std::vector<Tensor> off_tape_;
  std::vector<bool> needs_grad_;
  bool materializes_grads_ = true;
};

/// What a `vmap` rule is told.
struct VmapInfo {
  int64_t batch_size;
  func::Randomness randomness;
  /// For each input: whether it has the batch as its first axis, or is shared by all examples.
  std::vector<bool> is_batched;
};

}  // namespace autograd

namespace detail {

/// The last three are optional.
struct FunctionRules {
  using Tensors = std::vector<Tensor>;
  using Rule = std::function<Tensors(autograd::FunctionContext&, const Tensors&)>;

  std::string name;
  /// Under a transform it may run often, on other tensors than the inputs, and after the call.
  Rule forward;
  Rule backward;
  Rule jvp = {};
  std::function<Tensors(const autograd::VmapInfo&, const Tensors&)> vmap = {};
  /// The rules are made of ops alone, so they can run under vmap.
  bool is_batchable = false;
};

std::vector<Tensor> apply_function(const FunctionRules& rules, const std::vector<Tensor>& inputs);
bool is_transforming();
std::string readable_name(const std::type_info& type);

}  // namespace detail

namespace autograd {

/// `Derived::forward(context, arguments...)` runs off the tape, and returns a tensor or a vector of
/// them. `Derived::backward(context, grad)` takes the same for their gradients, and returns one for
/// each input, which may be undefined. If it is written with ops, it can be differentiated in turn.
/// If it reads floating values through a pointer, a second derivative throws.
///
/// The inputs are the tensors among the arguments, in order, with those in containers, tuples and
/// optionals. An empty optional and `std::nullopt` count as an undefined tensor. A tensor inside a
/// struct is not an input.
///
/// `Derived` may also have:
/// - `jvp(context, tangents)`, from a vector with a tangent for each input to the tangents of the
///   outputs. Without it, forward mode transposes `backward`.
/// - `vmap(info, arguments...)`, which gives the outputs with the batch as their first axis.
///   Without it, vmap loops over the examples, unless `generate_vmap_rule` is a true constant,
///   which says that the rules use nothing but ops.
template <class Derived>
struct Function {
  template <class... Arguments>
  static auto apply(const Arguments&... arguments) {
    using Result = decltype(Derived::forward(std::declval<FunctionContext&>(), arguments...));
    constexpr bool gives_one = std::is_same_v<std::decay_t<Result>, Tensor>;
    static const auto& name = *new std::string(detail::readable_name(typeid(Derived)));

    std::vector<Tensor> inputs;
    (detail::collect_tensors(arguments, inputs), ...);
    const auto forward = [&](FunctionContext& context,
                             const std::vector<Tensor>& /*inputs*/) -> std::vector<Tensor> {
      return {Derived::forward(context, arguments...)};
    };
    const auto backward = [](FunctionContext& context, const auto& grads) -> std::vector<Tensor> {
      if constexpr (gives_one) {
        return {Derived::backward(context, grads[0])};
      } else {
        return {Derived::backward(context, grads)};
      }
    };
    detail::FunctionRules rules{name, forward, backward};
    if constexpr (requires(FunctionContext & context) { Derived::jvp(context, inputs); }) {
      rules.jvp = [](FunctionContext& context, const auto& tangents) -> std::vector<Tensor> {
        return {Derived::jvp(context, tangents)};
      };
    }
    if constexpr (requires { Derived::generate_vmap_rule; })
      rules.is_batchable = Derived::generate_vmap_rule;
    if (detail::is_transforming()) prepare_for_transforms(rules, arguments...);
    std::vector<Tensor> outputs = detail::apply_function(rules, inputs);
    if constexpr (gives_one) {
      return outputs[0];
    } else {
      return outputs;
    }
  }

 private:
  template <class... Arguments>
  static void prepare_for_transforms(detail::FunctionRules& rules, const Arguments&... arguments) {
    if constexpr (requires(FunctionContext & context,
                           const std::decay_t<const Arguments>&... kept) {
                    requires(std::is_copy_constructible_v<std::decay_t<const Arguments>> && ...);
                    Derived::forward(context, kept...);
                  }) {
      const std::tuple<std::decay_t<const Arguments>...> kept(arguments...);
      rules.forward = [kept](FunctionContext& context, const std::vector<Tensor>& inputs) {
        const auto call = [&](const auto&... given) -> std::vector<Tensor> {
          return {Derived::forward(context, given...)};
        };
        return std::apply(call, detail::with_tensors(kept, inputs));
      };
      if constexpr (requires(const VmapInfo& info) { Derived::vmap(info, arguments...); }) {
        rules.vmap = [kept](const VmapInfo& info, const std::vector<Tensor>& inputs) {
          const auto call = [&](const auto&... given) -> std::vector<Tensor> {
            return {Derived::vmap(info, given...)};
          };
          return std::apply(call, detail::with_tensors(kept, inputs));
        };
      }
    } else {
      throw ValueError(rules.name + ": under a transform, its arguments must be copyable");
    }
  }
};

}  // namespace autograd
}  // namespace retape
