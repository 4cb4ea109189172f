#include "plugins/cuda/allocator.h"

#include <cstdlib>

#include "core/fail.h"
#include "plugins/cuda/runtime.h"

namespace retape::kernel::cuda {
namespace {

// Without the cache, compute-sanitizer knows where each tensor ends and when it is freed.
bool caches() {
  static const char* const setting = std::getenv("RETAPE_CUDA_CACHE");
  static const bool is_on = !setting || std::string_view(setting) != "0";
  return is_on;
}

// The CPU allocator's size classes waste up to a quarter, which is too much for the largest blocks.
int64_t size_for(int64_t bytes) {
  constexpr int64_t page = int64_t{2} << 20;
  if (!caches()) return std::max<int64_t>(bytes, 1);
  if (bytes >= 32 * page) return round_up(bytes, page);
  return static_cast<int64_t>(pool::size_class(std::max<int64_t>(bytes, 512)).bytes);
}

}  // namespace

void* Allocator::allocate(int64_t bytes) {
  const int64_t size = size_for(bytes);
  std::unique_lock lock(mutex_);
  void* block = nullptr;
  if (std::vector<void*>& blocks = free_blocks_[size]; !blocks.empty()) {
    block = blocks.back();
    blocks.pop_back();
  } else {
    lock.unlock();
    block = from_driver(size);
    lock.lock();
    use_.reserved += size;
  }
  use_.allocated += size;
  return block;
}

void* Allocator::from_driver(int64_t size) {
  const Turn turn;
  for (const bool is_last_try : {false, true}) {
    void* block = nullptr;
    try {
      check(cudaMalloc(&block, size));
      return block;
    } catch (const OutOfMemoryError&) {
      if (!is_last_try) empty_cache();
    }
  }
  fail<OutOfMemoryError>("the GPU has ", use().allocated, " bytes of ours, and no room for ", size);
}

void Allocator::free(void* block, int64_t bytes) noexcept {
  const int64_t size = size_for(bytes);
  std::unique_lock lock(mutex_);
  free_blocks_[size].push_back(block);
  use_.allocated -= size;
  lock.unlock();
  if (!caches()) in_turn_if_possible([&] { empty_cache(); });
}

void Allocator::empty_cache() {
  const Turn turn;
  check(cudaStreamSynchronize(runtime().stream));
  const std::lock_guard lock(mutex_);
  for (auto& [size, blocks] : free_blocks_) {
    for (; !blocks.empty(); blocks.pop_back()) {
      check(cudaFree(blocks.back()));
      use_.reserved -= size;
    }
  }
  free_blocks_.clear();
}

Gpu::MemoryUse Allocator::use() const {
  const std::lock_guard lock(mutex_);
  return use_;
}

}  // namespace retape::kernel::cuda
