#include "distributed/group.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <thread>

#include "core/fail.h"
#include "core/host.h"
#include "core/plugin.h"
#include "cpu/threads.h"
#include "dispatch/gpu.h"
#include "distributed/launcher.h"

namespace retape::distributed {
namespace {

Group* the_group = nullptr;

// FNV-1a, which unlike std::hash is the same in every build.
std::uint64_t digest(std::string_view text) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001B3;
  return hash;
}

const kernel::NcclPlugin* nccl_plugin() {
  static const auto& plugin = *new LoadedPlugin(load_plugin("nccl"));
  static std::atomic<bool> has_warned = false;
  if (!plugin.table && !has_warned.exchange(true)) {
    warn(message("distributed: GPU tensors go through the host, which is slow: ", plugin.failure));
  }
  return static_cast<const kernel::NcclPlugin*>(plugin.table);
}

template <class Record>
std::vector<Record> gathered(kernel::Transport& transport, const Record& own) {
  std::vector<Record> all(transport.size());
  transport.all_gather(all.data(), &own, sizeof own);
  return all;
}

}  // namespace

Group::Group() {
  if (!has_mpi_launcher()) {
    check_launched_alone();
    return;
  }
  const LoadedPlugin plugin = load_plugin("mpi");
  if (!plugin.table) {
    fail<DistributedError>("init_process_group: ", plugin.failure,
                           ". Install Open MPI with its headers, and build retape again.");
  }
  const OutsideHost outside(true);
  transport_ = &static_cast<const kernel::MpiPlugin*>(plugin.table)->connect([] {
    if (the_group) the_group->shut_down();
  });
  if (size() == 1) check_launched_alone();
  share_host();
}

void Group::share_host() {
  struct Seat {
    std::array<char, 256> host;
    cpu_set_t cores;
  };
  Seat own{};
  gethostname(own.host.data(), own.host.size() - 1);
  sched_getaffinity(0, sizeof own.cores, &own.cores);
  int sharers = 0;
  for (int other = 0; Seat seat : gathered(*transport_, own)) {
    const bool is_neighbour = seat.host == own.host;
    spans_hosts_ |= !is_neighbour;
    CPU_AND(&seat.cores, &seat.cores, &own.cores);
    sharers += is_neighbour && CPU_COUNT(&seat.cores) > 0;
    local_rank_ += other++ < rank() && is_neighbour;
  }
  kernel::cpu::share_cores(std::max(sharers, 1));
}

void Group::open(std::chrono::milliseconds timeout) {
  if (is_open()) fail<ValueError>("init_process_group: it has been called already");
  if (!the_group) the_group = new Group();
  the_group->finish();
  the_group->timeout_ = timeout;
  the_group->is_open_ = true;
}

bool Group::is_open() { return the_group && the_group->is_open_; }

Group& Group::get(std::string_view op) {
  if (!is_open()) fail<ValueError>(op, ": there is no process group. Call init_process_group.");
  return *the_group;
}

// This doesn't wait for other ranks, since a failing rank may call it while it exits.
void Group::close() {
  is_open_ = false;
  start({"destroy_process_group"});
}

// CUDA may have shut down by now, so nothing is joined. An error is that of the ranks that still
// had work.
void Group::shut_down() noexcept {
  if (size() == 1) return;
  const OutsideHost outside(true);
  await_started();
  perform({"its exit"});
  // The destructors of older statics are still to run, and MPI would abort at their collectives.
  const std::scoped_lock lock(turn_, mutex_);
  if (failure_) return;
  failure_ = std::make_exception_ptr(
      DistributedError("distributed: MPI has been finalized, so the other ranks are out of reach"));
}

Device Group::carrier_of(Device device) {
  return is_gpu(device) && (the_group->size() == 1 || nccl_plugin()) ? device : cpu;
}

void Group::run(const Exchange& exchange) {
  if (size() == 1) return;
  finish();
  {
    const OutsideHost outside(true);
    perform(exchange);
  }
  finish();
}

void Group::start(Exchange exchange) {
  if (size() == 1) return;
  if (exchange.device != cpu || !transport_->allows_threads()) {
    const OutsideHost outside(true);
    await_started();
    perform(exchange);
    const std::lock_guard lock(mutex_);
    if (exchange.device != cpu) unjoined_.push_back(std::move(exchange));
    return;
  }
  const std::lock_guard lock(mutex_);
  if (!std::exchange(has_thread_, true)) std::thread([this] { serve(); }).detach();
  started_.push_back(std::move(exchange));
  changed_.notify_all();
}

void Group::finish() {
  const OutsideHost outside(true);
  await_started();
  const std::lock_guard lock(mutex_);
  if (gpu_channel_) gpu_channel_->join();
  unjoined_.clear();
  if (failure_) std::rethrow_exception(failure_);
}

void Group::await_started() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return started_.empty(); });
}

void Group::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return !started_.empty(); });
    const Exchange& exchange = started_.front();
    lock.unlock();
    perform(exchange);
    lock.lock();
    started_.pop_front();
    changed_.notify_all();
  }
}

// An exception is kept for `finish` to throw.
void Group::perform(const Exchange& exchange) {
  const std::lock_guard turn(turn_);
  if (failure_) return;
  try {
    meet(exchange.device == cpu ? exchange.label : exchange.label + " over NCCL");
    if (exchange.device != cpu && !gpu_channel_) {
      gpu().empty_cache();  // NCCL needs room for its buffers.
      gpu_channel_ = &nccl_plugin()->connect(*transport_, gpu_index(), gpu().stream(), timeout_);
    }
    if (exchange.work) exchange.work(exchange.device == cpu ? *transport_ : *gpu_channel_);
  } catch (const std::exception&) {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
  }
}

void Group::meet(const std::string& label) {
  const auto tokens = transport_->meet(digest(label), timeout_);
  if (!tokens) {
    fail<DistributedError>("distributed: rank ", rank(), " has waited ", timeout_.count() / 1000.0,
                           " s at ", label, ", and not all ranks have come");
  }
  const auto odd =
      std::ranges::find_if(*tokens, [&](auto token) { return token != tokens->at(0); });
  if (odd == tokens->end()) return;

  std::array<char, 256> own{};
  label.copy(own.data(), own.size() - 1);
  const auto labels = gathered(*transport_, own);
  const auto other = odd - tokens->begin();
  fail<DistributedError>("distributed: rank 0 is at ", labels[0].data(), ", but rank ", other,
                         " is at ", labels[other].data(), ". All ranks must make the same calls, ",
                         "and train on the same number of batches.");
}

}  // namespace retape::distributed
