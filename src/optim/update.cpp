#include "optim/update.h"

#include "core/devices.h"
#include "core/dtypes.h"
#include "ops/complex/pairs.h"
#include "ops/precision.h"
#include "ops/require.h"
#include "optim/settings.h"
#include "retape/ops/elementwise.h"

namespace retape::optim {

Update::Update(const ParamGroup& group, const std::vector<Tensor>& parameters, Decay decay)
    : group_(group),
      dtype_(computing_dtype(real_dtype(parameters[0].dtype()))),
      decay_(decay != Decay::none && is_set(group["weight_decay"]) ? decay : Decay::none) {
  if (decay_ != Decay::none) decay_factor_ = setting("weight_decay");
  if (decay_ == Decay::decoupled) decay_factor_ = decay_factor_ * setting("lr");
  if (is_gpu(parameters[0].device())) checks_passed_ = checks_have_passed(parameters[0].device());
}

Tensor Update::setting(std::string_view name) const { return rounded(as_data(group_[name])); }

Tensor Update::one_minus(std::string_view name) const { return rounded(1 - as_data(group_[name])); }

Tensor Update::gradient_of(const Tensor& parameter) const {
  const Tensor own = widened(as_pairs(parameter.grad()));
  const Tensor grad = is_set(group_["maximize"]) ? -own : own;
  return decay_ == Decay::coupled ? addcmul(grad, decay_factor_, as_pairs(parameter)) : grad;
}

void Update::descend(const Tensor& parameter, Tensor change) const {
  if (decay_ == Decay::decoupled) change = addcmul(change, decay_factor_, as_pairs(parameter));
  as_pairs(parameter).sub_(checks_passed_.defined() ? where(checks_passed_, change, 0) : change);
}

const Tensor& Update::count(const Tensor& step) const {
  return checks_passed_.defined() ? step.add_(checks_passed_) : step.add_(1);
}

Tensor Update::store(const Tensor& state, Tensor value) const {
  state.copy_(checks_passed_.defined() ? where(checks_passed_, value, state) : value);
  return value;
}

Tensor Update::store_moment(const Tensor& moment, const Tensor& value) const {
  return store(moment, where(abs(value) < limits_of(dtype_).tiny, 0, value));
}

Tensor Update::average(const Tensor& moment, const Tensor& value, const Tensor& rate) const {
  const Tensor pairs = as_pairs(moment);
  return store_moment(pairs, lerp(pairs, value, rate));
}

ParamGroup checked(std::string_view optimizer, ParamGroup group) {
  for (const auto& [name, value] : group.settings()) {
    if (name.starts_with("ns_coefficient")) continue;
    check_setting(optimizer, name, value, name.starts_with("beta") ? 1 : INFINITY);
  }
  return group;
}

}  // namespace retape::optim
