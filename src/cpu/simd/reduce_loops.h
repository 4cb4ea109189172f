// The leaves of a reduction, for the current `simd_target()`.
#pragma once

#include "cpu/simd/loops.h"
#include "kernel/primitives.h"

namespace retape::kernel::cpu {

/// Each loop takes a block with a row for each of `count` results, and `n` columns to reduce.
struct ReduceLoops {
  using Fold = void (*)(void* results, Block input, std::int64_t count, std::int64_t n);

  /// For a column stride of 1. Rounding errors stay small up to n = `longest_along`.
  Fold along;
  /// For a row stride of 1. Rounding errors stay small up to n = `longest_across`.
  Fold across;
  /// The first column in each row that holds its entry of `values`. NaN matches NaN.
  void (*find)(std::int64_t* columns, const void* values, Block input, std::int64_t count,
               std::int64_t n);
  /// Merges two sets of partial results.
  MapLoop merge;

  std::int64_t longest_along;
  std::int64_t longest_across;
};

/// The loops of argmax and argmin are those of max and min.
ReduceLoops reduce_loops(Reduce::Kind kind, Dtype dtype);

}  // namespace retape::kernel::cpu
