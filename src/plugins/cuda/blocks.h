// Spreading work over a grid, and combining values within a block.
#pragma once

#include <simt.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "plugins/cuda/backend.h"

namespace retape::kernel::cuda {

/// About as many threads as a large GPU runs at once.
inline constexpr int64_t full_card = int64_t{1} << 18;
/// Beyond this many blocks, each takes several items.
inline constexpr int64_t most_blocks = int64_t{1} << 16;

template <class Body>
void launch(int64_t blocks, int threads, const Body& body) {
  if (blocks > 0) check(launch_blocks(static_cast<int>(blocks), threads, runtime().stream, body));
}

template <class Body>
struct ThreadForEach {
  int64_t count;
  Body body;

  RETAPE_DEVICE void operator()() const {
    const int64_t step = int64_t{grid_size()} * block_size();
    for (int64_t i = int64_t{block_index()} * block_size() + thread_index(); i < count; i += step) {
      body(i);
    }
  }
};

/// Calls `body(i)` for each i below `count`. Neighbouring threads get neighbouring i.
template <class Body>
void for_each(int64_t count, const Body& body) {
  const int threads = count < 4 * most_threads ? 2 * warp_size : most_threads;
  launch(std::min(ceil_div(count, threads), most_blocks), threads,
         ThreadForEach<Body>{count, body});
}

template <class Body>
struct BlockForEach {
  int64_t count;
  Body body;

  RETAPE_DEVICE void operator()() const {
    for (int64_t row = block_index(); row < count; row += grid_size()) body(row);
  }
};

/// All threads of a block call `body(i)` together, for each i below `count`.
template <class Body>
void for_each_block(int64_t count, int threads, const Body& body) {
  launch(std::min(count, most_blocks), threads, BlockForEach<Body>{count, body});
}

/// The same for rows. Each thread gets four or more of `length` elements.
template <class Body>
void for_each_row(int64_t rows, int64_t length, const Body& body) {
  const auto wanted =
      static_cast<unsigned>(std::clamp<int64_t>(length / 4, warp_size, most_threads));
  for_each_block(rows, static_cast<int>(std::bit_floor(wanted)), body);
}

/// Whether this is the last of `blocks` blocks to come here. That one sees what the others have
/// written, and so can finish their work without another launch. All its threads must come here.
RETAPE_DEVICE inline bool is_last_block(unsigned* arrivals, int64_t blocks) {
  bool* const is_last = shared_array<bool, 1>();
  barrier();
  if (thread_index() == 0) *is_last = arrive(arrivals, static_cast<unsigned>(blocks));
  barrier();
  return *is_last;
}

/// Only the first fault counts.
RETAPE_DEVICE inline void report(const Alarm& alarm, const Fault& fault) {
  if (claim(alarm.is_raised)) *alarm.fault = fault;
}

/// Calls `visit(j)` for this thread's share of a row.
template <class Visit>
RETAPE_DEVICE void along_row(int64_t length, const Visit& visit) {
  for (int64_t j = thread_index(); j < length; j += block_size()) visit(j);
}

template <class T>
RETAPE_DEVICE T shuffled(T value, int mask) {
  std::uint32_t words[sizeof(T) / 4];
  memcpy(words, &value, sizeof value);
  for (std::uint32_t& word : words) word = shuffle_xor(word, mask);
  memcpy(&value, words, sizeof value);
  return value;
}

/// Gives every thread of the block the combination of all their values. `combine` must commute.
template <class T, class Combine>
RETAPE_DEVICE T block_reduce(T value, const Combine& combine) {
  for (int mask = warp_size / 2; mask > 0; mask /= 2) value = combine(value, shuffled(value, mask));
  if (block_size() == warp_size) return value;
  T* of_warps = shared_array<T, most_threads / warp_size>();
  if (thread_index() % warp_size == 0) of_warps[thread_index() / warp_size] = value;
  barrier();
  value = of_warps[0];
  for (int warp = 1; warp < block_size() / warp_size; ++warp)
    value = combine(value, of_warps[warp]);
  barrier();  // The next reduction writes the same array.
  return value;
}

/// The sum of `term(j)` over a row, in double precision, for every thread.
template <class Term>
RETAPE_DEVICE double row_sum(int64_t length, const Term& term) {
  double sum = 0;
  along_row(length, [&](int64_t j) { sum += term(j); });
  return block_reduce(sum, [](double a, double b) { return a + b; });
}

/// The largest of `least` and each `term(j)` that is a number.
template <class T, class Term>
RETAPE_DEVICE T row_peak(int64_t length, T least, const Term& term) {
  const auto larger = [](T a, T b) { return b > a ? b : a; };
  along_row(length, [&](int64_t j) { least = larger(least, term(j)); });
  return block_reduce(least, larger);
}

}  // namespace retape::kernel::cuda
