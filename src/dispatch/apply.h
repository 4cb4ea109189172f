// The path of one operation: shape rule, allocation, kernel, tape.
//
// An op is a small copyable struct that holds no tensors. It derives from Op and has:
//
//   name                       for errors and the tape
//   type(inputs...)            the shape rule: a TensorType, or an array for several results
//   launch(result, inputs...)  fills the result, off the tape; it never sees a meta tensor
//   saves(input)               what that input's gradient reads, if anything
//   gradient(pass, input)      the rule, written with ops; or gradients(pass), for all at once
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <span>

#include "dispatch/history.h"
#include "dispatch/launch.h"
#include "dispatch/recorder.h"

namespace retape {

/// An op's inputs. Optional ones may be undefined tensors.
using TensorRefs = std::span<const Tensor* const>;

struct Op {
  static constexpr Saves saves(int /*input*/) { return {}; }
};

template <class O>
class OpNode final : public Node {
 public:
  explicit OpNode(const O& op) : op_(op) {}

  std::string name() const override { return std::string(op_.name); }
  Ref<Node> copy() const override { return Ref<OpNode>::make(*this); }

  void backward(Backward& pass) const override {
    if constexpr (requires { op_.gradients(pass); }) {
      op_.gradients(pass);
    } else {
      for (int input = 0; input < pass.input_count(); ++input) {
        if (pass.wants(input)) pass.give(input, op_.gradient(pass, input));
      }
    }
  }

 private:
  O op_;
};

/// Whether an op on these inputs goes on the tape. It also shows them to the recorder.
bool needs_tape(TensorRefs inputs);
inline bool needs_tape(const Tensor& input) { return needs_tape(std::array{&input}); }

/// The device of an op's results. Throws if the inputs' devices don't go together.
Device device_of(std::string_view op, TensorRefs inputs);

/// Throws if a result holds a NaN.
void check_for_anomaly(std::string_view op, TensorRefs inputs, std::span<const Tensor> results);
/// The same for a gradient that `node` has given its input.
void check_for_anomaly(const Node& node, int input, const Tensor& gradient);

PoolVector<Edge> edges_of(TensorRefs inputs);

/// Makes `node` the origin of the floating `outputs`.
void connect(const Ref<Node>& node, Saves saves, TensorRefs inputs,
             std::span<const Tensor> outputs);

/// Puts `op` on the tape, for results that exist already, such as views.
template <class O>
void record(const O& op, TensorRefs inputs, std::span<const Tensor> outputs) {
  // The edges come first, since a view may get a new node, which must be older than this one.
  PoolVector<Edge> edges = edges_of(inputs);
  Saves saves;
  for (std::size_t input = 0; input < edges.size(); ++input) {
    if (edges[input]) saves = saves | op.saves(static_cast<int>(input));
  }
  const Ref<Node> node = Ref<OpNode<O>>::make(op);
  node->inputs = std::move(edges);
  connect(node, saves, inputs, outputs);
}

template <class O>
void record(const O& op, const Tensor& input, const Tensor& output) {
  record(op, std::array{&input}, std::span(&output, 1));
}

template <std::size_t count>
std::array<Tensor, count> allocate(std::string_view op, const std::array<TensorType, count>& types,
                                   Device device) {
  std::array<Tensor, count> results;
  for (std::size_t i = 0; i < count; ++i) results[i] = allocate(op, types[i], device);
  return results;
}

inline std::span<const Tensor> as_span(const Tensor& result) { return {&result, 1}; }
inline std::span<const Tensor> as_span(std::span<const Tensor> results) { return results; }

/// `apply`, where the op's `type` and `launch` take `arguments` and not the inputs one by one.
template <class O, class... Arguments>
auto apply_with(const O& op, TensorRefs inputs, const Arguments&... arguments) {
  const auto results = allocate(op.name, op.type(arguments...), device_of(op.name, inputs));
  const bool taped = needs_tape(inputs);
  if (as_span(results)[0].device() != meta) {
    const Scoped no_grad(context.grad_enabled, false);
    const Scoped as_one_op(context.detects_anomalies, false);
    const Scoped as_given(context.autocast, {});
    op.launch(results, arguments...);
  }
  if (context.detects_anomalies) check_for_anomaly(op.name, inputs, as_span(results));
  if (taped && std::ranges::any_of(as_span(results), &Tensor::is_floating_point)) {
    record(op, inputs, as_span(results));
  }
  return results;
}

template <class O, std::derived_from<Tensor>... Inputs>
auto apply(const O& op, const Inputs&... inputs) {
  return apply_with(op, std::array<const Tensor*, sizeof...(Inputs)>{&inputs...}, inputs...);
}

/// The base of an op whose results are never floating, so that it is never on the tape.
struct DiscreteOp : Op {
  static void gradients(Backward& /*pass*/) {}
};

}  // namespace retape
