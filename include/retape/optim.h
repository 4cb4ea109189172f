// Optimizers, with PyTorch's formulas and defaults. Each updates all parameters in one kernel.
#pragma once

#include <array>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "retape/cell.h"
#include "retape/state_dict.h"
#include "retape/tensor.h"

namespace retape::optim {

/// Parameters with settings of their own. A change takes effect at the next step, compiled or not.
class ParamGroup {
 public:
  using Settings = std::vector<std::pair<std::string, Cell<double>>>;

  /// One of the settings must be "lr".
  ParamGroup(std::vector<Tensor> params, Settings settings);

  /// A setting, by its name in the options. The betas are "beta1" and "beta2", and a flag is 0
  /// or 1.
  Cell<double>& operator[](std::string_view name);
  const Cell<double>& operator[](std::string_view name) const;
  const Settings& settings() const { return settings_; }

 private:
  Settings settings_;

 public:
  std::vector<Tensor> params;
  Cell<double> lr;
};

/// A copy shares the groups and the state.
class Optimizer {
 public:
  virtual ~Optimizer() = default;

  /// Updates each parameter that has a gradient.
  void step();
  void zero_grad(bool set_to_none = true) const;

  std::deque<ParamGroup>& param_groups() const;

  /// What is kept for a parameter, such as "exp_avg" and "step". It is empty before the first step.
  StateDict state(const Tensor& parameter) const;
  /// Replaces that with copies of `state`'s tensors. An empty one starts the parameter afresh.
  void set_state(const Tensor& parameter, const StateDict& state);

  /// State and settings, as "state.0.exp_avg" and "param_groups.0.lr". The state is not copied.
  StateDict state_dict() const;
  /// Copies them in. If anything doesn't fit, it throws and changes nothing.
  void load_state_dict(const StateDict& state);

 protected:
  explicit Optimizer(std::string name);

  /// Throws unless the parameters are leaves that no other group has.
  void add_group(ParamGroup group);

  /// The tensor that is kept for `parameter` under `name`. It starts as zeros in the parameter's
  /// shape and dtype, except that "step" is a float64 scalar.
  Tensor kept(const Tensor& parameter, std::string_view name);

  /// Updates `parameters`: those of the group that have a gradient, and one dtype. Grad mode is
  /// off.
  virtual void update(const ParamGroup& group, const std::vector<Tensor>& parameters) = 0;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

struct SGDOptions {
  double lr = 1e-3;
  double momentum = 0;
  double dampening = 0;
  double weight_decay = 0;
  bool nesterov = false;
  bool maximize = false;
};

class SGD : public Optimizer {
 public:
  explicit SGD(std::vector<Tensor> params, const SGDOptions& options = {});

  /// Options that are not given have their defaults, not the values of the first group.
  void add_param_group(std::vector<Tensor> params, const SGDOptions& options);

 private:
  void update(const ParamGroup& group, const std::vector<Tensor>& parameters) override;
};

struct AdamOptions {
  double lr = 1e-3;
  std::array<double, 2> betas = {0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 0;
  bool amsgrad = false;
  bool maximize = false;
  bool decoupled_weight_decay = false;
};

class Adam : public Optimizer {
 public:
  explicit Adam(std::vector<Tensor> params, const AdamOptions& options = {});

  void add_param_group(std::vector<Tensor> params, const AdamOptions& options);

 protected:
  Adam(std::string name, std::vector<Tensor> params, const AdamOptions& options);

 private:
  void update(const ParamGroup& group, const std::vector<Tensor>& parameters) override;
};

struct AdamWOptions {
  double lr = 1e-3;
  std::array<double, 2> betas = {0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 1e-2;
  bool amsgrad = false;
  bool maximize = false;
};

/// Adam whose weight decay shrinks the parameters directly, and stays out of the moments.
class AdamW : public Adam {
 public:
  explicit AdamW(std::vector<Tensor> params, const AdamWOptions& options = {});

  void add_param_group(std::vector<Tensor> params, const AdamWOptions& options);
};

}  // namespace retape::optim
