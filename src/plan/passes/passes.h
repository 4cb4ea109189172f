// The rewrites of a program. Each leaves its effects as they were, to rounding, whichever others
// ran.
#pragma once

#include <array>
#include <bitset>
#include <string_view>

#include "plan/program.h"

namespace retape::plan {

/// Reads what a copy was made from, where that is as good: reshapes, transposes into a GEMM, fills.
void forward_copies(Program& program);
/// Drops the steps whose results nothing reads.
void drop_dead_steps(Program& program);
/// Computes once what several steps compute from the same memory.
void merge_common_steps(Program& program);
/// Lets a kernel write where its result was going to be copied.
void write_through_copies(Program& program);
/// Folds a scale into a GEMM's alpha, and a sum into its beta or bias.
void fold_sums_into_gemms(Program& program);
/// Makes a formula of one or two operands, such as an activation, the epilogue of a GEMM.
void fold_epilogues(Program& program);
/// Lets a convolution apply the relu that follows it.
void rectify_convolutions(Program& program);
/// Applies the gradient of a relu before that of the max pooling that followed it.
void mask_before_unpooling(Program& program);
/// Sums the gradient of a bias before that of a max pooling has spread it out.
void sum_before_unpooling(Program& program);
/// Keeps the images between convolutions and poolings with their channels last.
void keep_channels_last(Program& program);
/// Computes a large elementwise result again where it is read much later, and doesn't store it.
void recompute_cheap_maps(Program& program);
/// Joins elementwise steps into programs that run over tiles.
void fuse_maps(Program& program);
/// Transposes once a matrix that several GEMMs would each have to pack.
void pack_weights(Program& program);
/// Takes each tile of the batch through all the steps whose rows are independent, on one thread and
/// in its cache. It makes loops, so it comes last.
void run_in_tiles(Program& program);

/// A smaller value stays in cache, and isn't recomputed. Tests lower this.
inline int64_t least_recomputed_bytes = 256 << 10;
/// Unless it is 0, each chain gets tiles of this many rows, whatever that costs. Tests reach every
/// kind of loop that way, with small programs.
inline int64_t forced_tile_rows = 0;

struct Pass {
  std::string_view name;
  void (*run)(Program& program);
};

inline constexpr std::array passes{
    Pass{"forward copies", forward_copies},
    Pass{"merge common steps", merge_common_steps},
    Pass{"drop dead steps", drop_dead_steps},
    Pass{"write through copies", write_through_copies},
    Pass{"fold sums into GEMMs", fold_sums_into_gemms},
    Pass{"fold epilogues", fold_epilogues},
    Pass{"rectify convolutions", rectify_convolutions},
    Pass{"mask before unpooling", mask_before_unpooling},
    Pass{"sum before unpooling", sum_before_unpooling},
    Pass{"keep channels last", keep_channels_last},
    Pass{"recompute cheap maps", recompute_cheap_maps},
    Pass{"fuse maps", fuse_maps},
    Pass{"pack weights", pack_weights},
    Pass{"run in tiles", run_in_tiles},
};

/// Some of `passes`, by their place.
using PassSet = std::bitset<passes.size()>;

}  // namespace retape::plan
