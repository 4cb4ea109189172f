#include "dispatch/saved_storage.h"

#include <map>
#include <mutex>

#include "core/dtypes.h"
#include "dispatch/allocate.h"
#include "dispatch/launch.h"
#include "dispatch/recorder.h"

namespace retape {
namespace {

// A copy counts the values that were saved since the previous copy, and is freed with the last of
// them.
struct Copy {
  Ref<Storage> storage;
  int saved_values;
};

struct Copies {
  std::mutex mutex;
  std::map<std::pair<const Storage*, std::uint64_t>, Copy> by_original_and_version;
};

Copies& copies() {
  static Copies& all = *new Copies;  // Static tensors may outlive it otherwise.
  return all;
}

}  // namespace

void SavedStorage::preserve(const Tensor& tensor) {
  const Ref<Storage>& storage = impl(tensor).storage;
  if (context.inferring || tensor.device() == meta) return;
  if (context.recorder) {
    if (storage->saved_values > 0 || storage->is_part()) {
      block_replay("it writes through `.data` to an argument, or to a value on the tape");
    }
    if (!storage->data()) return;
    return context.recorder->guard([storage] { return storage->saved_values == 0; });
  }
  if (storage->saved_values == 0) return;
  const Dtype dtype = real_dtype(tensor.dtype());
  const TensorType type{dtype, {storage->bytes() / itemsize(dtype)}};
  const Tensor copy = allocate("data", type, tensor.device());
  copy_elements(copy, make_tensor(storage, layout_of(copy)));

  const std::lock_guard lock(copies().mutex);
  const int count = storage->saved_values.exchange(0);
  if (count == 0) return;
  const auto [place, is_new] = copies().by_original_and_version.try_emplace(
      {storage.get(), storage->version()}, Copy{impl(copy).storage, 0});
  place->second.saved_values += count;
  if (is_new) ++storage->earlier_copies;
}

bool SavedStorage::count_with_copy(int change) const {
  const std::lock_guard lock(copies().mutex);
  auto& all = copies().by_original_and_version;
  const auto found = all.lower_bound({storage_.get(), version_});
  if (found == all.end() || found->first.first != storage_.get()) return false;
  if ((found->second.saved_values += change) == 0) {
    all.erase(found);
    --storage_->earlier_copies;
  }
  return true;
}

Ref<Storage> SavedStorage::earlier_copy() const {
  const std::lock_guard lock(copies().mutex);
  const auto& all = copies().by_original_and_version;
  const auto found = all.find({storage_.get(), version_});
  return found == all.end() ? Ref<Storage>() : found->second.storage;
}

}  // namespace retape
