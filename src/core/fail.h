// Building messages, and throwing or warning with them.
#pragma once

#include <sstream>
#include <string>

#include "retape/error.h"

namespace retape {

template <class... Parts>
[[gnu::cold, gnu::noinline]] std::string message(const Parts&... parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return stream.str();
}

template <class Exception, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  throw Exception(message(parts...));
}

}  // namespace retape
