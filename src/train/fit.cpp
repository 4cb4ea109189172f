// The C++ objects that `fit` trains, as the loop sees them.
#include "retape/fit.h"

#include <unistd.h>

#include <cstdio>

#include "core/fail.h"
#include "retape/compile.h"
#include "retape/nn/functional.h"
#include "retape/nn/parallel.h"
#include "train/loop.h"

namespace retape {
namespace {

using data::Batch;
using data::DataLoader;
using optim::lr_scheduler::LRScheduler;
using optim::lr_scheduler::ReduceLROnPlateau;
using Forward = std::function<Tensor(const Batch&)>;
/// From a batch to its metrics.
using Step = std::function<std::vector<Tensor>(const Batch&)>;

/// Each module's base, which shares its flag, and whether it is training.
using Modes = std::vector<std::pair<nn::Module, bool>>;

Modes modes_of(nn::Module& model) {
  Modes modes;
  model.apply([&](nn::Module& module) { modes.emplace_back(module, module.training()); });
  return modes;
}

class Training final : public train::Task {
 public:
  Training(nn::Module& model, const Forward& forward, optim::Optimizer& optimizer,
           const Metric& loss, const DataLoader& data, const FitOptions& options)
      : device(optimizer.parameters().front().device()),
        model_(model),
        forward_(forward),
        optimizer_(optimizer),
        loss_(loss),
        data_(data),
        options_(options) {
    // L-BFGS branches on values.
    if (!options.compile || dynamic_cast<optim::LBFGS*>(&optimizer)) return;
    train_ = compile(train_);
    evaluate_ = compile(evaluate_);
  }
  Training(const Training&) = delete;
  Training& operator=(const Training&) = delete;
  ~Training() {
    for (auto& [module, was_training] : modes_) module.train(was_training);
    erase_bar();
  }

  int64_t begin_pass(bool training, int64_t epoch, int64_t /*done*/) override {
    model_.train(training);
    is_training_ = training;
    next_.reset();
    if (loader().sampler()) loader().sampler()->set_epoch(epoch);
    return loader().size();
  }

  std::optional<train::Measures> run_batch() override {
    if (next_) {
      ++*next_;
    } else {
      next_ = loader().begin();
    }
    if (*next_ == loader().end()) return std::nullopt;
    Batch batch = **next_;
    for (Tensor& part : batch) part = part.to(device);
    if (batch.size() < 2) fail<ValueError>("fit: a batch must hold the inputs and then the target");
    train::Measures measures{static_cast<double>(batch.back().size(0))};
    for (const Tensor& metric : (is_training_ ? train_ : evaluate_)(batch)) {
      measures.push_back(metric.item<double>());
    }
    return measures;
  }

  double rate() override { return optimizer_.param_groups().front().lr; }

  void step_scheduler(double watched_loss) override {
    if (auto* plain = std::get_if<LRScheduler>(&options_.scheduler)) plain->step();
    if (auto* plateau = std::get_if<ReduceLROnPlateau>(&options_.scheduler)) {
      plateau->step(watched_loss);
    }
  }

  StateDict weights() override { return model_.state_dict(); }
  void load_weights(const StateDict& weights) override { model_.load_state_dict(weights); }

  StateTree state() override {
    std::vector<StateTree::Entry> parts{{"random", default_generator().get_state()}};
    for_each_part([&](const char* name, auto& part) {
      parts.push_back({name, part.state_dict()});
    });
    return StateTree::dict(std::move(parts));
  }

  void load_state(const StateTree& state) override {
    if (state.contains("python_random")) {
      fail<ValueError>("fit: Python wrote the checkpoint, so only its [\"model\"] fits");
    }
    if (state.contains("scheduler") != (options_.scheduler.index() != 0)) {
      fail<ValueError>("fit: either this run or its checkpoint lacks a scheduler");
    }
    for_each_part([&](const char* name, auto& part) { part.load_state_dict(state[name]); });
    default_generator().set_state(state["random"].tensor());
  }

  void show(const std::string& label, int64_t done, int64_t total,
            const std::string& status) override {
    if (!isatty(STDERR_FILENO)) return;
    std::string bar(20 * done / std::max(total, done), '#');
    bar.resize(20, ' ');
    const std::string line = message(label, " [", bar, "] ", done, "/", total, " ", status);
    // A line that wraps can't be drawn over.
    std::fprintf(stderr, "\r%.79s\033[K", line.c_str());
    has_bar_ = true;
  }

  void log(const std::string& line) override {
    erase_bar();
    std::fprintf(stderr, "%s\n", line.c_str());
  }

  const Device device;
  const train::LossWatch watch{device};

 private:
  const DataLoader& loader() const { return is_training_ ? data_ : options_.validation.value(); }

  template <class Visit>
  void for_each_part(const Visit& visit) {
    visit("optimizer", optimizer_);
    visit("data", data_);
    if (options_.validation) visit("validation", *options_.validation);
    if (auto* plain = std::get_if<LRScheduler>(&options_.scheduler)) visit("scheduler", *plain);
    if (auto* plateau = std::get_if<ReduceLROnPlateau>(&options_.scheduler)) {
      visit("scheduler", *plateau);
    }
  }

  Tensor predict(const Batch& batch) const { return forward_({batch.begin(), batch.end() - 1}); }

  std::vector<Tensor> measure(const Tensor& output, const Tensor& target,
                              const Tensor& loss) const {
    watch(loss);
    const NoGrad no_grad;
    std::vector<Tensor> values;
    for (const auto& [name, metric] : options_.metrics) values.push_back(metric(output, target));
    return values;
  }

  std::vector<Tensor> train(const Batch& batch) {
    std::optional<std::vector<Tensor>> metrics;
    optimizer_.step([&] {
      optimizer_.zero_grad();
      const Tensor output = predict(batch);
      Tensor loss = loss_(output, batch.back());
      // Later calls are a line search's trials, which may well overshoot.
      if (!metrics) metrics = measure(output, batch.back(), loss);
      loss.backward();
      if (options_.clip_grad_norm) {
        nn::clip_grad_norm_(optimizer_.parameters(), *options_.clip_grad_norm);
      }
      return loss;
    });
    return metrics.value();
  }

  std::vector<Tensor> evaluate(const Batch& batch) const {
    const Tensor output = predict(batch);
    return measure(output, batch.back(), loss_(output, batch.back()));
  }

  void erase_bar() {
    if (std::exchange(has_bar_, false)) std::fputs("\r\033[K", stderr);
  }

  nn::Module& model_;
  const Forward& forward_;
  optim::Optimizer& optimizer_;
  const Metric& loss_;
  DataLoader data_;
  FitOptions options_;

  Step train_ = [this](const Batch& batch) { return train(batch); };
  Step evaluate_ = [this](const Batch& batch) { return evaluate(batch); };
  Modes modes_ = modes_of(model_);
  bool is_training_ = true;
  std::optional<DataLoader::Iterator> next_;
  bool has_bar_ = false;
};

std::optional<Interval> interval_of(const FitOptions& options) {
  const auto* plateau = std::get_if<ReduceLROnPlateau>(&options.scheduler);
  if (plateau && plateau->options().mode != "min") {
    fail<ValueError>("fit: ReduceLROnPlateau is given the loss, so its mode must be 'min'");
  }
  const auto* plain = std::get_if<LRScheduler>(&options.scheduler);
  if (!plain && !plateau) return std::nullopt;
  const bool counts_batches = plain && plain->counts_batches();
  return options.scheduler_interval.value_or(counts_batches ? Interval::batch : Interval::epoch);
}

}  // namespace

const std::vector<double>& History::operator[](const std::string& name) const {
  const auto found = series.find(name);
  if (found == series.end()) fail<IndexError>("history: there is no series '", name, "'");
  return found->second;
}

void detail::expect_one_input(const Batch& inputs) {
  if (inputs.size() == 1) return;
  fail<ValueError>("fit: the model takes one input, but a batch has ", inputs.size(),
                   " before its target. Let its operator() take a data::Batch.");
}

History detail::fit(nn::Module& model, const Forward& forward, optim::Optimizer& optimizer,
                    const Metric& loss, const DataLoader& data, const FitOptions& options) {
  train::Schedule schedule{.epochs = options.epochs,
                           .validates = options.validation.has_value(),
                           .scheduler_interval = interval_of(options),
                           .patience = options.patience,
                           .min_delta = options.min_delta,
                           .restore_best = options.restore_best,
                           .checkpoint = options.checkpoint,
                           .checkpoint_every = options.checkpoint_every,
                           .resume = options.resume,
                           .progress = options.progress};
  for (const auto& [name, metric] : options.metrics) schedule.metrics.push_back(name);
  model.apply([&](nn::Module& part) {
    schedule.is_distributed |= dynamic_cast<nn::parallel::DistributedModule*>(&part) != nullptr;
  });
  if (schedule.is_distributed && dynamic_cast<optim::LBFGS*>(&optimizer)) {
    fail<ValueError>("fit: LBFGS would search along each rank's own loss, so it can't be used ",
                     "with DistributedDataParallel");
  }
  Training training(model, forward, optimizer, loss, data, options);
  return train::run(training, training.watch, schedule);
}

}  // namespace retape
