#include "core/storage.h"

#include <cstring>

#include "core/pool.h"
#include "retape/memory.h"

namespace retape {
namespace {

std::atomic<std::int64_t> live_bytes = 0;
std::atomic<std::int64_t> peak_bytes = 0;
bool poisoned = false;

}  // namespace

Storage::Storage(void* data, std::int64_t bytes, std::shared_ptr<void> owner, Device device)
    : device(device),
      data_(static_cast<std::byte*>(data)),
      bytes_(bytes),
      owner_(std::move(owner)) {}

Storage::Storage(detail::Ref<Storage> whole, std::int64_t first_byte, std::int64_t bytes)
    : device(whole->device),
      read_only(whole->read_only),
      data_(whole->data_ + first_byte),
      bytes_(bytes),
      whole_(whole->whole_ ? whole->whole_ : whole) {}

Storage::~Storage() {
  if (!owns_data_) return;
  if (is_gpu(device)) {
    gpu_memory->free(data_, bytes_);
    return;
  }
  pool::free(data_, bytes_);
  live_bytes.fetch_sub(bytes_, std::memory_order_relaxed);
}

void Storage::allocate() {
  data_ = static_cast<std::byte*>(is_gpu(device) ? gpu_memory->allocate(bytes_)
                                                 : pool::allocate(bytes_));
  owns_data_ = true;
  if (is_gpu(device)) return;
  if (poisoned) std::memset(data_, 0xFF, bytes_);

  const std::int64_t live = live_bytes.fetch_add(bytes_, std::memory_order_relaxed) + bytes_;
  std::int64_t peak = peak_bytes.load(std::memory_order_relaxed);
  while (peak < live && !peak_bytes.compare_exchange_weak(peak, live)) {
  }
}

void poison_fresh_storage(bool poison) { poisoned = poison; }

MemoryStats memory_stats() { return {.live_bytes = live_bytes, .peak_bytes = peak_bytes}; }

void reset_peak_memory_stats() { peak_bytes = live_bytes.load(); }

}  // namespace retape
