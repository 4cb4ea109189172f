// The tensors and memory that differ from one call of a plan to the next.
#pragma once

#include <memory_resource>
#include <vector>

#include "dispatch/history.h"

namespace retape::plan {

/// A call's inputs: its arguments, and then the gradients that the step finds in `grad`.
using Inputs = std::pmr::vector<Tensor>;

/// The memory of an input or of a result, which begins somewhere in a storage.
struct Binding {
  Ref<Storage> storage;
  int64_t first_byte = 0;
  /// The last call's gradient, if the storage is taken over from it. It serves again as it is.
  Tensor reused = {};
};

/// Those of the inputs come first, in their order.
using Bindings = std::pmr::vector<Binding>;

/// Elements of a call's memory or of memory that stays.
struct MemoryRef {
  int binding = -1;
  Ref<Storage> fixed;
  Layout layout;

  const Ref<Storage>& storage(const Bindings& bindings) const {
    return binding < 0 ? fixed : bindings[binding].storage;
  }

  Layout layout_in(const Bindings& bindings) const {
    Layout moved = layout;
    if (binding >= 0) moved.offset += bindings[binding].first_byte / itemsize(layout.dtype);
    return moved;
  }

  Tensor tensor(const Bindings& bindings) const {
    return make_tensor(storage(bindings), layout_in(bindings));
  }
};

/// The leaf of one of a call's inputs, or one that stays.
struct LeafRef {
  int input = -1;
  Ref<Leaf> fixed;

  Leaf& leaf(const Inputs& inputs) const { return input < 0 ? *fixed : leaf_of(inputs[input]); }
};

}  // namespace retape::plan
