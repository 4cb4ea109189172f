// A sparse matrix times a dense one, without a row in memory for each entry.
#pragma once

#include "kernel/primitives.h"

namespace retape::kernel::cpu {

/// result[rows[i]] += values[i] dense[columns[i]], in the order of i. The operands are result,
/// values, rows, columns and dense, all contiguous. An index out of range throws an IndexError.
const Custom& sparse_product();

}  // namespace retape::kernel::cpu
