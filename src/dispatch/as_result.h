// For an op that computes in one shape and returns another.
#pragma once

#include "dispatch/interpreter.h"

namespace retape {

/// Makes a view of the op's own temporary into a tensor without a base. Otherwise a later write
/// through a slice of the result would be recorded on the temporary, and its gradient would bypass
/// the result.
inline Tensor as_result(Tensor view) {
  TensorImpl& self = impl(view);
  self.base = {};
  self.base_node = {};
  self.untracked_view = false;
  if (self.storage->is_example) as_result(transformed(view)->batch);
  return view;
}

}  // namespace retape
