#include "autograd/function.h"

#include <memory>

#include "autograd/batching.h"
#include "core/demangle.h"
#include "core/fail.h"
#include "core/sizes.h"
#include "dispatch/apply.h"
#include "dispatch/host_reads.h"
#include "ops/in_place.h"
#include "retape/autograd.h"
#include "retape/creation.h"

namespace retape::detail {
namespace {

using autograd::FunctionContext;

// A new handle for an output. An output that shares memory with `others` is copied, since a write
// to either would bypass the history of the other.
Tensor separate(const Tensor& output, const Tensors& others) {
  const bool is_shared = std::ranges::any_of(others, [&](const Tensor& other) {
    return other.defined() && impl(other).storage == impl(output).storage;
  });
  return is_shared ? output.detach().clone() : output.detach();
}

// The node behind gradients that a rule computed off the tape. Their values are right, so only
// differentiating them is refused.
class UntapedGradients final : public Node {
 public:
  // They may depend on anything that `function` took, or that its rule was given.
  static void record(const Node& function, const Tensors& grads, Tensors& given) {
    PoolVector<Edge> edges = function.inputs;
    for (const Tensors* tensors : {&grads, &std::as_const(given)}) {
      std::ranges::copy(edges_of(refs_to(*tensors)), std::back_inserter(edges));
    }
    const auto node = Ref<UntapedGradients>::make();
    node->inputs = std::move(edges);
    node->function_ = function.name();
    Tensors outputs;
    for (Tensor& gradient : given) {
      if (gradient.defined()) outputs.push_back(gradient = gradient.detach());
    }
    connect(node, {}, {}, outputs);
  }

  std::string name() const override { return function_ + "::backward"; }
  Ref<Node> copy() const override { return Ref<UntapedGradients>::make(*this); }

  void backward(Backward& /*pass*/) const override {
    fail<AutogradError>(function_, ": its backward is only once differentiable, since it is ",
                        "marked so, or reads values through a pointer, an array or item(). Write ",
                        "it with ops, or as a Function of its own. For a number that is a ",
                        "constant, use detach().item().");
  }

 private:
  std::string function_;
};

}  // namespace

class FunctionNode final : public Node {
 public:
  static Tensors run(const FunctionRules& rules, const Tensors& inputs) {
    const bool is_taped = needs_tape(refs_to(inputs));
    FunctionContext context;
    for (const Tensor& input : inputs) {
      context.needs_grad_.push_back(is_taped && input.defined() && is_on_tape(input));
    }
    const bool had_read = host_has_read;
    Tensors outputs = [&] {
      const NoGrad no_grad;
      return rules.forward(context, inputs);
    }();
    // This function's own rule accounts for its reads.
    if (is_grad_enabled()) host_has_read = had_read;
    for (const Tensor& dirty : context.dirty_) {
      if (place_in(inputs, dirty) < 0 || place_in(outputs, dirty) < 0) {
        fail<AutogradError>(rules.name, ": a tensor marked dirty must be an input and an output");
      }
    }
    return is_taped ? record(rules, inputs, outputs, context) : outputs;
  }

  std::string name() const override { return name_; }

  Ref<Node> copy() const override {
    // The copies would share whatever the rule keeps in its context.
    if (!spent) block_replay("it leaves a custom function for a backward pass outside");
    auto node = Ref<FunctionNode>::make(*this);
    if (spent) node->context_ = {};  // It may hold tensors that nothing needs now.
    return node;
  }

  void backward(Backward& pass) const override {
    FunctionContext context = context_;
    context.saved_ = saved_tensors(pass);
    Tensors grads;
    for (int output = 0; output < std::ssize(outputs); ++output) {
      const OutputType& type = pass.output_type(output);
      const bool is_missing = !pass.grad(output).defined() && context.materializes_grads_;
      grads.push_back(is_missing ? zeros(type.shape, {type.dtype, type.device})
                                 : pass.grad(output));
    }
    const auto rule = [&](const Tensors& plain_grads) { return run_rule(context, plain_grads); };
    const Tensors given =
        is_batchable_ ? rule(grads) : autograd::on_plain_tensors(name_, rule, grads);
    for (int input = 0; input < std::ssize(given); ++input) {
      if (!pass.wants(input) || !given[input].defined()) continue;
      if (!broadcasts_to(pass.input_shape(input), given[input].shape())) {
        fail<ShapeError>(name_, ": backward gave a gradient ", given[input].shape(), " for input ",
                         input, ", which is ", pass.input_shape(input));
      }
      pass.give(input, given[input]);
    }
  }

 private:
  struct Place {
    bool is_output;
    int index;
  };

  Tensors run_rule(FunctionContext context, const Tensors& grads) const {
    const Scoped watch(host_has_read, false);
    Tensors given = backward_(context, grads);
    if (given.size() < least_gradients_ || given.size() > context.needs_grad_.size()) {
      fail<AutogradError>(name_, ": backward gave ", given.size(), " gradients for ",
                          context.needs_grad_.size(), " tensor inputs, which include those in ",
                          "lists and optionals");
    }
    if (!host_has_read) return given;
    if (std::ranges::any_of(grads, is_transformed)) {
      fail<AutogradError>(name_, ": it has generate_vmap_rule, but its backward reads values");
    }
    if (is_grad_enabled()) UntapedGradients::record(*this, grads, given);
    return given;
  }

  // Each saved tensor gets its history even without grad mode, since a rule may ask whether it
  // requires grad.
  Tensors saved_tensors(const Backward& pass) const {
    const Scoped grad_mode(context.grad_enabled, true);
    Tensors tensors;
    for (const auto& [is_output, index] : saved_places_) {
      tensors.push_back(is_output ? pass.output(index) : pass.input(index));
    }
    return tensors;
  }

  static Tensors record(const FunctionRules& rules, const Tensors& inputs, const Tensors& given,
                        FunctionContext& context) {
    const Tensors saved = std::exchange(context.saved_, {});
    context.saved_for_forward_ = {};
    const Tensors dirty = std::exchange(context.dirty_, {});
    const Tensors off_tape = std::exchange(context.off_tape_, {});

    // Other saved tensors become extra inputs, which get no gradient.
    Tensors sources = inputs;
    std::vector<Place> places;
    for (const Tensor& tensor : saved) {
      const bool is_new = place_in(inputs, tensor) < 0 && place_in(off_tape, tensor) < 0;
      const bool is_output =
          place_in(given, tensor) >= 0 && (is_new || place_in(dirty, tensor) >= 0);
      if (!is_output && place_in(sources, tensor) < 0) sources.push_back(tensor);
      places.push_back({is_output, place_in(is_output ? given : sources, tensor)});
    }
    Tensors known = inputs;
    Tensors results;
    for (const Tensor& output : given) {
      results.push_back(place_in(dirty, output) >= 0 ? output.detach() : separate(output, known));
      known.push_back(results.back());
    }

    const auto refs = refs_to(sources);
    PoolVector<Edge> edges = edges_of(refs);
    const auto node = Ref<FunctionNode>::make();
    node->inputs = std::move(edges);
    node->name_ = rules.name;
    node->backward_ = rules.backward;
    node->is_batchable_ = rules.is_batchable;
    node->context_ = std::move(context);
    node->saved_places_ = places;
    node->least_gradients_ =
        inputs.rend() - std::find_if(inputs.rbegin(), inputs.rend(), std::mem_fn(&Tensor::defined));
    for (const auto& [is_output, index] : places) {
      const Tensor& tensor = is_output ? results[index] : sources[index];
      if (tensor.defined()) node->save(tensor, is_output, index);
    }
    connect(node, {}, refs, results);

    for (std::size_t i = 0; i < results.size(); ++i) {
      if (place_in(off_tape, given[i]) >= 0) results[i] = results[i].detach();
      if (place_in(dirty, given[i]) < 0) continue;
      take_result(rules.name, given[i], results[i], node->sequence);
      results[i] = given[i];
    }
    return results;
  }

  std::string name_;
  FunctionRules::Rule backward_;
  bool is_batchable_ = false;
  FunctionContext context_;  // Without its tensors, which are in `saved`.
  std::vector<Place> saved_places_;
  std::size_t least_gradients_ = 0;  // Undefined inputs at the end need none.
};

int place_in(const Tensors& list, const Tensor& tensor) {
  const auto found = std::ranges::find_if(list, [&](const Tensor& x) { return x.is_same(tensor); });
  return found == list.end() ? -1 : static_cast<int>(found - list.begin());
}

Tensors run_function(const FunctionRules& rules, const Tensors& inputs) {
  return FunctionNode::run(rules, inputs);
}

std::string readable_name(const std::type_info& type) {
  const std::string whole = demangled(type);
  const std::size_t scope = whole.rfind("::", whole.find('<'));
  return scope == std::string::npos ? whole : whole.substr(scope + 2);
}

}  // namespace retape::detail
