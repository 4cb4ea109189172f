// The loop behind `fit`, for both languages: epochs, the history, early stopping and checkpoints.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "retape/fit.h"

namespace retape::train {

/// A step shows its loss here before it updates anything. A compiled step does so on every call.
class LossWatch {
 public:
  explicit LossWatch(Device device);

  /// Throws unless the loss is one finite number.
  void operator()(const Tensor& loss) const;
  /// The latest, finite or not.
  double loss() const { return latest_.item<double>(); }

 private:
  Tensor latest_;
};

/// The number of examples in a batch, and then the value of each metric.
using Measures = std::vector<double>;

/// The objects that are trained, and the screen.
class Task {
 public:
  /// Sets the model's mode, and starts a pass over the training or the validation data. After a
  /// `load_state`, the pass over the training data goes on behind its first `done` batches. Returns
  /// the number of batches in the whole pass, or -1 if that isn't known.
  virtual int64_t begin_pass(bool training, int64_t epoch, int64_t done) = 0;
  /// Takes the next batch, if there is one. Its loss goes to the watch.
  virtual std::optional<Measures> run_batch() = 0;

  virtual double rate() = 0;
  virtual void step_scheduler(double watched_loss) = 0;

  virtual StateDict weights() = 0;
  virtual void load_weights(const StateDict& weights) = 0;
  /// A dict of everything else that a resumed run needs.
  virtual StateTree state() = 0;
  virtual void load_state(const StateTree& state) = 0;

  /// Redraws the bar, if there is one. `total` may be -1.
  virtual void show(const std::string& label, int64_t done, int64_t total,
                    const std::string& status) = 0;
  virtual void log(const std::string& line) = 0;

 protected:
  ~Task() = default;
};

/// `FitOptions` without the objects, which are the task's.
struct Schedule {
  int64_t epochs = 1;
  bool validates = false;
  std::vector<std::string> metrics = {};
  std::optional<Interval> scheduler_interval = {};  ///< Nothing if there is no scheduler.
  std::optional<int64_t> patience = {};
  double min_delta = 0;
  bool restore_best = true;
  std::optional<std::string> checkpoint = {};
  std::optional<int64_t> checkpoint_every = {};
  bool resume = false;
  bool progress = true;
  bool is_distributed = false;  ///< The model is a DistributedDataParallel.
};

History run(Task& task, const LossWatch& watch, const Schedule& schedule);

}  // namespace retape::train
