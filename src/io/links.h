// What safetensors doesn't store: which tensors require a gradient, are one tensor, or share
// memory. Each tensor's elements are still stored under its own name, for other readers.
#pragma once

#include <vector>

#include "retape/state_tree.h"

namespace retape::io {

/// None if there are no links. It may add padding to `tensors`, so that the memory which
/// `restore_links` allocates is never more than the file's size.
StateTree describe_links(std::vector<StateDict::Entry>& tensors);

/// Links the tensors as they were, and takes out the padding. Another tool may have edited the
/// file, so tensors that are missing or whose values now disagree stay as they are.
void restore_links(const StateTree& links, StateDict& tensors);

}  // namespace retape::io
