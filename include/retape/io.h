// Weights and checkpoints in the safetensors format. `docs/checkpoints.md` describes the files.
#pragma once

#include <string>

#include "retape/state_tree.h"

namespace retape {

/// Writes a `state_dict` or a nested checkpoint. It replaces the file in one move, once the new one
/// is on the disk, so whatever happens the path holds either the old contents or the new.
void save(const StateTree& state, const std::string& path);

/// Reads what `save` wrote, or any other safetensors file as a dict of tensors. Throws a FileError
/// that names the cause if the file is missing, truncated or damaged.
StateTree load(const std::string& path);

}  // namespace retape
