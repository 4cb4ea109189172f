// Functions that see, and may replace, what goes into a module and what comes out.
//
// A call of a plain member is a plain C++ call, which nothing can intercept. So hooks go on the
// layers of a container, which are `AnyModule`s, and on a member that is declared as `Hooked<M>`.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "retape/detail/revision.h"
#include "retape/nn/module.h"

namespace retape::nn {

/// The handle of a hook. The hook stays until `remove`, even after the handle is destroyed.
class RemovableHandle {
 public:
  void remove() const { *is_active_ = false; }

 private:
  friend class Hooks;

  std::shared_ptr<Cell<bool>> is_active_ = std::make_shared<Cell<bool>>(true);
};

/// A module's hooks, which run in the order of their registration. A hook that returns a defined
/// tensor replaces the input or the output. To see a gradient, call `register_hook` on either
/// tensor. A copy has the hooks that were registered by then.
class Hooks {
 public:
  using PreHook = std::function<Tensor(const Tensor& input)>;
  using Hook = std::function<Tensor(const Tensor& input, const Tensor& output)>;

  /// Calls `hook` before each call of the module.
  RemovableHandle register_forward_pre_hook(PreHook hook);
  /// Calls `hook` after each call of the module.
  RemovableHandle register_forward_hook(Hook hook);
  /// Whether any is registered and not removed.
  bool has_hooks() const;

 protected:
  /// `forward(input)`, which is a call of `module`, between the hooks.
  Tensor call_with_hooks(const Module& module, Tensor input, const PreHook& forward) const;

  /// Raised by each new hook, and watched by each call.
  detail::Revision revision_;

 private:
  struct Entry {
    PreHook before;
    Hook after;
    RemovableHandle handle = {};
  };

  RemovableHandle add(Entry entry);

  std::vector<Entry> entries_;
};

/// An M that takes hooks: `Hooked<Linear> head{16, 3}`. They see its first argument.
template <std::derived_from<Module> M>
struct Hooked : M, Hooks {
  using M::M;
  Hooked(M module) : M(std::move(module)) {}

  template <class... More>
  Tensor operator()(const Tensor& x, const More&... more) const {
    // A module is a handle, and a user's call operator need not be const.
    M& module = const_cast<Hooked&>(*this);
    return call_with_hooks(module, x, [&](const Tensor& input) { return module(input, more...); });
  }
};

}  // namespace retape::nn
