// The IDX format, in which MNIST and Fashion-MNIST come.
#pragma once

#include <string>

#include "retape/tensor.h"

namespace retape::data {

/// Reads an IDX file, gzipped or not, in its own shape and dtype. A file that is missing, truncated
/// or damaged is a FileError that names the cause.
Tensor read_idx(const std::string& path);

}  // namespace retape::data
