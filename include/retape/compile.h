// Running a function's kernels as plans.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <type_traits>

#include "retape/autograd.h"
#include "retape/detail/typed_call.h"

namespace retape {

class Graph;

/// The result of `compile`: it computes what the original function does, up to rounding, in less
/// time and memory. A copy shares the plans.
///
/// The function's own code runs on each call, while its kernels are queued and run as cached plans.
/// That code is skipped too for a module made of retape's layers, or with the option `pure`.
template <class Function>
class Compiled {
 public:
  Compiled(Function function, const CompileOptions& options)
      : function_(std::make_shared<Function>(std::move(function))),
        gearbox_(std::make_shared<detail::Gearbox>(options)) {}

  template <class... Arguments>
  auto operator()(Arguments&&... arguments) const {
    return run(*function_, arguments...);
  }

  /// Writes the result, a single tensor, into `out` and records no gradient. After the first calls,
  /// this allocates no memory from the system.
  template <class... Arguments>
  void into(const Tensor& out, const Arguments&... arguments) const {
    const NoGrad no_grad;
    const auto write = [this](const Tensor& target, auto&... inputs) {
      detail::copy_result(target, std::invoke(*function_, inputs...));
    };
    run(write, out, arguments...);
  }

  /// How the latest call ran, what prevents a faster way, and the kernels of its plans.
  std::string explain() const { return gearbox_->explain(); }

 private:
  friend detail::Internals;

  template <class Callee, class... Arguments>
  auto run(Callee& callee, Arguments&... arguments) const {
    using Plain = std::remove_reference_t<std::unwrap_reference_t<Function>>;
    const nn::Module* module = nullptr;
    if constexpr (std::is_convertible_v<Plain*, const nn::Module*>) {
      module = &static_cast<Plain&>(*function_);
    }
    const bool is_graph = std::is_same_v<std::remove_const_t<Plain>, Graph>;
    const detail::Claim claim{gearbox_->options().pure || is_graph, {&module, module ? 1U : 0U}};
    detail::TypedCall<Callee, Arguments...> call(callee, claim, arguments...);
    gearbox_->run(call);
    return call.result();
  }

  std::shared_ptr<Function> function_;
  std::shared_ptr<detail::Gearbox> gearbox_;
};

/// Compiles a whole training step, a forward pass or a module. It borrows a module that is an
/// lvalue, and keeps a copy of any other callable.
template <class Function>
auto compile(Function&& function, const CompileOptions& options = {}) {
  using Plain = std::decay_t<Function>;
  if constexpr (std::is_lvalue_reference_v<Function> &&
                std::is_convertible_v<Plain*, nn::Module*>) {
    return Compiled(std::ref(function), options);
  } else {
    return Compiled<Plain>(std::forward<Function>(function), options);
  }
}

}  // namespace retape
