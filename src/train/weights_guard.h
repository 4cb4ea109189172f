// What keeps a failing run of `fit` from spoiling the model.
#pragma once

#include <map>
#include <string>

#include "nn/state.h"
#include "train/task.h"

namespace retape::train {

class WeightsGuard {
 public:
  explicit WeightsGuard(Task& task);

  /// Saves the buffers, since a forward pass updates running statistics before its loss is checked.
  void before_batch();
  /// Gives the buffers the values that they had before the latest batch.
  void undo_batch();

  /// Such as "'0.weight' holds NaN", or empty. A mask may have had infinities from the start.
  std::string find_damage() const;

 private:
  Task& task_;
  bool has_buffers_;
  nn::Snapshot buffers_;
  std::map<std::string, int64_t> not_finite_at_start_;
};

}  // namespace retape::train
