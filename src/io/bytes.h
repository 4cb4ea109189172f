// What `save` and `load` do, in memory.
#pragma once

#include <string>
#include <string_view>

#include "retape/state_tree.h"

namespace retape::io {

std::string to_bytes(const StateTree& state);
StateTree from_bytes(std::string_view bytes);

}  // namespace retape::io
