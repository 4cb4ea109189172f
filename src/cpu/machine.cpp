#include "cpu/machine.h"

#include <unistd.h>

#include <algorithm>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace retape::kernel::cpu {
namespace {

// A server reports the L3 of a whole socket, of which a few cores get far less.
std::int64_t usable_l3_bytes() {
  constexpr std::int64_t most = 32 << 20;
#ifdef _SC_LEVEL3_CACHE_SIZE
  if (const long bytes = sysconf(_SC_LEVEL3_CACHE_SIZE); bytes > 0)
    return std::min<std::int64_t>(bytes, most);
#endif
  return most;
}

// A virtual machine hides which cores share a die, and its host moves them. So the topology that
// the system reports is of no use, and `evict.h` measures the distance.
bool may_have_several_dies() {
#if defined(__x86_64__)
  unsigned a, b, c, d;
  return __builtin_cpu_is("amd") && __get_cpuid_count(7, 0, &a, &b, &c, &d) != 0 &&
         (b & bit_CLFLUSHOPT) != 0;
#else
  return false;
#endif
}

}  // namespace

const Machine& machine() {
  static const Machine own{usable_l3_bytes(), may_have_several_dies()};
  return own;
}

}  // namespace retape::kernel::cpu
