#include "cpu/evict.h"

#include <atomic>

#include "cpu/machine.h"
#include "cpu/threads.h"

namespace retape::kernel::cpu {
namespace {

constinit std::atomic<bool> are_cores_distant = true;

}  // namespace

void note_crossing(std::chrono::nanoseconds time) {
  // With the clock's own time, it takes about 70 ns within a die.
  constexpr std::chrono::nanoseconds longest_within_die{110};
  constexpr int most_doubts = 4;
  static constinit int doubts = 0;  // Only the thread that has the team comes here.
  const bool is_distant = are_cores_distant.load(std::memory_order_relaxed);
  doubts = (time > longest_within_die) == is_distant ? 0 : doubts + 1;
  if (doubts < most_doubts) return;
  doubts = 0;
  are_cores_distant.store(!is_distant, std::memory_order_relaxed);
}

void evict([[maybe_unused]] const void* memory, [[maybe_unused]] std::int64_t bytes) {
#if defined(__x86_64__)
  if (!machine().may_have_several_dies || !are_cores_distant.load(std::memory_order_relaxed))
    return;
  for (std::int64_t offset = 0; offset < bytes; offset += cache_line) {
    asm volatile("clflushopt %0" : : "m"(static_cast<const char*>(memory)[offset]));
  }
#endif
}

}  // namespace retape::kernel::cpu
