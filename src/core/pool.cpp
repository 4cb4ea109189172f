#include "core/pool.h"

#include <sys/mman.h>

#include <bit>
#include <cstdlib>

#include "core/fail.h"
#include "retape/detail/ref.h"

namespace retape::pool {
namespace {

// Under AddressSanitizer every block comes from the system, at its exact size, so that it is
// checked.
#ifdef RETAPE_SANITIZE
constexpr std::size_t largest_cached = 0;
#else
constexpr std::size_t largest_cached = cache_limit / 2;
#endif

constexpr std::size_t huge_page = std::size_t{2} << 20;

struct SizeClass {
  std::size_t index;
  std::size_t bytes;
};

// Steps of 64 bytes up to 1 KiB, then four steps for each doubling.
constexpr SizeClass size_class(std::size_t bytes) {
  const std::size_t last = bytes == 0 ? 0 : bytes - 1;
  if (last < 1024) return {last / 64, (last / 64 + 1) * 64};
  const auto shift = static_cast<std::size_t>(std::bit_width(last)) - 3;
  return {16 + 4 * (shift - 8) + (last >> shift) - 4, ((last >> shift) + 1) << shift};
}

struct FreeBlock {
  FreeBlock* next;
};

// Trivially destructible, since static tensors are freed after a thread's destructors have run.
struct Cache {
  FreeBlock* blocks[size_class(cache_limit).index + 1];
  std::size_t bytes;
  std::size_t limit;  // Zero until the thread's exit is watched, and again after it.
  bool watched;
  Counts counts;

  void drain() {
    for (FreeBlock*& block : blocks) {
      while (block) std::free(std::exchange(block, block->next));
    }
    bytes = 0;
  }
};

constinit thread_local Cache cache{};

void drain_at_thread_exit() {
  struct Watcher {
    ~Watcher() {
      cache.drain();
      cache.limit = 0;
    }
  };
  static thread_local const Watcher watcher;
  cache.watched = true;
  cache.limit = cache_limit;
}

[[gnu::noinline]] void* from_system(std::size_t bytes) {
  ++cache.counts.from_system;
  const bool huge = bytes >= 2 * huge_page;
  void* block = nullptr;
  while (posix_memalign(&block, huge ? huge_page : alignment, bytes) != 0) {
    if (cache.bytes == 0)
      fail<OutOfMemoryError>("out of memory: cannot allocate ", bytes, " bytes");
    cache.drain();
  }
#ifdef MADV_HUGEPAGE
  if (huge) madvise(block, bytes, MADV_HUGEPAGE);
#endif
  return block;
}

// Whether the cache can take another block, after making room for it.
[[gnu::noinline]] bool make_room() {
  if (!cache.watched) drain_at_thread_exit();
  cache.drain();
  return cache.limit != 0;
}

}  // namespace

void* allocate(std::size_t bytes) {
  Cache& mine = cache;
  ++mine.counts.requests;
  if (bytes >= largest_cached) return from_system(bytes);
  const SizeClass size = size_class(bytes);
  FreeBlock*& first = mine.blocks[size.index];
  if (!first) return from_system(size.bytes);
  mine.bytes -= size.bytes;
  return std::exchange(first, first->next);
}

void free(void* block, std::size_t bytes) noexcept {
  if (bytes >= largest_cached) return std::free(block);
  Cache& mine = cache;
  const SizeClass size = size_class(bytes);
  if (mine.bytes + size.bytes > mine.limit && !make_room()) return std::free(block);
  mine.bytes += size.bytes;
  mine.blocks[size.index] = new (block) FreeBlock{mine.blocks[size.index]};
}

Counts counts() { return cache.counts; }

}  // namespace retape::pool

namespace retape::detail {

void* Counted::operator new(std::size_t bytes) { return pool::allocate(bytes); }
void Counted::operator delete(void* block, std::size_t bytes) { pool::free(block, bytes); }

}  // namespace retape::detail
