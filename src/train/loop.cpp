#include "train/loop.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iomanip>

#include "core/fail.h"
#include "dispatch/context.h"
#include "io/file.h"
#include "ops/require.h"
#include "retape/autograd.h"
#include "retape/creation.h"
#include "retape/io.h"
#include "retape/ops.h"
#include "train/ranks.h"

namespace retape::train {
namespace {

using namespace std::chrono_literals;

// Lets something happen at most once in a period.
class Throttle {
 public:
  explicit Throttle(std::chrono::milliseconds period) : period_(period) {}

  bool is_due() {
    const auto now = std::chrono::steady_clock::now();
    if (now < next_) return false;
    next_ = now + period_;
    return true;
  }

 private:
  std::chrono::milliseconds period_;
  std::chrono::steady_clock::time_point next_;
};

// Sums over the examples of a pass so far.
struct Tally {
  int64_t batches = 0;
  double examples = 0;
  std::vector<double> sums = {};  // Of the loss, and of each metric.

  static Tally of_batch(double loss, Measures measures) {
    const double count = std::exchange(measures[0], loss);
    for (double& measure : measures) measure *= count;
    return {1, count, std::move(measures)};
  }

  void add(const Tally& other) {
    sums.resize(other.sums.size());
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += other.sums[i];
    examples += other.examples;
    batches += other.batches;
  }

  Tally over(const Ranks& ranks, std::string_view purpose) const {
    std::vector<double> all = sums;
    all.push_back(examples);
    all = ranks.sum(purpose, std::move(all));
    return {batches, all.back(), {all.begin(), all.end() - 1}};
  }
  double mean(std::size_t i) const { return sums[i] / examples; }
};

Tensor packed(const std::vector<double>& numbers) { return tensor(numbers); }
std::vector<double> unpacked(const StateTree& tree) { return tree.tensor().to_vector<double>(); }

// All that the loop itself has to remember.
struct Position {
  int64_t epoch = 0;
  double rate = 0;  // At the start of that epoch.
  Tally tally = {};
  History history = {};
  StateDict best_weights = {};

  StateTree state() const {
    StateDict series;
    for (const auto& [name, values] : history.series) series[name] = packed(values);
    return {{"epoch", epoch},
            {"lr", rate},
            {"batches", tally.batches},
            {"examples", tally.examples},
            {"sums", packed(tally.sums)},
            {"history", series},
            {"batch_losses", packed(history.batch_losses)},
            {"best_epoch", history.best_epoch},
            {"best_model", best_weights}};
  }

  static Position from(const StateTree& state) {
    Position position{.epoch = state["epoch"].item<int64_t>(),
                      .rate = state["lr"].item<double>(),
                      .tally = {state["batches"].item<int64_t>(), state["examples"].item<double>(),
                                unpacked(state["sums"])},
                      .best_weights = state["best_model"]};
    History& history = position.history;
    for (const auto& name : state["history"].keys()) {
      history.series[to_string(name)] = unpacked(state["history"][name]);
    }
    history.batch_losses = unpacked(state["batch_losses"]);
    history.best_epoch = state["best_epoch"].item<int64_t>();
    return position;
  }
};

void check(const Schedule& schedule) {
  const auto at_least = [](std::string_view name, double value, int least) {
    if (value >= least) return;
    fail<ValueError>("fit: ", name, " must be ", least, " or more, but it is ", value);
  };
  at_least("epochs", schedule.epochs, 0);
  at_least("patience", schedule.patience.value_or(1), 1);
  at_least("min_delta", schedule.min_delta, 0);
  at_least("checkpoint_every", schedule.checkpoint_every.value_or(1), 1);
  if (!schedule.checkpoint && (schedule.resume || schedule.checkpoint_every)) {
    fail<ValueError>("fit: resume and checkpoint_every need the path of a checkpoint");
  }
  for (const std::string& name : schedule.metrics) {
    if (name != "loss" && name != "lr" && !name.starts_with("val_")) continue;
    fail<ValueError>("fit: a metric can't be called '", name, "', since the history uses 'loss', ",
                     "'lr' and 'val_' itself");
  }
}

class Loop {
 public:
  Loop(Task& task, const LossWatch& watch, const Schedule& schedule)
      : task_(task),
        watch_(watch),
        schedule_(schedule),
        ranks_(schedule.is_distributed),
        names_{"loss"} {
    names_.insert(names_.end(), schedule.metrics.begin(), schedule.metrics.end());
    for (const std::string& name : names_) {
      at_.history.series[name];
      if (schedule.validates) at_.history.series["val_" + name];
    }
    at_.history.series["lr"];
  }

  History run() {
    if (schedule_.checkpoint) open_checkpoint(*schedule_.checkpoint);
    while (at_.epoch < schedule_.epochs && !is_out_of_patience()) {
      train();
      finish_epoch(schedule_.validates ? validate() : Tally());
      if (schedule_.checkpoint) save_checkpoint();
    }
    at_.history.stopped_early = at_.epoch < schedule_.epochs;
    if (at_.history.stopped_early) {
      log(message("stopped early: the best epoch was ", at_.history.best_epoch + 1));
    }
    if (keeps_best() && !at_.best_weights.empty()) task_.load_weights(at_.best_weights);
    return std::move(at_.history);
  }

 private:
  bool keeps_best() const { return schedule_.patience && schedule_.restore_best; }
  bool is_out_of_patience() const {
    return schedule_.patience && at_.epoch - 1 - at_.history.best_epoch >= *schedule_.patience;
  }

  void train() {
    if (at_.tally.batches == 0) at_.rate = task_.rate();
    const int64_t total = task_.begin_pass(true, at_.epoch, at_.tally.batches);
    while (const std::optional<Tally> own = run_batch("training", at_.tally)) {
      const Tally batch = own->over(ranks_, "the mean loss of a batch");
      at_.tally.add(batch);
      show("training", at_.tally, total);
      std::vector<double>& losses = at_.history.batch_losses;
      losses.push_back(schedule_.is_distributed ? batch.mean(0) : latest_loss_);
      if (schedule_.scheduler_interval == Interval::batch) task_.step_scheduler(losses.back());
      if (schedule_.checkpoint_every && std::ssize(losses) % *schedule_.checkpoint_every == 0) {
        save_checkpoint();
      }
    }
    ranks_.sum("the end of its batches, with the count", {0});
  }

  Tally validate() {
    const NoGrad no_grad;
    Tally tally;
    const int64_t total = task_.begin_pass(false, at_.epoch, 0);
    while (const std::optional<Tally> batch = run_batch("validation", tally)) {
      tally.add(*batch);
      show("validation", tally, total);
    }
    return tally.over(ranks_, "the mean loss of the validation");
  }

  // The next batch after those of `tally`, if there is one.
  std::optional<Tally> run_batch(std::string_view phase, const Tally& tally) {
    try {
      if (auto measures = task_.run_batch()) {
        latest_loss_ = watch_.loss();  // On a GPU, it is this that waits and throws.
        return Tally::of_batch(latest_loss_, std::move(*measures));
      }
    } catch (const std::exception&) {
      if (std::isfinite(watch_.loss())) throw;
      fail<ValueError>("fit: the ", phase, " loss is ", std::isnan(watch_.loss()) ? "nan" : "inf",
                       " at batch ", tally.batches + 1, " of epoch ", at_.epoch + 1,
                       ". That batch has not changed the parameters. Look for NaN in the data, ",
                       "lower the learning rate, or set clip_grad_norm.");
    }
    if (tally.batches > 0) return std::nullopt;
    fail<ValueError>("fit: the ", phase, " data gave no batch in epoch ", at_.epoch + 1,
                     at_.epoch > 0 ? ". An iterator can be gone through only once." : "");
  }

  void show(std::string_view phase, const Tally& tally, int64_t total) {
    if (!schedule_.progress || !ranks_.leads() || !redraw_.is_due()) return;
    task_.show(epoch_label(), tally.batches, total, message(phase, describe("", tally)));
  }

  void finish_epoch(const Tally& validation) {
    History& history = at_.history;
    for (std::size_t i = 0; i < names_.size(); ++i) {
      history.series[names_[i]].push_back(at_.tally.mean(i));
      if (schedule_.validates) history.series["val_" + names_[i]].push_back(validation.mean(i));
    }
    history.series["lr"].push_back(at_.rate);

    const std::vector<double>& watched = history[schedule_.validates ? "val_loss" : "loss"];
    if (at_.epoch == 0 || watched.back() < watched[history.best_epoch] - schedule_.min_delta) {
      history.best_epoch = at_.epoch;
      at_.best_weights = keeps_best() ? copy_of_weights() : StateDict();
    }
    if (schedule_.scheduler_interval == Interval::epoch) task_.step_scheduler(watched.back());

    const std::string line = epoch_label() + describe("", at_.tally) + describe("val_", validation);
    ++at_.epoch;
    at_.tally = {};
    if (lines_.is_due() || at_.epoch == schedule_.epochs || is_out_of_patience()) log(line);
  }

  StateDict copy_of_weights() {
    StateDict copy;
    for (const auto& [name, tensor] : task_.weights()) copy[name] = tensor.detach().clone();
    return copy;
  }

  void save_checkpoint() {
    const StateDict weights = task_.weights();
    // A finite loss can have a gradient that isn't, and the last good checkpoint must outlive that.
    for (const auto& [name, tensor] : weights) {
      if (!tensor.is_floating_point() || !any(isnan(tensor)).item<bool>()) continue;
      fail<ValueError>("fit: '", name, "' holds NaN after ", at_.history.batch_losses.size(),
                       " batches, though each loss was finite. The checkpoint is as it was. ",
                       "detect_anomaly finds the op at fault.");
    }
    const StateTree rest = ranks_.with_all_ranks(task_.state());
    if (!ranks_.leads()) return;
    std::vector<StateTree::Entry> parts{{"model", weights}, {"fit", at_.state()}};
    for (const auto& key : rest.keys()) parts.push_back({key, rest[key]});
    save(StateTree::dict(std::move(parts)), *schedule_.checkpoint);
  }

  // None if there is no file yet.
  StateTree read_checkpoint(const std::string& path) const {
    if (access(path.c_str(), F_OK) != 0) {
      // A path that can't be written should fail now, and not after an epoch of work.
      const io::AtomicFile trial(path);
      return {};
    }
    if (!schedule_.resume) {
      fail<FileError>("fit: the checkpoint '", path, "' exists. Set resume to go on from it, or ",
                      "delete it to start afresh.");
    }
    StateTree saved = load(path);
    if (!saved.contains("fit")) fail<FileError>("fit: '", path, "' is not a checkpoint of fit");
    return saved;
  }

  void open_checkpoint(const std::string& path) {
    const StateTree found = ranks_.share(ranks_.leads() ? read_checkpoint(path) : StateTree());
    if (found.kind() == StateTree::Kind::none) return;
    const StateTree saved = ranks_.own_view(found);
    Position position = Position::from(saved["fit"]);
    check_history(path, position);

    const StateTree before = task_.state();
    try {
      task_.load_state(saved);
      task_.load_weights(saved["model"]);
    } catch (const std::exception&) {
      task_.load_state(before);
      throw;
    }
    at_ = std::move(position);
    log(message("resumed after ", at_.epoch, " epochs and ", at_.tally.batches, " batches"));
  }

  void check_history(const std::string& path, const Position& saved) const {
    const auto& series = saved.history.series;
    const auto name = [](const auto& entry) { return entry.first; };
    if (!std::ranges::equal(series, at_.history.series, {}, name, name)) {
      fail<ValueError>("fit: '", path, "' is from a run with other metrics or validation");
    }
    const auto is_whole = [&](const auto& entry) {
      return std::ssize(entry.second) == saved.epoch;
    };
    const int64_t best = saved.history.best_epoch;
    if (!std::ranges::all_of(series, is_whole) || best >= saved.epoch ||
        (best < 0 && saved.epoch > 0) ||
        saved.tally.sums.size() != (saved.tally.batches == 0 ? 0 : names_.size())) {
      fail<FileError>("fit: '", path, "' has a damaged history");
    }
  }

  std::string epoch_label() const {
    return message("epoch ", at_.epoch + 1, "/", schedule_.epochs);
  }

  std::string describe(std::string_view prefix, const Tally& tally) const {
    std::string text;
    for (std::size_t i = 0; i < tally.sums.size(); ++i) {
      text += message("  ", prefix, names_[i], " ", std::setprecision(4), tally.mean(i));
    }
    return text;
  }

  void log(const std::string& line) {
    if (schedule_.progress && ranks_.leads()) task_.log(line);
  }

  Task& task_;
  const LossWatch& watch_;
  const Schedule& schedule_;
  const Ranks ranks_;
  std::vector<std::string> names_;
  Position at_;
  double latest_loss_ = 0;
  Throttle redraw_{100ms};
  Throttle lines_{1s};
};

}  // namespace

LossWatch::LossWatch(Device device) : latest_(zeros({}, {float64, device})) {}

void LossWatch::operator()(const Tensor& loss) const {
  if (loss.numel() != 1) {
    fail<ShapeError>("fit: the loss must be one number, but it is ", loss.shape());
  }
  const NoGrad no_grad;
  latest_.copy_(loss.reshape({}));
  require("fit", "the loss must be finite", isfinite(latest_), latest_);
}

History run(Task& task, const LossWatch& watch, const Schedule& schedule) {
  refuse_to_record("fit", "It compiles its own steps.");
  check(schedule);
  const EnableGrad enable_grad;
  return Loop(task, watch, schedule).run();
}

}  // namespace retape::train
