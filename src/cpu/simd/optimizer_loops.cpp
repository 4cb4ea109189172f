#include "cpu/simd/optimizer_loops.h"

#include "cpu/simd/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/optimizer_loops.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vocabulary-inl.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::HWY_NAMESPACE {
namespace {

template <class T>
HWY_INLINE bool in_all_lanes(Mask<T> condition) {
  return hn::AllTrue(typename Pack<T>::Tag{}, condition.raw);
}

#include "kernel/formulas/optimizer-inl.h"

template <class T>
using Arrays = std::array<T*, AdamStep::peak + 1>;

// One pack of each of a parameter's operands.
template <class T>
struct Elements {
  const Arrays<T>& arrays;
  int64_t first;
  int64_t width;

  HWY_INLINE Pack<T> load(int place) const { return Pack<T>::load(arrays[place] + first, width); }
  HWY_INLINE void store(Pack<T> values, int place) const {
    values.store(arrays[place] + first, width);
  }
};

template <class Step, class T>
HWY_FLATTEN void update(const Step& step, Pointers tensors, Range elements) {
  // A copy, which no store can alias.
  Arrays<T> arrays{};
  const int count = step.options.operands_per_parameter();
  for (int place = 0; place < std::ssize(arrays); ++place) {
    if (place < count) arrays[place] = static_cast<T*>(tensors[place]);
  }
  const Update<Step, T, Pack<T>> rule(step);
  for_each_pack<T>(elements.size(), [&](int64_t offset, int64_t width) RETAPE_INLINE_LAMBDA {
    rule(Elements<T>{arrays, elements.begin + offset, width});
  });
}

OptimizerLoop<SgdStep> find_sgd_loop(Dtype dtype) {
  return dtype == float32 ? update<SgdStep, float> : update<SgdStep, double>;
}

OptimizerLoop<AdamStep> find_adam_loop(Dtype dtype) {
  return dtype == float32 ? update<AdamStep, float> : update<AdamStep, double>;
}

}  // namespace
}  // namespace retape::kernel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace retape::kernel::cpu {

OptimizerLoop<SgdStep> sgd_loop(Dtype dtype) { return RETAPE_FOR_TARGET(find_sgd_loop)(dtype); }
OptimizerLoop<AdamStep> adam_loop(Dtype dtype) { return RETAPE_FOR_TARGET(find_adam_loop)(dtype); }

}  // namespace retape::kernel::cpu
#endif
