// What each language gives to the loop behind `fit`.
#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "retape/state_tree.h"

namespace retape::train {

/// Name prefixes: for the loss's tensors, and for parameters that only the optimizer has, which are
/// named by their position.
inline constexpr std::string_view loss_prefix = "loss:";
inline constexpr std::string_view other_prefix = "parameters:";

inline bool is_outside_model(std::string_view name) {
  return name.starts_with(loss_prefix) || name.starts_with(other_prefix);
}

/// The objects that are trained, and the progress display.
///
/// The weights are the state_dicts "model" and "loss", and a list "parameters" of those that only
/// the optimizer has. The last two are left out if they are empty.
class Task {
 public:
  /// Sets the modes, and starts a pass over the training or the validation data. After a
  /// `load_state`, the pass over the training data goes on behind its first `done` batches. Returns
  /// the number of batches in the whole pass, or -1 if that isn't known.
  virtual int64_t begin_pass(bool training, int64_t epoch, int64_t done) = 0;
  /// Takes the next batch, and returns its target, or an undefined tensor at the end. Its loss and
  /// its metrics go to the watch.
  virtual Tensor run_batch() = 0;

  virtual double rate() = 0;
  virtual void step_scheduler(double watched_loss) = 0;

  /// The parameters and buffers among the weights, by name.
  virtual StateDict tensors() = 0;
  /// The names of the optimizer's parameters, among those. A tied parameter gets the name that
  /// sorts first.
  virtual std::vector<std::string> parameter_names() = 0;
  /// The tensor in each place for a buffer, which a forward pass may replace.
  virtual std::vector<Tensor> buffers() = 0;
  virtual void set_buffers(const std::vector<Tensor>& buffers) = 0;

  /// Keeps a copy of the weights.
  virtual void keep_best() = 0;
  /// Goes back to that copy, if there is one.
  virtual void restore_best() = 0;

  /// The weights, that copy as "best", and every other part that a resumed run needs.
  virtual StateTree state() = 0;
  /// Loads the parts that both the task and the state have.
  virtual void load_state(const StateTree& state) = 0;
  /// The tensors that the data is known to be made of, by a name that says where they are.
  virtual StateDict data_contents() = 0;

  /// Whether the error is the user's interrupt, such as Ctrl-C, and not a failure.
  virtual bool is_interrupt(const std::exception& error) = 0;

  /// Redraws the bar, if there is one. `total` may be -1.
  virtual void show(const std::string& label, int64_t done, int64_t total,
                    const std::string& status) = 0;
  virtual void log(const std::string& line) = 0;

 protected:
  ~Task() = default;
};

}  // namespace retape::train
