#include "cpu/simd/attention_loops.h"

#include "cpu/simd/target.h"
#include "retape/dtype.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/attention_loops.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/fold-inl.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::HWY_NAMESPACE {
namespace {

// e^x for x <= 0. It is zero well before it would be subnormal, which would slow the products.
template <class T>
HWY_INLINE Pack<T> exp_or_zero(Pack<T> x) {
  constexpr T least = sizeof(T) == 4 ? -80 : -700;
  return select(x < least, 0, exp_of_negative(at_least(x, least)));
}

// Replaces each pack by `change(pack, place in the block, query, width)`.
template <class T, class Change>
HWY_INLINE void change_each(Scores<T> scores, const Change& change) {
  for_each_pack<T>(scores.queries, [&](int64_t query, int64_t width) RETAPE_INLINE_LAMBDA {
    for (int64_t key = 0; key < scores.keys; ++key) {
      const int64_t place = key * scores.stride + query;
      change(Pack<T>::load(scores.data + place, width), place, query, width)
          .store(scores.data + place, width);
    }
  });
}

template <class T>
HWY_FLATTEN void add(Scores<T> scores, const T* mask) {
  change_each(scores,
              [&](Pack<T> score, int64_t place, int64_t, int64_t width)
                  RETAPE_INLINE_LAMBDA { return score + Pack<T>::load(mask + place, width); });
}

template <class T>
void hide(Scores<T> scores, const std::uint8_t* __restrict visible) {
  for (int64_t key = 0; key < scores.keys; ++key) {
    const int64_t first = key * scores.stride;
    for (int64_t place = first; place < first + scores.queries; ++place) {
      const T score = scores.data[place];
      scores.data[place] = visible[place] != 0 ? score : -infinity<T>;
    }
  }
}

template <class T>
HWY_FLATTEN void hide_future(Scores<T> scores, int64_t diagonal) {
  for (int64_t key = std::max<int64_t>(diagonal + 1, 0); key < scores.keys; ++key) {
    T* const row = scores.data + key * scores.stride;
    const int64_t earlier = std::min(key - diagonal, scores.queries);
    for_each_pack<T>(earlier, [&](int64_t query, int64_t width) RETAPE_INLINE_LAMBDA {
      Pack<T>(-infinity<T>).store(row + query, width);
    });
  }
}

// Peaks start at the lowest finite number, so a query that sees no key gets zeros and no NaN.
template <class T>
HWY_FLATTEN void exponentiate(Scores<T> scores, T* peaks, T* totals, T* decays) {
  using P = Pack<T>;
  for_each_pack<T>(scores.queries, [&](int64_t query, int64_t width) RETAPE_INLINE_LAMBDA {
    const auto score = [&](int64_t key) RETAPE_INLINE_LAMBDA {
      return P::load(scores.data + key * scores.stride + query, width);
    };
    const P earlier_peak = P::load(peaks + query, width);
    const P peak = fold_terms<Larger>(scores.keys, earlier_peak, score);
    P total = 0;
    for (int64_t key = 0; key < scores.keys; ++key) {
      const P term = exp_or_zero(score(key) - peak);
      term.store(scores.data + key * scores.stride + query, width);
      total = total + term;
    }
    const P decay = exp_or_zero(earlier_peak - peak);
    peak.store(peaks + query, width);
    decay.store(decays + query, width);
    fma(P::load(totals + query, width), decay, total).store(totals + query, width);
  });
}

template <class T>
HWY_FLATTEN void normalise(Scores<T> scores, const T* peaks, const T* norms) {
  using P = Pack<T>;
  change_each(scores, [&](P score, int64_t, int64_t query, int64_t width) RETAPE_INLINE_LAMBDA {
    return exp_or_zero(score - P::load(peaks + query, width)) * P::load(norms + query, width);
  });
}

template <class T>
HWY_FLATTEN void drop(Scores<T> scores, const T* draws, T p) {
  using P = Pack<T>;
  const P scale = 1 / (1 - p);
  change_each(scores, [&](P score, int64_t place, int64_t, int64_t width) RETAPE_INLINE_LAMBDA {
    return score * DropoutMask::of(P::load(draws + place, width), P(p), scale);
  });
}

template <class T>
HWY_FLATTEN void pull_back(Scores<T> grads, const T* weights, const T* means) {
  using P = Pack<T>;
  change_each(grads, [&](P grad, int64_t place, int64_t query, int64_t width) RETAPE_INLINE_LAMBDA {
    return P::load(weights + place, width) * (grad - P::load(means + query, width));
  });
}

template <class T>
HWY_FLATTEN void scale_rows(Block block, const T* factors, int64_t rows, int64_t length) {
  for (int64_t row = 0; row < rows; ++row) {
    T* const matrix = block.row<T>(row);
    const Pack<T> factor = factors[row];
    for_each_pack<T>(length, [&](int64_t column, int64_t width) RETAPE_INLINE_LAMBDA {
      (Pack<T>::load(matrix + column, width) * factor).store(matrix + column, width);
    });
  }
}

template <class T>
HWY_FLATTEN void dot_rows(T* dots, Block a, Block b, int64_t rows, int64_t length) {
  using P = Pack<T>;
  for_each_pack<T>(rows, [&](int64_t first, int64_t count) RETAPE_INLINE_LAMBDA {
    P sums[P::lanes];
    if (count < 1) __builtin_unreachable();  // So GCC sees that it is written before it is read.
    for (int64_t row = first; row < first + count; ++row) {
      P sum = 0;
      for_each_pack<T>(length, [&](int64_t column, int64_t width) RETAPE_INLINE_LAMBDA {
        sum = fma(P::load(a.row<T>(row) + column, width), P::load(b.row<T>(row) + column, width),
                  sum);
      });
      sums[row - first] = sum;
    }
    fold_lanes<Add>(sums, count).store(dots + first, count);
  });
}

template <class T>
constexpr AttentionLoops<T> loops{add<T>,          hide<T>,       hide_future<T>,
                                  exponentiate<T>, normalise<T>,  drop<T>,
                                  pull_back<T>,    scale_rows<T>, dot_rows<T>};

const AttentionLoops<float>& find_float_loops() { return loops<float>; }
const AttentionLoops<double>& find_double_loops() { return loops<double>; }

}  // namespace
}  // namespace retape::kernel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace retape::kernel::cpu {

template <>
const AttentionLoops<float>& attention_loops() {
  return RETAPE_FOR_TARGET(find_float_loops)();
}

template <>
const AttentionLoops<double>& attention_loops() {
  return RETAPE_FOR_TARGET(find_double_loops)();
}

}  // namespace retape::kernel::cpu
#endif
