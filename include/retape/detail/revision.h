// How a container of modules tells compiled steps that it has changed.
#pragma once

#include <cstdint>
#include <string_view>

#include "retape/cell.h"

namespace retape::detail {

/// A plan that was recorded after `watch` holds until `raise`.
class Revision {
 public:
  Revision() = default;
  Revision(const Revision&) = default;
  /// Assigning to a container changes it.
  Revision& operator=(const Revision& /*other*/) {  // NOLINT(bugprone-unhandled-self-assignment)
    raise();
    return *this;
  }
  ~Revision() = default;

  void watch() const;
  void raise();

 private:
  Cell<int> count_;
};

/// `index` counted from the front. It throws an IndexError that opens with `container`.
std::int64_t checked_position(std::string_view container, std::int64_t index, std::int64_t size);

}  // namespace retape::detail
