// Training one model on several ranks, each with a part of every batch. See `docs/distributed.md`.
#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <utility>

#include "retape/nn/module.h"

namespace retape::distributed {
class Reducer;
}

namespace retape::nn::parallel {

struct DistributedOptions {
  /// Give all ranks the buffers of rank 0, at the start, and before and after each training pass.
  bool broadcast_buffers = true;
  /// A bucket of gradients is full at this many MiB: by default 1, or 25 if all ranks share a host.
  std::optional<double> bucket_cap_mb = {};
};

/// While it lives, forward and backward passes only add to this rank's gradients. The next pass
/// after it averages the sums.
class [[nodiscard]] NoSync {
 public:
  NoSync(const NoSync&) = delete;
  NoSync& operator=(const NoSync&) = delete;
  ~NoSync();

 private:
  friend class DistributedModule;
  explicit NoSync(std::shared_ptr<distributed::Reducer> reducer);

  std::shared_ptr<distributed::Reducer> reducer_;
  bool was_paused_;
};

/// The base of every DistributedDataParallel.
class DistributedModule : public Module {
 public:
  DistributedModule(DistributedModule&&) = default;

  NoSync no_sync() const { return NoSync(reducer_); }

 protected:
  DistributedModule() = default;
  void attach(const Module& module, const DistributedOptions& options);
  void prepare_forward(const Module& module) const;
  void note_forward() const;

 private:
  std::shared_ptr<distributed::Reducer> reducer_;
};

/// Wraps a module, and gives all ranks the weights of rank 0. While the wrapper lives, a backward
/// pass that reaches the module's parameters ends with their gradients averaged over the ranks.
template <std::derived_from<Module> M>
class DistributedDataParallel : public DistributedModule {
 public:
  explicit DistributedDataParallel(M wrapped, const DistributedOptions& options = {})
      : module(std::move(wrapped)) {
    attach(module, options);
  }

  void members(Visitor& visit) override { visit("module", module); }

  template <class... Inputs>
  requires std::invocable<M&, Inputs...>
  auto operator()(Inputs&&... inputs) const {
    prepare_forward(module);
    auto output = module(std::forward<Inputs>(inputs)...);
    note_forward();
    return output;
  }

  mutable M module;
};

}  // namespace retape::nn::parallel
