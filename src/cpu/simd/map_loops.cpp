// The loops of the plain formulas, and the way to any formula's loop.
#include "core/fail.h"
#include "cpu/simd/function_loops.h"
#include "cpu/simd/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/map_loops.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::HWY_NAMESPACE {
namespace {

MapLoop find_plain_loop(std::size_t place, Dtype from, Dtype to) {
  return find_loop_among(PlainFormulas{}, place, from, to);
}

}  // namespace
}  // namespace retape::kernel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace retape::kernel::cpu {

MapLoop map_loop(Formula formula, Dtype from, Dtype to) {
  const auto place = static_cast<std::size_t>(formula);
  const MapLoop loop = place < PlainFormulas::size
                           ? RETAPE_FOR_TARGET(find_plain_loop)(place, from, to)
                           : function_loop(place - PlainFormulas::size, from, to);
  if (!loop) fail<DtypeError>(signature(formula).name, ": cannot compute ", to, " from ", from);
  return loop;
}

}  // namespace retape::kernel::cpu
#endif
