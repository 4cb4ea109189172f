#include "plan/recording.h"

#include <algorithm>
#include <atomic>

#include <unordered_map>
#include <unordered_set>

#include "core/fail.h"
#include "core/internals.h"
#include "dispatch/launch.h"
#include "dispatch/queue.h"
#include "dispatch/recorder.h"
#include "dispatch/tracked.h"
#include "plan/memory_map.h"

namespace retape::plan {
namespace {

std::atomic<std::uint32_t> last_recording = 0;

// Stands for all that came before an input on the tape.
class InputNode final : public Node {
 public:
  explicit InputNode(const Tensor& input) { outputs.emplace_back(input); }

  std::string name() const override {
    block_replay("it asks which op made an argument");
    return "argument";
  }
  void backward(Backward& /*pass*/) const override {}
  Ref<Node> copy() const override { return Ref<InputNode>::make(*this); }
};

class StepRecorder final : public Recorder, Provenance {
 public:
  explicit StepRecorder(Recording& recording)
      : Recorder(++last_recording),
        program_(recording.program),
        boundary_(recording.boundary),
        guards_(recording.boundary.guards),
        memory_(recording) {}

  ~StepRecorder() { undo_and_forget(); }

  void run(detail::Call& call) {
    guards_.key = call.key;
    guards_.grad_enabled = context.grad_enabled;
    guards_.autocast = context.autocast;
    guards_.kernel_settings = kernel::settings_revision;
    {
      const Scoped<Recorder*> recording(context.recorder, this);
      const Scoped grad_mode(context.grad_enabled, context.grad_enabled);
      const Scoped autocast(context.autocast, context.autocast);
      std::vector<Tensor> arguments;
      for (const Tensor& argument : call.arguments) arguments.push_back(add_input(argument, {}));
      call.invoke(arguments, *guards_.purity);
      if (context.autocast != guards_.autocast) block_replay("it leaves autocast changed");
      if (context.grad_enabled != guards_.grad_enabled) block_replay("it leaves grad mode changed");
    }
    boundary_.structure = call.structure;
    boundary_.returned = call.results.size();
    Observation observation;
    const Scoped<Observation*> observed(context.observation, &observation);
    describe_outputs({std::make_move_iterator(call.results.begin()),
                      std::make_move_iterator(call.results.end())});
    call.results.clear();
    if (!observation.obstacle.empty()) fail<CompileError>(observation.obstacle);
    finish();
  }

  void adopt(const Ref<Storage>& storage) override { memory_.add_temporary(storage); }

  void record(const Launch& launch) override {
    Step step{std::string(launch.name()), launch.primitive(), {}, position(), context.recomputing};
    step.uses.reserve(launch.operands().size());
    for (std::size_t i = 0; i < launch.operands().size(); ++i) {
      step.uses.push_back(memory_.use(launch.storage(i), launch.operands()[i]));
    }
    program_.steps.push_back(std::move(step));
  }

  void see(const Tensor& tensor) override {
    if (tracked(tensor).recording != id && seen_.insert(&impl(tensor)).second) {
      guards_.captured.emplace_back(tensor);
      if (follows_base(tensor)) see(*base_of(tensor));
    }
  }

  void guard(std::function<bool()> condition) override {
    guards_.conditions.push_back(std::move(condition));
  }

  double read(const std::shared_ptr<detail::CellState>& cell) override {
    const auto [known, is_new] = cells_.emplace(cell.get(), cell->value);
    if (is_new) guards_.cells.emplace_back(cell, cell->value);
    return known->second;
  }

  void write(const std::shared_ptr<detail::CellState>& cell, double value) override {
    cells_[cell.get()] = value;
    boundary_.effects.push_back({position(), SetCell{cell, value}});
  }

  Tensor read_grad(Leaf& leaf) override {
    if (!grads_.contains(&leaf)) grads_[&leaf].tensor = add_input(leaf.stored_grad, ref_to(leaf));
    return grads_[&leaf].tensor;
  }

  void write_grad(Leaf& leaf, const Tensor& grad) override {
    GradSlot& slot = grads_[&leaf];
    slot.tensor = grad;
    slot.effects.push_back(boundary_.effects.size());
    boundary_.effects.push_back({position(), SetGrad{ref_to(leaf)}});
  }

  void will_set_requires_grad(const Tensor& tensor, bool requires_grad) override {
    if (made(tensor)) return;
    const int input = input_of(tensor);
    boundary_.effects.push_back(
        {position(), SetRequiresGrad{input, input < 0 ? tensor : Tensor(), requires_grad}});
    if (input >= 0) return;
    undo_.emplace_back(
        [tensor, before = impl(tensor).requires_grad] { impl(tensor).requires_grad = before; });
  }

  bool made(const Tensor& tensor) const override {
    return tracked(tensor).recording == id && input_of(tensor) < 0;
  }

  bool may_walk(const Node& node) const override {
    return input_of(node) < 0 && (made(node) || node.saved.empty());
  }

 private:
  struct GradSlot {
    Tensor tensor;
    std::vector<std::size_t> effects;
  };

  int position() const { return static_cast<int>(program_.steps.size()); }

  template <class Key>
  static int find(const std::unordered_map<const Key*, int>& inputs, const Key& key) {
    const auto found = inputs.find(&key);
    return found == inputs.end() ? -1 : found->second;
  }
  int input_of(const Tensor& tensor) const override {
    return find(input_by_stand_in_, impl(tensor));
  }
  int input_of(const Node& node) const override { return find(input_by_node_, node); }

  bool made(const Node& node) const override {
    return node.is_leaf() ? static_cast<const Leaf&>(node).recording == id
                          : node.sequence >= first_sequence_;
  }

  MemoryRef keep(const Ref<Storage>& storage, const Layout& layout) override {
    return memory_.keep(storage, layout);
  }

  LeafRef ref_to(Leaf& leaf) const {
    const int input = input_of(leaf);
    return {input, input < 0 ? Ref<Leaf>::share(&leaf) : Ref<Leaf>()};
  }

  // The function sees a stand-in, so that what it reads through the input can be told from what it
  // reads of the same tensor in some other way.
  Tensor add_input(Tensor input, std::optional<LeafRef> gradient_of) {
    const auto index = static_cast<int>(inputs_.size());
    const int first_alike =
        input.defined() ? input_by_tensor_.emplace(&impl(input), index).first->second : index;
    guards_.inputs.push_back({InputType::of(input), first_alike, std::move(gradient_of)});
    const bool is_new = input.defined() && first_alike == index;
    Tensor stand_in = is_new ? stand_in_for(input, index) : Tensor();
    stand_ins_.push_back(first_alike == index ? std::move(stand_in) : stand_ins_[first_alike]);
    inputs_.push_back(std::move(input));
    return stand_ins_.back();
  }

  Tensor stand_in_for(const Tensor& input, int index) {
    if (const std::string_view reason = obstacle_in(input); !reason.empty()) block_replay(reason);
    settle("compile", *impl(input).storage, false);
    Layout layout = layout_of(input);
    const Extent elements = extent(layout);
    const int64_t item = itemsize(layout.dtype);
    layout.offset -= elements.begin;
    const auto part =
        Ref<Storage>::make(impl(input).storage, elements.begin * item, elements.size() * item);
    memory_.add_input(part, index);

    Tensor stand_in = make_tensor(part, layout);
    const InputType& type = guards_.inputs[index].type;
    const Ref<Node> node =
        type.is_leaf ? Ref<Node>::share(&leaf_of(input)) : Ref<Node>(Ref<InputNode>::make(input));
    impl(stand_in).node = node;
    impl(stand_in).spares_saved = type.spares_saved;
    impl(stand_in).requires_grad = type.requires_grad;
    input_by_node_[node.get()] = index;
    input_by_stand_in_[&impl(stand_in)] = index;
    return stand_in;
  }

  void describe_outputs(std::vector<Tensor> outputs) {
    for (std::size_t place = 0; place < boundary_.effects.size(); ++place) {
      auto* set = std::get_if<SetGrad>(&boundary_.effects[place].change);
      if (!set) continue;
      const GradSlot& slot = grads_.at(&set->owner.leaf(inputs_));
      if (slot.effects.back() != place || !slot.tensor.defined()) continue;
      if (slot.effects.size() > 1 && made(slot.tensor) && stands_alone(slot.tensor)) {
        std::get<SetGrad>(boundary_.effects[slot.effects.front()].change).reused_by =
            keep(impl(slot.tensor).storage, layout_of(slot.tensor)).binding;
      }
      set->output = static_cast<int>(outputs.size());
      outputs.push_back(slot.tensor);
    }
    boundary_.outputs = Outputs(outputs, *this);
  }

  void finish() {
    grads_.clear();
    stand_ins_.clear();
    undo_and_forget();
    // A handle that no one else holds, such as a passing view, can never change.
    std::erase_if(guards_.captured, [](const Captured& captured) {
      return Internals::head(captured.tensor()).use_count() == 1;
    });
    // Nor can such a cell, as that of a layer which the step made for itself.
    std::erase_if(guards_.cells, [](const auto& cell) { return cell.first.use_count() == 1; });
    for (const Captured& captured : guards_.captured) {
      if (const Leaf* leaf = find_leaf(captured.tensor())) guards_.fixed_leaves.push_back(leaf);
    }
    std::ranges::sort(guards_.fixed_leaves);
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const Leaf* leaf = inputs_[i].defined() ? find_leaf(inputs_[i]) : nullptr;
      if (std::ranges::binary_search(guards_.fixed_leaves, leaf))
        guards_.inputs[i].pinned_leaf = leaf;
    }
    boundary_.captured_memory = memory_.finish();
  }

  void undo_and_forget() {
    for (; !undo_.empty(); undo_.pop_back()) undo_.back()();
  }

  Program& program_;
  Boundary& boundary_;
  Guards& guards_;
  MemoryMap memory_;
  const std::uint64_t first_sequence_ = Node::next_sequence();

  Inputs inputs_;
  std::vector<Tensor> stand_ins_;
  std::unordered_map<const TensorImpl*, int> input_by_tensor_;
  std::unordered_map<const TensorImpl*, int> input_by_stand_in_;
  std::unordered_map<const Node*, int> input_by_node_;
  std::unordered_set<const TensorImpl*> seen_;

  // The state that the step would have made so far. Only `requires_grad` really changes.
  std::unordered_map<const detail::CellState*, double> cells_;
  std::unordered_map<const Leaf*, GradSlot> grads_;
  std::vector<std::function<void()>> undo_;
};

}  // namespace

Recording record(detail::Call& call, std::shared_ptr<const detail::Purity> purity) {
  Recording recording;
  recording.boundary.guards.purity = std::move(purity);
  StepRecorder(recording).run(call);
  return recording;
}

}  // namespace retape::plan
