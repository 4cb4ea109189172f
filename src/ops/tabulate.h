// Constants that the host works out.
#pragma once

#include "core/internals.h"
#include "dispatch/allocate.h"

namespace retape {

/// A constant vector of `element(i)`.
template <class T>
Tensor tabulate(std::string_view op, int64_t count, const auto& element) {
  Tensor table = allocate_constant(op, {dtype_of<T>, {count}});
  auto* values = reinterpret_cast<T*>(impl(table).first_element());
  for (int64_t i = 0; i < count; ++i) values[i] = element(i);
  return table;
}

}  // namespace retape
