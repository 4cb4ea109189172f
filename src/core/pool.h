// The caching allocator. Each thread keeps the blocks that it frees, so a warm op calls no malloc
// and takes no lock.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <vector>

namespace retape {
namespace pool {

inline constexpr std::size_t alignment = 64;

/// A thread that holds more free bytes than this gives them all back to the system.
inline constexpr std::size_t cache_limit = std::size_t{256} << 20;

/// Throws an OutOfMemoryError if the system refuses.
void* allocate(std::size_t bytes);
/// Any thread may free a block. `bytes` is what was asked for.
void free(void* block, std::size_t bytes) noexcept;

struct Counts {
  std::int64_t requests;     ///< Blocks that this thread has asked for.
  std::int64_t from_system;  ///< Those that its cache could not serve.
};
Counts counts();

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
