#include "core/pool.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <mutex>

#include "core/fail.h"
#include "core/per_thread.h"
#include "retape/detail/ref.h"

namespace retape::pool {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;

// malloc would keep large blocks in the arena of each thread that has used them, beyond our limit.
bool is_mapped(std::size_t bytes) { return largest_cached > 0 && bytes >= 2 * huge_page; }

// Null if the system refuses.
void* acquire(std::size_t bytes) {
  void* block = nullptr;
  if (!is_mapped(bytes)) return posix_memalign(&block, alignment, bytes) == 0 ? block : nullptr;
  std::size_t room = bytes + huge_page;
  if (room < bytes) return nullptr;
  void* const mapping =
      mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  // The block begins at a huge page, and the small pages on both sides of it go back.
  auto* const begin = static_cast<std::byte*>(std::align(huge_page, bytes, block = mapping, room));
  const std::size_t page = getpagesize();
  const std::size_t used = (bytes + page - 1) / page * page;
  if (begin != mapping) munmap(mapping, begin - static_cast<std::byte*>(mapping));
  munmap(begin + used, room - used);
#ifdef MADV_HUGEPAGE
  madvise(begin, bytes, MADV_HUGEPAGE);
#endif
  return begin;
}

void give_back(void* block, std::size_t bytes) {
  if (!is_mapped(bytes)) return std::free(block);
  munmap(block, bytes);
}

// The capacity of a thread's cache, and so the most that an idle thread withholds from the others.
constexpr std::size_t thread_limit = std::size_t{8} << 20;

// Empties a cache, and hands each block to `receive(block, its size class)`.
void drain(Cache& cache, const auto& receive) {
  for (SizeClass size = size_class(0); size.bytes <= largest_cached;
       size = size_class(size.bytes + 1)) {
    while (void* const block = cache.take(size)) receive(block, size);
  }
}

// Blocks that didn't fit in their thread's cache. Any thread may take them.
class SharedCache {
 public:
  void* take(SizeClass size) {
    const std::lock_guard lock(mutex_);
    return cache_.take(size);
  }

  void put(void* block, SizeClass size) {
    const std::lock_guard lock(mutex_);
    put_locked(block, size);
  }

  void take_over(Cache& other) {
    const std::lock_guard lock(mutex_);
    drain(other, [&](void* block, SizeClass size) { put_locked(block, size); });
  }

  // Gives all blocks back to the system. Returns whether there were any.
  bool release() {
    const std::lock_guard lock(mutex_);
    return release_locked();
  }

  // Around a fork, so that the child finds the cache consistent and unlocked.
  void lock() { mutex_.lock(); }
  void unlock() { mutex_.unlock(); }

 private:
  void put_locked(void* block, SizeClass size) {
    if (size.bytes > cache_.room) release_locked();
    cache_.put(block, size);
  }

  bool release_locked() {
    const bool had_any = cache_.room != cache_limit;
    drain(cache_, [](void* block, SizeClass size) { give_back(block, size.bytes); });
    return had_any;
  }

  std::mutex mutex_;
  Cache cache_{cache_limit};
};

constinit SharedCache shared;

// The fork handler that is registered first locks last, so other handlers can still wait for
// threads that allocate.
[[gnu::constructor(101)]] void lock_around_forks() {
  pthread_atfork([] { shared.lock(); }, [] { shared.unlock(); }, [] { shared.unlock(); });
}

constinit Cache no_cache;

struct ThreadCache : Cache {
  ThreadCache() : Cache{thread_limit} { this_thread.cache = this; }
  ThreadCache(const ThreadCache&) = delete;
  ThreadCache& operator=(const ThreadCache&) = delete;
  ~ThreadCache() {
    this_thread.cache = &no_cache;
    shared.take_over(*this);
  }
};

// Null if there is no memory for the cache itself.
Cache* own_cache() noexcept try {
  return &thread_own<ThreadCache>();
} catch (const std::bad_alloc&) {
  return nullptr;
}

}  // namespace

constinit thread_local ThreadState this_thread{&no_cache, {}};

void* from_system(std::size_t bytes) {
  ++this_thread.counts.from_system;
  while (true) {
    if (void* block = acquire(bytes)) return block;
    shared.take_over(*this_thread.cache);
    if (!shared.release())
      fail<OutOfMemoryError>("out of memory: cannot allocate ", bytes, " bytes");
  }
}

void* from_shared(SizeClass size) {
  void* const block = shared.take(size);
  return block ? block : from_system(size.bytes);
}

// For a small block the thread's cache starts afresh, so that stale blocks can't keep it full.
void free_without_room(void* block, std::size_t bytes) noexcept {
  if (bytes >= largest_cached) return give_back(block, bytes);
  const SizeClass size = size_class(bytes);
  Cache* const cache = size.bytes <= thread_limit / 64 ? own_cache() : nullptr;
  if (!cache) return shared.put(block, size);
  shared.take_over(*cache);
  cache->put(block, size);
}

}  // namespace retape::pool

namespace retape::detail {

void* Counted::operator new(std::size_t bytes) { return pool::allocate(bytes); }
void Counted::operator delete(void* block, std::size_t bytes) { pool::free(block, bytes); }

}  // namespace retape::detail
