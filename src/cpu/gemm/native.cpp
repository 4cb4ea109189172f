#include "cpu/gemm/native.h"

#include <cstdlib>

#include "core/fail.h"
#include "cpu/gemm/epilogue.h"
#include "cpu/gemm/scratch.h"

namespace retape::kernel::cpu::gemm {
namespace {

// A whole number of tiles of any height, and of usual panels.
constexpr int64_t row_grain = 24;
constexpr int64_t column_grain = 64;

// Tiles step from term to term by `stride`. Within this span the steps hit L2 and the TLB.
bool is_compact(const Product& block, int64_t stride) {
  return std::abs(stride) * block.k * block.c.itemsize <= 256 << 10;
}

// A copy pays only if several tiles read it.
bool should_pack_a(const Product& block) {
  return block.n > column_grain && !is_compact(block, block.a.column_stride);
}

bool should_pack_b(const Product& block) {
  if (block.b.column_stride != 1) return block.k != 0;
  return block.m > row_grain && !is_compact(block, block.b.row_stride);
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
  const int64_t columns = block_row_bytes / product.c.itemsize;
  for_column_blocks(product, {columns, column_grain}, [&](const Product& slab) {
    for_term_blocks(slab, {block_terms, grain},
                    [&](const Product& block) { by_tiles_in_cache(block); });
  });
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

void Native::by_tiles_in_cache(const Product& block) const {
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
  const int64_t height = block.n <= column_grain ? dots_rows : strip_rows;
  for_row_blocks(block, {height, row_grain}, [&](const Product& strip) {
    packs_a ? multiply_strip(with_row_major_a(strip)) : multiply_strip(strip);
    apply_epilogue(strip);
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

Product Native::with_column_major_b(Product product, std::byte* to) const {
  if (product.b.row_stride != 1) {
    product.b = packed(product.b.transposed(), product.n, product.k, to).transposed();
  }
  return product;
}

}  // namespace retape::kernel::cpu::gemm
