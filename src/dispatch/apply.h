// The path of one operation: interpreters, shape rule, allocation, kernel, tape.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <span>

#include "core/dtypes.h"
#include "dispatch/history.h"
#include "dispatch/interpreter.h"
#include "dispatch/launch.h"
#include "dispatch/recorder.h"

namespace retape {

template <class O>
class OpNode final : public Node {
 public:
  explicit OpNode(const O& op) : op_(op) {}

  std::string name() const override { return std::string(op_.name); }
  Ref<Node> copy() const override { return Ref<OpNode>::make(*this); }

  void backward(Backward& pass) const override {
    if constexpr (requires { op_.fused_gradients(pass); }) {
      if (pass.may_fuse()) return op_.fused_gradients(pass);
    }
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

/// Whether an op on these inputs goes on the tape, or may do so behind an interpreter. It also
/// reports the inputs to the recorder.
bool needs_tape(TensorRefs inputs);
inline bool needs_tape(const Tensor& input) { return needs_tape(std::array{&input}); }

/// The device of an op's results. Throws if the inputs' devices don't go together.
Device device_of(std::string_view op, TensorRefs inputs);

inline bool is_inexact_tensor(const Tensor& x) { return x.defined() && is_inexact(x.dtype()); }

inline void refuse_complex(std::string_view op, TensorRefs inputs) {
  for (const Tensor* input : inputs) {
    if (input->defined() && input->is_complex()) fail_on_complex(op);
  }
}

/// Throws if a result holds a NaN.
void check_for_anomaly(std::string_view op, TensorRefs inputs, std::span<const Tensor> results);
/// The same for a gradient that `node` has given its input.
void check_for_anomaly(const Node& node, int input, const Tensor& gradient);

PoolVector<Edge> edges_of(TensorRefs inputs);

/// Makes `node` the origin of the inexact `outputs`.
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

/// Runs an op directly, bypassing interpreters. Its rules take `arguments`: the inputs, one by one
/// or as a list.
template <class O, class... Arguments>
auto run_op(const O& op, TensorRefs inputs, const Arguments&... arguments) {
  if constexpr (requires { op.run(arguments...); }) {
    return op.run(arguments...);
  } else if constexpr (O::kind == OpKind::view) {
    Tensor view = make_view(*inputs[0], op.layout(arguments...));
    if (needs_tape(inputs)) record(op, inputs, as_span(view));
    return view;
  } else {
    if constexpr (!O::takes_complex) refuse_complex(op.name, inputs);
    const auto device = [&] {
      if constexpr (requires { op.device; }) {
        return op.device;
      } else {
        return device_of(op.name, inputs);
      }
    };
    auto results = allocate(op.name, op.type(arguments...), device());
    [[maybe_unused]] const bool taped = needs_tape(inputs);
    if (as_span(results)[0].device() != meta) {
      const Scoped no_grad(context.grad_enabled, false);
      const Scoped as_one_op(context.detects_anomalies, false);
      const WithoutAutocast no_autocast;
      op.launch(results, arguments...);
    }
    // A ConstantOp only passes on the NaNs of its inputs, or has values that are not yet set.
    if constexpr (!std::derived_from<O, ConstantOp>) {
      if (context.detects_anomalies) check_for_anomaly(op.name, inputs, as_span(results));
      if (taped && std::ranges::any_of(as_span(results), is_inexact_tensor)) {
        record(op, inputs, as_span(results));
      }
    }
    return results;
  }
}

PoolVector<const Tensor*> refs_to(std::span<const Tensor> tensors);
Tensors tensors_of(TensorRefs inputs);

inline constexpr std::size_t any_arity = -1;

/// Wraps an op in the type-erased interface that interpreters use.
template <class O, std::size_t arity>
class OpValue final : public AnyOp {
 public:
  explicit OpValue(const O& op) : op_(op) {}

  std::string_view name() const override { return op_.name; }
  OpKind kind() const override { return O::kind; }
  const Interpreter* owner() const override { return op_.owner; }
  void attributes(Attributes& visit) override { op_.attributes(visit); }
  std::unique_ptr<AnyOp> copy() const override { return std::make_unique<OpValue>(op_); }

  Tensors run(const Tensors& inputs) const override {
    const PoolVector<const Tensor*> refs = refs_to(inputs);
    if constexpr (arity == any_arity) {
      return listed(run_op(op_, refs, TensorRefs(refs)));
    } else {
      return [&]<std::size_t... i>(std::index_sequence<i...>) {
        return listed(run_op(op_, refs, inputs[i]...));
      }
      (std::make_index_sequence<arity>());
    }
  }

  std::optional<Tensors> batched(const Batch& batch) const override {
    if constexpr (requires { op_.batched(batch); }) return listed(op_.batched(batch));
    return {};
  }

  std::optional<Duals> forward(const Tensors& inputs, const Tensors& tangents) const override {
    constexpr bool has_rule = requires(const Forward& forward) { op_.tangent(forward); };
    constexpr bool is_linear = std::derived_from<O, LinearOp>;
    if (!has_rule && !is_linear && !std::derived_from<O, ConstantOp>) return {};
    Duals duals;
    const auto push = [&] {
      if constexpr (has_rule) {
        duals.tangents = listed(op_.tangent(Forward{inputs, duals.outputs, tangents}));
      } else if (is_linear && tangents[0].defined()) {
        Tensors moved = inputs;
        moved[0] = tangents[0];
        duals.tangents = interpret(*this, moved);
      }
    };
    if (O::kind == OpKind::write) push();  // The rule reads what is about to be overwritten.
    duals.outputs = interpret(*this, inputs);
    if (std::ranges::any_of(duals.outputs, is_inexact_tensor)) push();
    return duals;
  }

  std::optional<Tensors> composite(const Tensors& inputs) const override {
    if constexpr (requires { op_.composite(inputs); }) return listed(op_.composite(inputs));
    return {};
  }

  /// `apply` under interpreters.
  template <class Results>
  [[gnu::noinline]] static Results interpreted(const O& op, TensorRefs inputs) {
    Tensors list = interpret(OpValue(op), tensors_of(inputs));
    if constexpr (std::is_same_v<Results, Tensor>) {
      return std::move(list[0]);
    } else if constexpr (std::is_same_v<Results, Tensors>) {
      return list;
    } else {
      Results results;
      std::ranges::move(list, results.begin());
      return results;
    }
  }

 private:
  static Tensors listed(const Tensor& result) { return {result}; }
  static Tensors listed(std::span<const Tensor> results) {
    return {results.begin(), results.end()};
  }
  template <class Results>
  static std::optional<Tensors> listed(const std::optional<Results>& results) {
    return results ? std::optional(listed(*results)) : std::nullopt;
  }

  O op_;
};

/// Every op goes through here.
template <std::derived_from<Op> O, std::derived_from<Tensor>... Inputs>
auto apply(const O& op, const Inputs&... inputs) {
  const std::array<const Tensor*, sizeof...(Inputs)> refs{&inputs...};
  using Results = decltype(run_op(op, refs, inputs...));
  if (!context.interpreter) return run_op(op, refs, inputs...);
  return OpValue<O, sizeof...(Inputs)>::template interpreted<Results>(op, refs);
}

/// The same for an op whose rules take its inputs as one list.
template <std::derived_from<Op> O>
auto apply_to_list(const O& op, TensorRefs inputs) {
  using Results = decltype(run_op(op, inputs, inputs));
  if (!context.interpreter) return run_op(op, inputs, inputs);
  return OpValue<O, any_arity>::template interpreted<Results>(op, inputs);
}

}  // namespace retape
