// Writing a chain of elementwise steps as one program.
#pragma once

#include <functional>

#include "plan/program.h"

namespace retape::plan {

/// One Map that does what `members` do in turn. They have one instruction each and one shape, and
/// whatever one of them writes, the others touch element for element. Values that aren't
/// `needed_later` stay in registers.
Step join_maps(std::vector<Step> members, const std::function<bool(ValueId)>& needed_later);

}  // namespace retape::plan
