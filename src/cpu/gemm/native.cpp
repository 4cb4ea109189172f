#include "cpu/gemm/native.h"

#include <cstdlib>
#include <optional>

#include "core/fail.h"
#include "cpu/balance.h"
#include "cpu/gemm/epilogue.h"
#include "cpu/gemm/scratch.h"

namespace retape::kernel::cpu::gemm {
namespace {

// A whole number of tiles of any height, and of usual panels.
constexpr int64_t row_grain = 24;
constexpr int64_t column_grain = 64;

// Tiles step from term to term by `stride`. Within this span the steps hit L2 and the TLB.
bool is_compact(const Product& block, int64_t stride) {
  return std::abs(stride) * block.k * block.c.itemsize <= Machine::l2_bytes / 2;
}

// As in a weight's gradient, whose terms are the rows of a batch. Each term then brings a new line
// of a as well as one of b.
bool has_rows_as_terms(const Product& product) { return product.a.column_stride != 1; }

int64_t most_terms(const Product& product) {
  return has_rows_as_terms(product) ? block_terms / 2 : block_terms;
}

// A copy pays only if several panels read it. Terms that lie far apart fall into few sets of a
// cache.
bool should_pack_a(const Product& block) {
  const bool is_spread = std::abs(block.a.column_stride) * block.c.itemsize >= 1024;
  return block.n > column_grain / 2 && block.k > grain && is_spread;
}

bool is_b_slow_in_place(const Product& block) {
  if (block.b.column_stride != 1) return block.k != 0;
  return block.m > row_grain && !is_compact(block, block.b.row_stride);
}

// A panel of a wider b falls into few of L1's sets, which is worth a copy if many strips read it.
bool should_pack_b(const Product& block) {
  const bool crowds_a = has_rows_as_terms(block) && block.m >= strip_rows && block.k > 64 &&
                        std::abs(block.b.row_stride) * block.c.itemsize >= 512;
  return crowds_a || is_b_slow_in_place(block) ||
         (block.m >= 4 * strip_rows && block.n > column_grain);
}

// Nothing hides the packing of the first block of b. If a is small enough to be read again and
// again, narrow slabs keep that block small.
int64_t slab_columns(const Product& product) {
  const int64_t size = product.c.itemsize;
  const bool is_narrow =
      product.m * product.k * size <= Machine::l2_bytes && is_b_slow_in_place(product);
  return is_narrow ? 2 * column_grain : block_row_bytes / size;
}

// Whether a is likely to be in cache already.
bool is_small(const Product& block) {
  return block.m * block.k * block.c.itemsize <= 2 * Machine::l1_bytes;
}

// Such a product needs no blocks and no copies, and finding that out one by one would show.
bool is_one_block(const Product& product, const Tiles& tiles) {
  return product.n <= column_grain &&
         (product.n < tiles.lanes || (product.n & (tiles.lanes - 1)) == 0) &&
         product.c.column_stride == 1 && product.m <= dots_rows && product.k <= block_terms &&
         is_small(product) && !should_pack_b(product) && !should_pack_a(product);
}

// It reads each element of b once, so that nothing gains from a copy or from blocks.
bool is_one_row(const Product& product, const Tiles& tiles) {
  return product.m == 1 && (product.n & (tiles.lanes - 1)) == 0 && product.k <= block_terms &&
         product.c.column_stride == 1 && product.b.column_stride == 1;
}

// Queues a part of the rows of a matrix, or of its columns if those are dense.
void look_at(Lookahead& ahead, const Matrix& matrix, int64_t rows, int64_t columns,
             Range part = {0, 1}, int64_t parts = 1) {
  if (matrix.column_stride != 1) {
    if (matrix.row_stride == 1) look_at(ahead, matrix.transposed(), columns, rows, part, parts);
    return;
  }
  const int64_t first = rows * part.begin / parts;
  ahead.add(matrix.from(first, 0).data, columns * matrix.itemsize, rows * part.end / parts - first,
            matrix.row_stride * matrix.itemsize);
}

// While those rows of a block multiply: the next strip of a and of c, their share of the next b,
// and what their epilogue reads.
Lookahead lookahead_of(const Product& block, Range rows, const Product& next) {
  const Product strip = rows.end < block.m
                            ? block.rows(Range{rows.end, rows.end + rows.size()}.within(block.m))
                            : next.rows(Range{0, rows.size()}.within(next.m));
  Lookahead ahead;
  look_at(ahead, strip.a, strip.m, strip.k);
  look_at(ahead, next.b, next.k, next.n, rows, block.m);
  if (block.epilogue) look_at(ahead, block.second.from(rows.begin, 0), rows.size(), block.n);
  look_at(ahead, strip.c, strip.m, strip.n);
  return ahead;
}

}  // namespace

Native::Native(Dtype dtype, const Product& product)
    : tiles_(&tiles_for(dtype)),
      dots_(dots_loop(dtype)),
      copy_(copy_loop(dtype)),
      method_(Method::cheapest(product, tiles_->lanes)) {}

void Native::multiply(const Product& product) const {
  const int64_t bias_stride =
      method_.transposes ? product.bias.row_stride : product.bias.column_stride;
  if (!method_.uses_dots && bias_stride != 0 && bias_stride != 1) {
    // A tile can't load this bias as vectors.
    multiply(product.unfinished());
    return finish(product);
  }
  const auto run = [&](const Product& oriented) {
    if (method_.uses_dots) return by_dots(oriented);
    if (is_one_row(oriented, *tiles_)) {
      tiles_->multiply_row(oriented);
      return apply_epilogue(oriented);
    }
    if (is_one_block(oriented, *tiles_)) {
      tiles_->for_panels(oriented.n, [&](Range panel) {
        tiles_->multiply(oriented, panel, oriented.b.from(0, panel.begin));
      });
      return apply_epilogue(oriented);
    }
    if (oriented.c.column_stride != 1) return by_tiles_through_scratch(oriented);
    const int64_t tail = transposed_tail_columns(oriented, tiles_->lanes);
    if (tail == 0) return by_tiles(oriented);
    by_tiles(oriented.columns({0, oriented.n - tail}));
    by_tiles_through_scratch(oriented.columns({oriented.n - tail, oriented.n}).transposed());
  };
  method_.transposes ? run(product.transposed()) : run(product);
}

std::string Native::name(const Product& product) const {
  if (method_.uses_dots) return "native dots";
  const Product oriented = method_.transposes ? product.transposed() : product;
  const int64_t columns = oriented.n - tail_columns(oriented, tiles_->lanes) -
                          transposed_tail_columns(oriented, tiles_->lanes);
  const TileShape shape = tiles_->shape(tiles_->next_width(columns));
  return message("native ", shape.rows, "x", shape.vectors,
                 method_.transposes ? " transposed" : "");
}

void Native::by_dots(const Product& product) const {
  const bool packs_a = product.a.column_stride != 1;
  const auto multiply_strips = [&](const Product& block) {
    for_row_blocks(block, {packs_a ? strip_rows : dots_rows, grain}, [&](const Product& strip) {
      packs_a ? dots_(with_row_major_a(strip)) : dots_(strip);
    });
  };
  for_term_blocks(product, {packs_a ? block_terms : dots_terms, grain}, [&](const Product& block) {
    if (block.b.row_stride == 1) {
      multiply_strips(block);
    } else {
      multiply_strips(with_column_major_b(block, scratch().packed_b));
    }
    apply_epilogue(block);
  });
}

void Native::by_tiles(const Product& product) const {
  const Blocking slabs{slab_columns(product), column_grain};
  if (product.n <= slabs.largest && product.k <= most_terms(product)) {
    return by_tiles_in_cache(product, {}, {0, product.m});
  }
  // A block runs once the next is known.
  std::optional<Product> waiting;
  for_column_blocks(product, slabs, [&](const Product& slab) {
    for_term_blocks(slab, {most_terms(product), grain}, [&](const Product& block) {
      if (waiting) by_tiles_in_cache(*waiting, block, {0, product.m});
      waiting = block;
    });
  });
  by_tiles_in_cache(*waiting, {}, {0, product.m});
}

// Tiles store whole vectors along n, so a column-major c is transposed on its way.
void Native::by_tiles_through_scratch(const Product& product) const {
  const int64_t size = product.c.itemsize;
  for_column_blocks(product, {2 * column_grain, column_grain}, [&](const Product& slab) {
    const Matrix staged{scratch().transposed_c, round_up(slab.n, grain), 1, size};
    const int64_t room = std::ssize(scratch().transposed_c) / (staged.row_stride * size);
    for_row_blocks(slab, {room / grain * grain, grain}, [&](const Product& block) {
      Product sums = block;
      sums.c = staged;
      sums.epilogue = nullptr;
      if (block.beta != 0) copy_(staged, block.c, block.m, block.n);
      by_tiles(sums);
      copy_(block.c.transposed(), staged.transposed(), block.n, block.m);
      apply_epilogue(block);
    });
  });
}

void Native::by_tiles_in_cache(const Product& block, const Product& next, Range rows) const {
  const Range tail{block.n - tail_columns(block, tiles_->lanes), block.n};
  Matrix b_tail;
  if (tail.size() != 0) b_tail = with_column_major_b(block.columns(tail), scratch().packed_tail).b;

  // Packed, each panel of b is one run of memory.
  std::byte* const packed_b = should_pack_b(block) ? scratch().packed_b : nullptr;
  const auto b_panel = [&](Range panel) -> Matrix {
    if (!packed_b) return block.b.from(0, panel.begin);
    const int64_t size = block.b.itemsize;
    return {packed_b + panel.begin * block.k * size, round_up(panel.size(), tiles_->lanes), 1,
            size};
  };
  if (packed_b) {
    tiles_->for_panels(tail.begin, [&](Range panel) {
      copy_(b_panel(panel), block.b.from(0, panel.begin), block.k, panel.size());
    });
  }

  const auto multiply_strip = [&](const Product& strip) {
    tiles_->for_panels(tail.begin,
                       [&](Range panel) { tiles_->multiply(strip, panel, b_panel(panel)); });
    if (tail.size() == 0) return;
    Product rest = strip.columns(tail);
    rest.b = b_tail;
    dots_(rest);
  };
  const bool packs_a = should_pack_a(block);
  // A narrow strip can be taller and still be in cache for its epilogue.
  const int64_t height =
      Blocking{block.n <= column_grain && !packs_a ? dots_rows : strip_rows, row_grain}.size_for(
          block.m);
  const auto run_strip = [&](const Product& strip) {
    packs_a ? multiply_strip(with_column_major_a(strip)) : multiply_strip(strip);
    apply_epilogue(strip);
  };
  // A very short sum has no time to spare for it.
  const bool looks_ahead = block.k >= grain && !block.ahead && !(is_small(block) && next.k == 0);
  if (!looks_ahead && height >= block.m) return run_strip(block);
  const auto rows_of = [&](Range strips) {
    return Range{strips.begin * height, strips.end * height}.within(block.m);
  };
  const Pace pace{height * block.n * block.k * block.c.itemsize / 256, threads_};
  balanced(
      {rows.begin / height, ceil_div(rows.end, height)}, pace,
      [&](int64_t index) {
        const Range own = rows_of({index, index + 1});
        Product strip = block.rows(own);
        Lookahead ahead;
        if (looks_ahead) strip.ahead = &(ahead = lookahead_of(block, own, next));
        run_strip(strip);
      },
      // The teammate packs its own b: ours would be slow to read there, and then to write here.
      [&](Range strips) {
        Product theirs = block;
        theirs.ahead = nullptr;
        by_tiles_in_cache(theirs, {}, rows_of(strips));
      });
}

// A row-major copy. Its rows are an odd number of grains apart, to spread them over the cache's
// sets.
Matrix Native::packed(const Matrix& from, int64_t rows, int64_t columns, std::byte* to) const {
  const Matrix copy{to, (ceil_div(columns, grain) | 1) * grain, 1, from.itemsize};
  copy_(copy, from, rows, columns);
  return copy;
}

Product Native::with_row_major_a(Product product) const {
  product.a = packed(product.a, product.m, product.k, scratch().packed_a);
  return product;
}

Product Native::with_column_major_a(Product product) const {
  product.a = packed(product.a.transposed(), product.k, product.m, scratch().packed_a).transposed();
  return product;
}

Product Native::with_column_major_b(Product product, std::byte* to) const {
  if (product.b.row_stride != 1) {
    product.b = packed(product.b.transposed(), product.n, product.k, to).transposed();
  }
  return product;
}

}  // namespace retape::kernel::cpu::gemm
