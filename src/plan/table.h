// Text for people about kernels.
#pragma once

#include <string>
#include <vector>

#include "kernel/kernel.h"

namespace retape::plan {

/// "(32, 8) (8, 16) -> (32, 16)". Numbers that are operands are left out.
std::string describe(kernel::Operands operands);

/// Rows of cells in aligned columns. `alignment` has an 'l' or an 'r' for each column.
std::string format_table(const std::vector<std::vector<std::string>>& rows,
                         std::string_view alignment);

}  // namespace retape::plan
