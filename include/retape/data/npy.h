// NumPy's format for one array.
#pragma once

#include <string>

#include "retape/tensor.h"

namespace retape::data {

/// Reads an array of bools, integers or reals, in either byte order and either axis order. A dtype
/// that retape lacks widens to one that holds it exactly. Throws a FileError that names the cause
/// if the file is missing, truncated or damaged.
Tensor read_npy(const std::string& path);

}  // namespace retape::data
