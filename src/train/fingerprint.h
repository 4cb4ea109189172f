// Telling one set of data from another, whatever the dtype and the rounding.
#pragma once

#include "retape/state_tree.h"

namespace retape::train {

/// A few numbers for each tensor, under its name. It reads about a million elements of each.
StateTree fingerprints(const StateDict& contents);

/// The names that both have, but with different fingerprints.
std::vector<std::string> differences(const StateTree& first, const StateTree& second);

}  // namespace retape::train
