#include "autograd/engine.h"

#include "autograd/hooks.h"
#include "autograd/observer.h"
#include "core/fail.h"
#include "core/host.h"
#include "core/sizes.h"
#include "dispatch/apply.h"
#include "retape/ops/elementwise.h"
#include "retape/ops/reduction.h"

namespace retape::autograd {
namespace {

// The one place where a gradient is reduced to the shape, dtype and device of its tensor.
Tensor conform(Tensor grad, const OutputType& type) {
  if (grad.shape() != type.shape) grad = collapse_sum_to(grad, type.shape);
  if (grad.device() != type.device && grad.device() != meta) grad = grad.to(type.device);
  if (grad.dtype() == type.dtype) return grad;
  // A real tensor can only move along the real axis.
  return (is_complex(type.dtype) ? grad : grad.real()).to(type.dtype);
}

class Engine final : Backward::Sums {
 public:
  Engine(std::span<const Edge> targets, const EngineOptions& options) : options_(options) {
    for (const Edge& target : targets) {
      roles_[target.node->sequence].targets.push_back(results_.size());
      results_.push_back({target, {}});
    }
  }

  PoolVector<Flow> run(PoolVector<Flow> seeds) {
    if (!wants_all_leaves()) mark_paths_to_targets(seeds);
    for (Flow& seed : seeds) {
      if (is_wanted(seed.edge)) deliver(seed.edge, std::move(seed.grad));
    }
    // A node is younger than its inputs, so it has all of its gradients when it is the youngest.
    while (!waiting_.empty()) {
      PendingGradients pending_grads = std::move(waiting_.extract(waiting_.begin()).mapped());
      pending_grads.private_sum = {};
      if (pending_grads.node->extras) run_extras(*pending_grads.node->extras, pending_grads);
      if (!collect(pending_grads)) continue;
      run_node(*pending_grads.node, pending_grads.grads);
      if (options_.observer) hand_over_finished_leaves(*pending_grads.node);
    }
    return std::move(results_);
  }

 private:
  struct PendingGradients {
    Ref<Node> node;
    PoolVector<Tensor> grads;
    Tensor private_sum = {};  // An entry of `grads` that nothing else refers to, if known.
  };

  struct Role {
    const Node* node = nullptr;
    bool leads_to_target = false;
    PoolVector<std::size_t> targets;  // Places in `results_`.
  };

  bool wants_all_leaves() const { return roles_.empty(); }

  void mark_paths_to_targets(std::span<const Flow> seeds) {
    const std::uint64_t oldest = roles_.begin()->first;
    PoolVector<const Node*> pending;
    for (const Flow& seed : seeds) pending.push_back(seed.edge.node.get());
    while (!pending.empty()) {
      const Node* node = pending.back();
      pending.pop_back();
      if (!node || node->sequence < oldest || std::exchange(roles_[node->sequence].node, node)) {
        continue;
      }
      if (node->sequence < options_.oldest) continue;
      for (const Edge& input : node->inputs) pending.push_back(input.node.get());
    }
    for (auto& [sequence, role] : roles_) {
      if (!role.node || sequence < options_.oldest) continue;
      // A plan's results keep no inputs behind a spent node, so it may have led anywhere.
      role.leads_to_target = role.node->spent && role.node->inputs.empty();
      for (const Edge& input : role.node->inputs) role.leads_to_target |= is_wanted(input);
    }
  }

  bool is_wanted(const Edge& edge) const {
    if (!edge || wants_all_leaves()) return static_cast<bool>(edge);
    const auto role = roles_.find(edge.node->sequence);
    return role != roles_.end() && (role->second.leads_to_target || !role->second.targets.empty());
  }

  void deliver(const Edge& edge, Tensor grad) {
    PendingGradients& pending_grads = waiting_[edge.node->sequence];
    if (!pending_grads.node)
      pending_grads = {edge.node, PoolVector<Tensor>(edge.node->outputs.size())};
    Tensor& total = pending_grads.grads[edge.output];
    grad = conform(std::move(grad), edge.type());
    const bool is_sum = total.defined();
    total = is_sum ? total + grad : std::move(grad);
    if (is_sum) pending_grads.private_sum = total.is_contiguous() ? total : Tensor();
  }

  Tensor so_far(const Edge& edge) override {
    const auto found = waiting_.find(edge.node->sequence);
    if (found == waiting_.end()) return {};
    Tensor& total = found->second.grads[edge.output];
    if (!total.defined() || !has_values(total) || is_transformed(total)) return {};
    if (!total.is_same(found->second.private_sum))
      found->second.private_sum = total = total.clone().contiguous();
    return total;
  }

  void run_extras(const NodeExtras& extras, PendingGradients& pending_grads) {
    // Where a nested pass ends the gradient is partial, so the outer pass runs the hooks.
    if (pending_grads.node->sequence < options_.oldest) return;
    run_hooks(extras, pending_grads.grads);
    if (extras.retainers.empty() || !options_.feeds_retainers) return;
    block_replay("a tensor retains its gradient");
    for (const auto& [output, leaf] : extras.retainers) {
      results_.push_back({{leaf}, pending_grads.grads[output]});
    }
  }

  // Keeps the gradients that are results, and says whether the pass goes on behind the node.
  bool collect(PendingGradients& pending_grads) {
    if (wants_all_leaves()) {
      if (!pending_grads.node->is_leaf()) return true;
      results_.push_back({{pending_grads.node}, std::move(pending_grads.grads[0])});
      return false;
    }
    const Role& role = roles_.at(pending_grads.node->sequence);
    for (const std::size_t target : role.targets) {
      results_[target].grad = pending_grads.grads[results_[target].edge.output];
    }
    return role.leads_to_target;
  }

  // Being the oldest nodes, leaves would otherwise wait for the end of the pass.
  void hand_over_finished_leaves(const Node& node) {
    for (const Edge& input : node.inputs) {
      if (!input || !options_.observer->completes(*input.node)) continue;
      auto entry = waiting_.extract(input.node->sequence);
      if (entry && input.node->extras) run_extras(*input.node->extras, entry.mapped());
      options_.observer->receive(*input.node, entry ? entry.mapped().grads[0] : Tensor());
      if (entry) collect(entry.mapped());
    }
  }

  void run_node(Node& node, std::span<Tensor> grads) {
    if (node.spent) {
      fail<AutogradError>("backward: an earlier pass has freed what ", node.name(),
                          " saved. To go ",
                          "through a graph a second time, give the first pass retain_graph=True.");
    }
    if (context.recorder && !context.recorder->may_walk(node)) {
      block_replay("its backward pass goes into ops that ran outside");
    }
    host().check_interrupt();
    wanted_.clear();
    for (const Edge& input : node.inputs) wanted_.push_back(is_wanted(input) ? 1 : 0);
    Backward pass(node, grads, wanted_, *this);
    {
      // A rule may make a NaN and mask it, so only what it gives is checked.
      const Scoped unchecked(context.detects_anomalies, false);
      node.backward(pass);
    }
    if (!options_.retain_graph) node.free_saved();
    for (int input = 0; input < pass.input_count(); ++input) {
      Tensor grad = pass.take(input);
      if (!grad.defined() || !pass.wants(input)) continue;
      if (context.detects_anomalies) check_for_anomaly(node, input, grad);
      deliver(node.inputs[input], std::move(grad));
    }
  }

  EngineOptions options_;
  PoolMap<std::uint64_t, PendingGradients, std::greater<>> waiting_;
  PoolMap<std::uint64_t, Role> roles_;
  PoolVector<Flow> results_;
  PoolVector<char> wanted_;
};

}  // namespace

PoolVector<Flow> propagate(PoolVector<Flow> seeds, std::span<const Edge> targets,
                           const EngineOptions& options) {
  const Scoped grad_mode(context.grad_enabled, options.create_graph);
  const WithoutAutocast no_autocast;
  return Engine(targets, options).run(std::move(seeds));
}

}  // namespace retape::autograd
