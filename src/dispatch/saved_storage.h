// The memory of a value that the tape has saved.
#pragma once

#include "core/tensor_impl.h"

namespace retape {

/// A storage as it was at one version. An ordinary write invalidates it; a write through Python's
/// `.data` first makes a copy for it.
class SavedStorage {
 public:
  SavedStorage() = default;
  explicit SavedStorage(const Ref<Storage>& storage) : SavedStorage(storage, storage->version()) {}
  SavedStorage(Ref<Storage> storage, std::uint64_t version)
      : storage_(std::move(storage)), version_(version) {
    count(1);
  }
  SavedStorage(const SavedStorage& other) : SavedStorage(other.storage_, other.version_) {}
  SavedStorage(SavedStorage&&) noexcept = default;
  SavedStorage& operator=(SavedStorage other) noexcept {
    std::swap(storage_, other.storage_);
    std::swap(version_, other.version_);
    return *this;
  }
  ~SavedStorage() { count(-1); }

  /// The storage that was saved, whatever it holds now.
  const Ref<Storage>& original() const { return storage_; }
  bool was_written() const { return storage_->version() != version_; }
  /// The storage that has the saved values, or null if they are lost.
  Ref<Storage> values() const { return was_written() ? earlier_copy() : storage_; }

  /// Call before a write to the tensor that must not affect the values saved from its storage.
  static void preserve(const Tensor& tensor);

 private:
  void count(int change) const {
    if (!storage_) return;
    if (storage_->earlier_copies > 0 && count_with_copy(change)) return;
    storage_->saved_values.fetch_add(change, std::memory_order_relaxed);
  }
  bool count_with_copy(int change) const;
  Ref<Storage> earlier_copy() const;

  Ref<Storage> storage_;
  std::uint64_t version_ = 0;
};

}  // namespace retape
