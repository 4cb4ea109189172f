// What `fit` does together with the other ranks. With one rank, nothing is exchanged.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "train/task.h"

namespace retape::train {

class Ranks {
 public:
  explicit Ranks(bool is_distributed);

  /// Whether this is the rank that writes files and shows progress.
  bool leads() const { return rank_ == 0; }
  int size() const { return size_; }

  /// For as long as the result lives, gradients outside the model are averaged too.
  std::shared_ptr<void> average_other_parameters(Task& task) const;
  /// Whether all ranks have this many examples, with these contents.
  bool have_same_data(int64_t examples, const StateDict& contents) const;

  std::vector<double> sum(std::string_view purpose, std::vector<double> numbers) const;
  /// Broadcasts rank 0's checkpoint.
  StateTree share(const StateTree& checkpoint) const;

  /// `state` with "ranks" added: for each rank, the parts of its state that are its own.
  StateTree with_all_ranks(const StateTree& state) const;
  /// Such a checkpoint, with this rank's parts in the place of the leader's.
  StateTree own_view(const StateTree& checkpoint) const;

 private:
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace retape::train
