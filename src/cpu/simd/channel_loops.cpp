#include "cpu/simd/channel_loops.h"

#include "cpu/simd/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/channel_loops.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/pack-inl.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::HWY_NAMESPACE {
namespace {

using Wide = Pack<double>;

HWY_INLINE Wide widened(const double* from, int64_t count) { return Wide::load(from, count); }

HWY_INLINE Wide widened(const float* from, int64_t count) {
  const hn::Rebind<float, Wide::Tag> half;
  if (count == Wide::lanes) return hn::PromoteTo(Wide::Tag{}, hn::LoadU(half, from));
  float some[Pack<float>::lanes];
  Pack<float>::load(from, count).store(some);
  return hn::PromoteTo(Wide::Tag{}, hn::LoadU(half, some));
}

struct Sums {
  Wide terms;
  Wide products;

  HWY_INLINE Sums() : terms(0), products(0) {}
  HWY_INLINE void add(Wide u, Wide v) {
    terms = terms + u;
    products = fma(u, v, products);
  }
};

// Two chains of sums take the even and the odd pixels, so that their latencies overlap. Only the
// first pack of channels would meet new memory, so all of them fetch the pixels that follow.
template <class T>
void down_the_pixels(const ChannelTerms& shared) {
  const ChannelTerms all = shared;
  int64_t fetched = 0;
  for_each_pack<double>(all.channels, [&](int64_t channel, int64_t width) RETAPE_INLINE_LAMBDA {
    const Wide a_centre = Wide::load(all.a_centres + channel, width);
    const Wide b_centre = Wide::load(all.b_centres + channel, width);
    const auto add = [&](Sums& sums, int64_t pixel) RETAPE_INLINE_LAMBDA {
      sums.add(widened(all.a.elements<T>() + pixel * all.a.row_stride + channel, width) - a_centre,
               widened(all.b.elements<T>() + pixel * all.b.row_stride + channel, width) - b_centre);
    };
    Sums even;
    Sums odd;
    for (int64_t pixel = 1; pixel < all.pixels; pixel += 2, fetched += 2 * Wide::lanes) {
      __builtin_prefetch(all.a.from(all.pixels, fetched).data);
      __builtin_prefetch(all.b.from(all.pixels, fetched).data);
      add(even, pixel - 1);
      add(odd, pixel);
    }
    if (all.pixels % 2 != 0) add(even, all.pixels - 1);
    (Wide::load(all.sums + channel, width) + (even.terms + odd.terms))
        .store(all.sums + channel, width);
    (Wide::load(all.products + channel, width) + (even.products + odd.products))
        .store(all.products + channel, width);
  });
}

template <class T>
void along_the_pixels(const ChannelTerms& all) {
  for (int64_t channel = 0; channel < all.channels; ++channel) {
    const T* const a = all.a.from(0, channel).elements<T>();
    const T* const b = all.b.from(0, channel).elements<T>();
    const Wide a_centre = all.a_centres[channel];
    const Wide b_centre = all.b_centres[channel];
    Sums even;
    Sums odd;
    for_each_pack<double>(all.pixels, [&](int64_t pixel, int64_t width) RETAPE_INLINE_LAMBDA {
      Sums next = even;
      next.add((widened(a + pixel, width) - a_centre).padded(width, 0),
               (widened(b + pixel, width) - b_centre).padded(width, 0));
      even = odd;
      odd = next;
    });
    const auto total = [](Wide sums) RETAPE_INLINE_LAMBDA {
      return hn::GetLane(hn::SumOfLanes(Wide::Tag{}, sums.raw));
    };
    all.sums[channel] += total(even.terms + odd.terms);
    all.products[channel] += total(even.products + odd.products);
  }
}

ChannelLoop find_channel_loop(Dtype dtype, bool channels_last) {
  if (dtype == float32) return channels_last ? down_the_pixels<float> : along_the_pixels<float>;
  return channels_last ? down_the_pixels<double> : along_the_pixels<double>;
}

}  // namespace
}  // namespace retape::kernel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace retape::kernel::cpu {

ChannelLoop channel_loop(Dtype dtype, bool channels_last) {
  return RETAPE_FOR_TARGET(find_channel_loop)(dtype, channels_last);
}

}  // namespace retape::kernel::cpu
#endif
