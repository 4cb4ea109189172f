#include "train/loop.h"

#include <chrono>
#include <cmath>
#include <iomanip>

#include "core/fail.h"
#include "dispatch/context.h"
#include "retape/autograd.h"
#include "train/position.h"
#include "train/ranks.h"
#include "train/run_file.h"
#include "train/weights_guard.h"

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

std::vector<std::string> names_of(const Schedule& schedule) {
  std::vector<std::string> names{"loss"};
  names.insert(names.end(), schedule.metrics.begin(), schedule.metrics.end());
  return names;
}

class Loop {
 public:
  Loop(Task& task, const LossWatch& watch, const Schedule& schedule)
      : task_(task),
        watch_(watch),
        schedule_(schedule),
        ranks_(schedule.is_distributed),
        reducer_(ranks_.average_other_parameters(task)),
        at_(names_of(schedule), schedule.validates),
        file_(open_checkpoint()),
        guard_(task) {}

  History run() {
    try {
      while (!is_over()) {
        train();
        finish_epoch(schedule_.validates ? validate() : Tally());
        if (file_) save_checkpoint();
      }
      check_weights();
    } catch (const std::exception& error) {
      if (keeps_best() && !task_.is_interrupt(error)) task_.restore_best();
      throw;
    }
    at_.history.stopped_early = at_.epoch < schedule_.epochs;
    if (at_.history.stopped_early) {
      log(message("stopped early: the best epoch was ", at_.history.best_epoch + 1));
    }
    if (keeps_best()) task_.restore_best();
    return std::move(at_.history);
  }

 private:
  struct Outcome {
    Tensor target;
    std::vector<Mean> means;
  };

  bool keeps_best() const {
    return schedule_.restore_best.value_or(schedule_.patience.has_value());
  }
  bool is_out_of_patience() const {
    return schedule_.patience && at_.epoch - 1 - at_.history.best_epoch >= *schedule_.patience;
  }

  bool is_over() const {
    return at_.epoch >= schedule_.epochs || is_out_of_patience() || is_told_to_stop_;
  }

  void train() {
    if (at_.tally.batches == 0) {
      for (const Callback& callback : schedule_.callbacks) {
        if (callback.on_epoch_begin) callback.on_epoch_begin(at_.epoch);
      }
      at_.rate = task_.rate();
    }
    const int64_t total = task_.begin_pass(true, at_.epoch, at_.tally.batches);
    while (const std::optional<Outcome> outcome = run_batch("training", at_.tally)) {
      const Tally own = Tally::of_batch(outcome->means);
      const Tally batch = own.over(ranks_, "the mean loss of a batch");
      at_.add(batch, own, outcome->target);
      show("training", at_.tally, total);
      std::vector<double>& losses = at_.history.batch_losses;
      losses.push_back(ranks_.size() > 1 ? batch.mean(0) : outcome->means[0].value);
      if (schedule_.scheduler_interval == Interval::batch) task_.step_scheduler(losses.back());
      for (const Callback& callback : schedule_.callbacks) {
        if (!callback.on_batch_end) continue;
        callback.on_batch_end(at_.epoch, at_.tally.batches - 1, losses.back());
      }
      if (schedule_.checkpoint_every && std::ssize(losses) % *schedule_.checkpoint_every == 0) {
        save_checkpoint();
      }
    }
    if (at_.tally.batches == 0) fail_on_no_batch("training");
    ranks_.sum("the end of its batches, with the count", {0});
  }

  // A rank may have no batch of its own.
  Tally validate() {
    const NoGrad no_grad;
    Tally tally = Tally::of_nothing(at_.names.size());
    const int64_t total = task_.begin_pass(false, at_.epoch, 0);
    while (const std::optional<Outcome> outcome = run_batch("validation", tally)) {
      tally.add(Tally::of_batch(outcome->means));
      show("validation", tally, total);
    }
    tally = tally.over(ranks_, "the mean loss of the validation");
    if (tally.weights[0] != 0) return tally;
    if (tally.batches == 0) fail_on_no_batch("validation");
    fail<ValueError>("fit: the validation has no loss, since each target is ignored or weighs 0");
  }

  // The next batch after those of `tally`, if there is one.
  std::optional<Outcome> run_batch(std::string_view phase, const Tally& tally) {
    guard_.before_batch();
    try {
      const Tensor target = task_.run_batch();
      if (!target.defined()) return std::nullopt;
      return Outcome{target, watch_.means(target)};  // On a GPU, errors surface in this read.
    } catch (const std::exception& error) {
      if (task_.is_interrupt(error)) throw;
      guard_.undo_batch();
      if (std::isfinite(watch_.loss())) throw;
    }
    const std::string damage = guard_.find_damage();
    fail<ValueError>("fit: the ", phase, " loss is ", std::isnan(watch_.loss()) ? "nan" : "inf",
                     " at batch ", tally.batches + 1, " of epoch ", at_.epoch + 1,
                     ". That batch has not changed the model",
                     damage.empty() ? "" : ", but after the earlier ones " + damage,
                     ". Look for NaN in the data, lower the learning rate, or set clip_grad_norm.");
  }

  [[noreturn]] void fail_on_no_batch(std::string_view phase) const {
    fail<ValueError>("fit: the ", phase, " data gave no batch in epoch ", at_.epoch + 1,
                     at_.epoch > 0 ? ". An iterator can be gone through only once." : "");
  }

  void show(std::string_view phase, const Tally& tally, int64_t total) {
    if (!schedule_.progress || !ranks_.leads() || !redraw_.is_due()) return;
    task_.show(epoch_label(), tally.batches, total, message(phase, describe("", tally)));
  }

  void finish_epoch(const Tally& validation) {
    History& history = at_.history;
    for (std::size_t i = 0; i < at_.names.size(); ++i) {
      history.series[at_.names[i]].push_back(at_.tally.mean(i));
      if (schedule_.validates) history.series["val_" + at_.names[i]].push_back(validation.mean(i));
    }
    history.series["lr"].push_back(at_.rate);

    const std::vector<double>& watched = history[schedule_.validates ? "val_loss" : "loss"];
    if (at_.epoch == 0 || watched.back() < watched[history.best_epoch] - schedule_.min_delta) {
      history.best_epoch = at_.epoch;
      if (keeps_best()) {
        check_weights();
        task_.keep_best();
      }
    }
    if (schedule_.scheduler_interval == Interval::epoch) task_.step_scheduler(watched.back());
    tell_end_of_epoch();

    const std::string line = epoch_label() + describe("", at_.tally) + describe("val_", validation);
    ++at_.epoch;
    at_.tally = Tally::of_nothing(at_.names.size());
    if (lines_.is_due() || is_over()) log(line);
  }

  // A rank may have callbacks that the others lack.
  void tell_end_of_epoch() {
    Callback::Logs logs;
    for (const auto& [name, values] : at_.history.series) logs[name] = values.back();
    double votes = 0;
    for (const Callback& callback : schedule_.callbacks) {
      if (callback.on_epoch_end && callback.on_epoch_end(at_.epoch, logs)) ++votes;
    }
    is_told_to_stop_ = ranks_.sum("the end of an epoch, with the votes to stop", {votes})[0] > 0;
  }

  // A finite loss can have a gradient that isn't.
  void check_weights() const {
    const std::string damage = guard_.find_damage();
    if (damage.empty()) return;
    fail<ValueError>("fit: ", damage, " after ", at_.history.batch_losses.size(),
                     " batches, though each loss was finite. ",
                     file_ ? "The checkpoint is as it was. " : "",
                     "detect_anomaly finds the op that makes a NaN.");
  }

  void save_checkpoint() {
    check_weights();
    file_->save(at_);
  }

  std::optional<RunFile> open_checkpoint() {
    if (!schedule_.checkpoint) return std::nullopt;
    RunFile file(*schedule_.checkpoint, task_, ranks_, keeps_best());
    if (file.open(schedule_.resume, at_)) {
      log(message("resumed after ", at_.epoch, " epochs and ", at_.tally.batches, " batches"));
    }
    return file;
  }

  std::string epoch_label() const {
    return message("epoch ", at_.epoch + 1, "/", schedule_.epochs);
  }

  std::string describe(std::string_view prefix, const Tally& tally) const {
    std::string text;
    for (std::size_t i = 0; i < tally.sums.size(); ++i) {
      text += message("  ", prefix, at_.names[i], " ", std::setprecision(4), tally.mean(i));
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
  const std::shared_ptr<void> reducer_;
  Position at_;
  std::optional<RunFile> file_;
  WeightsGuard guard_;
  bool is_told_to_stop_ = false;
  Throttle redraw_{100ms};
  Throttle lines_{1s};
};

}  // namespace

History run(Task& task, const LossWatch& watch, const Schedule& schedule) {
  block_replay("it calls fit");
  check(schedule);
  const EnableGrad enable_grad;
  return Loop(task, watch, schedule).run();
}

}  // namespace retape::train
