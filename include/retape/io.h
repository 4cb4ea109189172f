// Weights and checkpoints in the safetensors format. `docs/checkpoints.md` describes the files.
#pragma once

#include <string>
#include <system_error>

#include "retape/error.h"
#include "retape/state_tree.h"

namespace retape {

/// A file that the system refused to open, read or write.
struct SystemFileError : FileError {
  SystemFileError(const std::string& what, std::error_code code) : FileError(what), code(code) {}
  std::error_code code;  ///< Such as `std::errc::no_space_on_device`.
};

/// Writes a `state_dict` or a nested checkpoint. The old file is replaced atomically, once the new
/// file is on the disk, so the path always holds either the old contents or the new.
void save(const StateTree& state, const std::string& path);

/// Reads what `save` wrote, with its ties, views and `requires_grad`, or any other safetensors file
/// as a dict of tensors. Throws a FileError that names the cause if the file is missing or damaged.
StateTree load(const std::string& path);

}  // namespace retape
