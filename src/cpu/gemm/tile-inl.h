// Products as sums of outer products: a column of a, broadcast, times a row of b.
//
// Nothing is masked or padded. Where the columns don't fill the vectors, the last vector steps back
// and overlaps its neighbour, and both compute the same bits for the columns that they share.
//
// `Terms` says what a step is. It has `Lane`, the type of the sums and of what a step reads of a
// and of b, and `add(sum, a, b)`.

#if defined(RETAPE_CPU_GEMM_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RETAPE_CPU_GEMM_TILE_INL_H
#undef RETAPE_CPU_GEMM_TILE_INL_H
#else
#define RETAPE_CPU_GEMM_TILE_INL_H
#endif

#include <bit>

#include "cpu/gemm/microkernels.h"
#include "cpu/simd/pack-inl.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::gemm::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using cpu::HWY_NAMESPACE::Pack;

// A tile's sums, one row of b and a broadcast must fit in the registers.
inline constexpr int registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 32 : 16;
inline constexpr int usual_vectors = registers == 32 ? 4 : 2;
inline constexpr int most_vectors = registers == 32 ? 4 : 3;

constexpr int rows_for(int vectors) {
  if (registers == 32) return vectors > 2 ? 6 : 8;
  return vectors > 2 ? 4 : vectors == 2 ? 6 : 8;
}

// The sums of rows x vectors, in registers.
template <class Terms, int lanes, int rows, int vectors>
class Tile {
  using T = typename Terms::Lane;

 public:
  HWY_INLINE explicit Tile(int64_t width) : last_column_(width - lanes) {
    for_each([](Vector& sum, int, int64_t) RETAPE_INLINE_LAMBDA { sum = hn::Zero(Tag()); });
  }

  HWY_INLINE void add_outer_product(const T* a_column, int64_t row_stride, const T* b_row) {
    for_each([&](Vector& sum, int row, int64_t column) RETAPE_INLINE_LAMBDA {
      sum = Terms::add(sum, hn::Set(Tag(), a_column[row * row_stride]),
                       hn::LoadU(Tag(), b_row + column));
    });
  }

  HWY_INLINE void add(T factor, const T* from, int64_t row_stride) {
    for_each_at(from, row_stride, [&](Vector& sum, const T* addend) RETAPE_INLINE_LAMBDA {
      sum = hn::Add(sum, hn::Mul(hn::Set(Tag(), factor), hn::LoadU(Tag(), addend)));
    });
  }

  HWY_INLINE void add_to_each_column(const T* from, int64_t row_stride) {
    for_each([&](Vector& sum, int row, int64_t) RETAPE_INLINE_LAMBDA {
      sum = hn::Add(sum, hn::Set(Tag(), from[row * row_stride]));
    });
  }

  HWY_INLINE void scale(T factor) {
    for_each([&](Vector& sum, int, int64_t)
                 RETAPE_INLINE_LAMBDA { sum = hn::Mul(sum, hn::Set(Tag(), factor)); });
  }

  HWY_INLINE void prefetch(const T* to, int64_t row_stride) {
    for_each_at(to, row_stride, [](Vector& /*sum*/, const T* place) RETAPE_INLINE_LAMBDA {
      __builtin_prefetch(place);
    });
  }

  HWY_INLINE void store(T* to, int64_t row_stride) {
    for_each_at(to, row_stride,
                [](Vector& sum, T* place) RETAPE_INLINE_LAMBDA { hn::StoreU(sum, Tag(), place); });
  }

 private:
  using Tag = hn::CappedTag<T, lanes>;
  using Vector = hn::Vec<Tag>;

  // Calls `visit(sum, row, column)`.
  template <class Visit>
  HWY_INLINE void for_each(const Visit& visit) {
#pragma GCC unroll 32
    for (int i = 0; i < rows * vectors; ++i) {
      visit(sums_[i], i / vectors, column_of(i % vectors));
    }
  }

  // Calls `visit(sum, its place in a matrix)`. The empty asm keeps the compiler from working out
  // all those places ahead of the loop over the terms, and spilling them.
  template <class Pointer, class Visit>
  HWY_INLINE void for_each_at(Pointer row_start, int64_t row_stride, const Visit& visit) {
#pragma GCC unroll 8
    for (int row = 0; row < rows; ++row) {
      if (row > 0) row_start += row_stride;
      asm volatile("" : "+r"(row_start));
#pragma GCC unroll 8
      for (int vector = 0; vector < vectors; ++vector) {
        visit(sums_[row * vectors + vector], row_start + column_of(vector));
      }
    }
  }

  HWY_INLINE int64_t column_of(int vector) const {
    return vector == vectors - 1 ? last_column_ : vector * lanes;
  }

  int64_t last_column_;
  Vector sums_[rows * vectors];
};

template <class Terms>
inline constexpr int64_t lanes_of = Pack<typename Terms::Lane>::lanes;

template <class Terms, int lanes, int rows, int vectors>
HWY_INLINE void multiply_tile(const Product& product, Range panel, const Matrix& b_panel,
                              int64_t row) {
  using T = typename Terms::Lane;
  const auto corner = [&](const Matrix& x) { return x.elements<T>() + row * x.row_stride; };
  const T* const a = corner(product.a);
  const T* const b = b_panel.elements<T>();
  T* const c = corner(product.c) + panel.begin;

  Tile<Terms, lanes, rows, vectors> tile(panel.size());
  // A long sum hides the wait for c, which in a large product has left the cache.
  if (product.k >= 64 && !product.ahead) {
    tile.prefetch(c, product.c.row_stride);
    if (product.epilogue && product.second.data) {
      tile.prefetch(corner(product.second) + panel.begin, product.second.row_stride);
    }
  }
  const int64_t a_row_stride = product.a.row_stride;
  const int64_t a_step = product.a.column_stride;
  const int64_t b_step = b_panel.row_stride;
  const auto add_term = [&](int64_t term) RETAPE_INLINE_LAMBDA {
    tile.add_outer_product(a + term * a_step, a_row_stride, b + term * b_step);
  };
  int64_t term = 0;
  while (rows >= 4 && product.ahead && !product.ahead->is_done() && product.k - term >= 2) {
    auto [address, step, lines] = product.ahead->take((product.k - term) / 2);
#pragma GCC unroll 1
    for (; lines > 0; --lines, address += step) {
      __builtin_prefetch(address);  // Into L1, since Zen drops one into L2 that misses the TLB.
      add_term(term++);
      add_term(term++);
    }
  }
#pragma GCC unroll 2
  for (; term < product.k; ++term) add_term(term);
  if (product.alpha != 1) tile.scale(static_cast<T>(product.alpha));
  if (product.beta != 0) tile.add(static_cast<T>(product.beta), c, product.c.row_stride);
  if (const Matrix& bias = product.bias; bias.data) {
    if (bias.column_stride == 0) {
      tile.add_to_each_column(corner(bias), bias.row_stride);
    } else {
      tile.add(1, corner(bias) + panel.begin, bias.row_stride);
    }
  }
  tile.store(c, product.c.row_stride);
}

// Covers a panel from `row` on with tiles, and what is left with lower ones.
template <class Terms, int lanes, int vectors, int rows = rows_for(vectors)>
HWY_NOINLINE void cover(const Product& product, Range panel, const Matrix& b_panel,
                        int64_t row = 0) {
  // With 8 sums or fewer, multiply-adds wait for each other. So the usual tiles share the rows
  // evenly, and differ by at most one.
  constexpr bool is_usual = vectors == usual_vectors && lanes == lanes_of<Terms>;
  const int64_t left = product.m - row;
  int64_t tiles = is_usual ? left - ceil_div(left, rows) * (rows - 1) : left / rows;
  for (; tiles > 0; --tiles, row += rows)
    multiply_tile<Terms, lanes, rows, vectors>(product, panel, b_panel, row);
  if constexpr (rows > 1) {
    constexpr int lower = is_usual ? rows - 1 : std::bit_floor(rows - 1U);
    if (row < product.m) cover<Terms, lanes, vectors, lower>(product, panel, b_panel, row);
  }
}

// Fewer columns than a vector holds take one or two shorter vectors.
template <class Terms, int lanes>
void multiply_narrow_panel(const Product& product, Range panel, const Matrix& b_panel) {
  if (panel.size() > lanes) return cover<Terms, lanes, 2>(product, panel, b_panel);
  if (panel.size() == lanes) return cover<Terms, lanes, 1>(product, panel, b_panel);
  if constexpr (lanes > 1) multiply_narrow_panel<Terms, lanes / 2>(product, panel, b_panel);
}

template <class Terms, int vectors = most_vectors>
void multiply_panel(const Product& product, Range panel, const Matrix& b_panel) {
  constexpr int64_t lanes = lanes_of<Terms>;
  if constexpr (vectors > 1) {
    if (panel.size() > (vectors - 1) * lanes)
      return cover<Terms, lanes, vectors>(product, panel, b_panel);
    multiply_panel<Terms, vectors - 1>(product, panel, b_panel);
  } else {
    if (panel.size() == lanes) return cover<Terms, lanes, 1>(product, panel, b_panel);
    multiply_narrow_panel<Terms, (lanes + 1) / 2>(product, panel, b_panel);
  }
}

// One row has its sums side by side, in as many vectors as keep the multipliers busy.
template <class Terms, int vectors = 8>
void multiply_row(const Product& product, int64_t column) {
  constexpr int64_t width = vectors * lanes_of<Terms>;
  for (; column + width <= product.n; column += width) {
    cover<Terms, lanes_of<Terms>, vectors, 1>(product, {column, column + width},
                                              product.b.from(0, column));
  }
  if constexpr (vectors > 1) multiply_row<Terms, vectors / 2>(product, column);
}

template <class Terms>
TileShape shape(int64_t width) {
  const bool is_narrow =
      width < lanes_of<Terms> && !std::has_single_bit(static_cast<unsigned>(width));
  const int vectors = is_narrow ? 2 : static_cast<int>(ceil_div(width, lanes_of<Terms>));
  return {rows_for(vectors), vectors};
}

template <class Terms>
inline constexpr Tiles tiles{lanes_of<Terms>,
                             usual_vectors,
                             most_vectors,
                             multiply_panel<Terms>,
                             [](const Product& product) { multiply_row<Terms>(product, 0); },
                             shape<Terms>};

}  // namespace retape::kernel::cpu::gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
