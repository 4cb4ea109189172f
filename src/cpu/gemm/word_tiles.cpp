// Tiles on the dot-product instructions of AVX-512, which take a word of 32 bits as several terms.
// Highway 1.0 has neither. As assembly they need no target beyond that of the code around them.
#include "cpu/gemm/microkernels.h"
#include "cpu/simd/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/gemm/word_tiles.cpp"
#include <hwy/foreach_target.h>

#include <cstring>

#include "cpu/gemm/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::gemm::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_AVX3

struct BFloat16Pairs {
  using Lane = float;

  template <class Vector>
  static HWY_INLINE Vector add(Vector sum, Vector a, Vector b) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
};

// Unsigned bytes of a by signed ones of b. Unlike vpmaddubsw, it never saturates.
struct ByteQuads {
  using Lane = std::int32_t;

  template <class Vector>
  static HWY_INLINE Vector add(Vector sum, Vector a, Vector b) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
};

// Makes a row of words from that many rows of `from`, and zeros in the place of the rest.
template <class Element, int terms>
HWY_INLINE void join_rows(std::uint32_t* __restrict words, const Matrix& from, int64_t columns,
                          int64_t stride) {
  const Element* const first = from.elements<Element>();
  const int64_t row_stride = from.row_stride;
  for (int64_t column = 0; column < columns; ++column) {
    std::uint32_t word = 0;
    for (int term = 0; term < terms; ++term) {
      word |= std::uint32_t{first[term * row_stride + column * stride]}
              << 8 * sizeof(Element) * term;
    }
    words[column] = word;
  }
}

template <class Element, int terms = 4 / sizeof(Element)>
HWY_FLATTEN void pack(const Matrix& words, const Matrix& from, int64_t rows, int64_t columns) {
  int64_t word = 0;
  for (; (word + 1) * terms <= rows; ++word) {
    auto* const to = words.from(word, 0).elements<std::uint32_t>();
    const Matrix some = from.from(word * terms, 0);
    from.column_stride == 1 ? join_rows<Element, terms>(to, some, columns, 1)
                            : join_rows<Element, terms>(to, some, columns, from.column_stride);
  }
  if constexpr (terms > 1) {
    if (word * terms == rows) return;
    pack<Element, terms - 1>(words.from(word, 0), from.from(word * terms, 0), rows - word * terms,
                             columns);
  }
}

const WordTiles* find_word_tiles(Dtype dtype) {
  static constexpr WordTiles pairs{tiles<BFloat16Pairs>, pack<std::uint16_t>};
  static constexpr WordTiles quads{tiles<ByteQuads>, pack<std::uint8_t>};
  if (dtype == bfloat16) return __builtin_cpu_supports("avx512bf16") ? &pairs : nullptr;
  return itemsize(dtype) == 1 && __builtin_cpu_supports("avx512vnni") ? &quads : nullptr;
}

#else

const WordTiles* find_word_tiles(Dtype /*dtype*/) { return nullptr; }

#endif

}  // namespace
}  // namespace retape::kernel::cpu::gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace retape::kernel::cpu::gemm {

const WordTiles* word_tiles_for(Dtype dtype) { return RETAPE_FOR_TARGET(find_word_tiles)(dtype); }

}  // namespace retape::kernel::cpu::gemm
#endif
