// Finding the elementwise step that alone reads a GEMM's result, and merging the two.
#pragma once

#include <optional>

#include "plan/program.h"

namespace retape::plan {

/// A GEMM that can move down to its follower. All operands are in the shape of its C.
struct Follower {
  const Program& program;
  /// A copy that already writes the follower's result, for the rule to change.
  Step& merged;
  kernel::Gemm& gemm;

  kernel::Formula formula;
  /// Whether the product is the formula's first operand, or may as well be.
  bool product_is_first;
  /// The second operand of a binary formula.
  std::optional<Use> other;
  /// Whether `other` is the result's own memory, or a temporary that may become it.
  bool can_accumulate;

  /// Makes C start out as `other`.
  void accumulate() const;
};

/// Replaces each such pair for which `rule` returns true by the step that the rule has made.
void merge_followers(Program& program, bool (*rule)(const Follower& follower));

}  // namespace retape::plan
