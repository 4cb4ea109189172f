#include "autograd/hooks.h"

#include <algorithm>

#include "core/fail.h"
#include "core/sizes.h"
#include "dispatch/history.h"
#include "dispatch/recorder.h"
#include "dispatch/tracked.h"
#include "retape/autograd.h"

namespace retape {
namespace {

using Hook = NodeExtras::Hook;

bool is_removed(const Hook& hook) { return !*hook.function; }

Edge edge_to_watch(std::string_view op, const Tensor& tensor) {
  if (impl(tensor).storage->is_example) fail<AutogradError>(op, ": it cannot be used under vmap");
  Edge edge = edge_of(tensor);
  if (!edge) fail<AutogradError>(op, ": this tensor ", tensor.shape(), " does not require grad");
  return edge;
}

}  // namespace

void autograd::run_hooks(const NodeExtras& extras, std::span<Tensor> grads) {
  // The copies let a hook add and remove hooks, itself included.
  for (const Hook& hook : std::vector(extras.hooks)) {
    Tensor& grad = grads[hook.output];
    if (is_removed(hook) || !grad.defined()) continue;
    block_replay("a tensor has a hook");
    Tensor changed = std::function(*hook.function)(grad);
    if (!changed.defined()) continue;
    if (changed.dtype() != grad.dtype() || !unify(changed.shape(), grad.shape())) {
      fail<AutogradError>("backward: a hook turned a ", grad.dtype(), " gradient ", grad.shape(),
                          " into a ", changed.dtype(), " one ", changed.shape());
    }
    grad = std::move(changed);
  }
}

bool autograd::has_hooks(const Tensor& tensor) {
  const Leaf* leaf = find_leaf(tensor);
  return leaf && leaf->extras && !std::ranges::all_of(leaf->extras->hooks, is_removed);
}

HookHandle Tensor::register_hook(std::function<Tensor(const Tensor&)> hook) const {
  block_replay("it puts a hook on a tensor");
  const Edge edge = edge_to_watch("register_hook", *this);
  std::vector<Hook>& hooks = edge.node->add_extras().hooks;
  std::erase_if(hooks, is_removed);
  hooks.push_back({edge.output, std::make_shared<decltype(hook)>(std::move(hook))});
  ++tracked(*this).revision;  // Invalidates plans that lack the hook.
  return HookHandle(hooks.back().function);
}

void Tensor::retain_grad() const {
  const Edge edge = edge_to_watch("retain_grad", *this);
  if (edge.node->is_leaf() || retains_grad()) return;
  block_replay("a tensor retains its gradient");
  const auto leaf = Ref<Leaf>::make(*this);
  edge.node->add_extras().retainers.push_back({edge.output, leaf});
  impl(*this).retained = leaf;
  ++tracked(*this).revision;
}

}  // namespace retape
