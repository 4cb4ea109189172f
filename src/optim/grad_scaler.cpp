#include <cmath>
#include <map>

#include "core/fail.h"
#include "dispatch/context.h"
#include "ops/precision.h"
#include "retape/amp.h"
#include "retape/autograd.h"
#include "retape/creation.h"
#include "retape/ops.h"

namespace retape::amp {

// All that changes from step to step is in tensors, so that no plan depends on it.
struct GradScaler::Shared {
  GradScalerOptions options;
  Tensor scale;
  Tensor good_steps;
  Tensor overflowed;  // Since the last update.
  // The verdicts of `unscale_` that wait for their step, by the optimizer's groups.
  std::map<const void*, Tensor> unscaled = {};
};

GradScaler::GradScaler(Device device, const GradScalerOptions& options) {
  refuse_to_record("making a GradScaler", "Make it before the call.");
  if (!(options.init_scale > 0 && options.growth_factor > 1 && options.backoff_factor > 0 &&
        options.backoff_factor < 1 && options.growth_interval > 0)) {
    fail<ValueError>("GradScaler: init_scale ", options.init_scale, " and growth_interval ",
                     options.growth_interval, " must be positive, growth_factor ",
                     options.growth_factor, " above 1, and backoff_factor ", options.backoff_factor,
                     " between 0 and 1");
  }
  shared_ =
      std::make_shared<Shared>(Shared{options, full({}, options.init_scale, {float32, device}),
                                      zeros({}, {int64, device}), zeros({}, {bool_, device})});
}

Tensor GradScaler::scale(const Tensor& loss) const {
  return is_enabled() ? loss * shared_->scale : loss;
}

Tensor GradScaler::unscale(const std::vector<Tensor>& parameters) const {
  const NoGrad no_grad;
  std::vector<Tensor> grads;
  for (const Tensor& parameter : parameters) {
    if (parameter.grad().defined()) grads.push_back(parameter.grad());
  }
  if (std::ranges::count(grads, float16, &Tensor::dtype) > 0) {
    fail<DtypeError>("unscale_: a float16 gradient would underflow. Keep the weights in float32.");
  }
  const Tensor factor = reciprocal(shared_->scale);
  Tensor poison = zeros_like(factor);  // x * 0 is NaN unless x is finite.
  for (const Tensor& grad : grads) poison = poison + sum(grad.mul_(factor) * 0);
  Tensor overflows = isnan(poison);
  shared_->overflowed.copy_(logical_or(shared_->overflowed, overflows));
  return overflows;
}

void GradScaler::unscale_(const optim::Optimizer& optimizer) const {
  if (!is_enabled()) return;
  if (shared_->unscaled.contains(&optimizer.param_groups())) {
    fail<AutogradError>("unscale_: it has been called for this optimizer since its last step");
  }
  const Tensor overflows = unscale(optimizer.parameters());
  shared_->unscaled[&optimizer.param_groups()] = overflows;
}

void GradScaler::step(optim::Optimizer& optimizer) const {
  if (!is_enabled()) return optimizer.step();
  const auto early = shared_->unscaled.extract(&optimizer.param_groups());
  optimizer.step_unless(early ? early.mapped() : unscale(optimizer.parameters()));
}

void GradScaler::update() const {
  if (!is_enabled()) return;
  auto& [options, scale, good_steps, overflowed, unscaled] = *shared_;
  const Tensor count = where(overflowed, 0, good_steps + 1);
  const Tensor is_due = count >= options.growth_interval;
  const Tensor grown = scale * options.growth_factor;
  scale.copy_(where(overflowed, scale * options.backoff_factor,
                    where(logical_and(is_due, isfinite(grown)), grown, scale)));
  good_steps.copy_(where(is_due, 0, count));
  overflowed.zero_();
  unscaled.clear();
}

double GradScaler::get_scale() const { return is_enabled() ? shared_->scale.item<double>() : 1; }
bool GradScaler::is_enabled() const { return shared_->options.enabled; }

StateDict GradScaler::state_dict() const {
  StateDict state;
  state["scale"] = shared_->scale.clone();
  state["_growth_tracker"] = shared_->good_steps.clone();
  return state;
}

void GradScaler::load_state_dict(const StateDict& state) const {
  const auto scale = state.at("scale").item<double>();
  const auto good_steps = state.at("_growth_tracker").item<int64_t>();
  if (!(scale > 0 && std::isfinite(scale))) {
    fail<ValueError>("load_state_dict: the scale must be positive and finite, not ", scale);
  }
  shared_->scale.fill_(scale);
  shared_->good_steps.fill_(good_steps);
}

}  // namespace retape::amp
