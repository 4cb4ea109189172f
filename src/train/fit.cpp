// The C++ objects that `fit` trains, as the loop sees them.
#include "retape/fit.h"

#include <unistd.h>

#include <cstdio>

#include "core/fail.h"
#include "core/internals.h"
#include "core/layout.h"
#include "retape/autograd.h"
#include "retape/creation.h"
#include "retape/detail/typed_call.h"
#include "retape/nn/functional.h"
#include "retape/nn/parallel.h"
#include "train/loop.h"
#include "train/own_code.h"
#include "train/trainee.h"

namespace retape {
namespace {

using data::Batch;
using data::DataLoader;
using optim::lr_scheduler::LRScheduler;
using optim::lr_scheduler::ReduceLROnPlateau;
using Forward = std::function<Tensor(const Batch&)>;

// With tensors that share nothing with those of `tree`.
StateTree deep_copy(const StateTree& tree) {
  using Kind = StateTree::Kind;
  if (tree.kind() == Kind::tensor) return tree.tensor().detach().clone();
  if (tree.kind() == Kind::list || tree.kind() == Kind::tuple) {
    std::vector<StateTree> values;
    for (const StateTree& part : tree.values()) values.push_back(deep_copy(part));
    return (tree.kind() == Kind::list ? StateTree::list : StateTree::tuple)(std::move(values));
  }
  if (tree.kind() != Kind::dict) return tree;
  std::vector<StateTree::Entry> entries;
  for (std::size_t i = 0; i < tree.keys().size(); ++i) {
    entries.push_back({tree.keys()[i], deep_copy(tree.values()[i])});
  }
  return StateTree::dict(std::move(entries));
}

// A few examples from all over the dataset. Random augmentations get a fixed seed, and the run's
// generator is restored afterwards.
Batch sample_of(const data::Dataset& dataset) {
  constexpr int64_t most_examples = 16;
  if (dataset.size() == 0) return {};
  const auto restore = [](const Tensor* state) { default_generator().set_state(*state); };
  const Tensor state = default_generator().get_state();
  const std::unique_ptr<const Tensor, decltype(restore)> restorer(&state);
  manual_seed(0);
  const int64_t step = ceil_div(dataset.size(), most_examples);
  return dataset.get_batch(arange(0, dataset.size(), step));
}

// The keys follow the attribute names of Python's datasets, so both languages agree.
void add_contents(StateDict& contents, const std::string& name, const DataLoader& loader) {
  if (loader.is_iterable()) return;
  const data::Dataset& dataset = loader.dataset();
  if (const auto* subset = dynamic_cast<const data::Subset*>(&dataset)) {
    contents[name + ".indices"] = subset->indices();
  }
  const auto* table = dynamic_cast<const data::TensorDataset*>(&dataset);
  for (int place = 0; const Tensor& tensor : table ? table->tensors() : sample_of(dataset)) {
    contents[message(name, table ? ".tensors." : ".examples.", place++)] = tensor;
  }
}

class Training final : public train::Task {
 public:
  Training(nn::Module& model, const Forward& forward, optim::Optimizer& optimizer,
           const Metric& loss, detail::LossOrigin origin, const DataLoader& data,
           const FitOptions& options)
      : device(optimizer.parameters().front().device()),
        watch(device, std::ssize(options.metrics)),
        trainee_(model, origin.module, optimizer.parameters()),
        forward_(forward),
        optimizer_(optimizer),
        loss_(loss),
        data_(data),
        options_(options),
        own_modules_(train::modules_if_all_own(model, optimizer, origin, options)) {}
  Training(const Training&) = delete;
  Training& operator=(const Training&) = delete;
  ~Training() { erase_bar(); }

  int64_t begin_pass(bool training, int64_t epoch, int64_t /*done*/) override {
    trainee_.set_mode(training);
    is_training_ = training;
    next_.reset();
    if (loader().sampler()) loader().sampler()->set_epoch(epoch);
    return loader().is_iterable() ? -1 : loader().size();
  }

  Tensor run_batch() override {
    if (next_) {
      ++*next_;
    } else {
      next_ = loader().begin();
    }
    if (*next_ == loader().end()) return {};
    Batch batch = **next_;
    for (Tensor& part : batch) part = part.to(device);
    if (batch.size() < 2) fail<ValueError>("fit: a batch must hold the inputs and then the target");
    run_step(batch);
    return batch.back();
  }

  double rate() override { return optimizer_.param_groups().front().lr; }

  void step_scheduler(double watched_loss) override {
    if (auto* plain = std::get_if<LRScheduler>(&options_.scheduler)) plain->step();
    if (auto* plateau = std::get_if<ReduceLROnPlateau>(&options_.scheduler)) {
      plateau->step(watched_loss);
    }
  }

  StateDict tensors() override { return trainee_.tensors(); }
  std::vector<std::string> parameter_names() override { return trainee_.parameter_names(); }
  std::vector<Tensor> buffers() override { return trainee_.buffers(); }
  void set_buffers(const std::vector<Tensor>& buffers) override { trainee_.set_buffers(buffers); }

  void keep_best() override { held_["best"] = deep_copy(StateTree::dict(trainee_.weights())); }
  void restore_best() override {
    if (held_.contains("best")) trainee_.load_weights(held_["best"]);
  }

  StateTree state() override {
    std::vector<StateTree::Entry> parts = trainee_.weights();
    for_each_part([&](const char* name, auto& part) {
      parts.push_back({name, part.state_dict()});
    });
    parts.push_back({"random", default_generator().get_state()});
    for (const auto& [name, part] : held_) parts.push_back({name, part});
    return StateTree::dict(std::move(parts));
  }

  void load_state(const StateTree& state) override {
    trainee_.load_weights(state);
    for_each_part([&](const char* name, auto& part) {
      if (state.contains(name)) part.load_state_dict(state[name]);
    });
    default_generator().set_state(state["random"].tensor());
    held_.clear();
    for (const char* name : {"best", "python_random", "numpy_random", "shuffle_seed"}) {
      if (state.contains(name)) held_[name] = state[name];
    }
  }

  StateDict data_contents() override {
    StateDict contents;
    add_contents(contents, "data", data_);
    if (options_.validation) add_contents(contents, "validation", *options_.validation);
    return contents;
  }

  bool is_interrupt(const std::exception& /*error*/) override { return false; }

  void show(const std::string& label, int64_t done, int64_t total,
            const std::string& status) override {
    if (!isatty(STDERR_FILENO)) return;
    std::string bar(total < 0 ? 0 : 20 * done / std::max(total, done), '#');
    bar.resize(20, ' ');
    const std::string line =
        message(label, " [", bar, "] ", done, "/", total < 0 ? "?" : message(total), " ", status);
    // A line that wraps can't be drawn over.
    std::fprintf(stderr, "\r%.79s\033[K", line.c_str());
    has_bar_ = true;
  }

  void log(const std::string& line) override {
    erase_bar();
    std::fprintf(stderr, "%s\n", line.c_str());
  }

  const Device device;
  const train::LossWatch watch;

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

  // Returns the loss.
  Tensor measure(const Tensor& output, const Tensor& target) const {
    Tensor loss = watch(0, [&] { return loss_(output, target); });
    const NoGrad no_grad;
    for (int64_t place = 1; const auto& metric : options_.metrics) {
      watch(place++, [&] { return metric.second(output, target); });
    }
    return loss;
  }

  void train(const Batch& batch) {
    bool is_trial = false;  // Later calls are a line search's, and may well overshoot.
    optimizer_.step([&] {
      optimizer_.zero_grad();
      const Tensor output = predict(batch);
      const Tensor& target = batch.back();
      Tensor loss = std::exchange(is_trial, true) ? loss_(output, target) : measure(output, target);
      loss.backward();
      if (options_.clip_grad_norm) {
        nn::clip_grad_norm_(optimizer_.parameters(), *options_.clip_grad_norm);
      }
      return loss;
    });
  }

  void run_step(const Batch& batch) {
    const auto step = [this](const Batch& given) {
      is_training_ ? train(given) : void(measure(predict(given), given.back()));
    };
    if (!options_.compile) return step(batch);
    detail::TypedCall call(step, {options_.pure, own_modules_}, batch);
    (is_training_ ? train_ : evaluate_).run(call);
  }

  void erase_bar() {
    if (std::exchange(has_bar_, false)) std::fputs("\r\033[K", stderr);
  }

  train::Trainee trainee_;
  const Forward& forward_;
  optim::Optimizer& optimizer_;
  const Metric& loss_;
  DataLoader data_;
  FitOptions options_;

  std::vector<const nn::Module*> own_modules_;
  detail::Gearbox train_{{}};
  detail::Gearbox evaluate_{{}};
  // The best weights, and the parts of a checkpoint that only Python uses.
  std::map<std::string, StateTree> held_;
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
  const bool counts_batches = plain && Internals::counts_batches(*plain);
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
                    const Metric& loss, detail::LossOrigin origin, const DataLoader& data,
                    const FitOptions& options) {
  train::Schedule schedule{.epochs = options.epochs,
                           .validates = options.validation.has_value(),
                           .scheduler_interval = interval_of(options),
                           .patience = options.patience,
                           .min_delta = options.min_delta,
                           .restore_best = options.restore_best,
                           .checkpoint = options.checkpoint,
                           .checkpoint_every = options.checkpoint_every,
                           .resume = options.resume,
                           .progress = options.progress,
                           .callbacks = options.callbacks};
  for (const auto& [name, metric] : options.metrics) schedule.metrics.push_back(name);
  model.apply([&](nn::Module& part) {
    schedule.is_distributed |= dynamic_cast<nn::parallel::DistributedModule*>(&part) != nullptr;
  });
  if (schedule.is_distributed && dynamic_cast<optim::LBFGS*>(&optimizer)) {
    fail<ValueError>("fit: LBFGS would search along each rank's own loss, so it can't be used ",
                     "with DistributedDataParallel");
  }
  Training training(model, forward, optimizer, loss, origin, data, options);
  return train::run(training, training.watch, schedule);
}

}  // namespace retape
