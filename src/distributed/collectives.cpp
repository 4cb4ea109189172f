#include "distributed/collectives.h"

#include <cstring>

#include "core/fail.h"
#include "core/plugin.h"
#include "dispatch/launch.h"
#include "distributed/group.h"
#include "io/bytes.h"
#include "ops/in_place.h"
#include "ops/precision.h"
#include "retape/autograd.h"
#include "retape/creation.h"
#include "retape/ops.h"

namespace retape::distributed {
namespace {

using io::bytes_of;
using kernel::Channel;
using kernel::Combine;
using kernel::Pointers;

// An exchange as a step that a plan can hold. `work` gets the operands that the caller adds.
template <class Work>
Launch exchange(std::string_view op, std::string label, Device device, Work work) {
  return {op, kernel::External{[=, label = std::move(label)](Pointers pointers) {
            Group::get(op).run({label, device, [&](Channel& channel) { work(channel, pointers); }});
          }}};
}

std::string label_of(std::string_view purpose, const Tensor& tensor) {
  return message(purpose, " of ", tensor.dtype(), " ", tensor.shape());
}

// `tensor` in the form that a channel takes, copied only if necessary.
Tensor carried(const Tensor& tensor) {
  return widened(tensor).to(Group::carrier_of(tensor.device())).contiguous();
}

// Open MPI's sums of narrow integers wrap around in some elements and saturate in others, and
// NCCL's minimum and maximum lose a NaN.
Tensor reducible(const Tensor& tensor, ReduceOp op) {
  if (tensor.dtype() > bool_ && tensor.dtype() < int32) return tensor.to(int32);
  const bool is_extreme = op == ReduceOp::min || op == ReduceOp::max;
  return is_extreme && tensor.is_floating_point() && is_gpu(tensor.device()) ? tensor.to(cpu)
                                                                             : tensor;
}

Combine combination(ReduceOp op, Dtype dtype) {
  if (op == ReduceOp::min || (op == ReduceOp::product && dtype == bool_)) return Combine::min;
  if (op == ReduceOp::max || dtype == bool_) return Combine::max;
  return op == ReduceOp::product ? Combine::product : Combine::sum;
}

Tensor gathered(std::string_view purpose, const Tensor& tensor) {
  const int size = Group::get("all_gather").size();
  const NoGrad no_grad;
  if (size == 1 || tensor.device() == meta) return tensor.reshape({1, -1}).repeat({size, 1});
  const Tensor own = carried(tensor);
  const Tensor all = empty({size, own.numel()}, {own.dtype(), own.device()});
  exchange("all_gather", label_of(purpose, tensor), own.device(),
           [bytes = bytes_of(own)](Channel& channel, Pointers pointers) {
             channel.all_gather(pointers[0], pointers[1], bytes);
           })
      .write(all)
      .read(own)
      .run();
  return all.to(tensor.device()).to(tensor.dtype());
}

Tensor padded(const std::string& bytes, int64_t length) {
  Tensor tensor = zeros({length}, {uint8});
  std::memcpy(tensor.data_ptr(), bytes.data(), bytes.size());
  return tensor;
}

StateTree tree_in(const Tensor& bytes, int64_t length) {
  return io::from_bytes({static_cast<const char*>(bytes.data_ptr()), static_cast<size_t>(length)});
}

}  // namespace

bool is_available() { return load_plugin("mpi").table != nullptr; }

void init_process_group(const GroupOptions& options) {
  block_replay("it calls init_process_group");
  if (options.timeout.count() <= 0) {
    fail<ValueError>("init_process_group: the timeout must be positive");
  }
  Group::open(options.timeout);
  ++kernel::settings_revision;  // A replay may have asked for the rank.
}

bool is_initialized() { return Group::is_open(); }

void destroy_process_group() {
  block_replay("it calls destroy_process_group");
  Group::get("destroy_process_group").close();
  ++kernel::settings_revision;
}

int get_rank() { return Group::get("get_rank").rank(); }
int get_world_size() { return Group::get("get_world_size").size(); }
int get_local_rank() { return Group::get("get_local_rank").local_rank(); }

void all_reduce(std::string_view purpose, const Tensor& tensor, ReduceOp op) {
  const int size = Group::get("all_reduce").size();
  if (op == ReduceOp::avg && !tensor.is_floating_point()) {
    fail<DtypeError>("all_reduce: an average needs a floating dtype, not ", tensor.dtype());
  }
  check_writable("all_reduce", tensor, false);
  if (size == 1) return;
  const NoGrad no_grad;
  const Tensor dense = carried(reducible(tensor, op));
  const Dtype dtype = dense.dtype() == bool_ ? uint8 : dense.dtype();
  exchange("all_reduce", label_of(purpose, tensor), dense.device(),
           [count = dense.numel(), dtype, combine = combination(op, dense.dtype())](
               Channel& channel, Pointers pointers) {
             channel.all_reduce(pointers[0], count, dtype, combine);
           })
      .update(dense)
      .run();
  if (op == ReduceOp::avg) dense.div_(size);
  if (!dense.is_same(tensor)) tensor.copy_(dense);
}

void all_reduce(const Tensor& tensor, ReduceOp op) {
  constexpr std::string_view names[] = {"sum", "avg", "product", "min", "max"};
  all_reduce(message("all_reduce(", names[static_cast<int>(op)], ")"), tensor, op);
}

void broadcast(std::string_view purpose, const Tensor& tensor, int src) {
  const Group& group = Group::get("broadcast");
  if (src < 0 || src >= group.size()) {
    fail<ValueError>("broadcast: there is no rank ", src, " in a world of ", group.size());
  }
  const bool receives = group.rank() != src;
  if (receives) check_writable("broadcast", tensor, false);
  if (group.size() == 1) return;
  const NoGrad no_grad;
  const Tensor dense = carried(tensor);
  Launch launch = exchange("broadcast", label_of(purpose, tensor), dense.device(),
                           [bytes = bytes_of(dense), src](Channel& channel, Pointers pointers) {
                             channel.broadcast(pointers[0], bytes, src);
                           });
  (receives ? launch.update(dense) : launch.read(dense)).run();
  if (receives && !dense.is_same(tensor)) tensor.copy_(dense);
}

void broadcast(const Tensor& tensor, int src) {
  broadcast(message("broadcast(src=", src, ")"), tensor, src);
}

std::vector<Tensor> all_gather(const Tensor& tensor) {
  std::vector<Tensor> parts = gathered("all_gather", tensor).unbind(0);
  for (Tensor& part : parts) part = part.view(tensor.shape()).detach();
  return parts;
}

void barrier() {
  Group::get("barrier");
  exchange("barrier", "barrier", cpu, [](Channel&, Pointers) {}).write(empty({0})).run();
}

std::vector<StateTree> all_gather(std::string_view purpose, const StateTree& tree) {
  const std::string bytes = io::to_bytes(tree);
  const auto lengths = gathered(purpose, full({}, std::ssize(bytes))).to_vector<int64_t>();
  const Tensor all = gathered(purpose, padded(bytes, std::ranges::max(lengths)));
  std::vector<StateTree> trees;
  trees.reserve(lengths.size());
  for (const int64_t length : lengths) trees.push_back(tree_in(all[std::ssize(trees)], length));
  return trees;
}

StateTree broadcast(std::string_view purpose, const StateTree& tree) {
  const std::string bytes = get_rank() == 0 ? io::to_bytes(tree) : "";
  const Tensor length = full({}, std::ssize(bytes));
  broadcast(purpose, length, 0);
  const Tensor buffer = padded(bytes, length.item<int64_t>());
  broadcast(purpose, buffer, 0);
  return tree_in(buffer, buffer.numel());
}

}  // namespace retape::distributed
