#include "cpu/gemm/native.h"

#include <cstdlib>

#include "core/fail.h"
#include "core/layout.h"
#include "cpu/gemm/epilogue.h"
#include "cpu/gemm/scratch.h"

namespace retape::kernel::cpu::gemm {
namespace {

// Blocks begin at multiples of this, which keeps the vectors of aligned operands aligned.
constexpr std::int64_t grain = 16;

// Tiles step from term to term by `stride`. Within this span the steps hit the cache and the TLB.
bool is_compact(const Matrix& matrix, std::int64_t stride, std::int64_t terms) {
  return std::abs(stride) * std::min(terms, block_terms) * matrix.itemsize <= 128 << 10;
}

// A copy pays only if several tiles read it.
bool packs_a(const Product& product) {
  return product.n > 64 && !is_compact(product.a, product.a.column_stride, product.k);
}

bool packs_b(const Product& product) {
  if (product.b.column_stride != 1) return product.k != 0;
  return product.m > 16 && !is_compact(product.b, product.b.row_stride, product.k);
}

// The estimates below count cycles, of a core that does one vector multiply-add in each.
constexpr double nanoseconds_per_cycle = 0.3;

double count(std::int64_t rows, std::int64_t columns) {
  return static_cast<double>(rows) * static_cast<double>(columns);
}

double transpose_cycles(std::int64_t rows, std::int64_t columns) {
  return 40 + 0.4 * count(round_up(rows, 4), round_up(columns, 4));
}

double tiles_cycles(const Product& product, std::int64_t lanes) {
  // With fewer than four sums, each multiply-add waits for the one before.
  const double sums = std::max(count(product.m, ceil_div(product.n, lanes)), 4.0);
  double cycles = sums * static_cast<double>(product.k + 2);
  if (product.b.column_stride != 1) cycles += transpose_cycles(product.k, product.n);
  if (product.c.column_stride != 1) {
    cycles += (product.beta == 0 ? 1.5 : 3) * transpose_cycles(product.m, product.n);
  }
  return cycles;
}

double dots_cycles(const Product& product, std::int64_t lanes) {
  const double each = 1.25 * static_cast<double>(ceil_div(product.k, lanes)) + 4;
  double cycles = count(round_up(product.m, 4), product.n) * each;
  if (product.a.column_stride != 1) cycles += transpose_cycles(product.m, product.k);
  if (product.b.row_stride != 1) cycles += transpose_cycles(product.n, product.k);
  return cycles;
}

// Calls `visit(column, width)` for each panel of n columns.
template <class Visit>
void for_panels(const Tiles& tiles, std::int64_t n, const Visit& visit) {
  for (std::int64_t column = 0, width = 0; column < n; column += width) {
    width = tiles.next_width(n - column);
    visit(Range{column, column + width});
  }
}

}  // namespace

Native::Native(Dtype dtype, const Product& product)
    : tiles_(&tiles_for(dtype)), dots_(dots_loop(dtype)), copy_(copy_loop(dtype)) {
  fit(product);
}

void Native::fit(const Product& product) {
  const Product transposed = product.transposed();
  const bool is_wide = product.n > product.m;
  const double along_n = tiles_cycles(product, tiles_->lanes);
  const double along_m = tiles_cycles(transposed, tiles_->lanes);
  const double along_k = dots_cycles(is_wide ? transposed : product, tiles_->lanes);
  uses_dots_ = product.k != 0 && along_k < std::min(along_n, along_m) &&
               std::min(product.m, product.n) <= dots_columns;
  transposes_ = uses_dots_ ? is_wide : along_m < along_n;
  cost_ = nanoseconds_per_cycle * (uses_dots_ ? along_k : std::min(along_n, along_m));
}

void Native::multiply(const Product& product) const {
  const auto run = [&](const Product& oriented) {
    if (uses_dots_) return by_dots(oriented);
    if (oriented.c.column_stride == 1) return by_tiles(oriented);
    by_tiles_through_scratch(oriented);
  };
  transposes_ ? run(product.transposed()) : run(product);
}

std::string Native::name(const Product& product) const {
  if (uses_dots_) return "native dots";
  const TileShape shape = tiles_->shape(tiles_->next_width(transposes_ ? product.m : product.n));
  return message("native ", shape.rows, "x", shape.vectors, transposes_ ? " transposed" : "");
}

// A row-major copy of `from`, whose rows begin on cache lines.
Matrix Native::repacked(const Matrix& from, std::int64_t rows, std::int64_t columns,
                        std::byte* to) const {
  const Matrix copy{to, round_up(columns, grain), 1, from.itemsize};
  copy_(copy, from, rows, columns);
  return copy;
}

void Native::by_dots(const Product& product) const {
  const bool packs_a = product.a.column_stride != 1;
  const bool packs_b = product.b.row_stride != 1;
  // Each lane sums only its share of a block's terms.
  for_blocks(product.k, packs_a ? block_terms : 8 * block_terms, grain, [&](Range terms) {
    Product block = product.terms(terms);
    if (packs_b) {
      block.b = repacked(block.b.transposed(), block.n, block.k, scratch().packed_b).transposed();
    }
    for_blocks(block.m, dots_rows, grain, [&](Range rows) {
      Product strip = block.rows(rows);
      if (packs_a) strip.a = repacked(strip.a, strip.m, strip.k, scratch().packed_a);
      dots_(strip);
    });
    apply_epilogue(block);
  });
}

void Native::by_tiles(const Product& product) const {
  for_blocks(product.n, block_row_bytes / product.c.itemsize, 4 * grain, [&](Range columns) {
    const Product slab = product.columns(columns);
    for_blocks(slab.k, block_terms, grain, [&](Range terms) { multiply_block(slab.terms(terms)); });
  });
}

// Tiles store whole vectors along n, so a column-major c is transposed on its way.
void Native::by_tiles_through_scratch(const Product& product) const {
  const std::int64_t size = product.c.itemsize;
  for_blocks(product.n, 8 * grain, 4 * grain, [&](Range columns) {
    const Product slab = product.columns(columns);
    const Matrix staged{scratch().transposed_c, round_up(slab.n, grain), 1, size};
    const std::int64_t room = std::ssize(scratch().transposed_c) / (staged.row_stride * size);
    for_blocks(slab.m, room / grain * grain, grain, [&](Range rows) {
      const Product block = slab.rows(rows);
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

// Takes a product whose b fits in the scratch memory.
void Native::multiply_block(const Product& block) const {
  const bool repacks_a = packs_a(block);
  std::byte* const packed_b = packs_b(block) ? scratch().packed_b : nullptr;
  const bool tiles_add_bias = block.bias.column_stride == 0 || block.bias.column_stride == 1;
  for (std::int64_t row = 0; row < block.m; row += block_rows) {
    Product strip = block.rows({row, std::min(block.m, row + block_rows)});
    if (repacks_a) strip.a = repacked(strip.a, strip.m, strip.k, scratch().packed_a);
    for_panels(*tiles_, block.n, [&](Range columns) {
      Product panel = strip.columns(columns);
      if (packed_b) {
        const std::int64_t size = block.b.itemsize;
        const Matrix packed{packed_b + columns.begin * block.k * size,
                            round_up(panel.n, tiles_->lanes), 1, size};
        if (row == 0) copy_(packed, panel.b, panel.k, panel.n);
        panel.b = packed;
      }
      if (!tiles_add_bias) panel.bias = {};
      tiles_->multiply(panel);
    });
    if (!tiles_add_bias) add_to_result(strip, strip.bias);
    apply_epilogue(strip);
  }
}

}  // namespace retape::kernel::cpu::gemm
