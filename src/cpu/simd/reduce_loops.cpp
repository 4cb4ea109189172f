#include "cpu/simd/reduce_loops.h"

#include "cpu/simd/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/reduce_loops.cpp"
#include <hwy/foreach_target.h>

#include <limits>

#include "core/dtypes.h"
#include "cpu/simd/fold-inl.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::HWY_NAMESPACE {
namespace {

// The most terms that one accumulator takes in turn.
constexpr int64_t longest_chain = 32;

struct ZeroIfNan {
  template <class T>
  static HWY_INLINE Pack<T> of(Pack<T> x) {
    return select(x == x, x, 0);  // NOLINT(misc-redundant-expression)
  }
};

template <class F, class T>
constexpr T identity() {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_same_v<F, Add> || std::is_same_v<F, Mul>) {
    return std::is_same_v<F, Add> ? 0 : 1;
  } else if constexpr (std::is_floating_point_v<T>) {
    return std::is_same_v<F, Minimum> ? Limits::infinity() : -Limits::infinity();
  } else {
    return std::is_same_v<F, Minimum> ? Limits::max() : Limits::min();
  }
}

// A pack of results, from dense rows whose length `n` is a power of two below the lanes.
template <class F, class T, class Term, int64_t length = 2>
HWY_INLINE Pack<T> fold_short_rows(const T* elements, int64_t n) {
  if constexpr (2 * length < Pack<T>::lanes) {
    if (n > length) return fold_short_rows<F, T, Term, 2 * length>(elements, n);
  }
  Pack<T> packs[length];
#pragma GCC unroll 8
  for (int64_t i = 0; i < length; ++i) packs[i] = load_terms<Term>(elements + i * Pack<T>::lanes);
  return fold_lanes<F>(packs, length, length);
}

template <class F, class T, class Term>
HWY_INLINE Pack<T> fold_rows(const T* elements, int64_t stride, int64_t rows, int64_t n) {
  constexpr int64_t lanes = Pack<T>::lanes;
  if (rows == lanes && stride == n && n > 1 && n < lanes && (n & (n - 1)) == 0) {
    return fold_short_rows<F, T, Term>(elements, n);
  }
  Pack<T> totals[lanes];
  int64_t row = 0;
  do {  // GCC 16 doesn't see that there is always a row.
    totals[row] = fold_row<F, T, Term>(elements + row * stride, n, identity<F, T>());
  } while (++row < rows);
  return rows == lanes ? fold_lanes<F>(totals, lanes) : fold_lanes<F>(totals, rows);
}

template <class F, std::floating_point T, class Term>
HWY_FLATTEN void fold_along(void* results, Block input, int64_t count, int64_t n) {
  for (int64_t first = 0; first < count; first += Pack<T>::lanes) {
    const int64_t rows = std::min(Pack<T>::lanes, count - first);
    fold_rows<F, T, Term>(input.row<const T>(first), input.row_stride, rows, n)
        .store(static_cast<T*>(results) + first, rows);
  }
}

template <class F, std::floating_point T, class Term>
HWY_FLATTEN void fold_across(void* untyped_results, Block input, int64_t count, int64_t n) {
  constexpr int64_t lanes = Pack<T>::lanes;
  const Pack<T> start = identity<F, T>();
  const int64_t stride = input.column_stride;
  auto* results = static_cast<T*>(untyped_results);
  const auto* elements = static_cast<const T*>(input.data);

  for (; count >= 4 * lanes; count -= 4 * lanes, results += 4 * lanes, elements += 4 * lanes) {
    Pack<T> totals[]{start, start, start, start};
    for (int64_t index = 0; index < n; ++index) {
#pragma GCC unroll 4
      for (int pack = 0; pack < 4; ++pack) {
        totals[pack] =
            F::of(totals[pack], load_terms<Term>(elements + index * stride + pack * lanes));
      }
    }
#pragma GCC unroll 4
    for (int pack = 0; pack < 4; ++pack) totals[pack].store(results + pack * lanes);
  }
  for_each_pack<T>(count, [&](int64_t offset, int64_t width) RETAPE_INLINE_LAMBDA {
    fold_terms<F>(n, start, [&](int64_t index) RETAPE_INLINE_LAMBDA {
      return load_terms<Term>(elements + index * stride + offset, width);
    }).store(results + offset, width);
  });
}

template <class F>
constexpr bool is_arithmetic = std::is_same_v<F, Add> || std::is_same_v<F, Mul>;

// The type of the results.
template <class F, class T>
using Total = std::conditional_t<std::is_integral_v<T> && is_arithmetic<F>, int64_t, T>;

template <class F, std::integral T, std::same_as<Copy> Term>
HWY_FLATTEN void fold_along(void* results, Block input, int64_t count, int64_t n) {
  // A leaf's sum of narrow integers fits in 32 bits, of which a vector holds more.
  constexpr bool is_narrow_sum = std::is_same_v<F, Add> && sizeof(T) <= 2;
  using Running = std::conditional_t<is_narrow_sum, std::int32_t, Stored<Total<F, T>>>;
  for (int64_t row = 0; row < count; ++row) {
    const auto* elements = input.row<const Stored<T>>(row);
    Running total = identity<F, Total<F, T>>();
    for (int64_t index = 0; index < n; ++index) {
      total = F::of(total, convert<Running>(value_of<T>(elements[index])));
    }
    static_cast<Stored<Total<F, T>>*>(results)[row] = total;
  }
}

template <class F, std::integral T, std::same_as<Copy> Term>
HWY_FLATTEN void fold_across(void* results, Block input, int64_t count, int64_t n) {
  auto* __restrict totals = static_cast<Stored<Total<F, T>>*>(results);
  std::fill_n(totals, count, identity<F, Total<F, T>>());
  for (int64_t index = 0; index < n; ++index) {
    const auto* elements = static_cast<const Stored<T>*>(input.data) + index * input.column_stride;
    for (int64_t row = 0; row < count; ++row) {
      totals[row] = F::of(totals[row], convert<Total<F, T>>(value_of<T>(elements[row])));
    }
  }
}

// A row that holds a NaN has NaN as its extreme, so a NaN is always the value that is sought.
template <class T>
HWY_INLINE bool matches(Stored<T> element, Stored<T> value) {
  // NOLINTNEXTLINE(misc-redundant-expression)
  return (value_of<T>(element) == value) | (element != element);
}

// The length of the whole stretches at the start of a line that have no match. A loop that doesn't
// leave early is vectorised.
template <class T>
HWY_INLINE int64_t skip_stretches(const Stored<T>* line, int64_t n, Stored<T> value) {
  constexpr int64_t stretch = 64;
  int64_t skipped = 0;
  for (; skipped + stretch < n; skipped += stretch) {
    int found = 0;
    for (int64_t i = 0; i < stretch; ++i) found += matches<T>(line[skipped + i], value);
    if (found != 0) break;
  }
  return skipped;
}

template <class T>
void find_first(int64_t* __restrict columns, const void* untyped_values, Block input, int64_t count,
                int64_t n) {
  const auto* values = static_cast<const Stored<T>*>(untyped_values);
  const auto* elements = static_cast<const Stored<T>*>(input.data);
  if (input.row_stride == 1 && count >= 8) {
    std::fill_n(columns, count, 0);
    for (int64_t index = n - 1; index >= 0; --index) {
      const auto* column = elements + index * input.column_stride;
      for (int64_t row = 0; row < count; ++row) {
        columns[row] = matches<T>(column[row], values[row]) ? index : columns[row];
      }
    }
    return;
  }
  for (int64_t row = 0; row < count; ++row) {
    const auto* line = elements + row * input.row_stride;
    int64_t index = input.column_stride == 1 ? skip_stretches<T>(line, n, values[row]) : 0;
    while (index < n - 1 && !matches<T>(line[index * input.column_stride], values[row])) ++index;
    columns[row] = index;
  }
}

template <class F, class T, class Term = Copy>
ReduceLoops loops_for() {
  // Integers don't round, but a block that fits the cache still pays.
  const int64_t lanes = std::is_floating_point_v<T> ? Pack<Stored<T>>::lanes : 64;
  constexpr Formula formula = std::is_same_v<F, Add>       ? formula_of<kernel::Add>
                              : std::is_same_v<F, Mul>     ? formula_of<kernel::Mul>
                              : std::is_same_v<F, Maximum> ? formula_of<kernel::Maximum>
                                                           : formula_of<kernel::Minimum>;
  constexpr Dtype total = dtype_of<Total<F, T>>;
  return {fold_along<F, T, Term>,          fold_across<F, T, Term>,   find_first<T>,
          map_loop(formula, total, total), 4 * lanes * longest_chain, 2 * longest_chain};
}

template <class F>
ReduceLoops loops_of(Dtype dtype) {
  return with_computing_type(dtype, []<class T>(T) { return loops_for<F, T>(); });
}

ReduceLoops find_reduce_loops(Reduce::Kind kind, Dtype dtype) {
  using enum Reduce::Kind;
  if (kind == sum) return loops_of<Add>(dtype);
  if (kind == sum_of_squares) {
    return with_real_type(dtype, []<class T>(T) { return loops_for<Add, T, Square>(); });
  }
  if (kind == nansum) {
    return with_real_type(dtype, []<class T>(T) { return loops_for<Add, T, ZeroIfNan>(); });
  }
  if (kind == prod) return loops_of<Mul>(dtype);
  return kind == max || kind == argmax ? loops_of<Maximum>(dtype) : loops_of<Minimum>(dtype);
}

}  // namespace
}  // namespace retape::kernel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace retape::kernel::cpu {

ReduceLoops reduce_loops(Reduce::Kind kind, Dtype dtype) {
  return RETAPE_FOR_TARGET(find_reduce_loops)(kind, dtype);
}

}  // namespace retape::kernel::cpu
#endif
