// Schedules for learning rates, with PyTorch's formulas and defaults. A compiled step follows them
// without a new recording; call a scheduler's `step` between its calls.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "retape/optim.h"
#include "retape/state_tree.h"

namespace retape::optim::lr_scheduler {

/// The base of schedules. Its constructor sets the rates for epoch 0. A copy shares the schedule
/// and its position.
class LRScheduler {
 public:
  /// Goes on to the next epoch. An epoch is whatever lies between two calls.
  void step();

  int64_t last_epoch() const;
  /// The rate that it last gave each group.
  const std::vector<double>& get_last_lr() const;

  /// Its settings and position, as Python has them. The rates are in the optimizer's state.
  StateTree state_dict() const;
  /// Takes the settings too. If the state doesn't fit, it throws and changes nothing.
  void load_state_dict(const StateTree& state);

 protected:
  /// Sets a group's rate for an epoch. `index` is the group's place in the optimizer.
  using Rule = std::function<void(ParamGroup& group, std::size_t index, int64_t epoch)>;

  /// A rule that reads its settings from a dict, which is saved and loaded with the position.
  using RuleWithSettings = std::function<void(ParamGroup& group, std::size_t index, int64_t epoch,
                                              const StateTree& settings)>;

  LRScheduler(const Optimizer& optimizer, Rule rule);
  LRScheduler(const Optimizer& optimizer, StateTree settings, RuleWithSettings rule);

 private:
  friend detail::Internals;

  /// Whether its epochs are meant to be batches.
  bool counts_batches() const;

  friend class ChainedScheduler;
  friend class CyclicLR;
  friend class OneCycleLR;
  friend class SequentialLR;

  struct Shared;
  std::shared_ptr<Shared> shared_;
};

struct StepLROptions {
  double gamma = 0.1;
};

/// Multiplies the rates by gamma every `step_size` epochs.
class StepLR : public LRScheduler {
 public:
  StepLR(const Optimizer& optimizer, int64_t step_size, const StepLROptions& options = {});
};

/// Multiplies the rates by gamma at each of the milestones.
class MultiStepLR : public LRScheduler {
 public:
  MultiStepLR(const Optimizer& optimizer, const std::vector<int64_t>& milestones,
              const StepLROptions& options = {});
};

/// Multiplies the rates by gamma every epoch.
class ExponentialLR : public LRScheduler {
 public:
  ExponentialLR(const Optimizer& optimizer, double gamma);
};

struct ConstantLROptions {
  double factor = 1.0 / 3;
  int64_t total_iters = 5;
};

/// Scales the rates by a factor for the first `total_iters` epochs.
class ConstantLR : public LRScheduler {
 public:
  explicit ConstantLR(const Optimizer& optimizer, const ConstantLROptions& options = {});
};

struct LinearLROptions {
  double start_factor = 1.0 / 3;
  double end_factor = 1;
  int64_t total_iters = 5;
};

/// Scales the rates by a factor that moves in a line for `total_iters` epochs, and then stays.
class LinearLR : public LRScheduler {
 public:
  explicit LinearLR(const Optimizer& optimizer, const LinearLROptions& options = {});
};

struct CosineAnnealingLROptions {
  double eta_min = 0;
};

/// Lowers the rates to `eta_min` in `T_max` epochs, along half a cosine wave.
class CosineAnnealingLR : public LRScheduler {
 public:
  CosineAnnealingLR(const Optimizer& optimizer, int64_t T_max,
                    const CosineAnnealingLROptions& options = {});
};

struct PolynomialLROptions {
  int64_t total_iters = 5;
  double power = 1;
};

/// Scales the rates by (1 - epoch / total_iters)^power, until they are zero.
class PolynomialLR : public LRScheduler {
 public:
  explicit PolynomialLR(const Optimizer& optimizer, const PolynomialLROptions& options = {});
};

struct CosineAnnealingWarmRestartsOptions {
  int64_t T_mult = 1;  ///< Each period is this many times as long as the one before.
  double eta_min = 0;
};

/// Lowers the rates along half a cosine wave of `T_0` epochs, and then starts again.
class CosineAnnealingWarmRestarts : public LRScheduler {
 public:
  CosineAnnealingWarmRestarts(const Optimizer& optimizer, int64_t T_0,
                              const CosineAnnealingWarmRestartsOptions& options = {});
};

struct CyclicLROptions {
  int64_t step_size_up = 2000;
  std::optional<int64_t> step_size_down = {};  ///< By default the same.
  /// "triangular2" halves the height with each cycle, and "exp_range" scales it by gamma^step.
  std::string mode = "triangular";
  double gamma = 1;
  bool cycle_momentum = true;  ///< Move the momentum, or beta1, against the rate.
  double base_momentum = 0.8;
  double max_momentum = 0.9;
};

/// Moves the rates from `base_lr` to `max_lr` and back, again and again. Step it every batch.
class CyclicLR : public LRScheduler {
 public:
  CyclicLR(const Optimizer& optimizer, double base_lr, double max_lr,
           const CyclicLROptions& options = {});
};

/// The initial rates times a function of the epoch: one for all groups, or one for each.
class LambdaLR : public LRScheduler {
 public:
  using Factor = std::function<double(int64_t epoch)>;

  LambdaLR(const Optimizer& optimizer, const Factor& lr_lambda);
  LambdaLR(const Optimizer& optimizer, const std::vector<Factor>& lr_lambdas);
};

struct OneCycleLROptions {
  double pct_start = 0.3;               ///< The share of the steps in which the rate rises.
  std::string anneal_strategy = "cos";  ///< Or "linear".
  bool cycle_momentum = true;           ///< Move the momentum, or beta1, against the rate.
  double base_momentum = 0.85;
  double max_momentum = 0.95;
  double div_factor = 25;         ///< The peak over the first rate.
  double final_div_factor = 1e4;  ///< The first rate over the last.
  bool three_phase = false;       ///< Return to the first rate before the final fall.
};

/// Raises the rates to `max_lr` and lowers them far below where they began. Step it every batch.
class OneCycleLR : public LRScheduler {
 public:
  OneCycleLR(const Optimizer& optimizer, double max_lr, int64_t total_steps,
             const OneCycleLROptions& options = {});
  /// With a peak for each group.
  OneCycleLR(const Optimizer& optimizer, const std::vector<double>& max_lr, int64_t total_steps,
             const OneCycleLROptions& options = {});
};

/// Hands over from one scheduler to the next at each milestone. Each starts from the initial rates.
class SequentialLR : public LRScheduler {
 public:
  SequentialLR(const Optimizer& optimizer, const std::vector<LRScheduler>& schedulers,
               const std::vector<int64_t>& milestones);
};

/// Steps all its schedulers, one after the other.
class ChainedScheduler : public LRScheduler {
 public:
  ChainedScheduler(const Optimizer& optimizer, const std::vector<LRScheduler>& schedulers);
};

struct ReduceLROnPlateauOptions {
  std::string mode = "min";  ///< Or "max", if a higher metric is better.
  double factor = 0.1;
  int64_t patience = 10;               ///< The epochs without improvement that it lets pass.
  double threshold = 1e-4;             ///< The least change that counts as an improvement.
  std::string threshold_mode = "rel";  ///< "rel" for a share of the best so far, or "abs".
  int64_t cooldown = 0;                ///< The epochs after a reduction that it ignores.
  double min_lr = 0;
  double eps = 1e-8;  ///< A smaller change is not made.
};

/// Multiplies the rates by a factor when a metric has stopped improving. A copy shares the state.
class ReduceLROnPlateau {
 public:
  explicit ReduceLROnPlateau(const Optimizer& optimizer,
                             const ReduceLROnPlateauOptions& options = {});

  void step(double metric);
  std::vector<double> get_last_lr() const;

  StateTree state_dict() const;
  void load_state_dict(const StateTree& state);

  const ReduceLROnPlateauOptions& options() const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace retape::optim::lr_scheduler
