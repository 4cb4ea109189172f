// A loop for a formula and each dtype that it takes.

#if defined(RETAPE_CPU_SIMD_MAP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RETAPE_CPU_SIMD_MAP_INL_H
#undef RETAPE_CPU_SIMD_MAP_INL_H
#else
#define RETAPE_CPU_SIMD_MAP_INL_H
#endif

#include <limits>
#include <utility>

#include "core/dtypes.h"
#include "cpu/simd/loops.h"
#include "cpu/simd/vocabulary-inl.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::HWY_NAMESPACE {

// A cheap formula takes several packs in each round, or the loop would cost as much as it does.
template <class F>
inline constexpr int packs_per_round = F::cost == 1 && (is_avx || HWY_ARCH_ARM_A64) ? 4 : 1;

// An operand of a loop over packs. A scalar becomes one round's packs, which every round reads.
template <class T, int packs>
class PackSource {
 public:
  static constexpr int64_t round = packs * Pack<T>::lanes;

  HWY_INLINE PackSource(const void* data, bool is_scalar, T* room)
      : data_(is_scalar ? room : static_cast<const T*>(data)), step_(is_scalar ? 0 : round) {
    if (!is_scalar) return;
    const Pack<T> repeated = *static_cast<const T*>(data);
    for (int pack = 0; pack < packs; ++pack) repeated.store(room + pack * Pack<T>::lanes);
  }

  HWY_INLINE Pack<T> load(int64_t offset, int64_t width) const {
    return Pack<T>::load(data_ + offset, width);
  }
  HWY_INLINE void advance() { data_ += step_; }

 private:
  const T* data_;
  int64_t step_;
};

template <class F, class T, class... Source>
HWY_INLINE void map_packs(T* result, int64_t count, Source... operands) {
  constexpr int64_t lanes = Pack<T>::lanes;
  constexpr int64_t round = packs_per_round<F> * lanes;
  const auto map_pack = [&](int64_t offset, int64_t width) RETAPE_INLINE_LAMBDA {
    F::of(operands.load(offset, width)...).store(result + offset, width);
  };
  for (const T* const end = result + (count & -round); result != end; result += round) {
#pragma GCC unroll 4
    for (int64_t offset = 0; offset < round; offset += lanes) map_pack(offset, lanes);
    (operands.advance(), ...);
  }
  for_each_pack<T>(count & (round - 1), map_pack);
}

template <class F, class To, class... Operand>
HWY_INLINE void map_numbers(Stored<To>* result, int64_t count, const Stored<Operand>*... operands) {
  for (int64_t index = 0; index < count; ++index) {
    result[index] = convert<To>(F::of(value_of<Operand>(operands[index])...));
  }
}

template <class F, class From, std::size_t place>
using OperandOf = std::conditional_t<F::typing == Typing::selection && !place, bool, From>;

// Bounds are usually scalars. A loop that knows so tests them for NaN only once.
template <class F>
constexpr bool has_bounds =
    std::is_same_v<F, Clamp> || std::is_same_v<F, Maximum> || std::is_same_v<F, Minimum>;

template <class F, class From, class To, std::size_t... place>
HWY_FLATTEN void loop(void* untyped_result, const void* const* operands, int64_t count,
                      unsigned scalars) {
  constexpr bool is_arithmetic = F::typing == Typing::real || F::typing == Typing::numeric;
  auto* result = static_cast<Stored<To>*>(untyped_result);
  if constexpr (is_arithmetic && std::is_floating_point_v<From>) {
    using Source = PackSource<From, packs_per_round<F>>;
    HWY_ALIGN From room[F::arity][Source::round];
    const auto run = [&](unsigned which) RETAPE_INLINE_LAMBDA {
      map_packs<F>(result, count,
                   Source(operands[place], (which >> place & 1) != 0, room[place])...);
    };
    constexpr unsigned bounds = (1U << F::arity) - 2;
    if (has_bounds<F> && scalars == bounds) return run(bounds);
    run(scalars);
  } else if (scalars != 0) {
    static constexpr int itemsizes[]{sizeof(To), sizeof(OperandOf<F, From, place>)...};
    run_on_repeats(loop<F, From, To, place...>, itemsizes, result, operands, count, scalars);
  } else {
    map_numbers<F, To, OperandOf<F, From, place>...>(
        result, count, static_cast<const Stored<OperandOf<F, From, place>>*>(operands[place])...);
  }
}

template <class F, class From, class To, std::size_t... place>
constexpr MapLoop loop_over(std::index_sequence<place...> /*places*/) {
  return loop<F, From, To, place...>;
}

template <class F>
MapLoop find_loop_of(Dtype from, Dtype to) {
  using Places = std::make_index_sequence<F::arity>;

  return with_type(from, [to]<class From>(From) -> MapLoop {
    if constexpr (F::typing == Typing::conversion) {
      return with_type(to, []<class To>(To) { return loop_over<F, From, To>(Places{}); });
    } else if constexpr (std::is_class_v<From>) {
      return nullptr;
    } else if constexpr (F::typing ==
                         (std::is_floating_point_v<From> ? Typing::integral : Typing::real)) {
      return nullptr;
    } else {
      using To = std::conditional_t<F::typing == Typing::predicate, bool, From>;
      return to == dtype_of<To> ? loop_over<F, From, To>(Places{}) : nullptr;
    }
  });
}

/// The loop of the formula at `place` in the list, or null if it doesn't take these dtypes.
template <class... All>
MapLoop find_loop_among(List<All...> /*formulas*/, std::size_t place, Dtype from, Dtype to) {
  static constexpr std::array finders{&find_loop_of<All>...};
  return finders[place](from, to);
}

}  // namespace retape::kernel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
