// Modules as functions of their tensors.
#pragma once

#include <concepts>
#include <initializer_list>
#include <ranges>
#include <type_traits>
#include <utility>
#include <vector>

#include "retape/nn/module.h"

namespace retape {
namespace detail {

/// For its lifetime, the module has these tensors in place of its own.
class [[nodiscard]] Substitution {
 public:
  Substitution(const nn::Module& module, std::initializer_list<const StateDict*> tensors);
  Substitution(const Substitution&) = delete;
  Substitution& operator=(const Substitution&) = delete;
  ~Substitution();

 private:
  std::vector<std::pair<Tensor*, Tensor>> displaced_;
};

}  // namespace detail

namespace func {

struct ModuleState {
  StateDict parameters;
  StateDict buffers;
};

/// Calls the module with `tensors` in place of its own, which it has again afterwards. No other
/// thread may use it meanwhile. The keys are some of those of `named_parameters` and
/// `named_buffers`, and tied tensors stay tied. What the module writes in place, such as running
/// statistics, goes to the given tensors.
template <class M, class... Arguments>
requires std::derived_from<std::remove_const_t<M>, nn::Module>
auto functional_call(M& module, const StateDict& tensors, Arguments&&... arguments) {
  const detail::Substitution substitution(module, {&tensors});
  return module(std::forward<Arguments>(arguments)...);
}

/// Calls the module with the parameters and buffers of `state` in place of its own.
template <class M, class... Arguments>
requires std::derived_from<std::remove_const_t<M>, nn::Module>
auto functional_call(M& module, const ModuleState& state, Arguments&&... arguments) {
  const detail::Substitution substitution(module, {&state.parameters, &state.buffers});
  return module(std::forward<Arguments>(arguments)...);
}

/// The tensors of like models, each stacked along a new first axis. They are new leaves, for `vmap`
/// of `functional_call` and for an optimizer.
ModuleState stack_module_state(const std::vector<const nn::Module*>& models);

template <std::ranges::range Models>
requires std::derived_from<std::ranges::range_value_t<Models>, nn::Module> ModuleState
stack_module_state(const Models& models) {
  std::vector<const nn::Module*> pointers;
  for (const nn::Module& model : models) pointers.push_back(&model);
  return stack_module_state(pointers);
}

}  // namespace func
}  // namespace retape
