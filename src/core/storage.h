// The memory behind tensors.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/devices.h"
#include "retape/detail/ref.h"

namespace retape {

class Storage final : public detail::Counted {
 public:
  /// Memory that the storage owns. It has no data until `allocate`, and on the meta device it never
  /// does.
  explicit Storage(std::int64_t bytes, Device device = cpu) : device(device), bytes_(bytes) {}
  /// Someone else's memory, which lives as long as `owner` does.
  Storage(void* data, std::int64_t bytes, std::shared_ptr<void> owner, Device device = cpu);
  /// An alias of a byte range of `whole`. The two share a version counter.
  Storage(detail::Ref<Storage> whole, std::int64_t first_byte, std::int64_t bytes);
  ~Storage() override;

  /// Does nothing if the storage has its data.
  void allocate();

  /// Queued kernels may still have to write it: see `settle`.
  std::byte* data() const { return data_.load(std::memory_order_acquire); }
  /// Null if there is no data.
  std::byte* address(std::int64_t byte) const {
    std::byte* first = data();
    return first ? first + byte : nullptr;
  }
  std::int64_t bytes() const { return bytes_; }

  bool is_part() const { return static_cast<bool>(whole_); }
  /// The storage that this one is a part of, or else itself.
  const Storage& root() const { return whole_ ? *whole_ : *this; }
  Storage& root() { return whole_ ? *whole_ : *this; }

  /// Every write raises the version, so that the tape can tell when a saved value has changed.
  std::uint64_t version() const { return root().version_.load(std::memory_order_relaxed); }
  void note_write() { root().version_.store(version() + 1, std::memory_order_relaxed); }

  /// Whether one tensor alone can reach this memory.
  bool is_private() const {
    // Read first, since a queue decrements `queues` before it drops its reference.
    const int references = use_count();
    return references - queues == 1 && !is_borrowed_;
  }

  /// Whether the program has the address, and so may read or write the memory unseen.
  bool is_exposed() const { return is_borrowed_ || exports > 0 || gave_out_pointer; }

  const Device device;
  bool read_only = false;
  /// Holds a number or a table that an op has made, and is never written.
  bool is_constant = false;
  /// Made for a queued kernel. Its data is allocated when first needed.
  bool is_deferred = false;
  /// Made under `infer`, and invalid outside it.
  bool is_inferred = false;
  /// A placeholder for one example of a batch under vmap. It has no data.
  bool is_example = false;

  std::atomic<bool> gave_out_pointer = false;
  /// How many arrays of other libraries refer to this memory.
  std::atomic<int> exports = 0;

  /// How many queues of pending kernels hold a reference to this storage, and how many of them will
  /// write it.
  std::atomic<int> queues = 0;
  std::atomic<int> writing_queues = 0;

  /// How many values saved on the tape lie in this memory, and how many copies of earlier versions
  /// `SavedStorage` keeps.
  std::atomic<int> saved_values = 0;
  std::atomic<int> earlier_copies = 0;

 private:
  const bool is_borrowed_ = false;
  std::atomic<std::byte*> data_ = nullptr;
  std::int64_t bytes_;
  std::atomic<std::uint64_t> version_ = 0;
  std::shared_ptr<void> owner_;
  detail::Ref<Storage> whole_;
};

/// Keeps a storage alive, and exposed, for an array of another library.
class Export {
 public:
  explicit Export(detail::Ref<Storage> storage) : storage_(std::move(storage)) {
    ++storage_->root().exports;
  }
  Export(const Export&) = delete;
  Export& operator=(const Export&) = delete;
  ~Export() { --storage_->root().exports; }

 private:
  detail::Ref<Storage> storage_;
};

/// For tests: fills all fresh memory with 0xFF bytes, which read as NaN, so that a missed write
/// shows.
void poison_fresh_storage(bool poison);

}  // namespace retape
