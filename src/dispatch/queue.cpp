#include "dispatch/queue.h"

#include <algorithm>
#include <cstring>

#include "core/fail.h"
#include "core/host.h"
#include "dispatch/can_wait.h"
#include "dispatch/context.h"
#include "retape/config.h"

namespace retape {
namespace {

using Kind = Pattern::Slot::Kind;

// A queue is flushed when it reaches either limit. The bytes are those of data that the program has
// dropped, and that eager code would have freed.
constexpr std::size_t most_steps = 1 << 14;
constexpr int64_t most_dropped_bytes = 16 << 20;

// A kernel on fewer elements than this is too short to be worth a cost estimate.
constexpr int64_t least_costed_elements = 1 << 16;

// A batch is read again in the backward pass. If it is unchanged, one copy serves both.
constexpr int64_t least_shared_bytes = 4096;
constexpr std::size_t most_shared_snapshots = 8;

// Hash table entries per slot. The table is sparse, since a second probe mispredicts a branch.
constexpr std::size_t entries_per_slot = 8;

Extent bytes_of(const Layout& layout) {
  const Extent elements = extent(layout);
  const int64_t size = itemsize(layout.dtype);
  return {elements.begin * size, elements.end * size};
}

void release(Stretch::Memory& memory) {
  if (!memory.storage) return;
  if (memory.storage->use_count() > 1) {
    if (memory.is_written) --memory.storage->writing_queues;
    --memory.storage->queues;
  }
  memory.storage = {};
}

}  // namespace

void require_data(std::string_view op, Storage& storage) {
  if (storage.is_deferred) return storage.allocate();
  if (storage.data() || storage.bytes() == 0) return;
  fail<CompileError>(op, ": this tensor has no values. The compiled function that made it ran out ",
                     "of memory, or was said to be pure and is not.");
}

Queue& Queue::open(Planner& planner) {
  Queue* queue = first_;
  while (queue && queue->is_open_.exchange(true)) queue = queue->next_;
  if (!queue) {
    queue = new Queue;
    queue->next_ = first_;
    while (!first_.compare_exchange_weak(queue->next_, queue)) {
    }
  }
  queue->planner_ = &planner;
  ++open_count_;
  return *queue;
}

void Queue::close() {
  --open_count_;
  is_open_ = false;
}

bool Queue::take(Launch& launch) {
  if (!can_wait(launch)) return false;
  std::unique_lock lock = lock_outside_host(mutex_);
  for (std::size_t i = 0; open_count_ > 1 && i < launch.operands().size(); ++i) {
    const bool writes = launch.operands()[i].is_written();
    if (!is_queued_elsewhere(*launch.storage(i), writes)) continue;
    lock.unlock();  // The other thread may want this queue in turn.
    flush_for(*launch.storage(i), writes, this);
    lock = lock_outside_host(mutex_);
  }
  if (failure_) std::rethrow_exception(std::exchange(failure_, {}));
  if (is_full()) run(planner_);
  add(launch);
  return true;
}

void Queue::flush() {
  const std::unique_lock lock = lock_outside_host(mutex_);
  if (failure_) std::rethrow_exception(std::exchange(failure_, {}));
  run(planner_);
}

void Queue::flush_for(const Storage& storage, bool writes, const Queue* except) {
  for (Queue* queue = first_; queue; queue = queue->next_) {
    if (queue == except || !queue->is_open_) continue;
    const std::unique_lock lock = lock_outside_host(queue->mutex_);
    const Stretch::Memory* memory = queue->find(storage);
    if (!memory || !(writes || memory->is_written)) continue;
    const bool is_own = queue == context.queue;
    try {
      // Another thread's flush comes at an arbitrary point, so that stretch isn't worth a plan.
      queue->run(is_own ? queue->planner_ : nullptr);
    } catch (...) {
      if (!is_own) queue->failure_ = std::current_exception();
      throw;
    }
  }
}

int* Queue::table_entry(const Storage& storage) {
  std::size_t place = reinterpret_cast<std::uintptr_t>(&storage) * 0x9E3779B97F4A7C15U >> 40;
  for (;; ++place) {
    int& slot = table_[place & (table_.size() - 1)];
    if (slot < 0 || stretch_.memory[slot].storage.get() == &storage) return &slot;
  }
}

const Stretch::Memory* Queue::find(const Storage& storage) {
  const int slot = *table_entry(storage);
  return slot < 0 ? nullptr : &stretch_.memory[slot];
}

bool Queue::is_queued_elsewhere(const Storage& storage, bool writes) {
  const Stretch::Memory* own = find(storage);
  if (writes) return storage.queues > (own ? 1 : 0);
  return storage.writing_queues > (own && own->is_written ? 1 : 0);
}

void Queue::add(Launch& launch) {
  const kernel::Operands operands = launch.operands();
  const auto is_large = [](const Layout& x) { return product(x.shape) >= least_costed_elements; };
  if (planner_->expects_long_work && std::ranges::any_of(operands, is_large)) {
    work_ += prepare(launch.primitive(), operands)->cost / get_num_threads();
  }
  for (std::size_t i = 0; i < operands.size(); ++i) {
    Ref<Storage>& storage = launch.storages_[i];
    if (storage->is_exposed()) storage = snapshot(*storage, launch.operands_[i]);
  }
  stretch_.pattern.add_step(launch.name(), launch.primitive(), context.recomputing,
                            operands.size());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    add_operand(std::move(launch.storages_[i]), operands[i]);
  }
}

// The operand's memory as it is now. The operand then refers to the copy.
Ref<Storage> Queue::snapshot(const Storage& storage, kernel::Operand& operand) {
  const Extent bytes = bytes_of(operand);
  const std::byte* first = storage.address(bytes.begin);
  operand.offset -= bytes.begin / itemsize(operand.dtype);
  const auto earlier = std::ranges::find_if(snapshots_, [&](const auto& entry) {
    return entry.first == first && entry.second->bytes() == bytes.size();
  });
  if (earlier != snapshots_.end() &&
      std::memcmp(first, earlier->second->data(), bytes.size()) == 0) {
    return earlier->second;
  }
  auto copy = Ref<Storage>::make(bytes.size());
  copy->allocate();
  std::copy_n(first, bytes.size(), copy->data());
  if (earlier != snapshots_.end()) {
    earlier->second = copy;
  } else if (bytes.size() >= least_shared_bytes && snapshots_.size() < most_shared_snapshots) {
    snapshots_.emplace_back(first, copy);
  }
  return copy;
}

void Queue::add_operand(Ref<Storage> storage, const kernel::Operand& operand) {
  std::vector<Stretch::Memory>& all = stretch_.memory;
  if (entries_per_slot * all.size() >= table_.size()) {
    table_.assign(2 * table_.size(), -1);
    for (int slot = 0; slot < std::ssize(all); ++slot) *table_entry(*all[slot].storage) = slot;
  }
  const Extent bytes = bytes_of(operand);
  int& slot = *table_entry(*storage);
  if (slot < 0) {
    ++storage->queues;
    if (storage->data()) bytes_since_check_ += storage->bytes();
    slot = static_cast<int>(all.size());
    all.emplace_back().storage = std::move(storage);
    all.back().bytes = bytes;
  }
  Stretch::Memory& memory = all[slot];
  memory.bytes = {std::min(memory.bytes.begin, bytes.begin), std::max(memory.bytes.end, bytes.end)};
  memory.alignment = std::max<int64_t>(memory.alignment, itemsize(operand.dtype));
  memory.last_step = static_cast<int>(stretch_.pattern.step_count()) - 1;
  if (operand.is_written()) {
    if (!std::exchange(memory.is_written, true)) ++memory.storage->writing_queues;
    memory.storage->note_write();
  }
  stretch_.pattern.add_operand(operand, slot);
}

bool Queue::is_full() {
  if (stretch_.pattern.step_count() >= most_steps || work_ >= most_work) return true;
  if (bytes_since_check_ < most_dropped_bytes) return false;
  bytes_since_check_ = 0;
  int64_t dropped = 0;
  for (const Stretch::Memory& memory : stretch_.memory) {
    const Storage& storage = *memory.storage;
    if (storage.data() && storage.use_count() == 1) dropped += storage.bytes();
  }
  return dropped >= most_dropped_bytes;
}

void Queue::run(Planner* planner) {
  if (stretch_.memory.empty()) return;
  try {
    snapshots_.clear();
    complete_pattern();
    if (!planner || !planner->run(stretch_)) run_step_by_step();
  } catch (...) {
    // Results that no kernel has written must throw when they are read.
    for (const Stretch::Memory& memory : stretch_.memory) {
      if (memory.storage && !memory.storage->data()) memory.storage->is_deferred = false;
    }
    clear();
    throw;
  }
  clear();
}

// An input's slot begins where the steps first touch it, so a slice may move from call to call.
void Queue::complete_pattern() {
  Pattern& pattern = stretch_.pattern;
  for (Stretch::Memory& memory : stretch_.memory) {
    const Storage& storage = *memory.storage;
    Kind kind = Kind::input;
    if (!storage.data()) {
      kind = storage.use_count() == 1 ? Kind::temporary : Kind::result;
      memory.bytes = {0, storage.bytes()};
    } else if (storage.is_constant && storage.bytes() <= itemsize(float64)) {
      kind = Kind::number;
    }
    memory.bytes.begin &= -memory.alignment;
    pattern.add_slot({kind, memory.bytes.size()}, memory.bytes.begin);
  }
  pattern.finish();
}

// Memory is allocated at its first use and released after its last, as in eager code.
void Queue::run_step_by_step() {
  PoolVector<void*> pointers;
  int index = 0;
  stretch_.pattern.for_each_step([&](const Pattern::Step& step) {
    pointers.clear();
    for (std::size_t i = 0; i < step.operands.size(); ++i) {
      const Stretch::Memory& memory = stretch_.memory[step.slots[i]];
      memory.storage->allocate();
      pointers.push_back(memory.first_byte() +
                         step.operands[i].offset * itemsize(step.operands[i].dtype));
    }
    run_kernel(step.name, step.primitive, step.operands, pointers.data());
    for (const int slot : step.slots) {
      if (stretch_.memory[slot].last_step == index) release(stretch_.memory[slot]);
    }
    ++index;
  });
}

void Queue::clear() {
  // The table shrinks with the stretches, since all of it is wiped each time.
  const std::size_t entries = std::bit_ceil(entries_per_slot * stretch_.memory.size() + 64);
  table_.assign(std::min(table_.size(), entries), -1);
  for (Stretch::Memory& memory : stretch_.memory) release(memory);
  stretch_.memory.clear();
  stretch_.pattern.clear();
  work_ = 0;
  bytes_since_check_ = 0;
}

}  // namespace retape
