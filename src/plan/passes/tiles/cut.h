// The ways in which a step's work falls into independent rows.
#pragma once

#include "cpu/machine.h"
#include "plan/program.h"

namespace retape::plan {

inline constexpr int64_t cache_bytes = kernel::cpu::Machine::l2_bytes;

/// What becomes of an operand when its step runs on a tile of rows.
enum class Role : std::uint8_t {
  rows,     ///< The tile has its own part, along one axis.
  shared,   ///< Each tile reads all of it.
  summed,   ///< The kernel adds the tile's terms to it.
  parts,    ///< The same, and its first axis has a part for each thread already.
  reduced,  ///< Each tile writes one of its own, and those are reduced afterwards.
  scratch,  ///< Nothing that it holds matters outside the kernel.
};

struct Cut {
  struct Operand {
    Role role = Role::shared;
    int axis = -1;  ///< Of `Role::rows`.
  };

  std::vector<Operand> operands;
  /// The most rows that all the operands divide into.
  int64_t rows = 0;
  /// A tile with a smaller share of the rows would slow the kernel noticeably.
  double least_share = 0;
};

/// The likeliest first. A cut is left out if each tile would bring too much else through the cache.
std::vector<Cut> cuts_of(const Step& step, int threads);

/// The bytes after which the rows along `axis` begin again. Each row then has its own share of
/// every such period, so uses with equal periods agree on which row an element belongs to. It is 0
/// if rows are interleaved in any other way.
int64_t period_of_rows(const Use& use, int axis);

inline bool is_real(const Use& use) { return use.dtype == float32 || use.dtype == float64; }
inline int64_t bytes_of(const Use& use) { return extent(use).size() * itemsize(use.dtype); }

}  // namespace retape::plan
