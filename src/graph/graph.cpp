// Building a graph from a trace, and running it.
#include "retape/graph.h"

#include "core/fail.h"
#include "dispatch/history.h"
#include "graph/trace.h"

namespace retape {
namespace detail {

// What it takes to run a step.
struct Action {
  std::shared_ptr<AnyOp> op;
  bool is_taped;
  std::vector<int> last_uses = {};
};

}  // namespace detail

namespace {

using detail::Action;

class AttributeLister final : public Attributes {
 public:
  explicit AttributeLister(Graph::Step& step) : list_(step.attributes) {}

  // A tensor without values is wherever the inputs will be.
  void operator()(std::string_view name, Device& device) override {
    if (device != meta) list_.emplace_back(name, device);
  }

 private:
  void sizes(std::string_view name, std::span<int64_t> sizes, bool is_list) override {
    std::vector<SpecSize> specs;
    for (const int64_t size : sizes) specs.push_back(spec_of(is_list ? resolve(size) : size));
    is_list ? list_.emplace_back(name, specs) : list_.emplace_back(name, specs[0]);
  }

  void setting(std::string_view name, Setting setting) override {
    const auto add = [&]<class T>(T value) {
      using Listed =
          std::conditional_t<std::is_same_v<T, std::string_view>, std::string,
                             std::conditional_t<std::is_same_v<T, int64_t>, SpecSize, T>>;
      list_.emplace_back(name, Listed(value));
    };
    std::visit(add, setting);
  }

  decltype(Graph::Step::attributes)& list_;
};

// Fills in, for one run, the sizes and devices that were unknown during the trace.
class SizeResolver final : public Attributes {
 public:
  std::map<int64_t, int64_t> symbols;
  Device input_device = cpu;

  int64_t of(int64_t size) const {
    const auto found = is_unknown(size) ? symbols.find(size) : symbols.end();
    return found == symbols.end() ? size : found->second;
  }

  void operator()(std::string_view /*name*/, Device& device) override {
    if (device == meta) device = input_device;
  }
  void since(std::uint64_t& sequence) override { sequence = start_; }

 private:
  void sizes(std::string_view /*name*/, std::span<int64_t> sizes, bool /*is_list*/) override {
    for (int64_t& size : sizes) size = of(size);
  }
  void setting(std::string_view /*name*/, Setting /*setting*/) override {}

  std::uint64_t start_ = Node::next_sequence();
};

}  // namespace

struct Graph::Traced {
  std::vector<Step> steps;
  std::vector<Action> actions;
  std::vector<Spec> values;
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::map<int, Tensor> constants;
  std::vector<Shape> input_shapes;
  std::vector<Symbols::Entry> symbols;

  // Lets each step free the values that no later one reads.
  void find_last_uses() {
    std::vector<bool> is_needed(values.size());
    for (const int output : outputs) {
      if (output >= 0) is_needed[output] = true;
    }
    for (std::size_t i = steps.size(); i-- > 0;) {
      for (const std::vector<int>* numbers : {&steps[i].inputs, &steps[i].outputs}) {
        for (const int value : *numbers) {
          if (value < 0 || is_needed[value]) continue;
          is_needed[value] = true;
          actions[i].last_uses.push_back(value);
        }
      }
    }
  }

  [[noreturn]] void refuse(const Tensors& given) const {
    std::string wanted;
    std::string found;
    for (const int input : inputs) wanted += message(input > 0 ? ", " : "", values[input]);
    for (const Tensor& x : given) found += message(found.empty() ? "" : ", ", spec_of(x));
    fail<ShapeError>("graph: it was traced for ", wanted, ", and its ops don't suit ", found);
  }

  // The ops were checked for unknown sizes, so all that was assumed of those is checked here.
  void settle(const Tensors& given, SizeResolver& resolver) const {
    if (given.size() != inputs.size()) refuse(given);
    for (std::size_t i = 0; i < given.size(); ++i) {
      const Shape& traced = input_shapes[i];
      if (given[i].dtype() != values[i].dtype || given[i].dim() != traced.size()) refuse(given);
      for (int64_t axis = 0; axis < traced.size(); ++axis) {
        const int64_t size = given[i].shape()[axis];
        if (is_unknown(traced[axis])) resolver.symbols.emplace(traced[axis], size);
        if (!unify(resolver.of(traced[axis]), size)) refuse(given);
      }
      if (given[i].device() != cpu) resolver.input_device = given[i].device();
    }
    for (int64_t i = 0; i < std::ssize(symbols); ++i) {
      if (!symbols[i].formula) continue;
      Shape sources = symbols[i].sources;
      for (int64_t& size : sources) size = resolver.of(size);
      resolver.symbols[Symbols::symbol_at(i)] = computed(sources, symbols[i].formula);
    }
    for (int64_t i = 0; i < std::ssize(symbols); ++i) {
      if (!unify(resolver.of(Symbols::symbol_at(i)), resolver.of(symbols[i].value))) refuse(given);
    }
    for (const auto& [number, constant] : constants) {
      if (spec_of(constant) == values[number]) continue;
      fail<ShapeError>("graph: a tensor that was ", values[number], " when it was traced is now ",
                       spec_of(constant), ". Trace the function again.");
    }
  }
};

Graph::Graph(const detail::TensorFunction& function, const std::vector<Spec>& specs) {
  ShapesOnly shapes_only;
  Trace seen = trace(function, specs, shapes_only, Functions::kept);
  const auto traced = std::make_shared<Traced>();
  for (const auto& [op, is_taped, inputs, outputs] : seen.steps) {
    AttributeLister lister(
        traced->steps.emplace_back(Step{std::string(op->name()), {}, inputs, outputs}));
    op->attributes(lister);
    traced->actions.push_back({op, is_taped});
  }
  for (const Tensor& value : seen.values) traced->values.push_back(spec_of(value));
  for (const int input : seen.inputs) traced->input_shapes.push_back(seen.values[input].shape());
  traced->inputs = std::move(seen.inputs);
  traced->outputs = std::move(seen.outputs);
  traced->constants = std::move(seen.constants);
  traced->symbols = shapes_only.symbols.entries();
  traced->find_last_uses();
  traced_ = traced;
}

Tensors Graph::operator()(const Tensors& inputs) const {
  SizeResolver resolver;
  traced_->settle(inputs, resolver);
  Tensors known = inputs;
  known.resize(values().size());
  for (const auto& [number, constant] : constants()) known[number] = constant;
  const auto values_of = [&](const std::vector<int>& numbers) {
    Tensors tensors;
    for (const int number : numbers) tensors.push_back(number < 0 ? Tensor() : known[number]);
    return tensors;
  };
  for (std::size_t i = 0; i < steps().size(); ++i) {
    const Step& step = steps()[i];
    const Action& action = traced_->actions[i];
    const std::unique_ptr<AnyOp> op = action.op->copy();
    if (!op->is_pure()) block_replay("a graph holds an autograd.Function");
    op->attributes(resolver);
    const Scoped grad_mode(context.grad_enabled, context.grad_enabled && action.is_taped);
    const Tensors results = interpret(*op, values_of(step.inputs));
    for (std::size_t j = 0; j < step.outputs.size(); ++j) {
      if (step.outputs[j] >= 0) known[step.outputs[j]] = results.at(j);
    }
    for (const int number : action.last_uses) known[number] = {};
  }
  return values_of(outputs());
}

auto Graph::steps() const -> const std::vector<Step>& { return traced_->steps; }
const std::vector<Spec>& Graph::values() const { return traced_->values; }
const std::vector<int>& Graph::inputs() const { return traced_->inputs; }
const std::vector<int>& Graph::outputs() const { return traced_->outputs; }
const std::map<int, Tensor>& Graph::constants() const { return traced_->constants; }

}  // namespace retape
