#include "retape/frozen.h"

#include <array>
#include <atomic>

#include "core/fail.h"
#include "core/host.h"
#include "core/per_thread.h"
#include "core/sizes.h"
#include "cpu/one_thread.h"
#include "dispatch/queue.h"
#include "frozen/batch_plan.h"
#include "retape/config.h"
#include "retape/creation.h"
#include "retape/ops.h"

namespace retape {
namespace {

constexpr int64_t largest_batch = 4096;

// Kernels that are prepared in its lifetime are split for this many threads.
class ThreadCount {
 public:
  explicit ThreadCount(int count) {
    if (count == 1) {
      alone_.emplace();
    } else if (count != get_num_threads()) {
      before_ = get_num_threads();
      set_num_threads(count);
    }
  }
  ThreadCount(const ThreadCount&) = delete;
  ThreadCount& operator=(const ThreadCount&) = delete;
  ~ThreadCount() {
    if (before_) set_num_threads(*before_);
  }

 private:
  std::optional<kernel::cpu::OneThread> alone_;
  std::optional<int> before_;
};

// Three of T, so that a reader and a writer each have one, and never wait for each other.
template <class T>
class TripleBuffer {
 public:
  /// The item that was last published. The reader owns it until the next call.
  T& newest() {
    if ((middle_.load(std::memory_order_relaxed) & is_fresh) != 0) {
      front_ = middle_.exchange(front_, std::memory_order_acq_rel) & ~is_fresh;
    }
    return items_[front_];
  }

  T& draft() { return items_[back_]; }
  void publish() {
    back_ = middle_.exchange(back_ | is_fresh, std::memory_order_acq_rel) & ~is_fresh;
  }

 private:
  static constexpr int is_fresh = 4;

  std::array<T, 3> items_;
  int front_ = 0;
  std::atomic<int> middle_ = 1;
  int back_ = 2;
};

// Marks a handle as being in a call.
class BusyGuard {
 public:
  explicit BusyGuard(std::atomic<bool>& is_busy) : is_busy_(is_busy) {
    if (!is_busy.exchange(true, std::memory_order_acquire)) return;
    fail<ValueError>("frozen: two threads called one handle at once. Freeze one for each thread.");
  }
  BusyGuard(const BusyGuard&) = delete;
  BusyGuard& operator=(const BusyGuard&) = delete;
  ~BusyGuard() { is_busy_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool>& is_busy_;
};

std::vector<std::optional<int64_t>> batch_axes_of(const std::vector<Tensor>& examples,
                                                  const FreezeOptions& options) {
  if (options.max_batch < 1 || options.max_batch > largest_batch || options.threads < 1) {
    fail<ValueError>("freeze: max_batch must be from 1 to ", largest_batch,
                     " and threads at least 1, but they are ", options.max_batch, " and ",
                     options.threads);
  }
  std::vector<std::optional<int64_t>> axes = options.batch_axes;
  if (axes.empty()) axes.assign(examples.size(), 0);
  if (axes.size() != examples.size()) {
    fail<ValueError>("freeze: there are ", axes.size(), " batch_axes for ", examples.size(),
                     " inputs");
  }
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (!axes[i]) continue;
    axes[i] = existing_axis("freeze: batch_axes", *axes[i], examples[i].dim());
    if (examples[i].numel() == 0) fail<ShapeError>("freeze: example ", i, " is empty");
  }
  return axes;
}

}  // namespace

class Frozen::State {
 public:
  State(detail::TensorFunction function, const std::vector<Tensor>& examples,
        const FreezeOptions& options)
      : function_(std::move(function)),
        axes_(batch_axes_of(examples, options)),
        threads_(options.threads) {
    const Unrecorded unrecorded;
    const Scoped<Queue*> at_once(context.queue, nullptr);
    for (const Tensor& example : examples) examples_.push_back(example.detach().clone());
    {
      const ThreadCount count(threads_);
      const bool has_batch = std::ranges::any_of(axes_, [](auto axis) { return axis.has_value(); });
      for (int64_t batch = 1; batch <= (has_batch ? options.max_batch : 1); ++batch)
        add_plan(batch);
    }
    workspace_.arena = Ref<Storage>::make(arena_bytes_);
    workspace_.arena->allocate();
    make_weights();
    // Each plan touches its pages and sizes its scratch now, and not in the first call.
    for (int64_t batch = 1; batch <= std::ssize(plans_); ++batch) run(inputs_for(batch));
  }

  void into(std::span<const Elements> outputs, std::span<const Elements> inputs) {
    const BusyGuard busy(is_busy_);
    const Plan& plan = plan_for(inputs);
    if (outputs.size() != plan.outputs.size()) {
      fail<ValueError>("frozen: it gives ", plan.outputs.size(), " outputs, not ", outputs.size());
    }
    const std::span bindings(weights_.newest().bindings);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      bindings[i] = address_of(inputs[i], plan.inputs[i], false, i);
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      bindings[inputs.size() + i] = address_of(outputs[i], plan.outputs[i], true, i);
    }
    check_apart(plan, bindings);
    const Scoped lent(Belongings::borrowed, &scratch_);
    std::optional<kernel::cpu::OneThread> alone;
    if (threads_ == 1) alone.emplace();
    plan::Executable::Progress progress;
    plan.executable->run(workspace_, bindings, progress);
  }

  std::vector<Tensor> run(std::vector<Tensor> inputs) {
    for (Tensor& input : inputs) input = input.contiguous();
    const std::vector<Elements> given(inputs.begin(), inputs.end());
    std::vector<Tensor> outputs;
    for (const TensorType& type : plan_for(given).outputs)
      outputs.push_back(allocate("frozen", type));
    into(std::vector<Elements>(outputs.begin(), outputs.end()), given);
    return outputs;
  }

  void publish() {
    block_replay("it publishes weights");
    const std::unique_lock lock = lock_outside_host(publishing_);
    const Unrecorded unrecorded;
    const Scoped<Queue*> at_once(context.queue, nullptr);
    check_same_weights();
    make_weights();
  }

  std::string explain(int64_t batch) const { return plan_of(batch).executable->explain(); }

 private:
  struct Plan {
    std::vector<TensorType> inputs;
    std::vector<TensorType> outputs;
    plan::ExecutablePointer executable;
  };

  struct Weights {
    std::vector<Ref<Storage>> blocks;
    // The caller's thread puts the inputs and the outputs in front.
    std::vector<std::byte*> bindings;
  };

  // The examples' rows, repeated to fill the batch.
  std::vector<Tensor> inputs_for(int64_t batch) const {
    std::vector<Tensor> inputs = examples_;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!axes_[i]) continue;
      inputs[i] = index_select(inputs[i], *axes_[i], arange(batch) % inputs[i].size(*axes_[i]));
    }
    return inputs;
  }

  void add_plan(int64_t batch) {
    const std::vector<Tensor> inputs = inputs_for(batch);
    frozen::Recorded recorded(function_, inputs);
    const auto first_block = static_cast<int>(inputs.size() + recorded.outputs.size());
    if (batch == 1) {
      sources_ = std::move(recorded.tensors);
      first_block_ = first_block;
    } else if (first_block != first_block_) {
      fail<ValueError>("freeze: the number of outputs depends on the batch");
    }
    Plan& plan = plans_.emplace_back();
    for (const Tensor& input : inputs) plan.inputs.push_back(type_of(input));
    plan.outputs = std::move(recorded.outputs);
    plan.executable = frozen::plan_for(std::move(recorded.program), recipes_, first_block_);
    arena_bytes_ = std::max(arena_bytes_, plan.executable->arena().bytes);
    for (Ref<Storage>& storage : recorded.captured)
      captured_.emplace(storage.get(), std::move(storage));
  }

  // The recipes read the weights at their original addresses.
  void check_same_weights() const {
    if (std::ranges::none_of(sources_, &plan::Captured::is_gone)) return;
    fail<ValueError>(
        "publish: the model has other tensors than when it was frozen. Change weights in ",
        "place, as optimizers and load_state_dict do, or freeze it again.");
  }

  void make_weights() {
    for (const auto& [address, storage] : captured_) settle("publish", *storage, false);
    Weights& draft = weights_.draft();
    recipes_.make(draft.blocks);
    draft.bindings.assign(first_block_, nullptr);
    for (const Ref<Storage>& block : draft.blocks)
      draft.bindings.push_back(block ? block->data() : nullptr);
    weights_.publish();
  }

  const Plan& plan_of(int64_t batch) const {
    if (batch >= 1 && batch <= std::ssize(plans_)) return plans_[batch - 1];
    fail<ShapeError>("frozen: the batch must be from 1 to max_batch, which is ", plans_.size(),
                     ", but it is ", batch);
  }

  const Plan& plan_for(std::span<const Elements> inputs) const {
    if (inputs.size() != axes_.size()) {
      fail<ValueError>("frozen: it takes ", axes_.size(), " inputs, not ", inputs.size());
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!axes_[i]) continue;
      const Shape& row = plans_[0].inputs[i].shape;
      const Tensor* tensor = inputs[i].tensor_;
      if (!tensor) return plan_of(ceil_div(inputs[i].count_, product(row)));
      if (tensor->dim() == row.size()) return plan_of(tensor->size(*axes_[i]));
    }
    return plans_[0];
  }

  static std::byte* address_of(const Elements& given, const TensorType& type, bool is_output,
                               std::size_t place) {
    const char* const role = is_output ? "frozen: output " : "frozen: input ";
    const Tensor* tensor = given.tensor_;
    if (const Dtype dtype = tensor ? tensor->dtype() : given.dtype_; dtype != type.dtype) {
      fail<DtypeError>(role, place, " must be ", type.dtype, ", but it is ", dtype);
    }
    if (tensor ? tensor->shape() != type.shape : given.count_ != product(type.shape)) {
      fail<ShapeError>(role, place, " must be ", type.shape, ", but it is ",
                       tensor ? tensor->shape() : Shape{given.count_});
    }
    if (is_output && (tensor ? impl(*tensor).storage->read_only : given.is_const_)) {
      fail<ValueError>(role, place, " is read-only");
    }
    if (!tensor) return static_cast<std::byte*>(const_cast<void*>(given.data_));
    if (tensor->device() != cpu || !tensor->is_contiguous() || context.interpreter) {
      fail<ValueError>(role, place, " must be contiguous, on the CPU, and outside any transform");
    }
    if (is_output && tensor->requires_grad()) fail<ValueError>(role, place, " requires a gradient");
    block_replay("it calls a frozen model");
    Storage& storage = *impl(*tensor).storage;
    settle("frozen", storage, is_output);
    if (is_output) storage.note_write();
    return impl(*tensor).first_element();
  }

  // The passes assume that an output overlaps no other binding.
  static void check_apart(const Plan& plan, std::span<std::byte* const> bindings) {
    const std::size_t inputs = plan.inputs.size();
    const auto extent_of = [&](std::size_t i) {
      const TensorType& type = i < inputs ? plan.inputs[i] : plan.outputs[i - inputs];
      const auto first = reinterpret_cast<std::intptr_t>(bindings[i]);
      return Extent{first, first + product(type.shape) * itemsize(type.dtype)};
    };
    for (std::size_t output = inputs; output < inputs + plan.outputs.size(); ++output) {
      for (std::size_t other = 0; other < output; ++other) {
        if (!extent_of(output).overlaps(extent_of(other))) continue;
        fail<ValueError>("frozen: output ", output - inputs,
                         " overlaps an input or another output. ",
                         "For a state, take turns between two buffers.");
      }
    }
  }

  detail::TensorFunction function_;  // It keeps the weights alive.
  std::vector<Tensor> examples_;
  std::vector<std::optional<int64_t>> axes_;
  int threads_;

  std::vector<Plan> plans_;  // For a batch of 1, 2 and so on.
  int first_block_ = 0;      // Among the bindings.
  int64_t arena_bytes_ = 0;
  plan::Workspace workspace_;
  Belongings scratch_;
  std::atomic<bool> is_busy_ = false;

  frozen::Recipes recipes_;
  std::vector<plan::Captured> sources_;
  std::map<const Storage*, Ref<Storage>> captured_;
  TripleBuffer<Weights> weights_;
  std::mutex publishing_;
};

Frozen::Frozen(detail::TensorFunction function, const std::vector<Tensor>& examples,
               const FreezeOptions& options) {
  block_replay("it freezes a model");
  state_ = std::make_unique<State>(std::move(function), examples, options);
}

Frozen::Frozen(Frozen&&) noexcept = default;
Frozen& Frozen::operator=(Frozen&&) noexcept = default;
Frozen::~Frozen() = default;

void Frozen::into(std::span<const Elements> outputs, std::span<const Elements> inputs) {
  state_->into(outputs, inputs);
}

std::vector<Tensor> Frozen::operator()(const std::vector<Tensor>& inputs) {
  return state_->run(inputs);
}
void Frozen::publish() { state_->publish(); }
std::string Frozen::explain(int64_t batch) const { return state_->explain(batch); }

}  // namespace retape
