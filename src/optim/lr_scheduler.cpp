#include "retape/lr_scheduler.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "dispatch/context.h"
#include "optim/schedules.h"

namespace retape::optim::lr_scheduler {
namespace {

using Groups = std::deque<ParamGroup>;

void refuse_to_record_a_step() {
  refuse_to_record("a scheduler's step", "Make it between calls; the compiled step will follow.");
}

void check_count(std::string_view what, std::size_t count, const Groups& groups) {
  if (count == groups.size()) return;
  fail<ValueError>(what, " is for ", count, " parameter groups, but the optimizer has ",
                   groups.size());
}

std::vector<double> rates_of(const Groups& groups) {
  std::vector<double> rates;
  for (const ParamGroup& group : groups) rates.push_back(group.lr);
  return rates;
}

std::string_view momentum_of(const ParamGroup& group) {
  for (const auto& [name, cell] : group.settings()) {
    if (name == "beta1" || name == "momentum") return name;
  }
  fail<ValueError>("OneCycleLR: the optimizer has no momentum. Turn cycle_momentum off.");
}

}  // namespace

// A schedule has either a rule, or stages and the milestones between them.
struct LRScheduler::Shared {
  std::shared_ptr<Groups> groups;
  Rule rule = {};
  std::vector<LRScheduler> stages = {};
  std::vector<int64_t> milestones = {};
  bool counts_batches = false;

  int64_t epoch = 0;
  std::vector<double> rates = {};

  // `next` is 0, or one more than `epoch`.
  void move_to(int64_t next) {
    refuse_to_record_a_step();
    if (stages.empty()) {
      for (std::size_t i = 0; i < groups->size(); ++i) {
        ParamGroup& group = (*groups)[i];
        if (!group.initial_lr) group.initial_lr = group.lr;
        rule(group, i, next);
      }
    } else {
      const auto passed = std::ranges::upper_bound(milestones, next) - milestones.begin();
      const int64_t elapsed = passed == 0 ? next : next - milestones[passed - 1];
      if (elapsed == 0) {
        for (ParamGroup& group : *groups) group.lr = group.initial_lr.value_or(group.lr);
      }
      stages[passed].shared_->move_to(elapsed);
    }
    epoch = next;
    rates = rates_of(*groups);
  }
};

LRScheduler::LRScheduler(const Optimizer& optimizer, Rule rule)
    : shared_(std::make_shared<Shared>(Shared{optimizer.shared_groups(), std::move(rule)})) {
  if (shared_->rule) shared_->move_to(0);
}

void LRScheduler::step() { shared_->move_to(shared_->epoch + 1); }
int64_t LRScheduler::last_epoch() const { return shared_->epoch; }
const std::vector<double>& LRScheduler::get_last_lr() const { return shared_->rates; }
bool LRScheduler::counts_batches() const { return shared_->counts_batches; }

StateTree LRScheduler::state_dict() const {
  std::vector<StateTree> initial;
  for (const ParamGroup& group : *shared_->groups) {
    initial.emplace_back(group.initial_lr.value_or(group.lr));
  }
  return {{"last_epoch", shared_->epoch},
          {"base_lrs", StateTree::list(initial)},
          {"_last_lr", StateTree::list({shared_->rates.begin(), shared_->rates.end()})}};
}

void LRScheduler::load_state_dict(const StateTree& state) {
  const auto numbers = [&](const char* key) {
    std::vector<double> found;
    for (const StateTree& value : state[key].values()) found.push_back(value.item<double>());
    return found;
  };
  const auto epoch = state["last_epoch"].item<int64_t>();
  const std::vector<double> initial = numbers("base_lrs");
  check_count("load_state_dict: the state", initial.size(), *shared_->groups);
  shared_->rates = numbers("_last_lr");
  shared_->epoch = epoch;
  for (std::size_t i = 0; i < initial.size(); ++i) (*shared_->groups)[i].initial_lr = initial[i];
}

StepLR::StepLR(const Optimizer& optimizer, int64_t step_size, const StepLROptions& options)
    : LRScheduler(optimizer, [=](ParamGroup& group, std::size_t, int64_t epoch) {
        group.lr = step_rate(group.lr, epoch, step_size, options.gamma);
      }) {}

MultiStepLR::MultiStepLR(const Optimizer& optimizer, const std::vector<int64_t>& milestones,
                         const StepLROptions& options)
    : LRScheduler(optimizer, [=](ParamGroup& group, std::size_t, int64_t epoch) {
        group.lr = multi_step_rate(group.lr, epoch, milestones, options.gamma);
      }) {}

ExponentialLR::ExponentialLR(const Optimizer& optimizer, double gamma)
    : LRScheduler(StepLR(optimizer, 1, {gamma})) {}

ConstantLR::ConstantLR(const Optimizer& optimizer, const ConstantLROptions& options)
    : LRScheduler(optimizer, [=](ParamGroup& group, std::size_t, int64_t epoch) {
        group.lr = constant_rate(group.lr, epoch, options.factor, options.total_iters);
      }) {}

LinearLR::LinearLR(const Optimizer& optimizer, const LinearLROptions& options)
    : LRScheduler(optimizer, [=](ParamGroup& group, std::size_t, int64_t epoch) {
        group.lr = linear_rate(group.lr, epoch, options.start_factor, options.end_factor,
                               options.total_iters);
      }) {}

CosineAnnealingLR::CosineAnnealingLR(const Optimizer& optimizer, int64_t T_max,
                                     const CosineAnnealingLROptions& options)
    : LRScheduler(optimizer, [=](ParamGroup& group, std::size_t, int64_t epoch) {
        group.lr = cosine_rate(group.lr, epoch, *group.initial_lr, T_max, options.eta_min);
      }) {}

LambdaLR::LambdaLR(const Optimizer& optimizer, const Factor& lr_lambda)
    : LRScheduler(optimizer, [=](ParamGroup& group, std::size_t, int64_t epoch) {
        group.lr = *group.initial_lr * lr_lambda(epoch);
      }) {}

LambdaLR::LambdaLR(const Optimizer& optimizer, const std::vector<Factor>& lr_lambdas)
    : LRScheduler(optimizer, [=, groups = optimizer.shared_groups()](
                                 ParamGroup& group, std::size_t index, int64_t epoch) {
        check_count("LambdaLR: lr_lambdas", lr_lambdas.size(), *groups);
        group.lr = *group.initial_lr * lr_lambdas[index](epoch);
      }) {}

OneCycleLR::OneCycleLR(const Optimizer& optimizer, double max_lr, int64_t total_steps,
                       const OneCycleLROptions& options)
    : OneCycleLR(optimizer, std::vector(optimizer.param_groups().size(), max_lr), total_steps,
                 options) {}

OneCycleLR::OneCycleLR(const Optimizer& optimizer, const std::vector<double>& max_lr,
                       int64_t total_steps, const OneCycleLROptions& options)
    : LRScheduler(optimizer, [=, groups = optimizer.shared_groups()](
                                 ParamGroup& group, std::size_t index, int64_t epoch) {
        check_count("OneCycleLR: max_lr", max_lr.size(), *groups);
        const Cycle cycle{total_steps, options.pct_start, options.anneal_strategy,
                          options.three_phase};
        if (options.cycle_momentum) {
          group[momentum_of(group)] = cycle_value(
              epoch, options.max_momentum, options.base_momentum, options.max_momentum, cycle);
        }
        const double first = max_lr[index] / options.div_factor;
        group.lr =
            cycle_value(epoch, first, max_lr[index], first / options.final_div_factor, cycle);
        group.initial_lr = first;
      }) {
  shared_->counts_batches = true;
}

SequentialLR::SequentialLR(const Optimizer& optimizer, const std::vector<LRScheduler>& schedulers,
                           const std::vector<int64_t>& milestones)
    : LRScheduler(optimizer, nullptr) {
  if (milestones.size() + 1 != schedulers.size() || !std::ranges::is_sorted(milestones)) {
    fail<ValueError>("SequentialLR: it needs a milestone between each two schedulers, in rising ",
                     "order, but has ", milestones.size(), " for ", schedulers.size());
  }
  for (const LRScheduler& stage : schedulers) {
    if (stage.shared_->groups == shared_->groups) continue;
    fail<ValueError>("SequentialLR: all schedulers must belong to the optimizer that it is given");
  }
  shared_->stages = schedulers;
  shared_->milestones = milestones;
  shared_->move_to(0);
}

struct ReduceLROnPlateau::Shared {
  std::shared_ptr<Groups> groups;
  ReduceLROnPlateauOptions options;
  Plateau plateau;
};

ReduceLROnPlateau::ReduceLROnPlateau(const Optimizer& optimizer,
                                     const ReduceLROnPlateauOptions& options) {
  const double worst = options.mode == "min" ? INFINITY : -INFINITY;
  const Plateau plateau{options.mode,           options.patience, options.threshold,
                        options.threshold_mode, options.cooldown, worst};
  // A trial, so that a bad setting fails now and not after the first epochs.
  Plateau(plateau).observe(reduced_rate(1, options.factor, options.min_lr, options.eps));
  shared_ = std::make_shared<Shared>(Shared{optimizer.shared_groups(), options, plateau});
}

void ReduceLROnPlateau::step(double metric) {
  refuse_to_record_a_step();
  if (!shared_->plateau.observe(metric)) return;
  for (ParamGroup& group : *shared_->groups) {
    group.lr = reduced_rate(group.lr, options().factor, options().min_lr, options().eps);
  }
}

std::vector<double> ReduceLROnPlateau::get_last_lr() const { return rates_of(*shared_->groups); }
const ReduceLROnPlateauOptions& ReduceLROnPlateau::options() const { return shared_->options; }

StateTree ReduceLROnPlateau::state_dict() const {
  const Plateau& plateau = shared_->plateau;
  return {{"best", plateau.best},
          {"num_bad_epochs", plateau.num_bad_epochs},
          {"cooldown_counter", plateau.cooldown_counter}};
}

void ReduceLROnPlateau::load_state_dict(const StateTree& state) {
  Plateau loaded = shared_->plateau;
  loaded.best = state["best"].item<double>();
  loaded.num_bad_epochs = state["num_bad_epochs"].item<int64_t>();
  loaded.cooldown_counter = state["cooldown_counter"].item<int64_t>();
  shared_->plateau = loaded;
}

}  // namespace retape::optim::lr_scheduler
