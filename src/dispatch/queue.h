// Kernels that wait until a value is needed, so that they can run together as a plan.
//
// The delay is invisible to the program. Whatever touches a tensor's memory calls `settle` first,
// on any thread, and a kernel whose effect could be seen without that call never waits.
#pragma once

#include <atomic>
#include <exception>
#include <mutex>

#include "dispatch/stretch.h"

namespace retape {

class Launch;

class Queue {
 public:
  /// An idle queue, for the calling thread alone to add to. Queues are reused and never freed, so
  /// that other threads can look through them without a lock.
  static Queue& open(Planner& planner);
  /// The queue must have been flushed.
  void close();

  /// Takes the launch with its storages, and notes its writes, unless it must run now.
  bool take(Launch& launch);
  /// Runs all queued kernels: as a plan if there is one, and otherwise step by step.
  void flush();

  /// Flushes each queue that writes the storage or, if the caller `writes`, touches it.
  static void flush_for(const Storage& storage, bool writes, const Queue* except = nullptr);
  /// Whether any thread has a queue.
  static bool is_any_open() { return open_count_ > 0; }

  /// A queue runs when it holds this many nanoseconds of work, so that Ctrl-C gets through.
  static constexpr int64_t most_work = 250'000'000;

 private:
  Queue() = default;

  // These need the lock.
  int* table_entry(const Storage& storage);
  const Stretch::Memory* find(const Storage& storage);
  bool is_queued_elsewhere(const Storage& storage, bool writes);
  void add(Launch& launch);
  Ref<Storage> snapshot(const Storage& storage, kernel::Operand& operand);
  void add_operand(Ref<Storage> storage, const kernel::Operand& operand);
  bool is_full();
  void run(Planner* planner);
  void complete_pattern();
  void run_step_by_step();
  void clear();

  static inline std::atomic<Queue*> first_ = nullptr;
  static inline std::atomic<int> open_count_ = 0;
  Queue* next_ = nullptr;
  std::atomic<bool> is_open_ = true;
  Planner* planner_ = nullptr;

  std::mutex mutex_;
  Stretch stretch_;
  /// A hash table from storages to slots. -1 marks an empty entry.
  std::vector<int> table_ = std::vector<int>(64, -1);
  /// The copies of exposed memory, each with the address that it was taken from.
  std::vector<std::pair<const std::byte*, Ref<Storage>>> snapshots_;
  int64_t work_ = 0;
  int64_t bytes_since_check_ = 0;
  /// An exception from a flush on another thread, to be rethrown on the owning thread.
  std::exception_ptr failure_;
};

inline bool has_to_wait(const Storage& storage, bool writes) {
  return (writes ? storage.root().queues : storage.root().writing_queues) > 0;
}

/// Gives a deferred storage its data, and throws for any other that has none.
void require_data(std::string_view op, Storage& storage);

/// Makes the storage ready for the caller to read, or to write.
inline void settle(std::string_view op, Storage& storage, bool writes) {
  if (has_to_wait(storage, writes)) Queue::flush_for(storage.root(), writes);
  if (!storage.data()) require_data(op, storage);
}

}  // namespace retape
