#include "distributed/reducer.h"

#include <algorithm>
#include <map>

#include "core/dtypes.h"
#include "core/fail.h"
#include "dispatch/apply.h"
#include "dispatch/tracked.h"
#include "distributed/collectives.h"
#include "distributed/group.h"
#include "distributed/reducers.h"
#include "ops/require.h"
#include "retape/autograd.h"
#include "retape/creation.h"
#include "retape/ops.h"

namespace retape::distributed {
namespace {

constexpr std::string_view op_name = "DistributedDataParallel";

void check_same_model(const StateDict& parameters, const StateDict& buffers) {
  std::vector<StateTree> parts;
  for (const StateDict* tensors : {&parameters, &buffers}) {
    for (const auto& [name, tensor] : *tensors) {
      const bool is_frozen = tensors == &parameters && !tensor.requires_grad();
      parts.emplace_back(message("'", name, "', ", is_frozen ? "frozen " : "", tensor.dtype(), " ",
                                 tensor.shape()));
    }
  }
  parts.emplace_back("nothing more");
  const std::vector<StateTree> models = all_gather(op_name, StateTree::list(std::move(parts)));
  for (std::size_t rank = 1; rank < models.size(); ++rank) {
    const auto [first, other] = std::ranges::mismatch(models[0].values(), models[rank].values(), {},
                                                      &StateTree::text, &StateTree::text);
    if (first == models[0].values().end()) continue;
    fail<DistributedError>(op_name, ": the models differ. Where rank 0 has ", first->text(),
                           ", rank ", rank, " has ", other->text());
  }
}

// One exchange for each dtype and device.
void broadcast_together(std::string_view purpose, const std::vector<Tensor>& tensors) {
  const NoGrad no_grad;
  std::map<std::pair<Dtype, Device::Type>, std::vector<Tensor>> kinds;
  for (const Tensor& tensor : tensors) {
    kinds[{tensor.dtype(), tensor.device().type()}].push_back(tensor);
  }
  for (const auto& [kind, some] : kinds) {
    std::vector<Tensor> flat;
    for (const Tensor& tensor : some) flat.push_back(tensor.reshape({tensor.numel()}));
    const Tensor all = cat(flat);
    broadcast(purpose, all, 0);
    if (get_rank() == 0) continue;
    for (int64_t offset = 0; const Tensor& tensor : some) {
      tensor.copy_(all.narrow(0, offset, tensor.numel()).view(tensor.shape()));
      offset += tensor.numel();
    }
  }
}

}  // namespace

class Reducer::Averaging final : public Round {
 public:
  Averaging(Reducer& reducer, std::span<const Node* const> leaves)
      : reducer_(reducer),
        slots_(reducer.slots_),
        buckets_(reducer.buckets_),
        share_(1.0 / get_world_size()),
        is_filled_(slots_.size()) {
    const NoGrad no_grad;
    wait();  // A pass that failed may have left a bucket in flight.
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
      slot_of_[find_leaf(slots_[slot].parameter)] = slot;
    }
    std::vector<bool> is_reached(slots_.size());
    for (const Node* leaf : leaves) {
      if (slot_of_.contains(leaf)) is_reached[slot_of_[leaf]] = true;
    }
    for (const Bucket& bucket : buckets_) {
      const int64_t flags = slots_[bucket.first_slot].flag;
      bucket.memory.narrow(0, flags, bucket.memory.numel() - flags).zero_();
    }
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
      if (!is_reached[slot]) fill(slot, {});
    }
    reducer_.is_averaging_ = true;
  }
  ~Averaging() override { reducer_.is_averaging_ = false; }

  void arrive(const Node& leaf, const Tensor& grad) override {
    if (!slot_of_.contains(&leaf)) return;
    fill(slot_of_[&leaf], grad);
    send_full_buckets();
  }

  void finish() override {
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
      if (!is_filled_[slot]) fill(slot, {});
    }
    send_full_buckets();
    wait();
    share_faults();
    for (const Slot& slot : slots_) hand_back(slot);
    broadcast_together("the broadcast of the buffers", reducer_.buffers_);
    reducer_.is_due_ = false;
  }

 private:
  Tensor part_of(const Slot& slot) const {
    const Shape& shape = slot.type.shape;
    return buckets_[slot.bucket].memory.narrow(0, slot.offset, product(shape)).view(shape);
  }
  Tensor flag_of(const Slot& slot) const { return buckets_[slot.bucket].memory[slot.flag]; }

  // Uses all that `grad` will hold, so that gradients accumulated under `no_sync` are averaged too.
  void fill(std::size_t index, const Tensor& fresh) {
    const Slot& slot = slots_[index];
    const Tensor earlier = slot.parameter.grad();
    const Tensor total = !fresh.defined() ? earlier : earlier.defined() ? earlier + fresh : fresh;
    if (total.defined()) {
      part_of(slot).copy_(total.to(computing_dtype(total.dtype())) * share_);
    } else {
      part_of(slot).zero_();
      flag_of(slot).fill_(1);
    }
    is_filled_[index] = true;
  }

  // Buckets are sent in order, which is the same on all ranks, whatever the order of the gradients.
  void send_full_buckets() {
    while (filled_slots_ < slots_.size() && is_filled_[filled_slots_]) ++filled_slots_;
    for (; sent_ < buckets_.size() && buckets_[sent_].end_slot <= filled_slots_; ++sent_) {
      const Bucket& bucket = buckets_[sent_];
      const Tensor& memory = bucket.memory;
      if (bucket.verdict) {
        memory[*bucket.verdict].copy_(checks_have_passed(slots_[bucket.first_slot].device));
      }
      // The exchange may go on after the step that started it has failed, so it holds the memory
      // itself.
      const Exchange exchange{bucket.label, memory.device(),
                              [storage = impl(memory).storage, count = memory.numel(),
                               dtype = memory.dtype()](kernel::Channel& channel) {
                                channel.all_reduce(storage->data(), count, dtype,
                                                   kernel::Combine::sum);
                              }};
      // No work is left to overlap with the last bucket.
      const auto start = [exchange, is_last = sent_ + 1 == buckets_.size()](kernel::Pointers) {
        is_last ? Group::get(op_name).run(exchange) : Group::get(op_name).start(exchange);
      };
      Launch("start all_reduce", kernel::External{start}).update(memory).run();
    }
  }

  void wait() const {
    Launch launch("wait for all_reduce",
                  kernel::External{[](kernel::Pointers) { Group::get(op_name).finish(); }});
    for (const Bucket& bucket : buckets_) launch.update(bucket.memory);
    launch.run();
  }

  // A GPU whose check on data has failed skips its update. So must the other ranks, or their
  // weights would diverge.
  void share_faults() const {
    for (const Bucket& bucket : buckets_) {
      if (!bucket.verdict) continue;
      const Tensor passed = bucket.memory[*bucket.verdict];
      require(op_name,
              "a check on data has failed on another rank. The count of ranks that passed must be "
              "the world's size",
              passed == get_world_size(), passed);
    }
  }

  // A parameter that no rank has a gradient for keeps none, so that the optimizer skips it.
  void hand_back(const Slot& slot) const {
    if (!slot.parameter.grad().defined()) {
      if (flag_of(slot).item<int>() == get_world_size()) return;
      slot.parameter.set_grad(empty_like(slot.parameter));
    }
    slot.parameter.grad().copy_(part_of(slot));
  }

  Reducer& reducer_;
  const std::vector<Slot>& slots_;
  const std::vector<Bucket>& buckets_;
  double share_;
  std::map<const Node*, std::size_t> slot_of_;
  std::vector<bool> is_filled_;
  std::size_t filled_slots_ = 0;  // From the first on.
  std::size_t sent_ = 0;
};

Reducer::Reducer(const StateDict& parameters, const nn::parallel::DistributedOptions& options)
    : options_(options) {
  for (const auto& [name, parameter] : parameters) {
    if (is_inexact(parameter.dtype())) parameters_.push_back(parameter);
  }
}

Reducer::~Reducer() {
  for (const Tensor& parameter : parameters_) ++tracked(parameter).revision;
}

std::shared_ptr<Reducer> Reducer::attach(const StateDict& parameters, const StateDict& buffers,
                                         const nn::parallel::DistributedOptions& options) {
  block_replay("it makes a DistributedDataParallel");
  const bool is_alone = Group::get(op_name).size() == 1;
  if (!(options.bucket_cap_mb.value_or(1) > 0)) {
    fail<ValueError>(op_name, ": bucket_cap_mb must be positive, not ", *options.bucket_cap_mb);
  }
  if (parameters.empty()) fail<ValueError>(op_name, ": the module has no parameters");
  check_same_model(parameters, buffers);
  std::vector<Tensor> all;
  for (const auto& [name, parameter] : parameters) {
    if (parameter.numel() == 0) {
      fail<ValueError>(op_name, ": '", name, "' has no elements. Call a lazy module once first.");
    }
    all.push_back(parameter);
  }
  for (const auto& [name, buffer] : buffers) {
    if (options.broadcast_buffers) all.push_back(buffer);
  }
  auto reducer = std::make_shared<Reducer>(parameters, options);
  if (is_alone) return reducer;

  broadcast_together("the broadcast of the weights", all);
  for (const Tensor& parameter : reducer->parameters_) {
    ++tracked(parameter).revision;  // Invalidates plans that lack the reducer.
  }
  join_backward_passes(reducer);
  return reducer;
}

void Reducer::prepare_forward(const std::vector<Tensor>& buffers) const {
  if (!options_.broadcast_buffers || buffers.empty() || !is_grad_enabled()) return;
  // While an average is due, the tape may have saved the buffers.
  if (context.inferring || is_paused_ || is_due_ || !is_initialized()) return;
  if (get_world_size() > 1) broadcast_together("a forward pass, with the buffers", buffers);
}

void Reducer::note_forward(std::vector<Tensor> buffers) {
  if (!is_grad_enabled() || context.inferring) return;
  is_due_ = !is_paused_;
  if (options_.broadcast_buffers) buffers_ = std::move(buffers);
}

bool Reducer::pause(bool is_paused) {
  const bool before = is_paused_;
  is_paused_ = is_paused;
  return before;
}

std::unique_ptr<Reducer::Round> Reducer::begin(std::span<const Node* const> leaves,
                                               bool create_graph) {
  if (context.inferring || (is_paused_ && !is_due_)) return nullptr;
  if (create_graph) {
    fail<AutogradError>("backward: an average over ranks has no gradient, so ", op_name,
                        " refuses create_graph. Take the inner gradient with autograd.grad.");
  }
  if (is_averaging_) {
    fail<AutogradError>("backward: another backward pass through this ", op_name, " is running");
  }
  lay_out();
  return std::make_unique<Averaging>(*this, leaves);
}

void Reducer::lay_out() {
  std::vector<Slot> slots;
  for (auto parameter = parameters_.rbegin(); parameter != parameters_.rend(); ++parameter) {
    if (needs_tape(*parameter) || is_on_tape(*parameter)) {
      slots.push_back({*parameter, type_of(*parameter), parameter->device()});
    }
  }
  const auto is_as_before = [](const Slot& a, const Slot& b) {
    return a.parameter.is_same(b.parameter) && a.type.dtype == b.type.dtype &&
           a.type.shape == b.type.shape && a.device == b.device;
  };
  if (std::ranges::equal(slots, slots_, is_as_before)) return;

  // Within a host an exchange is work for the same cores, so there is no wait to hide, and each
  // bucket that interrupts the backward pass costs half a millisecond.
  const double megabytes =
      options_.bucket_cap_mb.value_or(Group::get(op_name).spans_hosts() ? 1 : 25);
  const Unrecorded once;
  std::vector<Bucket> buckets;
  for (std::size_t first = 0, end = 0; first < slots.size(); first = end) {
    const Dtype dtype = computing_dtype(slots[first].type.dtype);
    const Device device = slots[first].device;
    const double capacity = megabytes * (1 << 20) / itemsize(dtype);
    int64_t count = 0;
    for (; end < slots.size() && static_cast<double>(count) < capacity; ++end) {
      Slot& slot = slots[end];
      if (computing_dtype(slot.type.dtype) != dtype || slot.device != device) break;
      slot.bucket = buckets.size();
      slot.offset = std::exchange(count, count + product(slot.type.shape));
    }
    for (std::size_t slot = first; slot < end; ++slot) slots[slot].flag = count++;
    const bool is_last_on_gpu =
        is_gpu(device) && std::none_of(slots.begin() + end, slots.end(),
                                       [](const Slot& slot) { return is_gpu(slot.device); });
    const auto verdict = is_last_on_gpu ? std::optional(count++) : std::nullopt;
    buckets.push_back({first, end, verdict,
                       message("backward, with bucket ", buckets.size(), " of ", count, " ", dtype),
                       empty({count}, {dtype, Group::carrier_of(device)})});
  }
  slots_ = std::move(slots);
  buckets_ = std::move(buckets);
}

}  // namespace retape::distributed
