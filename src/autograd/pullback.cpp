#include "autograd/pullback.h"

#include "autograd/batching.h"
#include "autograd/forward_mode.h"
#include "autograd/segment.h"
#include "core/fail.h"
#include "dispatch/as_result.h"
#include "ops/creation.h"
#include "retape/autograd.h"
#include "retape/creation.h"

namespace retape::autograd {
namespace {

// Gives a primal a fresh node, which only this function's use of the primal leads to.
struct Track : Op {
  static constexpr OpKind kind = OpKind::transform;
  static constexpr std::string_view name = "grad";

  static void attributes(Attributes& /*visit*/) {}

  static Tensor run(const Tensor& x) {
    if (!context.grad_enabled || !x.requires_grad()) return x.detach().requires_grad_();
    // A tensor that overlaps itself can't be written, so it needs no copy.
    return may_overlap_itself(layout_of(x)) ? as_result(x.view(x.shape())) : x.clone();
  }
  static Tensor tangent(const Forward& forward) { return forward.tangents[0]; }
  Tensor batched(const Batch& batch) const { return apply(*this, batch[0]); }
};

Tensors plain_parts(const Tensors& tensors) {
  Tensors parts;
  for (const Tensor& tensor : tensors) add_plain_parts(tensor, parts);
  return parts;
}

bool is_batch_at(const Batching& level, const Tensor& x) {
  if (!x.defined() || !impl(x).storage->is_example) return false;
  return level.follows(x) || is_batch_at(level, transformed(x)->batch);
}

// `primal` as a batch of the vmaps in which its gradient may differ between examples.
Tensor broadcast_over_batches(Tensor primal, const Tensors* reads_only) {
  for (Interpreter* level = context.interpreter; level; level = level->outer) {
    const auto* batching = dynamic_cast<Batching*>(level);
    if (!batching) reads_only = nullptr;  // The tangents may differ too.
    if (!batching || is_batch_at(*batching, primal)) continue;
    const auto differs = [&](const Tensor& x) { return is_batch_at(*batching, x); };
    if (reads_only && std::ranges::none_of(*reads_only, differs)) continue;
    primal = batching->enter(batching->leave(primal));
  }
  return primal;
}

// One pass. Outputs and inputs lose an interpreter at each step, and undefined ones are left out.
struct Pull {
  Tensors outputs;
  Tensors cotangents;
  Tensors inputs;
  EngineOptions options;

  Tensors through(Interpreter* level) const {
    if (!level) return on_tape();
    if (auto* batching = dynamic_cast<Batching*>(level)) return through_batches(*batching);
    if (auto* forward = dynamic_cast<ForwardMode*>(level)) return through_tangents(*forward);
    return through(level->outer);
  }

  Tensors through_batches(const Batching& level) const {
    const auto batch_of = [&](const Tensor& x) {
      return x.defined() && level.follows(x) ? transformed(x)->batch : Tensor();
    };
    const bool has_batch = std::ranges::any_of(outputs, &Tensor::defined, batch_of);
    Pull all = *this;
    for (Tensor& input : all.inputs) {
      if (has_batch && input.defined() && !level.follows(input)) {
        fail<AutogradError>("grad: under vmap, all examples share the input ", input.shape(),
                            ". For a gradient for each of them, use func.grad.");
      }
      // Outputs that the examples share don't depend on a batch.
      if (batch_of(input).defined()) input = has_batch ? batch_of(input) : Tensor();
    }
    if (!has_batch) return all.through(level.outer);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      all.outputs[i] = batch_of(outputs[i]);
      if (all.outputs[i].defined()) all.cotangents[i] = level.leave(cotangents[i]);
    }
    Tensors grads = all.through(level.outer);
    for (Tensor& grad : grads) {
      if (grad.defined()) grad = level.enter(grad);
    }
    return grads;
  }

  Tensors through_tangents(ForwardMode& level) const {
    Pull of_tangents = *this;
    of_tangents.options.retain_graph = true;
    for (Tensor& output : of_tangents.outputs) output = level.tangent_of(output);
    if (std::ranges::none_of(of_tangents.outputs, &Tensor::defined)) return through(level.outer);
    for (const Tensor& input : inputs) check_independent(input, level.tangent_of(input));

    const Tensors changes = of_tangents.through(level.outer);
    Tensors grads = through(level.outer);
    for (std::size_t i = 0; i < grads.size(); ++i) {
      if (!changes[i].defined()) continue;
      grads[i] =
          level.with_tangent(grads[i].defined() ? grads[i] : zeros_like(changes[i]), changes[i]);
    }
    return grads;
  }

  // The pass must not reach an input by way of that input's own tangent.
  static void check_independent(const Tensor& input, const Tensor& tangent) {
    const Edge own = tangent.defined() ? edge_of(plain(input)) : Edge();
    const Edge other = own ? edge_of(plain(tangent)) : Edge();
    if (!other || other.node->sequence < own.node->sequence) return;
    fail<AutogradError>("grad: under jvp, the input ", input.shape(), " is the result of an op. ",
                        "Use func.grad for the gradient by it.");
  }

  Tensors on_tape() const {
    PoolVector<Flow> seeds;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (Edge edge = edge_to(outputs[i])) seeds.push_back({std::move(edge), cotangents[i]});
    }
    PoolVector<Edge> targets;
    for (const Tensor& input : inputs) {
      if (Edge edge = edge_to(input)) targets.push_back(std::move(edge));
    }
    Tensors grads(inputs.size());
    if (targets.empty()) return grads;
    const PoolVector<Flow> flows = propagate(std::move(seeds), targets, options);
    for (std::size_t i = 0, next = 0; i < inputs.size(); ++i) {
      if (!edge_to(inputs[i])) continue;
      const Tensor& found = flows[next++].grad;
      grads[i] = found.defined() && !options.create_graph ? off_tape(found) : found;
    }
    for (const Flow& retained : std::span(flows).subspan(targets.size())) accumulate(retained);
    return grads;
  }

  static Edge edge_to(const Tensor& x) {
    if (!x.defined()) return {};
    if (impl(x).storage->is_example) read_values("grad", x);  // Its vmap has ended, so it throws.
    note_use(x);
    return edge_of(x);
  }
};

}  // namespace

Tensors pull_back(const Tensors& outputs, const Tensors& cotangents, const Tensors& inputs,
                  const EngineOptions& options) {
  const GradMode mode(options.create_graph);
  Pull pull{outputs, cotangents, inputs, options};
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!cotangents[i].defined()) pull.outputs[i] = {};
  }
  return pull.through(context.interpreter);
}

Pullback::Pullback(const detail::TensorFunction& function, const Tensors& primals,
                   const Tensors* reads_only) {
  Tensors batched_primals;
  for (const Tensor& primal : primals) {
    if (!is_inexact(primal.dtype())) {
      fail<DtypeError>("func: only a floating tensor has a derivative, but this is ",
                       primal.dtype());
    }
    batched_primals.push_back(broadcast_over_batches(primal, reads_only));
  }
  const std::uint64_t since = Node::next_sequence();
  for (const Tensor& primal : batched_primals) primals_.push_back(apply(Track{}, primal));
  {
    const EnableGrad grad_mode;
    taped_outputs_ = function(primals_);
  }
  const auto is_older = [&](const Edge& exit) { return exit.node->sequence < since; };
  depends_on_others_ =
      is_grad_enabled() &&
      std::ranges::any_of(Segment(plain_parts(taped_outputs_), since).exits, is_older);
  for (const Tensor& output : taped_outputs_) {
    outputs_.push_back(depends_on_others_ || !output.defined() ? output : off_tape(output));
  }
}

bool Pullback::creates_graph(const Tensors& seeds) const {
  return is_grad_enabled() &&
         (depends_on_others_ || std::ranges::any_of(plain_parts(seeds), &Tensor::requires_grad));
}

Tensors Pullback::operator()(const Tensors& cotangents) const {
  Tensors grads = pull_back(taped_outputs_, cotangents, primals_,
                            {.retain_graph = true, .create_graph = creates_graph(cotangents)});
  for (std::size_t i = 0; i < grads.size(); ++i) {
    if (!grads[i].defined()) grads[i] = zeros_like(primals_[i]);
  }
  return grads;
}

Tensors Pullback::transposed(std::string_view op, const Tensors& tangents) const {
  const GradMode mode(creates_graph(tangents));
  const auto has_tangent = [](const Tensor& x) { return x.defined() && x.requires_grad(); };
  Tensors origin;
  for (const Tensor& output : taped_outputs_) {
    if (has_tangent(output)) origin.push_back(zeros_like(output));
  }
  const auto for_each_output = [&](const Tensors& given) {
    Tensors all;
    auto next = given.begin();
    for (const Tensor& output : taped_outputs_)
      all.push_back(has_tangent(output) ? *next++ : Tensor());
    return all;
  };
  const auto reverse = [&](const Tensors& cotangents) {
    Tensors grads = pull_back(taped_outputs_, for_each_output(cotangents), primals_,
                              {.retain_graph = true, .create_graph = true});
    for (std::size_t i = 0; i < grads.size(); ++i) {
      if (!grads[i].defined()) {
        grads[i] = zeros_like(primals_[i]);
      } else if (grads[i].numel() != 0 && !plain(grads[i]).requires_grad()) {
        fail<AutogradError>(
            op, ": forward mode differentiates its backward, which detaches the ",
            "gradient or ignores it. Give it a jvp, or return no gradient for zero.");
      }
    }
    return grads;
  };
  return for_each_output(Pullback(reverse, origin)(tangents));
}

}  // namespace retape::autograd
