// RMSprop, Adagrad and Adadelta.

#include "core/fail.h"
#include "ops/complex/pairs.h"
#include "optim/settings.h"
#include "optim/update.h"
#include "retape/ops/elementwise.h"

namespace retape::optim {

RMSprop::RMSprop(Params params, const RMSpropOptions& options) : Optimizer("RMSprop") {
  add_param_group(std::move(params), options);
}

void RMSprop::add_param_group(Params params, const RMSpropOptions& options) {
  add_group(checked("RMSprop", {std::move(params),
                                {{"lr", options.lr},
                                 {"alpha", options.alpha},
                                 {"eps", options.eps},
                                 {"weight_decay", options.weight_decay},
                                 {"momentum", options.momentum},
                                 {"centered", options.centered},
                                 {"maximize", options.maximize}}}));
}

void RMSprop::update(const ParamGroup& group, const std::vector<Tensor>& parameters) {
  const Update update(group, parameters);
  const Tensor lr = update.setting("lr");
  const Tensor rate = update.one_minus("alpha");
  const Tensor eps = update.setting("eps");
  const Tensor momentum = update.setting("momentum");
  for (const Tensor& parameter : parameters) {
    update.count(kept(parameter, "step"));
    const Tensor grad = update.gradient_of(parameter);
    Tensor second_moment = update.average(kept(parameter, "square_avg"), square(grad), rate);
    if (is_set(group["centered"])) {
      const Tensor mean = update.average(kept(parameter, "grad_avg"), grad, rate);
      // Rounding can take the variance of a steady gradient below zero.
      second_moment = maximum(second_moment - square(mean), 0);
    }
    Tensor direction = grad / (sqrt(second_moment) + eps);
    if (is_set(group["momentum"])) {
      const Tensor buffer = as_pairs(kept(parameter, "momentum_buffer"));
      direction = update.store_moment(buffer, addcmul(direction, momentum, buffer));
    }
    update.descend(parameter, lr * direction);
  }
}

Adagrad::Adagrad(Params params, const AdagradOptions& options) : Optimizer("Adagrad") {
  add_param_group(std::move(params), options);
}

void Adagrad::add_param_group(Params params, const AdagradOptions& options) {
  add_group(checked("Adagrad", {std::move(params),
                                {{"lr", options.lr},
                                 {"lr_decay", options.lr_decay},
                                 {"weight_decay", options.weight_decay},
                                 {"initial_accumulator_value", options.initial_accumulator_value},
                                 {"eps", options.eps},
                                 {"maximize", options.maximize}}}));
}

void Adagrad::update(const ParamGroup& group, const std::vector<Tensor>& parameters) {
  const Update update(group, parameters);
  const Tensor lr = update.setting("lr");
  const Tensor eps = update.setting("eps");
  for (const Tensor& parameter : parameters) {
    const Tensor step = kept(parameter, "step");
    const Tensor rate = is_set(group["lr_decay"])
                            ? lr / (1 + step * as_data(group["lr_decay"])).to(lr.dtype())
                            : lr;
    update.count(step);
    const Tensor grad = update.gradient_of(parameter);
    const Tensor sum = as_pairs(kept(parameter, "sum", group["initial_accumulator_value"]));
    const Tensor total = update.store(sum, addcmul(sum, grad, grad));
    update.descend(parameter, rate * (grad / (sqrt(total) + eps)));
  }
}

Adadelta::Adadelta(Params params, const AdadeltaOptions& options) : Optimizer("Adadelta") {
  add_param_group(std::move(params), options);
}

void Adadelta::add_param_group(Params params, const AdadeltaOptions& options) {
  if (options.rho > 1) fail<ValueError>("Adadelta: rho must be 1 or less, but it is ", options.rho);
  add_group(checked("Adadelta", {std::move(params),
                                 {{"lr", options.lr},
                                  {"rho", options.rho},
                                  {"eps", options.eps},
                                  {"weight_decay", options.weight_decay},
                                  {"maximize", options.maximize}}}));
}

void Adadelta::update(const ParamGroup& group, const std::vector<Tensor>& parameters) {
  const Update update(group, parameters);
  const Tensor lr = update.setting("lr");
  const Tensor rate = update.one_minus("rho");
  const Tensor eps = update.setting("eps");
  for (const Tensor& parameter : parameters) {
    update.count(kept(parameter, "step"));
    const Tensor grad = update.gradient_of(parameter);
    const Tensor second_moment = update.average(kept(parameter, "square_avg"), square(grad), rate);
    const Tensor acc_delta = as_pairs(kept(parameter, "acc_delta"));
    const Tensor delta = sqrt((acc_delta + eps) / (second_moment + eps)) * grad;
    update.average(acc_delta, square(delta), rate);
    update.descend(parameter, lr * delta);
  }
}

}  // namespace retape::optim
