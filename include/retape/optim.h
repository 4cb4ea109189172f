// Optimizers, with PyTorch's formulas and defaults.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "retape/cell.h"
#include "retape/state_tree.h"
#include "retape/tensor.h"

namespace retape::optim {

/// What an optimizer trains: `model.parameters()`, or `model.named_parameters()` to have a saved
/// state matched by name.
struct Params : std::vector<Tensor> {
  using vector::vector;
  Params(std::vector<Tensor> tensors) : vector(std::move(tensors)) {}
  Params(const StateDict& named);

  std::vector<std::string> names;
};

/// Parameters with settings of their own. A change takes effect at the next step, compiled or not.
class ParamGroup {
 public:
  using Settings = std::vector<std::pair<std::string, Cell<double>>>;

  /// One of the settings must be "lr".
  ParamGroup(Params params, Settings settings);

  /// A setting, by its name in the options. The betas are "beta1" and "beta2", and a flag is 0
  /// or 1.
  Cell<double>& operator[](std::string_view name);
  const Cell<double>& operator[](std::string_view name) const;
  /// The present value of each setting.
  std::vector<std::pair<std::string, double>> settings() const;

  /// Empty, or a name for each parameter.
  std::vector<std::string> param_names;
  std::vector<Tensor> params;
  Cell<double> lr;
  /// The rate that the first scheduler found, from which all schedulers start.
  std::optional<double> initial_lr;
  /// Whatever else is saved with the group, such as the "max_lr" of a schedule.
  std::map<std::string, StateTree> extras;

 private:
  Settings other_settings_;
};

struct OptimizerState;

/// The base of optimizers. A copy shares the groups and the state.
class Optimizer {
 public:
  virtual ~Optimizer() = default;

  /// Updates each parameter that has a gradient.
  void step();
  /// First calls `closure`, which computes the gradients and returns the loss. Returns that loss.
  virtual Tensor step(const std::function<Tensor()>& closure);
  /// `step`, unless the bool scalar is true. A compiled step can do this, where it can't branch.
  void step_unless(const Tensor& skips);
  /// Drops the gradients of all parameters, or with false fills them with zeros.
  void zero_grad(bool set_to_none = true) const;

  std::deque<ParamGroup>& param_groups() const;
  /// The parameters of all groups.
  std::vector<Tensor> parameters() const;

  /// What is kept for a parameter, such as "exp_avg" and "step". It is empty before the first step.
  StateDict state(const Tensor& parameter) const;
  /// Replaces that with copies of `state`'s tensors. An empty one starts the parameter afresh.
  void set_state(const Tensor& parameter, const StateDict& state);

  /// PyTorch's nested form, which Python shares: `["state"][0]["exp_avg"]` and
  /// `["param_groups"][0]["lr"]`. The state is not copied.
  StateTree state_dict() const;
  /// Copies state and settings in, by name if both sides have the same names, and else by position.
  /// If anything doesn't fit, it lists every mismatch and changes nothing.
  void load_state_dict(const StateTree& state);

 protected:
  explicit Optimizer(std::string name);

  /// Throws unless the parameters are leaves that no other group has.
  void add_group(ParamGroup group);

  /// The tensor that is kept for `parameter` under `name`. It starts as `initial` in the
  /// parameter's shape and dtype, but float32 for 16-bit floats. "step" and "mu_product" are
  /// float64 scalars.
  Tensor kept(const Tensor& parameter, std::string_view name, double initial = 0);
  /// Keeps these very tensors for `parameter`, in place of what it had.
  void keep(const Tensor& parameter, const StateDict& state);

  /// Copies of `state`, to be kept for `parameter`. It adds to `faults` what doesn't fit.
  virtual StateDict adopt(const Tensor& parameter, const StateDict& state,
                          std::vector<std::string>& faults) const;

  /// Updates `parameters`: those of the group that have a gradient, and one dtype. Grad mode is
  /// off.
  virtual void update(const ParamGroup& group, const std::vector<Tensor>& parameters) = 0;

 private:
  friend detail::Internals;

  std::shared_ptr<OptimizerState> shared_;
};

struct SGDOptions {
  double lr = 1e-3;
  double momentum = 0;
  double dampening = 0;
  double weight_decay = 0;
  bool nesterov = false;
  bool maximize = false;
};

/// Stochastic gradient descent, with optional momentum. One kernel updates all parameters.
class SGD : public Optimizer {
 public:
  explicit SGD(Params params, const SGDOptions& options = {});

  /// Options that are not given have their defaults, not the values of the first group.
  void add_param_group(Params params, const SGDOptions& options);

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

/// Steps by the running mean of the gradients, divided by the root of that of their squares. One
/// kernel updates all parameters.
class Adam : public Optimizer {
 public:
  explicit Adam(Params params, const AdamOptions& options = {});

  void add_param_group(Params params, const AdamOptions& options);

 protected:
  Adam(std::string name, Params params, const AdamOptions& options);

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
  explicit AdamW(Params params, const AdamWOptions& options = {});

  void add_param_group(Params params, const AdamWOptions& options);
};

struct RMSpropOptions {
  double lr = 1e-2;
  double alpha = 0.99;
  double eps = 1e-8;
  double weight_decay = 0;
  double momentum = 0;
  bool centered = false;  ///< Scale by the variance, not the mean square.
  bool maximize = false;
};

/// Steps divided by the root of a running mean of squared gradients.
class RMSprop : public Optimizer {
 public:
  explicit RMSprop(Params params, const RMSpropOptions& options = {});

  void add_param_group(Params params, const RMSpropOptions& options);

 private:
  void update(const ParamGroup& group, const std::vector<Tensor>& parameters) override;
};

struct AdagradOptions {
  double lr = 1e-2;
  double lr_decay = 0;
  double weight_decay = 0;
  double initial_accumulator_value = 0;
  double eps = 1e-10;
  bool maximize = false;
};

/// Steps divided by the root of the sum of all squared gradients so far.
class Adagrad : public Optimizer {
 public:
  explicit Adagrad(Params params, const AdagradOptions& options = {});

  void add_param_group(Params params, const AdagradOptions& options);

 private:
  void update(const ParamGroup& group, const std::vector<Tensor>& parameters) override;
};

struct AdadeltaOptions {
  double lr = 1;
  double rho = 0.9;
  double eps = 1e-6;
  double weight_decay = 0;
  bool maximize = false;
};

/// Steps scaled by the size of recent steps over that of recent gradients.
class Adadelta : public Optimizer {
 public:
  explicit Adadelta(Params params, const AdadeltaOptions& options = {});

  void add_param_group(Params params, const AdadeltaOptions& options);

 private:
  void update(const ParamGroup& group, const std::vector<Tensor>& parameters) override;
};

struct RAdamOptions {
  double lr = 1e-3;
  std::array<double, 2> betas = {0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 0;
  bool decoupled_weight_decay = false;
  bool maximize = false;
};

/// Adam that takes plain steps with momentum until its variance can be trusted.
class RAdam : public Optimizer {
 public:
  explicit RAdam(Params params, const RAdamOptions& options = {});

  void add_param_group(Params params, const RAdamOptions& options);

 private:
  void update(const ParamGroup& group, const std::vector<Tensor>& parameters) override;
};

struct NAdamOptions {
  double lr = 2e-3;
  std::array<double, 2> betas = {0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 0;
  double momentum_decay = 4e-3;
  bool decoupled_weight_decay = false;
  bool maximize = false;
};

/// Adam with Nesterov's momentum.
class NAdam : public Optimizer {
 public:
  explicit NAdam(Params params, const NAdamOptions& options = {});

  void add_param_group(Params params, const NAdamOptions& options);

 private:
  void update(const ParamGroup& group, const std::vector<Tensor>& parameters) override;
};

struct AdamaxOptions {
  double lr = 2e-3;
  std::array<double, 2> betas = {0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 0;
  bool maximize = false;
};

/// Adam that scales by a decaying maximum of the gradient.
class Adamax : public Optimizer {
 public:
  explicit Adamax(Params params, const AdamaxOptions& options = {});

  void add_param_group(Params params, const AdamaxOptions& options);

 private:
  void update(const ParamGroup& group, const std::vector<Tensor>& parameters) override;
};

struct SparseAdamOptions {
  double lr = 1e-3;
  std::array<double, 2> betas = {0.9, 0.999};
  double eps = 1e-8;
  bool maximize = false;
};

/// Adam for embeddings that are `sparse`: it leaves alone each row whose gradient is all zero.
class SparseAdam : public Optimizer {
 public:
  explicit SparseAdam(Params params, const SparseAdamOptions& options = {});

  void add_param_group(Params params, const SparseAdamOptions& options);

 private:
  void update(const ParamGroup& group, const std::vector<Tensor>& parameters) override;
};

/// The rate of a matrix (m, n) is scaled by sqrt(max(1, m / n)), or by 0.2 sqrt(max(m, n)).
enum class AdjustLr { original, match_rms_adamw };

struct MuonOptions {
  double lr = 1e-3;
  double weight_decay = 0.1;
  double momentum = 0.95;
  bool nesterov = true;
  std::array<double, 3> ns_coefficients = {3.4445, -4.7750, 2.0315};  ///< Of Newton-Schulz.
  double eps = 1e-7;
  int64_t ns_steps = 5;
  std::optional<AdjustLr> adjust_lr_fn = {};  ///< By default `original`.
};

/// For matrices: steps along the momentum, made nearly orthogonal in bfloat16.
class Muon : public Optimizer {
 public:
  explicit Muon(Params params, const MuonOptions& options = {});

  void add_param_group(Params params, const MuonOptions& options);

 private:
  void update(const ParamGroup& group, const std::vector<Tensor>& parameters) override;
};

enum class LineSearch { none, strong_wolfe };

struct LBFGSOptions {
  double lr = 1;
  int64_t max_iter = 20;                 ///< Iterations in one step.
  std::optional<int64_t> max_eval = {};  ///< Calls of the closure; by default 5/4 of `max_iter`.
  double tolerance_grad = 1e-7;
  double tolerance_change = 1e-9;
  int64_t history_size = 100;
  LineSearch line_search_fn = LineSearch::none;
};

/// A quasi-Newton method, for a loss without noise. It has one group, of one dtype. It branches on
/// values, so a compiled function can't take its step; the closure may be compiled.
class LBFGS : public Optimizer {
 public:
  explicit LBFGS(Params params, const LBFGSOptions& options = {});

  /// Calls `closure` many times, and returns its first loss. If that throws, the parameters and the
  /// state are as they were.
  Tensor step(const std::function<Tensor()>& closure) override;

 private:
  void update(const ParamGroup& group, const std::vector<Tensor>& parameters) override;
  StateDict adopt(const Tensor& parameter, const StateDict& state,
                  std::vector<std::string>& faults) const override;
};

}  // namespace retape::optim
