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
  /// Memory of our own. It has no data until `allocate`, and on the meta device it never does.
  explicit Storage(std::int64_t bytes, Device device = cpu) : device(device), bytes_(bytes) {}
  /// Someone else's memory, which lives as long as `owner` does.
  Storage(void* data, std::int64_t bytes, std::shared_ptr<void> owner, Device device = cpu);
  /// A second name for a part of `whole`. Both have one version.
  Storage(detail::Ref<Storage> whole, std::int64_t first_byte, std::int64_t bytes);
  ~Storage() override;

  void allocate();

  std::byte* data() const { return data_; }
  /// Null if there is no data.
  std::byte* address(std::int64_t byte) const { return data_ ? data_ + byte : nullptr; }
  std::int64_t bytes() const { return bytes_; }
  bool owns_data() const { return owns_data_; }
  bool is_part() const { return static_cast<bool>(whole_); }

  /// Every write raises the version, so that the tape can tell when a saved value has changed.
  std::uint64_t version() const { return root().version_.load(std::memory_order_relaxed); }
  void note_write() { root().version_.store(version() + 1, std::memory_order_relaxed); }

  bool shares_version_with(const Storage& other) const { return &root() == &other.root(); }

  /// Whether one tensor alone can reach this memory.
  bool is_private() const {
    return use_count() - recorder_holds == 1 && (owns_data_ || data_ == nullptr);
  }

  const Device device;
  bool read_only = false;
  /// It holds a number that was an op's argument, and is never written.
  bool is_constant = false;
  /// 1 while the recorder that made this storage holds a reference on it.
  int recorder_holds = 0;

 private:
  const Storage& root() const { return whole_ ? *whole_ : *this; }

  bool owns_data_ = false;
  std::byte* data_ = nullptr;
  std::int64_t bytes_;
  mutable std::atomic<std::uint64_t> version_ = 0;
  std::shared_ptr<void> owner_;
  detail::Ref<Storage> whole_;
};

/// For tests: fills all fresh memory with ones, which read as NaN, so that a missed write shows.
void poison_fresh_storage(bool poison);

}  // namespace retape
