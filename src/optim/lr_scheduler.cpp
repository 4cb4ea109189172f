#include "retape/lr_scheduler.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "core/internals.h"
#include "dispatch/context.h"
#include "optim/schedules.h"
#include "optim/schema.h"
#include "optim/shared.h"

namespace retape::optim::lr_scheduler {
namespace {

using Groups = std::deque<ParamGroup>;
using Settings = const StateTree&;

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

template <class Number>
std::vector<Number> numbers_in(const StateTree& list) {
  std::vector<Number> numbers;
  for (const StateTree& value : list.values()) numbers.push_back(value.item<Number>());
  return numbers;
}

// `state`, upgraded. Throws unless it has all that `own` has.
StateTree checked_against(const StateTree& own, const StateTree& state) {
  StateTree saved = upgraded_schedule(state, own);
  for (const StateTree::Key& key : own.keys()) {
    if (saved.contains(key)) continue;
    fail<ValueError>("load_state_dict: the state has no '", to_string(key),
                     "', so it is that of another kind of scheduler");
  }
  return saved;
}

std::string_view momentum_of(std::string_view scheduler, const ParamGroup& group) {
  for (const auto& [name, value] : group.settings()) {
    if (name == "beta1") return "beta1";
    if (name == "momentum") return "momentum";
  }
  fail<ValueError>(scheduler, ": the optimizer has no momentum. Turn cycle_momentum off.");
}

double base_rate(Settings settings, std::size_t group) {
  return number_in(settings["base_lrs"].values()[group]);
}

// Gives the schedule's settings. As in PyTorch, the ends of the cycle are saved with each group.
StateTree begin_cycle(Groups& groups, const std::vector<double>& max_lr, int64_t total_steps,
                      const OneCycleLROptions& options) {
  check_count("OneCycleLR: max_lr", max_lr.size(), groups);
  for (auto peak = max_lr.begin(); ParamGroup & group : groups) {
    group.initial_lr = *peak / options.div_factor;
    group.extras["max_lr"] = *peak++;
    group.extras["min_lr"] = *group.initial_lr / options.final_div_factor;
    group.extras["max_momentum"] = options.max_momentum;
    group.extras["base_momentum"] = options.base_momentum;
  }
  return {{"total_steps", total_steps},
          {"cycle_momentum", options.cycle_momentum},
          {"_shape",
           StateTree::tuple({options.pct_start, options.anneal_strategy, options.three_phase})}};
}

void follow_cycle(ParamGroup& group, int64_t epoch, Settings settings) {
  const StateTree& shape = settings["_shape"];
  const Cycle cycle{settings["total_steps"].item<int64_t>(), shape[0].item<double>(),
                    shape[1].text(), shape[2].item<bool>()};
  const auto end = [&](const char* name) { return number_in(group.extras[name]); };
  if (settings["cycle_momentum"].item<bool>()) {
    const double high = end("max_momentum");
    group[momentum_of("OneCycleLR", group)] =
        cycle_value(epoch, high, end("base_momentum"), high, cycle);
  }
  group.lr = cycle_value(epoch, *group.initial_lr, end("max_lr"), end("min_lr"), cycle);
}

StateTree begin_triangles(Groups& groups, double base_lr, double max_lr,
                          const CyclicLROptions& options) {
  for (ParamGroup& group : groups) {
    group.initial_lr = base_lr;
    group.extras["max_momentum"] = options.max_momentum;
    group.extras["base_momentum"] = options.base_momentum;
  }
  const auto up = static_cast<double>(options.step_size_up);
  const double total = up + options.step_size_down.value_or(options.step_size_up);
  return {{"max_lrs", list_of(std::vector(groups.size(), max_lr))},
          {"total_size", total},
          {"step_ratio", up / total},
          {"mode", options.mode},
          {"gamma", options.gamma},
          {"cycle_momentum", options.cycle_momentum}};
}

void follow_triangles(ParamGroup& group, std::size_t index, int64_t epoch, Settings s) {
  const double height =
      triangle_height(epoch, number_in(s["total_size"]), number_in(s["step_ratio"]),
                      s["mode"].text(), number_in(s["gamma"]));
  const double peak = number_in(s["max_lrs"][static_cast<int64_t>(index)]);
  group.lr = std::lerp(base_rate(s, index), peak, height);
  if (!s["cycle_momentum"].item<bool>()) return;
  group[momentum_of("CyclicLR", group)] = std::lerp(
      number_in(group.extras["max_momentum"]), number_in(group.extras["base_momentum"]), height);
}

}  // namespace

// A schedule has either a rule or stages. With "_milestones" the stages run in sequence, and
// otherwise all at each step.
struct LRScheduler::Shared {
  std::shared_ptr<OptimizerState> optimizer;
  StateTree settings;
  RuleWithSettings rule;
  std::vector<LRScheduler> stages = {};
  bool counts_batches = false;

  int64_t epoch = 0;
  std::vector<double> rates = {};

  // A group may be new, or have lost its initial rate in a load.
  void note_base_rates() {
    std::vector<double> bases;
    if (settings.contains("base_lrs")) bases = numbers_in<double>(settings["base_lrs"]);
    for (std::size_t i = 0; ParamGroup & group : optimizer->groups) {
      if (i == bases.size()) bases.push_back(group.initial_lr.value_or(group.lr));
      group.initial_lr = group.initial_lr.value_or(bases[i]);
      ++i;
    }
    settings = updated(settings, {{"base_lrs", list_of(bases)}});
  }

  void set_stages(std::string_view name, const std::vector<LRScheduler>& schedulers) {
    for (const LRScheduler& stage : schedulers) {
      if (stage.shared_->optimizer == optimizer) continue;
      fail<ValueError>(name, ": all schedulers must belong to the optimizer that it is given");
    }
    stages = schedulers;
  }

  // `next` is 0, or one more than `epoch`.
  void move_to(int64_t next) {
    block_replay("it steps a scheduler");
    Groups& groups = optimizer->groups;
    if (stages.empty()) {
      note_base_rates();
      for (std::size_t i = 0; i < groups.size(); ++i) rule(groups[i], i, next, settings);
    } else if (!settings.contains("_milestones")) {
      for (const LRScheduler& stage : stages) {
        stage.shared_->move_to(next == 0 ? 0 : stage.last_epoch() + 1);
      }
    } else {
      const auto milestones = numbers_in<int64_t>(settings["_milestones"]);
      const auto passed = std::ranges::upper_bound(milestones, next) - milestones.begin();
      const int64_t elapsed = passed == 0 ? next : next - milestones[passed - 1];
      Shared& stage = *stages.at(passed).shared_;
      const bool has_base = passed > 0 && stage.stages.empty();
      if (elapsed == 0 && has_base) stage.note_base_rates();
      for (std::size_t i = 0; elapsed == 0 && i < groups.size(); ++i) {
        groups[i].lr =
            has_base ? base_rate(stage.settings, i) : groups[i].initial_lr.value_or(groups[i].lr);
      }
      stage.move_to(elapsed);
    }
    epoch = next;
    rates = rates_of(groups);
  }

  // Adds to `changes` what loading `saved` does, or throws.
  void plan_load(const StateTree& saved, std::vector<std::function<void()>>& changes) {
    std::vector<StateTree::Entry> taken;
    for (const StateTree::Key& key : settings.keys()) taken.push_back({key, saved[key]});
    changes.emplace_back([this, taken, last_epoch = saved["last_epoch"].item<int64_t>(),
                          last_rates = numbers_in<double>(saved["_last_lr"])] {
      settings = StateTree::dict(taken);
      epoch = last_epoch;
      rates = last_rates;
    });
    if (stages.empty()) {
      const auto initial = numbers_in<double>(saved["base_lrs"]);
      check_count("load_state_dict: the state", initial.size(), optimizer->groups);
      changes.emplace_back([&groups = optimizer->groups, initial] {
        for (std::size_t i = 0; i < initial.size(); ++i) groups[i].initial_lr = initial[i];
      });
      return;
    }
    const std::vector<StateTree>& parts = saved["_schedulers"].values();
    if (parts.size() != stages.size()) {
      fail<ValueError>("load_state_dict: the state has ", parts.size(), " schedulers, not ",
                       stages.size());
    }
    for (std::size_t i = 0; i < parts.size(); ++i) {
      stages[i].shared_->plan_load(checked_against(stages[i].state_dict(), parts[i]), changes);
    }
  }
};

LRScheduler::LRScheduler(const Optimizer& optimizer, Rule rule)
    : LRScheduler(optimizer, StateTree::dict({}),
                  [rule = std::move(rule)](ParamGroup& group, std::size_t index, int64_t epoch,
                                           Settings) { rule(group, index, epoch); }) {}

LRScheduler::LRScheduler(const Optimizer& optimizer, StateTree settings, RuleWithSettings rule)
    : shared_(std::make_shared<Shared>(
          Shared{Internals::shared(optimizer), std::move(settings), std::move(rule)})) {
  if (auto& displaced = Internals::shared(optimizer)->displaced_settings;
      displaced && displaced->empty()) {
    for (const ParamGroup& group : optimizer.param_groups()) displaced->push_back(group.settings());
  }
  if (shared_->rule) shared_->move_to(0);
}

void LRScheduler::step() {
  shared_->move_to(shared_->epoch + 1);
  shared_->optimizer->displaced_settings.reset();
}

int64_t LRScheduler::last_epoch() const { return shared_->epoch; }
const std::vector<double>& LRScheduler::get_last_lr() const { return shared_->rates; }
bool LRScheduler::counts_batches() const { return shared_->counts_batches; }

StateTree LRScheduler::state_dict() const {
  if (shared_->stages.empty()) shared_->note_base_rates();
  const StateTree state = updated(
      shared_->settings, {{"last_epoch", last_epoch()}, {"_last_lr", list_of(get_last_lr())}});
  std::vector<StateTree> parts;
  for (const LRScheduler& stage : shared_->stages) parts.push_back(stage.state_dict());
  if (!parts.empty()) return updated(state, {{"_schedulers", list_of(parts)}});
  return updated(state, {{"_step_count", last_epoch() + 1}});
}

void LRScheduler::load_state_dict(const StateTree& state) {
  std::vector<std::function<void()>> changes;
  shared_->plan_load(checked_against(state_dict(), state), changes);
  Groups& groups = shared_->optimizer->groups;
  const auto& displaced = shared_->optimizer->displaced_settings;
  if (displaced && displaced->size() == groups.size() && rates_of(groups) == get_last_lr()) {
    for (std::size_t i = 0; i < groups.size(); ++i) {
      for (const auto& [name, value] : (*displaced)[i]) groups[i][name] = value;
    }
  }
  for (const auto& change : changes) change();
}

StepLR::StepLR(const Optimizer& optimizer, int64_t step_size, const StepLROptions& options)
    : LRScheduler(optimizer, {{"step_size", step_size}, {"gamma", options.gamma}},
                  [](ParamGroup& group, std::size_t, int64_t epoch, Settings s) {
                    group.lr = step_rate(group.lr, epoch, number_in(s["step_size"]),
                                         number_in(s["gamma"]));
                  }) {}

MultiStepLR::MultiStepLR(const Optimizer& optimizer, const std::vector<int64_t>& milestones,
                         const StepLROptions& options)
    : LRScheduler(optimizer, {{"milestones", list_of(milestones)}, {"gamma", options.gamma}},
                  [](ParamGroup& group, std::size_t, int64_t epoch, Settings s) {
                    group.lr =
                        multi_step_rate(group.lr, epoch, numbers_in<int64_t>(s["milestones"]),
                                        number_in(s["gamma"]));
                  }) {}

ExponentialLR::ExponentialLR(const Optimizer& optimizer, double gamma)
    : LRScheduler(optimizer, {{"gamma", gamma}},
                  [](ParamGroup& group, std::size_t, int64_t epoch, Settings s) {
                    group.lr = step_rate(group.lr, epoch, 1, number_in(s["gamma"]));
                  }) {}

ConstantLR::ConstantLR(const Optimizer& optimizer, const ConstantLROptions& options)
    : LRScheduler(optimizer, {{"factor", options.factor}, {"total_iters", options.total_iters}},
                  [](ParamGroup& group, std::size_t, int64_t epoch, Settings s) {
                    group.lr = constant_rate(group.lr, epoch, number_in(s["factor"]),
                                             number_in(s["total_iters"]));
                  }) {}

LinearLR::LinearLR(const Optimizer& optimizer, const LinearLROptions& options)
    : LRScheduler(optimizer,
                  {{"start_factor", options.start_factor},
                   {"end_factor", options.end_factor},
                   {"total_iters", options.total_iters}},
                  [](ParamGroup& group, std::size_t, int64_t epoch, Settings s) {
                    group.lr = linear_rate(group.lr, epoch, number_in(s["start_factor"]),
                                           number_in(s["end_factor"]), number_in(s["total_iters"]));
                  }) {}

CosineAnnealingLR::CosineAnnealingLR(const Optimizer& optimizer, int64_t T_max,
                                     const CosineAnnealingLROptions& options)
    : LRScheduler(optimizer, {{"T_max", T_max}, {"eta_min", options.eta_min}},
                  [](ParamGroup& group, std::size_t index, int64_t epoch, Settings s) {
                    group.lr = cosine_rate(group.lr, epoch, base_rate(s, index),
                                           number_in(s["T_max"]), number_in(s["eta_min"]));
                  }) {}

PolynomialLR::PolynomialLR(const Optimizer& optimizer, const PolynomialLROptions& options)
    : LRScheduler(optimizer, {{"total_iters", options.total_iters}, {"power", options.power}},
                  [](ParamGroup& group, std::size_t, int64_t epoch, Settings s) {
                    group.lr = polynomial_rate(group.lr, epoch, number_in(s["total_iters"]),
                                               number_in(s["power"]));
                  }) {}

CosineAnnealingWarmRestarts::CosineAnnealingWarmRestarts(
    const Optimizer& optimizer, int64_t T_0, const CosineAnnealingWarmRestartsOptions& options)
    : LRScheduler(
          optimizer, {{"T_0", T_0}, {"T_mult", options.T_mult}, {"eta_min", options.eta_min}},
          [](ParamGroup& group, std::size_t index, int64_t epoch, Settings s) {
            const std::vector<double> at =
                restart_position(epoch, s["T_0"].item<int64_t>(), s["T_mult"].item<int64_t>());
            group.lr = restart_rate(base_rate(s, index), at[0], at[1], number_in(s["eta_min"]));
          }) {}

CyclicLR::CyclicLR(const Optimizer& optimizer, double base_lr, double max_lr,
                   const CyclicLROptions& options)
    : LRScheduler(optimizer, begin_triangles(optimizer.param_groups(), base_lr, max_lr, options),
                  follow_triangles) {
  shared_->counts_batches = true;
}

// "lr_lambdas" is where Python saves the attributes of callable objects.
LambdaLR::LambdaLR(const Optimizer& optimizer, const Factor& lr_lambda)
    : LRScheduler(
          optimizer,
          {{"lr_lambdas", list_of(std::vector<StateTree>(optimizer.param_groups().size()))}},
          [=](ParamGroup& group, std::size_t index, int64_t epoch, Settings s) {
            group.lr = base_rate(s, index) * lr_lambda(epoch);
          }) {}

LambdaLR::LambdaLR(const Optimizer& optimizer, const std::vector<Factor>& lr_lambdas)
    : LRScheduler(optimizer, {{"lr_lambdas", list_of(std::vector<StateTree>(lr_lambdas.size()))}},
                  [=, shared = Internals::shared(optimizer)](ParamGroup& group, std::size_t index,
                                                             int64_t epoch, Settings s) {
                    check_count("LambdaLR: lr_lambdas", lr_lambdas.size(), shared->groups);
                    group.lr = base_rate(s, index) * lr_lambdas[index](epoch);
                  }) {}

OneCycleLR::OneCycleLR(const Optimizer& optimizer, double max_lr, int64_t total_steps,
                       const OneCycleLROptions& options)
    : OneCycleLR(optimizer, std::vector(optimizer.param_groups().size(), max_lr), total_steps,
                 options) {}

OneCycleLR::OneCycleLR(const Optimizer& optimizer, const std::vector<double>& max_lr,
                       int64_t total_steps, const OneCycleLROptions& options)
    : LRScheduler(optimizer, begin_cycle(optimizer.param_groups(), max_lr, total_steps, options),
                  [count = max_lr.size(), shared = Internals::shared(optimizer)](
                      ParamGroup& group, std::size_t, int64_t epoch, Settings settings) {
                    check_count("OneCycleLR: max_lr", count, shared->groups);
                    follow_cycle(group, epoch, settings);
                  }) {
  shared_->counts_batches = true;
}

SequentialLR::SequentialLR(const Optimizer& optimizer, const std::vector<LRScheduler>& schedulers,
                           const std::vector<int64_t>& milestones)
    : LRScheduler(optimizer, {{"_milestones", list_of(milestones)}}, nullptr) {
  if (milestones.size() + 1 != schedulers.size() || !std::ranges::is_sorted(milestones)) {
    fail<ValueError>("SequentialLR: it needs a milestone between each two schedulers, in rising ",
                     "order, but has ", milestones.size(), " for ", schedulers.size());
  }
  shared_->set_stages("SequentialLR", schedulers);
  shared_->move_to(0);
}

// Each of them has set its rates for epoch 0 already.
ChainedScheduler::ChainedScheduler(const Optimizer& optimizer,
                                   const std::vector<LRScheduler>& schedulers)
    : LRScheduler(optimizer, StateTree::dict({}), nullptr) {
  if (schedulers.empty()) fail<ValueError>("ChainedScheduler: it needs at least one scheduler");
  shared_->set_stages("ChainedScheduler", schedulers);
  shared_->rates = rates_of(optimizer.param_groups());
}

struct ReduceLROnPlateau::Shared {
  Shared(std::shared_ptr<OptimizerState> optimizer, const ReduceLROnPlateauOptions& options)
      : optimizer(std::move(optimizer)),
        options(options),
        plateau{options.mode,      options.patience,
                options.threshold, options.threshold_mode,
                options.cooldown,  options.mode == "min" ? INFINITY : -INFINITY} {
    // A trial, so that a bad setting fails now and not after the first epochs.
    Plateau(plateau).observe(reduced_rate(1, options.factor, options.min_lr, options.eps));
  }

  double min_lr(std::size_t group) const {
    return group < min_lrs.size() ? min_lrs[group] : options.min_lr;
  }

  std::shared_ptr<OptimizerState> optimizer;
  ReduceLROnPlateauOptions options;
  Plateau plateau;
  std::vector<double> min_lrs;  // A state from Python may have one for each group.
  int64_t epoch = 0;
};

ReduceLROnPlateau::ReduceLROnPlateau(const Optimizer& optimizer,
                                     const ReduceLROnPlateauOptions& options)
    : shared_(std::make_shared<Shared>(Internals::shared(optimizer), options)) {}

void ReduceLROnPlateau::step(double metric) {
  block_replay("it steps a scheduler");
  ++shared_->epoch;
  shared_->optimizer->displaced_settings.reset();
  if (!shared_->plateau.observe(metric)) return;
  for (std::size_t i = 0; ParamGroup & group : shared_->optimizer->groups) {
    group.lr = reduced_rate(group.lr, options().factor, shared_->min_lr(i++), options().eps);
  }
}

std::vector<double> ReduceLROnPlateau::get_last_lr() const {
  return rates_of(shared_->optimizer->groups);
}

const ReduceLROnPlateauOptions& ReduceLROnPlateau::options() const { return shared_->options; }

StateTree ReduceLROnPlateau::state_dict() const {
  const Plateau& plateau = shared_->plateau;
  std::vector<double> min_lrs(shared_->optimizer->groups.size());
  for (std::size_t i = 0; i < min_lrs.size(); ++i) min_lrs[i] = shared_->min_lr(i);
  return {{"mode", options().mode},
          {"factor", options().factor},
          {"patience", options().patience},
          {"threshold", options().threshold},
          {"threshold_mode", options().threshold_mode},
          {"cooldown", options().cooldown},
          {"default_min_lr", options().min_lr},
          {"eps", options().eps},
          {"min_lrs", list_of(min_lrs)},
          {"best", plateau.best},
          {"num_bad_epochs", plateau.num_bad_epochs},
          {"cooldown_counter", plateau.cooldown_counter},
          {"last_epoch", shared_->epoch},
          {"_last_lr", list_of(get_last_lr())}};
}

void ReduceLROnPlateau::load_state_dict(const StateTree& state) {
  const StateTree saved = checked_against(state_dict(), state);
  const bool has_default = saved["default_min_lr"].kind() != StateTree::Kind::none;
  Shared loaded(shared_->optimizer,
                {.mode = saved["mode"].text(),
                 .factor = number_in(saved["factor"]),
                 .patience = saved["patience"].item<int64_t>(),
                 .threshold = number_in(saved["threshold"]),
                 .threshold_mode = saved["threshold_mode"].text(),
                 .cooldown = saved["cooldown"].item<int64_t>(),
                 .min_lr = has_default ? number_in(saved["default_min_lr"]) : options().min_lr,
                 .eps = number_in(saved["eps"])});
  loaded.min_lrs = numbers_in<double>(saved["min_lrs"]);
  loaded.epoch = saved["last_epoch"].item<int64_t>();
  loaded.plateau.best = number_in(saved["best"]);
  loaded.plateau.num_bad_epochs = saved["num_bad_epochs"].item<int64_t>();
  loaded.plateau.cooldown_counter = saved["cooldown_counter"].item<int64_t>();
  *shared_ = std::move(loaded);
}

}  // namespace retape::optim::lr_scheduler
