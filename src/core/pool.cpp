#include "core/pool.h"

#include <sys/mman.h>

#include <cstdlib>

#include "core/fail.h"
#include "retape/detail/ref.h"

namespace retape::pool {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;

constinit Cache no_cache;

// Gives a thread's free blocks back to the system. Returns whether there were any.
bool drain(Cache& cache) {
  if (&cache == &no_cache) return false;
  for (FreeBlock*& block : cache.blocks) {
    while (block) std::free(std::exchange(block, block->next));
  }
  return std::exchange(cache.room, cache_limit) != cache_limit;
}

// It does nothing the second time, since static tensors are freed after their thread has ended.
void open_cache() {
  struct Owner {
    Owner() {
      if (auto* cache = new (std::nothrow) Cache{cache_limit}) this_thread.cache = cache;
    }
    ~Owner() {
      drain(*this_thread.cache);
      if (this_thread.cache != &no_cache) delete std::exchange(this_thread.cache, &no_cache);
    }
  };
  static thread_local const Owner owner;
}

}  // namespace

constinit thread_local ThreadState this_thread{&no_cache, {}};

void* from_system(std::size_t bytes) {
  ++this_thread.counts.from_system;
  const bool huge = bytes >= 2 * huge_page;
  void* block = nullptr;
  while (posix_memalign(&block, huge ? huge_page : alignment, bytes) != 0) {
    if (!drain(*this_thread.cache)) {
      fail<OutOfMemoryError>("out of memory: cannot allocate ", bytes, " bytes");
    }
  }
#ifdef MADV_HUGEPAGE
  if (huge) madvise(block, bytes, MADV_HUGEPAGE);
#endif
  return block;
}

void free_without_room(void* block, std::size_t bytes) noexcept {
  if (bytes >= largest_cached) return std::free(block);
  open_cache();
  if (this_thread.cache == &no_cache) return std::free(block);
  drain(*this_thread.cache);
  this_thread.cache->put(block, size_class(bytes));
}

}  // namespace retape::pool

namespace retape::detail {

void* Counted::operator new(std::size_t bytes) { return pool::allocate(bytes); }
void Counted::operator delete(void* block, std::size_t bytes) { pool::free(block, bytes); }

}  // namespace retape::detail
