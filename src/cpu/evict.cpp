#include "cpu/evict.h"

#include "cpu/threads.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace retape::kernel::cpu {

void evict([[maybe_unused]] const void* memory, [[maybe_unused]] std::int64_t bytes) {
#if defined(__x86_64__)
  static const bool pays = [] {
    unsigned a, b, c, d;
    return __builtin_cpu_is("amd") && __get_cpuid_count(7, 0, &a, &b, &c, &d) != 0 &&
           (b & bit_CLFLUSHOPT) != 0;
  }();
  for (std::int64_t offset = 0; pays && offset < bytes; offset += cache_line) {
    asm volatile("clflushopt %0" : : "m"(static_cast<const char*>(memory)[offset]));
  }
#endif
}

}  // namespace retape::kernel::cpu
