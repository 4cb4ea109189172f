// Products as sums of outer products: a column of a, broadcast, times a row of b.
//
// Nothing is masked or padded. Where the columns don't fill the vectors, the last vector steps back
// and overlaps its neighbour, and both compute the same bits for the columns that they share.
#include <bit>

#include "cpu/gemm/microkernels.h"
#include "cpu/simd/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/gemm/tiles.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/pack-inl.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::gemm::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using cpu::HWY_NAMESPACE::Pack;

// A tile's sums, one row of b and a broadcast must fit in the registers.
constexpr int registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 32 : 16;
constexpr int usual_vectors = registers == 32 ? 4 : 2;
constexpr int most_vectors = registers == 32 ? 4 : 3;

constexpr int rows_for(int vectors) {
  if (registers == 32) return vectors > 2 ? 6 : 8;
  return vectors > 2 ? 4 : 6;
}

template <class T, int lanes, int rows, int vectors>
class Tile {
 public:
  HWY_INLINE Tile(const Product& panel, int64_t first_row) : last_column_(panel.n - lanes) {
    multiply(panel.a.elements<T>() + first_row * panel.a.row_stride, panel);
    T* const c = panel.c.elements<T>() + first_row * panel.c.row_stride;
    if (panel.alpha != 1) scale(static_cast<T>(panel.alpha));
    if (panel.beta != 0) add(static_cast<T>(panel.beta), c, panel.c.row_stride);
    if (panel.bias.data) add_bias(panel.bias, first_row);
    store(c, panel.c.row_stride);
  }

 private:
  using Tag = hn::CappedTag<T, lanes>;
  using Vector = hn::Vec<Tag>;

  // Calls `visit(sum, row, column)`.
  template <class Visit>
  HWY_INLINE void for_each(const Visit& visit) {
#pragma GCC unroll 32
    for (int i = 0; i < rows * vectors; ++i) visit(sums_[i], i / vectors, column_of(i % vectors));
  }

  HWY_INLINE int64_t column_of(int vector) const {
    return vector == vectors - 1 ? last_column_ : int64_t{vector} * lanes;
  }

  HWY_INLINE void multiply(const T* a, const Product& panel) {
    for_each([](Vector& sum, int, int64_t) RETAPE_INLINE_LAMBDA { sum = hn::Zero(Tag()); });
    const T* const b = panel.b.elements<T>();
    for (int64_t term = 0; term < panel.k; ++term) {
      for_each([&](Vector& sum, int row, int64_t column) RETAPE_INLINE_LAMBDA {
        sum = hn::MulAdd(hn::Set(Tag(), a[panel.a.offset(row, term)]),
                         hn::LoadU(Tag(), b + term * panel.b.row_stride + column), sum);
      });
    }
  }

  HWY_INLINE void scale(T factor) {
    for_each([&](Vector& sum, int, int64_t)
                 RETAPE_INLINE_LAMBDA { sum = hn::Mul(sum, hn::Set(Tag(), factor)); });
  }

  HWY_INLINE void add(T factor, const T* from, int64_t row_stride) {
    for_each([&](Vector& sum, int row, int64_t column) RETAPE_INLINE_LAMBDA {
      const Vector addend = hn::LoadU(Tag(), from + row * row_stride + column);
      sum = hn::MulAdd(hn::Set(Tag(), factor), addend, sum);
    });
  }

  HWY_INLINE void add_bias(const Matrix& bias, int64_t first_row) {
    const T* const from = bias.elements<T>() + first_row * bias.row_stride;
    if (bias.column_stride == 1) return add(1, from, bias.row_stride);
    for_each([&](Vector& sum, int row, int64_t) RETAPE_INLINE_LAMBDA {
      sum = hn::Add(sum, hn::Set(Tag(), from[row * bias.row_stride]));
    });
  }

  HWY_INLINE void store(T* to, int64_t row_stride) {
    for_each([&](Vector& sum, int row, int64_t column)
                 RETAPE_INLINE_LAMBDA { hn::StoreU(sum, Tag(), to + row * row_stride + column); });
  }

  int64_t last_column_;
  Vector sums_[rows * vectors];
};

// Covers the panel from `row` on with tiles, and what is left with lower ones.
template <class T, int lanes, int vectors, int rows = rows_for(vectors)>
HWY_NOINLINE void cover(const Product& panel, int64_t row = 0) {
  for (; row + rows <= panel.m; row += rows) Tile<T, lanes, rows, vectors>(panel, row);
  if constexpr (rows > 1) {
    if (row < panel.m) cover<T, lanes, vectors, std::bit_floor(rows - 1U)>(panel, row);
  }
}

// Fewer columns than a vector holds take two shorter vectors.
template <class T, int lanes>
void multiply_narrow(const Product& panel) {
  if constexpr (lanes == 1) {
    return panel.n == 1 ? cover<T, 1, 1>(panel) : cover<T, 1, 2>(panel);
  } else {
    return panel.n > lanes ? cover<T, lanes, 2>(panel) : multiply_narrow<T, lanes / 2>(panel);
  }
}

template <class T, int vectors = most_vectors>
void multiply(const Product& panel) {
  constexpr int64_t lanes = Pack<T>::lanes;
  if constexpr (vectors > 1) {
    if (panel.n > (vectors - 1) * lanes) return cover<T, lanes, vectors>(panel);
    multiply<T, vectors - 1>(panel);
  } else {
    if (panel.n == lanes) return cover<T, lanes, 1>(panel);
    multiply_narrow<T, (lanes + 1) / 2>(panel);
  }
}

template <class T>
TileShape shape(int64_t columns) {
  int vectors = static_cast<int>((columns - 1) / Pack<T>::lanes + 1);
  if (columns > 1 && columns < Pack<T>::lanes) vectors = 2;
  return {rows_for(vectors), vectors};
}

template <class T>
constexpr Tiles tiles{Pack<T>::lanes, usual_vectors, most_vectors, multiply<T>, shape<T>};

}  // namespace

const Tiles& choose_tiles(Dtype dtype) { return dtype == float32 ? tiles<float> : tiles<double>; }

}  // namespace retape::kernel::cpu::gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace retape::kernel::cpu::gemm {

const Tiles& tiles_for(Dtype dtype) { return RETAPE_FOR_TARGET(choose_tiles)(dtype); }

}  // namespace retape::kernel::cpu::gemm
#endif
