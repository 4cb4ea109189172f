// What attention does to a block of scores between its products, for the current `simd_target()`.
#pragma once

#include <cstdint>

#include "cpu/simd/loops.h"

namespace retape::kernel::cpu {

/// A row for each key and a column for each query. So vectors run along the queries, and a softmax
/// folds no lanes. Arrays beside it have its layout, or else an element for each query.
template <class T>
struct Scores {
  T* data;
  std::int64_t keys;
  std::int64_t queries;
  std::int64_t stride;
};

template <class T>
struct AttentionLoops {
  void (*add)(Scores<T> scores, const T* mask);
  /// Makes a score minus infinity unless it is `visible`,
  void (*hide)(Scores<T> scores, const std::uint8_t* visible);
  /// or where key - query is above `diagonal`.
  void (*hide_future)(Scores<T> scores, std::int64_t diagonal);

  /// One step of a running softmax. It raises the `peaks`, makes each score exp(score - peak), and
  /// adds those to the `totals`. The `decays` are what earlier terms have to be multiplied by.
  void (*exponentiate)(Scores<T> scores, T* peaks, T* totals, T* decays);
  /// Makes each score exp(score - peak) norm.
  void (*normalise)(Scores<T> scores, const T* peaks, const T* norms);
  /// Zeroes where the draw is below p, and scales the rest by 1 / (1 - p).
  void (*drop)(Scores<T> scores, const T* draws, T p);
  /// From the gradient of the softmax's `weights` to that of their scores: weight (grad - mean).
  void (*pull_back)(Scores<T> grads, const T* weights, const T* means);

  /// Multiplies each row of a matrix by its factor.
  void (*scale_rows)(Block matrix, const T* factors, std::int64_t rows, std::int64_t length);
  /// The dot product of each row of `a` with that of `b`.
  void (*dot_rows)(T* dots, Block a, Block b, std::int64_t rows, std::int64_t length);
};

template <class T>
const AttentionLoops<T>& attention_loops();

}  // namespace retape::kernel::cpu
