#include "train/ranks.h"

#include "core/fail.h"
#include "distributed/collectives.h"
#include "retape/creation.h"

namespace retape::train {

Ranks::Ranks(bool is_distributed) {
  if (!is_distributed) return;
  rank_ = distributed::get_rank();
  size_ = distributed::get_world_size();
}

std::vector<double> Ranks::sum(std::string_view purpose, std::vector<double> numbers) const {
  if (size_ == 1) return numbers;
  distributed::all_reduce(purpose, from_blob(numbers.data(), {std::ssize(numbers)}),
                          distributed::ReduceOp::sum);
  return numbers;
}

StateTree Ranks::share(const StateTree& checkpoint) const {
  return size_ == 1 ? checkpoint : distributed::broadcast("the start of fit", checkpoint);
}

StateTree Ranks::with_all_ranks(const StateTree& state) const {
  if (size_ == 1) return state;
  std::vector<StateTree::Entry> all;
  std::vector<StateTree::Entry> own;
  for (const StateTree::Key& key : state.keys()) {
    all.push_back({key, state[key]});
    if (to_string(key) != "optimizer" && to_string(key) != "scheduler") own.push_back(all.back());
  }
  all.push_back({"ranks", StateTree::list(distributed::all_gather(
                              "a checkpoint of fit", StateTree::dict(std::move(own))))});
  return StateTree::dict(std::move(all));
}

StateTree Ranks::own_view(const StateTree& checkpoint) const {
  const auto saved = checkpoint.contains("ranks") ? std::ssize(checkpoint["ranks"].values()) : 1;
  if (saved != size_) {
    fail<ValueError>("fit: the checkpoint is of ", saved, " ranks, and this run has ", size_,
                     ". Resume with as many, or load its \"model\" and \"optimizer\" yourself.");
  }
  if (size_ == 1) return checkpoint;
  const StateTree& own = checkpoint["ranks"][int64_t{rank_}];
  std::vector<StateTree::Entry> parts;
  for (const StateTree::Key& key : checkpoint.keys()) {
    parts.push_back({key, (own.contains(key) ? own : checkpoint)[key]});
  }
  return StateTree::dict(std::move(parts));
}

}  // namespace retape::train
