#include "../fuzz/readers.h"
#include "support/check.h"

namespace retape::test {
namespace {

TEST_CASE("each reader takes the fuzzer's seeds, and refuses them with a byte more or less") {
  for (const fuzz::Reader& reader : fuzz::readers()) {
    CAPTURE(reader.name);
    for (const std::string& seed : reader.seeds()) {
      CHECK(reader.check(seed));
      CHECK(!reader.check(seed + '!'));
      CHECK(!reader.check(seed.substr(0, seed.size() - 1)));
    }
  }
}

}  // namespace
}  // namespace retape::test
