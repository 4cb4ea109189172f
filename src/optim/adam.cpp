#include "optim/fused_update.h"
#include "optim/update.h"

namespace retape::optim {
namespace {

AdamOptions decoupled(const AdamWOptions& options) {
  return {options.lr,      options.betas,    options.eps, options.weight_decay,
          options.amsgrad, options.maximize, true};
}

}  // namespace

Adam::Adam(Params params, const AdamOptions& options) : Adam("Adam", std::move(params), options) {}

Adam::Adam(std::string name, Params params, const AdamOptions& options)
    : Optimizer(std::move(name)) {
  add_param_group(std::move(params), options);
}

void Adam::add_param_group(Params params, const AdamOptions& options) {
  const std::string_view name = options.decoupled_weight_decay ? "AdamW" : "Adam";
  add_group(checked(name, {std::move(params),
                           {{"lr", options.lr},
                            {"beta1", options.betas[0]},
                            {"beta2", options.betas[1]},
                            {"eps", options.eps},
                            {"weight_decay", options.weight_decay},
                            {"amsgrad", options.amsgrad},
                            {"maximize", options.maximize},
                            {"decoupled_weight_decay", options.decoupled_weight_decay}}}));
}

void Adam::update(const ParamGroup& group, const std::vector<Tensor>& parameters) {
  const kernel::Adam adam{.decoupled_weight_decay = is_set(group["decoupled_weight_decay"]),
                          .amsgrad = is_set(group["amsgrad"]),
                          .maximize = is_set(group["maximize"])};
  FusedUpdate fused("adam", adam, group, {"lr", "beta1", "beta2", "eps", "weight_decay"});
  for (const Tensor& parameter : parameters) {
    fused.add_parameter(parameter);
    fused.add_state(kept(parameter, "exp_avg"));
    fused.add_state(kept(parameter, "exp_avg_sq"));
    if (adam.amsgrad) fused.add_state(kept(parameter, "max_exp_avg_sq"));
    fused.add_state(kept(parameter, "step"));
  }
  fused.run();
}

AdamW::AdamW(Params params, const AdamWOptions& options)
    : Adam("AdamW", std::move(params), decoupled(options)) {}

void AdamW::add_param_group(Params params, const AdamWOptions& options) {
  Adam::add_param_group(std::move(params), decoupled(options));
}

}  // namespace retape::optim
