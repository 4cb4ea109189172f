// Arithmetic on sizes that may be unknown, in a form that an exporter can write down.
#pragma once

#include "core/sizes.h"

namespace retape {

/// The formula of a size that follows from two others, a and b.
struct SizeOperation {
  enum Kind {
    add,
    subtract,
    multiply,
    floor_divide,
    remainder,
    power,
    broadcast,    ///< b if a is 1, and otherwise a.
    slice_bound,  ///< The position of the slice bound a on an axis of size b.
    step_count,   ///< How many steps of b begin within a span of a, which may be negative.
  };

  Kind kind;

  int64_t operator()(const Shape& both) const;
};

/// The result of the operation, or a symbol for it.
inline int64_t computed(SizeOperation::Kind kind, int64_t a, int64_t b) {
  return computed({a, b}, SizeOperation{kind});
}

}  // namespace retape
