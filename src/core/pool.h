// The caching allocator, so that a warm op calls no malloc. Each thread keeps a few megabytes of
// the blocks that it frees, and reuses them without a lock. The rest go to a cache that all share.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <new>
#include <utility>
#include <vector>

namespace retape {
namespace pool {

inline constexpr std::size_t alignment = 64;

/// When the shared cache would hold more bytes than this, they all go back to the system.
inline constexpr std::size_t cache_limit = std::size_t{256} << 20;

// Under AddressSanitizer every block comes from the system, at its exact size, so that it is
// checked.
#ifdef RETAPE_SANITIZE
inline constexpr std::size_t largest_cached = 0;
#else
inline constexpr std::size_t largest_cached = cache_limit / 2;
#endif

struct SizeClass {
  std::size_t index;
  std::size_t bytes;
};

/// Steps of 64 bytes up to 1 KiB, then four steps for each doubling.
constexpr SizeClass size_class(std::size_t bytes) {
  const std::size_t last = bytes == 0 ? 0 : bytes - 1;
  if (last < 1024) return {last / 64, (last / 64 + 1) * 64};
  const auto shift = static_cast<std::size_t>(std::bit_width(last)) - 3;
  return {16 + 4 * (shift - 8) + (last >> shift) - 4, ((last >> shift) + 1) << shift};
}

struct FreeBlock {
  FreeBlock* next;
};

struct Cache {
  std::size_t room = 0;  ///< The remaining capacity, in bytes.
  FreeBlock* blocks[size_class(cache_limit).index + 1] = {};

  /// Null if there is no block of that size.
  void* take(SizeClass size) {
    FreeBlock*& first = blocks[size.index];
    if (!first) return nullptr;
    room += size.bytes;
    return std::exchange(first, first->next);
  }

  void put(void* block, SizeClass size) {
    room -= size.bytes;
    blocks[size.index] = new (block) FreeBlock{blocks[size.index]};
  }
};

struct Counts {
  std::int64_t requests;     ///< Blocks that this thread has asked for.
  std::int64_t from_system;  ///< Requests that no cache could serve.
};

struct ThreadState {
  /// Before the thread's first free and after its exit, this is an empty cache of capacity zero.
  Cache* cache;
  Counts counts;
};
extern constinit thread_local ThreadState this_thread;

inline Counts counts() { return this_thread.counts; }

void* from_system(std::size_t bytes);
/// A block from the shared cache, or from the system if that has none of this size.
void* from_shared(SizeClass size);
void free_without_room(void* block, std::size_t bytes) noexcept;

/// Throws an OutOfMemoryError if the system refuses.
inline void* allocate(std::size_t bytes) {
  ++this_thread.counts.requests;
  if (bytes >= largest_cached) return from_system(bytes);
  const SizeClass size = size_class(bytes);
  void* const block = this_thread.cache->take(size);
  return block ? block : from_shared(size);
}

/// Any thread may free a block. `bytes` is what was asked for.
inline void free(void* block, std::size_t bytes) noexcept {
  const SizeClass size = size_class(bytes);
  Cache& cache = *this_thread.cache;
  if (bytes >= largest_cached || size.bytes > cache.room) return free_without_room(block, bytes);
  cache.put(block, size);
}

template <class T>
struct Allocator {
  using value_type = T;

  Allocator() = default;
  template <class U>
  Allocator(const Allocator<U>& /*other*/) {}

  // NOLINTBEGIN(bugprone-sizeof-expression): T may be a pointer.
  T* allocate(std::size_t count) { return static_cast<T*>(pool::allocate(count * sizeof(T))); }
  void deallocate(T* block, std::size_t count) { pool::free(block, count * sizeof(T)); }
  // NOLINTEND(bugprone-sizeof-expression)
  bool operator==(const Allocator&) const = default;
};

}  // namespace pool

template <class T>
using PoolVector = std::vector<T, pool::Allocator<T>>;

template <class Key, class Value, class Order = std::less<>>
using PoolMap = std::map<Key, Value, Order, pool::Allocator<std::pair<const Key, Value>>>;

}  // namespace retape
