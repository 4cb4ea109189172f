// A checkpoint runs its function on the tape, and then replaces the segment that this made by one
// node with the same exits. The backward pass makes the segment again, and walks it.

#include "retape/checkpoint.h"

#include "autograd/engine.h"
#include "autograd/segment.h"
#include "core/fail.h"
#include "dispatch/apply.h"
#include "retape/autograd.h"
#include "retape/random.h"

namespace retape::detail {
namespace {

using autograd::Flow;
using autograd::Segment;

// Puts the default generator back to `state` for its lifetime.
class Rewind {
 public:
  explicit Rewind(const Tensor& state) { default_generator().set_state(state); }
  Rewind(const Rewind&) = delete;
  Rewind& operator=(const Rewind&) = delete;
  ~Rewind() { default_generator().set_state(now_); }

 private:
  Tensor now_ = default_generator().get_state();
};

// Its inputs are the function's, and then the segment's exits. Only the exits get a gradient.
class CheckpointNode final : public Node {
 public:
  TensorFunction function;
  int argument_count = 0;
  Tensor random_state;
  AutocastModes autocast = context.autocast;
  std::uint64_t since = 0;

  std::string name() const override { return "checkpoint"; }
  Ref<Node> copy() const override {
    block_replay("it leaves a checkpoint for a backward pass outside");
    return Ref<CheckpointNode>::make(*this);
  }

  void backward(Backward& pass) const override {
    const Tensors again = recompute(pass);
    PoolVector<Flow> seeds;
    for (int i = 0; i < std::ssize(again); ++i) {
      if (pass.grad(i).defined()) seeds.push_back({edge_of(again[i]), pass.grad(i)});
    }
    PoolVector<Edge> targets;
    for (int i = argument_count; i < pass.input_count(); ++i) {
      if (pass.wants(i)) targets.push_back(inputs[i]);
    }
    if (targets.empty()) return;
    const PoolVector<Flow> flows = autograd::propagate(std::move(seeds), targets,
                                                       {.retain_graph = context.grad_enabled,
                                                        .create_graph = context.grad_enabled,
                                                        .oldest = since});
    auto flow = flows.begin();
    for (int i = argument_count; i < pass.input_count(); ++i) {
      if (pass.wants(i)) pass.give(i, (flow++)->grad);
    }
  }

 private:
  Tensors recompute(const Backward& pass) const {
    const EnableGrad grad_mode;
    const Scoped<Interpreter*> untransformed(context.interpreter, nullptr);
    for (const Saved& value : saved) {
      pass.input(value.index);  // Throws after an ordinary write.
      // The function would read the weight as it is now.
      if (value.index >= argument_count && value.storage.was_written()) {
        fail<AutogradError>("checkpoint: a tensor ", value.layout.shape, " that the function ",
                            "uses has been written through .data since the forward pass");
      }
    }
    Tensors arguments;
    for (int i = 0; i < argument_count; ++i) arguments.push_back(pass.input(i));
    const Rewind rewind(random_state);
    const Scoped as_before(context.autocast, autocast);
    const Scoped recomputing(context.recomputing, true);
    Tensors again = function(arguments);

    const auto same_type = [](const Tensor& output, const TensorType& type) {
      return output.shape() == type.shape && output.dtype() == type.dtype;
    };
    if (!std::ranges::equal(again, outputs, same_type) ||
        std::ssize(Segment(again, since).exits) != pass.input_count() - argument_count) {
      fail<AutogradError>("checkpoint: the function did something else when it ran again");
    }
    return again;
  }
};

// The segment's rules would have checked the versions of the outside tensors that they saved, such
// as weights.
void keep_version_checks(const Segment& segment, CheckpointNode& checkpoint) {
  std::map<const Node*, int> unchecked;
  for (int i = checkpoint.argument_count; i < std::ssize(checkpoint.inputs); ++i) {
    unchecked[checkpoint.inputs[i].node.get()] = i;
  }
  for (const Node* node : segment.nodes) {
    for (Saved value : node->saved) {
      if (value.is_output) continue;
      const auto exit = unchecked.extract(node->inputs[value.index].node.get());
      if (!exit) continue;
      value.index = exit.mapped();
      checkpoint.saved.push_back(std::move(value));
    }
  }
}

}  // namespace

Tensors checkpoint(TensorFunction function, const Tensors& inputs) {
  if (!context.grad_enabled || context.inferring || context.interpreter) return function(inputs);

  PoolVector<Edge> edges;
  for (const Tensor& input : inputs) edges.push_back(edge_of(input));
  std::vector<SavedStorage> before;
  for (const Tensor& input : inputs) before.emplace_back(impl(input).storage);
  const Tensor random_state = default_generator().get_state();
  const std::uint64_t since = Node::next_sequence();

  Tensors outputs = function(inputs);
  const Segment segment(outputs, since);
  if (segment.nodes.empty()) return outputs;

  const auto node = Ref<CheckpointNode>::make();
  node->function = std::move(function);
  node->argument_count = static_cast<int>(inputs.size());
  node->random_state = random_state;
  node->since = since;
  node->inputs = std::move(edges);
  node->inputs.insert(node->inputs.end(), segment.exits.begin(), segment.exits.end());
  for (int i = 0; i < node->argument_count; ++i) {
    node->save(inputs[i], false, i);
    node->saved.back().storage = std::move(before[i]);
  }
  keep_version_checks(segment, *node);

  for (std::uint32_t i = 0; i < outputs.size(); ++i) {
    node->outputs.emplace_back(outputs[i]);
    const Edge edge = edge_of(outputs[i]);
    if (!edge || edge.node->is_leaf() || edge.node->sequence < since) continue;
    // A view of an outside tensor is copied, or a write to it would bypass that tensor's history.
    const Tensor* base = base_of(outputs[i]);
    const bool views_outside = base && (find_leaf(*base) || edge_of(*base).node->sequence < since);
    outputs[i] = views_outside ? outputs[i].detach().clone() : outputs[i].detach();
    attach(outputs[i], {node, i});
  }
  return outputs;
}

}  // namespace retape::detail
