// Recording a function once, and replaying its kernels.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include <type_traits>

#include "retape/autograd.h"
#include "retape/detail/typed_call.h"

namespace retape {
namespace nn {
class Module;
}

struct CompileOptions {
  /// Run every call both ways, and throw a CompileError if replay and eager differ. It finds what
  /// no guard can see, such as a captured number that changes.
  bool check = false;
};

/// A function that has the effect of the one it was made from, sooner. A copy shares its plans.
///
/// It is recorded again when shapes, numbers among the arguments, flags or parameters change. Code
/// in it that is not an op runs only while it is recorded.
template <class Function>
class Compiled {
 public:
  Compiled(Function function, const CompileOptions& options)
      : function_(std::make_shared<Function>(std::move(function))),
        plans_(std::make_shared<detail::PlanCache>(options.check)) {}

  /// Arguments and results are tensors, numbers, strings, and tuples, vectors or maps of them.
  template <class... Arguments>
  auto operator()(const Arguments&... arguments) const {
    return run(*function_, arguments...);
  }

  /// Writes the result, one tensor, into `out` and records no gradient. Once it has been recorded,
  /// this allocates nothing.
  template <class... Arguments>
  void into(const Tensor& out, const Arguments&... arguments) const {
    const NoGrad no_grad;
    const auto write = [this](const Tensor& target, auto&... inputs) {
      detail::copy_result(target, std::invoke(*function_, inputs...));
    };
    run(write, out, arguments...);
  }

  /// The kernels of the latest call, with their shapes and strategies, and the size of the arena.
  std::string explain() const { return plans_->explain(); }

  // For retape's own sources.
  detail::PlanCache& plans() const { return *plans_; }

 private:
  template <class Callee, class... Arguments>
  auto run(Callee& callee, const Arguments&... arguments) const {
    detail::TypedCall<Callee, Arguments...> call(callee, arguments...);
    plans_->run(call);
    return call.result();
  }

  std::shared_ptr<Function> function_;
  std::shared_ptr<detail::PlanCache> plans_;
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
