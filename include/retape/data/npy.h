// NumPy's format for one array.
#pragma once

#include <string>

#include "retape/tensor.h"

namespace retape::data {

/// Reads a .npy file of bools, integers or reals, in either byte order and either axis order. A
/// dtype that retape lacks is widened without loss. A file that is missing, truncated or damaged is
/// a FileError that names the cause.
Tensor read_npy(const std::string& path);

}  // namespace retape::data
