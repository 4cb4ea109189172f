#include <cmath>
#include <deque>

#include "core/fail.h"
#include "core/internals.h"
#include "dispatch/context.h"
#include "optim/schema.h"
#include "retape/amp.h"
#include "retape/autograd.h"
#include "retape/creation.h"
#include "retape/ops.h"

namespace retape::amp {
namespace {

// An optimizer whose gradients have been unscaled since the last update.
struct Unscaled {
  Cell<std::intptr_t> optimizer;
  Cell<bool> has_stepped;
  Tensor overflows;
};

void check_options(std::string_view op, const GradScalerOptions& options) {
  if (options.init_scale > 0 && std::isfinite(options.init_scale) && options.growth_factor > 1 &&
      options.backoff_factor > 0 && options.backoff_factor < 1 && options.growth_interval > 0) {
    return;
  }
  fail<ValueError>(op, ": the scale ", options.init_scale, " and growth_interval ",
                   options.growth_interval, " must be positive and finite, growth_factor ",
                   options.growth_factor, " above 1, and backoff_factor ", options.backoff_factor,
                   " between 0 and 1");
}

}  // namespace

// All that changes is in tensors and cells, so that a plan repeats the changes.
struct GradScaler::Shared {
  bool is_enabled;
  Cell<double> growth_factor;
  Cell<double> backoff_factor;
  Cell<int64_t> growth_interval;
  Tensor scale;
  Tensor good_steps;
  Cell<bool> has_scaled = false;
  // The first `unscaled_count` are in use. The rest wait for the next iteration.
  std::deque<Unscaled> unscaled = {};
  Cell<std::size_t> unscaled_count = 0;

  Unscaled* find(const void* optimizer) {
    for (std::size_t i = 0; i < unscaled_count; ++i) {
      if (unscaled[i].optimizer == reinterpret_cast<std::intptr_t>(optimizer)) return &unscaled[i];
    }
    return nullptr;
  }

  Unscaled& add(const void* optimizer) {
    const std::size_t place = unscaled_count;
    if (place == unscaled.size()) {
      const Unrecorded once;
      unscaled.emplace_back().overflows = zeros({}, {bool_, scale.device()});
    }
    unscaled_count = place + 1;
    unscaled[place].optimizer = reinterpret_cast<std::intptr_t>(optimizer);
    unscaled[place].has_stepped = false;
    return unscaled[place];
  }

  Unscaled& unscale(std::string_view op, const void* optimizer,
                    const std::vector<Tensor>& parameters) {
    if (!has_scaled) {
      fail<AutogradError>(op, ": no loss has been scaled. Call scaler.scale(loss).backward().");
    }
    const NoGrad no_grad;
    std::vector<Tensor> grads;
    for (const Tensor& parameter : parameters) {
      if (parameter.grad().defined()) grads.push_back(parameter.grad());
    }
    if (std::ranges::count(grads, float16, &Tensor::dtype) > 0) {
      fail<DtypeError>(op, ": a float16 gradient would underflow. Keep the weights in float32.");
    }
    const Tensor factor = reciprocal(scale);
    Tensor nan_if_overflow = zeros_like(factor);  // x * 0 is NaN unless x is finite.
    for (const Tensor& grad : grads) nan_if_overflow = nan_if_overflow + sum(grad.mul_(factor) * 0);
    Unscaled& added = add(optimizer);
    added.overflows.copy_(isnan(nan_if_overflow));
    return added;
  }
};

GradScaler::GradScaler(Device device, const GradScalerOptions& options) {
  block_replay("it makes a GradScaler");
  check_options("GradScaler", options);
  shared_ = std::make_shared<Shared>(Shared{
      options.enabled, options.growth_factor, options.backoff_factor, options.growth_interval,
      full({}, options.init_scale, {float32, device}), zeros({}, {int64, device})});
}

Tensor GradScaler::scale(const Tensor& loss) const {
  if (!is_enabled()) return loss;
  shared_->has_scaled = true;
  return loss * shared_->scale;
}

void GradScaler::unscale_(const void* optimizer, const std::vector<Tensor>& parameters) const {
  if (const Unscaled* known = shared_->find(optimizer)) {
    fail<AutogradError>("unscale_: ", known->has_stepped ? "step" : "unscale_",
                        " has been called for this optimizer since the last update");
  }
  shared_->unscale("unscale_", optimizer, parameters);
}

Tensor GradScaler::begin_step(const void* optimizer, const std::vector<Tensor>& parameters) const {
  Unscaled* known = shared_->find(optimizer);
  if (known && known->has_stepped) {
    fail<AutogradError>("step: it has been called for this optimizer since the last update. Call ",
                        "scaler.update() after each iteration's steps.");
  }
  if (std::ranges::none_of(parameters, [](const Tensor& p) { return p.grad().defined(); })) {
    fail<AutogradError>("step: none of the optimizer's parameters has a gradient to unscale");
  }
  if (!known) known = &shared_->unscale("step", optimizer, parameters);
  known->has_stepped = true;
  return known->overflows;
}

void GradScaler::unscale_(const optim::Optimizer& optimizer) const {
  if (is_enabled()) unscale_(Internals::shared(optimizer).get(), optimizer.parameters());
}

void GradScaler::step(optim::Optimizer& optimizer) const {
  if (!is_enabled()) return optimizer.step();
  optimizer.step_unless(begin_step(Internals::shared(optimizer).get(), optimizer.parameters()));
}

void GradScaler::update() const {
  if (!is_enabled()) return;
  Shared& own = *shared_;
  if (own.unscaled_count == 0) {
    fail<AutogradError>("update: there has been no step or unscale_ since the last update");
  }
  Tensor overflowed = own.unscaled[0].overflows;
  for (std::size_t i = 1; i < own.unscaled_count; ++i) {
    overflowed = logical_or(overflowed, own.unscaled[i].overflows);
  }
  const Tensor count = where(overflowed, 0, own.good_steps + 1);
  const Tensor is_due = count >= int64_t{own.growth_interval};
  const Tensor grown = own.scale * double{own.growth_factor};
  own.scale.copy_(where(overflowed, own.scale * double{own.backoff_factor},
                        where(logical_and(is_due, isfinite(grown)), grown, own.scale)));
  own.good_steps.copy_(where(is_due, 0, count));
  own.unscaled_count = 0;
}

void GradScaler::update(double new_scale) const {
  if (!is_enabled()) return;
  check_options("update", {.init_scale = new_scale});
  shared_->scale.fill_(new_scale);
  shared_->unscaled_count = 0;
}

double GradScaler::get_scale() const { return is_enabled() ? shared_->scale.item<double>() : 1; }
bool GradScaler::is_enabled() const { return shared_->is_enabled; }

StateTree GradScaler::state_dict() const {
  if (!is_enabled()) return StateTree::dict({});
  return {{"scale", get_scale()},
          {"growth_factor", double{shared_->growth_factor}},
          {"backoff_factor", double{shared_->backoff_factor}},
          {"growth_interval", int64_t{shared_->growth_interval}},
          {"_growth_tracker", shared_->good_steps.item<int64_t>()}};
}

void GradScaler::load_state_dict(const StateTree& state) const {
  if (!is_enabled()) return;
  if (!state.contains("scale")) {
    fail<ValueError>(
        "load_state_dict: the state has no scale. That of a disabled scaler is empty.");
  }
  // In format 1, C++ saved no settings, and the two numbers as tensors.
  const StateTree saved = optim::updated(state_dict(), state);
  const GradScalerOptions options{
      optim::number_in(saved["scale"]), saved["growth_factor"].item<double>(),
      saved["backoff_factor"].item<double>(), saved["growth_interval"].item<int64_t>()};
  const int64_t good_steps = std::llround(optim::number_in(state["_growth_tracker"]));
  check_options("load_state_dict", options);
  shared_->scale.fill_(options.init_scale);
  shared_->good_steps.fill_(good_steps);
  shared_->growth_factor = options.growth_factor;
  shared_->backoff_factor = options.backoff_factor;
  shared_->growth_interval = options.growth_interval;
}

}  // namespace retape::amp
