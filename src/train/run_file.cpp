#include "train/run_file.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "core/fail.h"
#include "core/host.h"
#include "io/file.h"
#include "nn/state.h"
#include "optim/schema.h"
#include "retape/io.h"
#include "train/fingerprint.h"

namespace retape::train {
namespace {

// The dict with that part in place of the one it had. None leaves the part out.
StateTree with_part(const StateTree& dict, const std::string& name, const StateTree& part) {
  std::vector<StateTree::Entry> entries;
  for (std::size_t i = 0; i < dict.keys().size(); ++i) {
    if (to_string(dict.keys()[i]) != name) entries.push_back({dict.keys()[i], dict.values()[i]});
  }
  if (part.kind() != StateTree::Kind::none) entries.push_back({name, part});
  return StateTree::dict(std::move(entries));
}

// Version 1 kept the best weights in "fit", and only those of the model.
StateTree upgraded(const StateTree& saved) {
  const StateTree& fit = saved["fit"];
  if (!fit.contains("best_model") || fit["best_model"].keys().empty()) return saved;
  return with_part(saved, "best", {{"model", fit["best_model"]}});
}

}  // namespace

RunFile::RunFile(std::string path, Task& task, const Ranks& ranks, bool keeps_best)
    : path_(std::move(path)),
      task_(task),
      ranks_(ranks),
      keeps_best_(keeps_best),
      fingerprints_(fingerprints(task.data_contents())) {}

void RunFile::save(const Position& position) {
  if (!std::exchange(has_saved_, true)) forget_changing_data();
  StateTree state = with_part(task_.state(), "fingerprints", fingerprints_);
  state = with_part(state, "parameter_names", optim::list_of(task_.parameter_names()));
  if (!keeps_best_) state = with_part(state, "best", {});
  state = ranks_.with_all_ranks(state);
  if (ranks_.leads()) retape::save(with_part(state, "fit", position.state()), path_);
}

// What a dataset changes as it is used, such as a cache, says nothing about which data it is.
void RunFile::forget_changing_data() {
  for (const std::string& name : differences(fingerprints_, fingerprints(task_.data_contents()))) {
    fingerprints_ = with_part(fingerprints_, name, {});
  }
}

StateTree RunFile::read(bool resumes) const {
  if (access(path_.c_str(), F_OK) != 0) {
    // A path that can't be written should fail now, and not after an epoch of work.
    const io::AtomicFile trial(path_);
    return {};
  }
  if (!resumes) {
    fail<FileError>("fit: the checkpoint '", path_, "' exists. Set resume to go on from it, or ",
                    "delete it to start afresh.");
  }
  StateTree saved = retape::load(path_);
  if (!saved.contains("fit")) fail<FileError>("fit: '", path_, "' is not a checkpoint of fit");
  return saved;
}

bool RunFile::open(bool resumes, Position& position) {
  const StateTree found = ranks_.share(ranks_.leads() ? read(resumes) : StateTree());
  if (found.kind() == StateTree::Kind::none) return false;
  const StateTree saved = upgraded(ranks_.own_view(found));
  position.load_state(path_, saved["fit"]);
  load(saved, position.tally.batches > 0);
  if (saved.contains("fingerprints")) fingerprints_ = saved["fingerprints"];
  find_best_weights(saved, position);
  return true;
}

// The run that wrote the file may not have kept its best weights.
void RunFile::find_best_weights(const StateTree& saved, const Position& position) {
  if (!keeps_best_ || saved.contains("best") || position.epoch == 0) return;
  const int64_t best = position.history.best_epoch + 1;
  if (best == position.epoch && position.tally.batches == 0) return task_.keep_best();
  warn(message("fit: '", path_, "' is from a run that kept no best weights. Those of epoch ", best,
               " are gone, so this run ends with its last unless it does better."));
}

// `saved`, with the optimizer's state in the order that the parameters have now.
StateTree RunFile::lined_up(const StateTree& saved, const StateTree& own) const {
  if (!saved.contains("parameter_names")) return saved;
  const std::vector<std::string> names = task_.parameter_names();
  std::vector<std::string> saved_names;
  for (const StateTree& name : saved["parameter_names"].values()) {
    saved_names.push_back(name.text());
  }
  // An optimizer of the user's may have a state of any form.
  if (saved_names == names || !own["optimizer"].contains("param_groups")) return saved;
  const StateDict tensors = task_.tensors();
  const std::set<std::string> trained(names.begin(), names.end());
  for (const std::string& name : saved_names) {
    if (trained.contains(name) || !tensors.contains(name)) continue;
    fail<ValueError>("fit: the checkpoint's optimizer trains '", name, "', and this one doesn't. ",
                     "To start a new run from these weights, load the file's \"model\" yourself.");
  }
  return with_part(saved, "optimizer",
                   optim::lined_up(optim::with_names(saved["optimizer"], saved_names),
                                   optim::with_names(own["optimizer"], names)));
}

void RunFile::load(const StateTree& saved, bool is_midway) {
  const StateTree before = task_.state();
  check_parts(saved, before, is_midway);
  std::vector<Tensor> tensors;
  for (const auto& [name, tensor] : task_.tensors()) tensors.push_back(tensor);
  nn::Snapshot weights;
  weights.take(tensors);
  try {
    task_.load_state(lined_up(saved, before));
    check_data(saved);
  } catch (const std::exception&) {
    weights.restore();
    task_.load_state(before);
    throw;
  }
}

void RunFile::check_parts(const StateTree& saved, const StateTree& own, bool is_midway) const {
  for (const std::string part : {"scheduler", "data"}) {
    if (saved.contains(part) == own.contains(part) || (part == "data" && !is_midway)) continue;
    fail<ValueError>("fit: either this run or its checkpoint has no ", part, " state");
  }
  if (!saved["fit"].contains("version")) {
    if (std::ranges::none_of(task_.parameter_names(), is_outside_model)) return;
    return warn(message("fit: '", path_, "' is of version 1, which has no parameters from outside ",
                        "the model. They go on from the values that they have now."));
  }
  const auto count = [](const StateTree& state) {
    return state.contains("parameters") ? state["parameters"].values().size() : 0;
  };
  if (count(saved) == count(own)) return;
  fail<ValueError>("fit: the optimizer has ", count(own), " parameters outside the model and the ",
                   "loss, but ", count(saved), " in the checkpoint");
}

void RunFile::check_data(const StateTree& saved) {
  if (!saved.contains("fingerprints")) return;
  if (!differences(saved["fingerprints"], fingerprints_).empty()) forget_changing_data();
  const std::vector<std::string> names = differences(saved["fingerprints"], fingerprints_);
  if (names.empty()) return;
  fail<ValueError>("fit: '", path_, "' is from a run on other data: ", names[0], " differs. Give ",
                   "each run its own checkpoint, and seed a random split. To start a new run from ",
                   "these weights, load the file's \"model\" yourself.");
}

}  // namespace retape::train
