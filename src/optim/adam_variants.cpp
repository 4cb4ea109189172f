// RAdam, NAdam, Adamax and SparseAdam. What follows from the count of steps is in float64.

#include "core/dtypes.h"
#include "core/fail.h"
#include "ops/complex/pairs.h"
#include "optim/settings.h"
#include "optim/update.h"
#include "retape/ops.h"

namespace retape::optim {
namespace {

Decay decay_of(const ParamGroup& group) {
  return is_set(group["decoupled_weight_decay"]) ? Decay::decoupled : Decay::coupled;
}

// 1 - beta^step, the bias of a moving average that began at zero.
Tensor bias_correction(const Cell<double>& beta, const Tensor& step) {
  return 1 - pow(as_data(beta), step);
}

}  // namespace

RAdam::RAdam(Params params, const RAdamOptions& options) : Optimizer("RAdam") {
  add_param_group(std::move(params), options);
}

void RAdam::add_param_group(Params params, const RAdamOptions& options) {
  add_group(checked("RAdam", {std::move(params),
                              {{"lr", options.lr},
                               {"beta1", options.betas[0]},
                               {"beta2", options.betas[1]},
                               {"eps", options.eps},
                               {"weight_decay", options.weight_decay},
                               {"decoupled_weight_decay", options.decoupled_weight_decay},
                               {"maximize", options.maximize}}}));
}

void RAdam::update(const ParamGroup& group, const std::vector<Tensor>& parameters) {
  const Update update(group, parameters, decay_of(group));
  const Tensor rate1 = update.one_minus("beta1");
  const Tensor rate2 = update.one_minus("beta2");
  const Tensor eps = update.setting("eps");
  // The length of the equivalent simple moving average: its limit here, and its current value
  // below.
  const Tensor longest = 2 / (1 - as_data(group["beta2"])) - 1;
  for (const Tensor& parameter : parameters) {
    const Tensor step = update.count(kept(parameter, "step"));
    const Tensor grad = update.gradient_of(parameter);
    const Tensor mean = update.average(kept(parameter, "exp_avg"), grad, rate1);
    const Tensor second_moment = update.average(kept(parameter, "exp_avg_sq"), square(grad), rate2);

    const Tensor correction = bias_correction(group["beta2"], step);
    const Tensor length = longest - 2 * step * (1 - correction) / correction;
    const Tensor is_trusted = length > 5;
    const Tensor rectifier =
        (length - 4) * (length - 2) * longest / ((longest - 4) * (longest - 2) * length);
    const Tensor rate = as_data(group.lr) / bias_correction(group["beta1"], step) *
                        sqrt(where(is_trusted, rectifier * correction, 1));
    update.descend(parameter,
                   update.rounded(rate) * mean / where(is_trusted, sqrt(second_moment) + eps, 1));
  }
}

NAdam::NAdam(Params params, const NAdamOptions& options) : Optimizer("NAdam") {
  add_param_group(std::move(params), options);
}

void NAdam::add_param_group(Params params, const NAdamOptions& options) {
  add_group(checked("NAdam", {std::move(params),
                              {{"lr", options.lr},
                               {"beta1", options.betas[0]},
                               {"beta2", options.betas[1]},
                               {"eps", options.eps},
                               {"weight_decay", options.weight_decay},
                               {"momentum_decay", options.momentum_decay},
                               {"decoupled_weight_decay", options.decoupled_weight_decay},
                               {"maximize", options.maximize}}}));
}

void NAdam::update(const ParamGroup& group, const std::vector<Tensor>& parameters) {
  const Update update(group, parameters, decay_of(group));
  const Tensor rate1 = update.one_minus("beta1");
  const Tensor rate2 = update.one_minus("beta2");
  const Tensor eps = update.setting("eps");
  const Tensor lr = as_data(group.lr);
  const auto momentum_at = [&](const Tensor& step) {
    return as_data(group["beta1"]) * (1 - pow(0.96, step * as_data(group["momentum_decay"])) / 2);
  };
  for (const Tensor& parameter : parameters) {
    const Tensor step = update.count(kept(parameter, "step"));
    const Tensor now = momentum_at(step);
    const Tensor next = momentum_at(step + 1);
    const Tensor mu_product = kept(parameter, "mu_product", 1);
    const Tensor product = update.store_moment(mu_product, mu_product * now);

    const Tensor grad = update.gradient_of(parameter);
    const Tensor mean = update.average(kept(parameter, "exp_avg"), grad, rate1);
    const Tensor second_moment = update.average(kept(parameter, "exp_avg_sq"), square(grad), rate2);
    const Tensor direction = update.rounded(lr * (1 - now) / (1 - product)) * grad +
                             update.rounded(lr * next / (1 - product * next)) * mean;
    const Tensor correction = update.rounded(bias_correction(group["beta2"], step));
    update.descend(parameter, direction / (sqrt(second_moment / correction) + eps));
  }
}

Adamax::Adamax(Params params, const AdamaxOptions& options) : Optimizer("Adamax") {
  add_param_group(std::move(params), options);
}

void Adamax::add_param_group(Params params, const AdamaxOptions& options) {
  add_group(checked("Adamax", {std::move(params),
                               {{"lr", options.lr},
                                {"beta1", options.betas[0]},
                                {"beta2", options.betas[1]},
                                {"eps", options.eps},
                                {"weight_decay", options.weight_decay},
                                {"maximize", options.maximize}}}));
}

void Adamax::update(const ParamGroup& group, const std::vector<Tensor>& parameters) {
  const Update update(group, parameters);
  const Tensor rate1 = update.one_minus("beta1");
  const Tensor beta2 = update.setting("beta2");
  const Tensor eps = update.setting("eps");
  for (const Tensor& parameter : parameters) {
    const Tensor step = update.count(kept(parameter, "step"));
    const Tensor grad = update.gradient_of(parameter);
    const Tensor mean = update.average(kept(parameter, "exp_avg"), grad, rate1);
    const Tensor exp_inf = as_pairs(kept(parameter, "exp_inf"));
    const Tensor peak = update.store(exp_inf, maximum(exp_inf * beta2, abs(grad) + eps));
    const Tensor rate = as_data(group.lr) / bias_correction(group["beta1"], step);
    update.descend(parameter, update.rounded(rate) * (mean / peak));
  }
}

SparseAdam::SparseAdam(Params params, const SparseAdamOptions& options) : Optimizer("SparseAdam") {
  add_param_group(std::move(params), options);
}

void SparseAdam::add_param_group(Params params, const SparseAdamOptions& options) {
  add_group(checked("SparseAdam", {std::move(params),
                                   {{"lr", options.lr},
                                    {"beta1", options.betas[0]},
                                    {"beta2", options.betas[1]},
                                    {"eps", options.eps},
                                    {"maximize", options.maximize}}}));
}

void SparseAdam::update(const ParamGroup& group, const std::vector<Tensor>& parameters) {
  if (parameters[0].dtype() == float16) {
    fail<DtypeError>("SparseAdam: a float16 gradient can't show which rows were looked up. Use ",
                     "bfloat16 or float32.");
  }
  if (parameters[0].is_complex()) fail_on_complex("SparseAdam");
  const Update update(group, parameters, Decay::none);
  const Tensor rate1 = update.one_minus("beta1");
  const Tensor rate2 = update.one_minus("beta2");
  const Tensor eps = update.setting("eps");
  for (const Tensor& parameter : parameters) {
    const Tensor step = update.count(kept(parameter, "step"));
    const Tensor grad = update.gradient_of(parameter);
    Tensor is_used = grad != 0;
    for (int64_t axis = 1; axis < grad.dim(); ++axis)
      is_used = any(is_used, axis, {.keepdim = true});
    const auto follow = [&](const Tensor& moment, const Tensor& value, const Tensor& rate) {
      return update.store_moment(moment, where(is_used, lerp(moment, value, rate), moment));
    };
    const Tensor mean = follow(kept(parameter, "exp_avg"), grad, rate1);
    const Tensor second_moment = follow(kept(parameter, "exp_avg_sq"), square(grad), rate2);
    const Tensor rate = as_data(group.lr) * sqrt(bias_correction(group["beta2"], step)) /
                        bias_correction(group["beta1"], step);
    update.descend(parameter,
                   where(is_used, update.rounded(rate) * (mean / (sqrt(second_moment) + eps)), 0));
  }
}

}  // namespace retape::optim
