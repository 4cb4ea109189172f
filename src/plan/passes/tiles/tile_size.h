// How many rows a chain's tiles should have, and whether tiles gain anything.
#pragma once

#include <optional>
#include <unordered_set>

#include "plan/passes/tiles/row_chain.h"

namespace retape::plan {

/// A chain, as the program around it sees it.
struct ClosedChain {
  const RowChain& chain;
  std::vector<RowChain::Member> members;
  /// The temporaries that only members use, which need room for one tile for each thread.
  std::unordered_set<ValueId> inner;
};

/// The rows, tiles and tasks of its loop, if that is faster than its steps one after the other.
/// `costs` are those of the program's steps.
std::optional<Loop> choose_tiles(const Program& program, const ClosedChain& closed,
                                 std::span<const int64_t> costs, int threads);

}  // namespace retape::plan
