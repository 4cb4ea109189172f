#include "cpu/simd/function_loops.h"

#include "cpu/simd/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/function_loops.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::HWY_NAMESPACE {
namespace {

MapLoop find_function_loop(std::size_t place, Dtype from, Dtype to) {
  return find_loop_among(FunctionFormulas{}, place, from, to);
}

}  // namespace
}  // namespace retape::kernel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace retape::kernel::cpu {

MapLoop function_loop(std::size_t place, Dtype from, Dtype to) {
  return RETAPE_FOR_TARGET(find_function_loop)(place, from, to);
}

}  // namespace retape::kernel::cpu
#endif
