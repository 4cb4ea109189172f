// The command line of an example.
#pragma once

#include <charconv>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>

inline int parse_number(std::string_view text, int least) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && end == text.data() + text.size() && number >= least) return number;
  throw std::invalid_argument("expected a whole number from " + std::to_string(least) +
                              " up, not '" + std::string(text) + "'");
}

// The exit status of `program`, whose exception becomes a message.
int status_of(const auto& program) {
  try {
    program();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
