#include <cmath>

#include "core/dtypes.h"
#include "plan/passes/gemm_follower.h"
#include "plan/passes/passes.h"

namespace retape::plan {
namespace {

bool fold_sum(const Follower& sum) {
  if (sum.can_accumulate) {
    sum.accumulate();
    return true;
  }
  if (std::exchange(sum.gemm.has_bias, true)) return false;
  sum.merged.uses.push_back(*sum.other);
  return true;
}

bool fold_scale(const Follower& scale) {
  const Use& factor = *scale.other;
  const Value& value = scale.program.values[factor.value];
  if (value.kind != Value::Kind::constant || extent(factor).size() != 1) return false;
  if (scale.gemm.has_bias || scale.gemm.beta != 0 || scale.gemm.alpha != 1) return false;
  scale.gemm.alpha = with_real_type(factor.dtype, [&]<class T>(T) -> double {
    return reinterpret_cast<const T*>(value.address)[factor.offset];
  });
  // BLAS skips a product whose alpha is 0, and with it any NaN.
  return std::isnormal(scale.gemm.alpha);
}

}  // namespace

void fold_sums_into_gemms(Program& program) {
  merge_followers(program, [](const Follower& follower) {
    if (follower.formula == kernel::formula_of<kernel::Add>) return fold_sum(follower);
    return follower.formula == kernel::formula_of<kernel::Mul> && fold_scale(follower);
  });
}

}  // namespace retape::plan
