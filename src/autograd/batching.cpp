#include "autograd/batching.h"

#include "core/fail.h"
#include "dispatch/as_result.h"
#include "ops/shape/region.h"
#include "retape/creation.h"
#include "retape/ops/shape.h"

namespace retape::autograd {
namespace {

Layout example_layout(const Tensor& batch) { return selected(layout_of(batch), 0, 0); }

// The placeholder has an example's strides, so it allows the same views.
Tensor stand_in(const Batching& level, const Tensor& batch) {
  auto storage = Ref<Storage>::make(impl(batch).storage->bytes(), batch.device());
  storage->is_example = true;
  Tensor example = make_tensor(std::move(storage), example_layout(batch));
  auto more = Ref<Transformed>::make();
  more->batch = batch;
  more->batch_level = level.id;
  impl(example).transformed = std::move(more);
  return example;
}

struct Crossing : LinearOp {
  static constexpr OpKind kind = OpKind::transform;
  static constexpr std::string_view name = "vmap";
  const Batching* owner;

  static void attributes(Attributes& /*visit*/) {}
};

struct Enter : Crossing {
  Tensor run(const Tensor& batch) const { return stand_in(*owner, batch); }
  Tensor batched(const Batch& inner) const { return apply(*this, inner[0].transpose(0, 1)); }
};

struct Leave : Crossing {
  Tensor run(const Tensor& x) const {
    if (owner->follows(x)) return transformed(x)->batch;
    Shape shape = x.shape();
    shape.insert(0, owner->size);
    return x.expand(shape);
  }
  Tensor batched(const Batch& inner) const { return apply(*this, inner[0]).transpose(0, 1); }
};

// An op without rules, so each interpreter falls back on what works for any op.
class Opaque final : public AnyOp {
 public:
  Opaque(std::string_view name, const detail::TensorFunction& function)
      : name_(name), function_(function) {}

  std::string_view name() const override { return name_; }
  OpKind kind() const override { return OpKind::transform; }
  std::unique_ptr<AnyOp> copy() const override { return std::make_unique<Opaque>(*this); }
  Tensors run(const Tensors& inputs) const override { return function_(inputs); }

 private:
  std::string_view name_;
  const detail::TensorFunction& function_;
};

// An undefined tensor among defined ones is a gradient or a tangent of zero.
Tensor stacked(Tensors examples) {
  const auto found = std::ranges::find_if(examples, &Tensor::defined);
  if (found == examples.end()) return {};
  for (Tensor& example : examples) {
    if (!example.defined()) example = zeros_like(*found);
  }
  return stack(examples);
}

Tensors for_each_example(const AnyOp& op, const Batch& batch) {
  if (batch.size <= 0) {
    fail<ShapeError>("vmap: ", op.name(), " runs for one example after another, so it needs a ",
                     "known number of them above zero");
  }
  std::vector<Tensors> inputs;
  inputs.reserve(batch.inputs.size());
  for (int input = 0; input < std::ssize(batch.inputs); ++input) {
    inputs.push_back(batch.is_batched[input] ? unbind(batch[input])
                                             : Tensors(batch.size, batch[input]));
  }
  std::vector<Tensors> results;
  for (int64_t example = 0; example < batch.size; ++example) {
    Tensors given;
    for (const Tensors& input : inputs) given.push_back(input[example]);
    const Tensors own = interpret(op, given);
    if (example == 0) results.resize(own.size());
    if (own.size() != results.size()) {
      fail<ValueError>("vmap: ", op.name(), " gave examples different numbers of results");
    }
    for (std::size_t i = 0; i < own.size(); ++i) results[i].push_back(own[i]);
  }
  Tensors all;
  for (Tensors& result : results) all.push_back(stacked(std::move(result)));
  return all;
}

// A rule's result as the op itself would give it: dense, and not a view of a temporary.
Tensor as_computed(const Tensor& result, const Batch& batch) {
  const Layout layout = example_layout(result);
  if (!is_contiguous(layout) && !is_channels_last(layout)) return result.clone();
  const bool shows_input = std::ranges::any_of(batch.inputs, [&](const Tensor& input) {
    return input.defined() && impl(input).storage == impl(result).storage;
  });
  return shows_input ? result : as_result(result);
}

}  // namespace

Tensor Batching::enter(const Tensor& batch) const {
  return retape::apply(Enter{{{}, this}}, batch);
}

Tensor Batching::leave(const Tensor& example) const {
  return retape::apply(Leave{{{}, this}}, example);
}

bool Batching::follows(const Tensor& tensor) const {
  const Transformed* more = transformed(tensor);
  return more && more->batch_level == id;
}

bool Batching::takes(const AnyOp& op, const Tensors& inputs) const {
  const bool draws_anew = op.kind() == OpKind::draw && randomness != func::Randomness::same;
  return draws_anew || Interpreter::takes(op, inputs);
}

Tensors Batching::apply(const AnyOp& op, const Tensors& inputs) {
  if (op.kind() == OpKind::draw && randomness == func::Randomness::error) {
    fail<ValueError>("vmap: ", op.name(), " draws random numbers. Say whether the examples get ",
                     "the same or different ones, with randomness='same' or 'different'.");
  }
  Batch batch{size, randomness, {}, {}};
  for (const Tensor& input : inputs) {
    batch.is_batched.push_back(input.defined() && follows(input));
    batch.inputs.push_back(batch.is_batched.back() ? transformed(input)->batch : input);
  }
  std::optional<Tensors> results = op.batched(batch);
  if (!results) {
    const Scoped<Interpreter*> again(context.interpreter, this);
    if (std::optional<Tensors> composed = op.composite(inputs)) return *composed;
  }
  if (!results) results = for_each_example(op, batch);

  const bool is_new = op.kind() == OpKind::computation || op.kind() == OpKind::draw;
  for (Tensor& result : *results) {
    if (!result.defined()) continue;
    const bool is_view = op.kind() == OpKind::view && base_of(result) &&
                         impl(result).storage == impl(batch[0]).storage;
    result = stand_in(*this, is_new ? as_computed(result, batch) : result);
    if (!is_view) continue;
    impl(result).storage = impl(inputs[0]).storage;
    impl(result).base = whole_of(inputs[0]);
  }
  return *results;
}

Tensors on_plain_tensors(std::string_view name, const detail::TensorFunction& function,
                         const Tensors& inputs) {
  return context.interpreter ? interpret(Opaque(name, function), inputs) : function(inputs);
}

}  // namespace retape::autograd
