// RMSprop, Adagrad and Adadelta. They are written with ops, which a plan fuses.

#include "core/fail.h"
#include "ops/precision.h"
#include "optim/settings.h"
#include "retape/ops/elementwise.h"

namespace retape::optim {
namespace {

// A group's settings as scalars in the parameters' dtype.
class Settings {
 public:
  Settings(const ParamGroup& group, const std::vector<Tensor>& parameters)
      : group_(group), dtype_(parameters[0].dtype()) {
    if (is_set(group["weight_decay"])) weight_decay_ = (*this)["weight_decay"];
  }

  Tensor operator[](std::string_view name) const { return as_data(group_[name]).to(dtype_); }
  // The subtraction comes before the rounding, which would cost 1 - 0.9999 most of its digits.
  Tensor one_less(std::string_view name) const { return (1 - as_data(group_[name])).to(dtype_); }

  // The gradient to descend along, with the weight decay in it.
  Tensor gradient_of(const Tensor& parameter) const {
    const Tensor grad = is_set(group_["maximize"]) ? -parameter.grad() : parameter.grad();
    return weight_decay_.defined() ? addcmul(grad, weight_decay_, parameter) : grad;
  }

 private:
  const ParamGroup& group_;
  Dtype dtype_;
  Tensor weight_decay_;
};

// A moment that decays long enough turns subnormal, and would then slow every later step.
const Tensor& store(const Tensor& moment, const Tensor& value) {
  const double least = limits_of(computing_dtype(value.dtype())).tiny;
  return moment.copy_(where(abs(value) < least, 0, value));
}

ParamGroup checked(std::string_view optimizer, ParamGroup group) {
  for (const auto& [name, value] : group.settings()) check_setting(optimizer, name, value);
  return group;
}

}  // namespace

RMSprop::RMSprop(std::vector<Tensor> params, const RMSpropOptions& options) : Optimizer("RMSprop") {
  add_param_group(std::move(params), options);
}

void RMSprop::add_param_group(std::vector<Tensor> params, const RMSpropOptions& options) {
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
  const Settings settings(group, parameters);
  const Tensor lr = settings["lr"];
  const Tensor rate = settings.one_less("alpha");
  const Tensor eps = settings["eps"];
  const Tensor momentum = settings["momentum"];
  for (const Tensor& parameter : parameters) {
    kept(parameter, "step").add_(1);
    const Tensor grad = settings.gradient_of(parameter);
    const Tensor square_avg = kept(parameter, "square_avg");
    Tensor spread = store(square_avg, lerp(square_avg, square(grad), rate));
    if (is_set(group["centered"])) {
      const Tensor grad_avg = kept(parameter, "grad_avg");
      spread = spread - square(store(grad_avg, lerp(grad_avg, grad, rate)));
    }
    Tensor direction = grad / (sqrt(spread) + eps);
    if (is_set(group["momentum"])) {
      const Tensor buffer = kept(parameter, "momentum_buffer");
      direction = store(buffer, addcmul(direction, momentum, buffer));
    }
    parameter.sub_(lr * direction);
  }
}

Adagrad::Adagrad(std::vector<Tensor> params, const AdagradOptions& options) : Optimizer("Adagrad") {
  add_param_group(std::move(params), options);
}

void Adagrad::add_param_group(std::vector<Tensor> params, const AdagradOptions& options) {
  add_group(checked("Adagrad", {std::move(params),
                                {{"lr", options.lr},
                                 {"lr_decay", options.lr_decay},
                                 {"weight_decay", options.weight_decay},
                                 {"initial_accumulator_value", options.initial_accumulator_value},
                                 {"eps", options.eps},
                                 {"maximize", options.maximize}}}));
}

void Adagrad::update(const ParamGroup& group, const std::vector<Tensor>& parameters) {
  const Settings settings(group, parameters);
  const Tensor lr = settings["lr"];
  const Tensor eps = settings["eps"];
  for (const Tensor& parameter : parameters) {
    const Tensor step = kept(parameter, "step");
    const Tensor rate = is_set(group["lr_decay"])
                            ? lr / (1 + step * as_data(group["lr_decay"])).to(parameter.dtype())
                            : lr;
    step.add_(1);
    const Tensor grad = settings.gradient_of(parameter);
    const Tensor sum = kept(parameter, "sum", group["initial_accumulator_value"]);
    sum.addcmul_(grad, grad);
    parameter.sub_(rate * (grad / (sqrt(sum) + eps)));
  }
}

Adadelta::Adadelta(std::vector<Tensor> params, const AdadeltaOptions& options)
    : Optimizer("Adadelta") {
  add_param_group(std::move(params), options);
}

void Adadelta::add_param_group(std::vector<Tensor> params, const AdadeltaOptions& options) {
  if (options.rho > 1) fail<ValueError>("Adadelta: rho must be 1 or less, but it is ", options.rho);
  add_group(checked("Adadelta", {std::move(params),
                                 {{"lr", options.lr},
                                  {"rho", options.rho},
                                  {"eps", options.eps},
                                  {"weight_decay", options.weight_decay},
                                  {"maximize", options.maximize}}}));
}

void Adadelta::update(const ParamGroup& group, const std::vector<Tensor>& parameters) {
  const Settings settings(group, parameters);
  const Tensor lr = settings["lr"];
  const Tensor rate = settings.one_less("rho");
  const Tensor eps = settings["eps"];
  for (const Tensor& parameter : parameters) {
    kept(parameter, "step").add_(1);
    const Tensor grad = settings.gradient_of(parameter);
    const Tensor square_avg = kept(parameter, "square_avg");
    const Tensor acc_delta = kept(parameter, "acc_delta");
    store(square_avg, lerp(square_avg, square(grad), rate));
    const Tensor delta = sqrt((acc_delta + eps) / (square_avg + eps)) * grad;
    store(acc_delta, lerp(acc_delta, square(delta), rate));
    parameter.sub_(lr * delta);
  }
}

}  // namespace retape::optim
