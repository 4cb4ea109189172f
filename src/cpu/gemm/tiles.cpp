// The tiles for float32 and float64.
#include "cpu/gemm/microkernels.h"
#include "cpu/simd/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/gemm/tiles.cpp"
#include <hwy/foreach_target.h>

#include "cpu/gemm/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::gemm::HWY_NAMESPACE {
namespace {

template <class T>
struct Floats {
  using Lane = T;

  template <class Vector>
  static HWY_INLINE Vector add(Vector sum, Vector a, Vector b) {
    return hn::MulAdd(a, b, sum);
  }
};

}  // namespace

const Tiles& choose_tiles(Dtype dtype) {
  return dtype == float32 ? tiles<Floats<float>> : tiles<Floats<double>>;
}

}  // namespace retape::kernel::cpu::gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace retape::kernel::cpu::gemm {

const Tiles& tiles_for(Dtype dtype) { return RETAPE_FOR_TARGET(choose_tiles)(dtype); }

}  // namespace retape::kernel::cpu::gemm
#endif
