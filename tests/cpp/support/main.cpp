#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include "core/storage.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

#ifdef RETAPE_SANITIZE
// A size that can't be allocated has to come back as an error, as it does without the sanitizer.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" const char* __asan_default_options() { return "allocator_may_return_null=1"; }
#endif

int main(int argc, char** argv) {
#ifdef __GLIBC__
  // Otherwise each large array of expected values is mapped, faulted in and unmapped again.
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
#endif
  retape::poison_fresh_storage(true);
  return doctest::Context(argc, argv).run();
}
