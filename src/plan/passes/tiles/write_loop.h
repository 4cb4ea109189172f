// Writing a chain as the steps of a loop.
#pragma once

#include "plan/passes/tiles/tile_size.h"

namespace retape::plan {

struct LoopSteps {
  std::vector<Step> opening;  ///< These run before the first tile of each share.
  std::vector<Step> body;
  /// A second loop, of one tile for each task, in which each joins its slice of the large sums.
  std::vector<Step> shared_joins;
  std::vector<Step> joins;  ///< The other joins come last.
};

/// It adds the values that they need to `program`, and changes nothing else there.
LoopSteps write_loop(Program& program, const ClosedChain& closed, const Loop& loop);

}  // namespace retape::plan
