#include "retape/data/loader.h"

#include <algorithm>
#include <limits>

#include "core/fail.h"
#include "data/collate.h"
#include "dispatch/context.h"
#include "retape/creation.h"

namespace retape::data {
namespace {

// In format 1, Python saved the order of a sampler as a list.
Tensor order_from(const StateTree& saved) {
  if (saved.kind() == StateTree::Kind::tensor) return saved.tensor();
  std::vector<int64_t> indices;
  for (const StateTree& index : saved.values()) indices.push_back(index.item<int64_t>());
  return from_blob(indices.data(), {std::ssize(indices)}).clone();
}

void check_batch_size(const DataLoaderOptions& options) {
  if (options.batch_size > 0) return;
  fail<ValueError>("DataLoader: batch_size must be positive, but it is ", options.batch_size);
}

}  // namespace

struct DataLoader::Epoch {
  Tensor order;  // Undefined for sequential order. For a stream, its generator's seed.
  int64_t batches = 0;
  bool is_over = false;
  IterableDataset::Stream stream = {};
};

struct DataLoader::Shared {
  // One of the two is null.
  std::shared_ptr<const Dataset> dataset;
  std::shared_ptr<const IterableDataset> iterable;
  DataLoaderOptions options;
  std::shared_ptr<Epoch> latest = {};
  bool resumes = false;

  int64_t examples() const { return options.sampler ? options.sampler->size() : dataset->size(); }
  int64_t batch_count() const {
    const int64_t whole = examples() / options.batch_size;
    return whole + (!options.drop_last && examples() % options.batch_size != 0);
  }
  StateTree saved_size() const { return dataset ? StateTree(dataset->size()) : StateTree(); }

  Tensor next_order() const {
    const RandomOptions draw{.generator = options.generator};
    if (iterable) return randint(std::numeric_limits<int64_t>::max(), {1}, draw);
    if (options.sampler) return options.sampler->indices({options.generator});
    return options.shuffle ? randperm(dataset->size(), draw) : Tensor();
  }

  std::optional<Batch> indexed_batch(const Epoch& epoch) const {
    if (epoch.batches >= batch_count()) return std::nullopt;
    const int64_t start = epoch.batches * options.batch_size;
    const int64_t count = std::min(options.batch_size, examples() - start);
    return dataset->get_batch(epoch.order.defined() ? epoch.order.narrow(0, start, count)
                                                    : arange(start, start + count));
  }

  std::optional<Batch> streamed_batch(Epoch& epoch) const {
    std::vector<Example> taken;
    while (epoch.stream && std::ssize(taken) < options.batch_size) {
      std::optional<Example> example = epoch.stream();
      example ? taken.push_back(std::move(*example)) : void(epoch.stream = nullptr);
    }
    if (taken.empty() || (options.drop_last && !epoch.stream)) return std::nullopt;
    return collate(taken);
  }
};

DataLoader::DataLoader(AnyDataset dataset, const DataLoaderOptions& options)
    : shared_(std::make_shared<Shared>(Shared{std::move(dataset), nullptr, options})) {
  check_batch_size(options);
  if (options.shuffle && options.sampler) {
    fail<ValueError>("DataLoader: only one of shuffle and sampler can set the order");
  }
}

DataLoader::DataLoader(std::shared_ptr<const IterableDataset> dataset,
                       const DataLoaderOptions& options)
    : shared_(std::make_shared<Shared>(Shared{nullptr, std::move(dataset), options})) {
  check_batch_size(options);
  if (options.shuffle || options.sampler) {
    fail<ValueError>("DataLoader: an IterableDataset has its own order, so it takes neither ",
                     "shuffle nor a sampler");
  }
}

bool DataLoader::is_iterable() const { return shared_->iterable != nullptr; }
const AnySampler& DataLoader::sampler() const { return shared_->options.sampler; }

int64_t DataLoader::size() const {
  if (is_iterable()) fail<ValueError>("DataLoader: the length of an IterableDataset isn't known");
  return shared_->batch_count();
}

const Dataset& DataLoader::dataset() const {
  if (is_iterable()) fail<ValueError>("DataLoader: an IterableDataset has no indexed examples");
  return *shared_->dataset;
}

DataLoader::Iterator DataLoader::begin() const {
  if (!std::exchange(shared_->resumes, false)) {
    shared_->latest = std::make_shared<Epoch>(Epoch{shared_->next_order()});
  }
  if (Epoch& epoch = *shared_->latest; is_iterable()) {
    epoch.stream = shared_->iterable->iterate(Generator(epoch.order.item<int64_t>()));
    for (int64_t done = 0; done < epoch.batches && epoch.stream; ++done) {
      shared_->streamed_batch(epoch);
    }
  }
  Iterator first;
  first.loader_ = shared_;
  first.epoch_ = shared_->latest;
  return ++first;
}

DataLoader::Iterator& DataLoader::Iterator::operator++() {
  block_replay("it takes a batch from a DataLoader");
  std::optional<Batch> next =
      loader_->iterable ? loader_->streamed_batch(*epoch_) : loader_->indexed_batch(*epoch_);
  epoch_->is_over = !next;
  if (!next) return *this;
  batch_ = std::move(*next);
  ++epoch_->batches;
  return *this;
}

bool DataLoader::Iterator::operator==(std::default_sentinel_t /*end*/) const {
  return epoch_->is_over;
}

StateTree DataLoader::state_dict() const {
  const auto& [dataset, iterable, options, pass, resumes] = *shared_;
  const bool is_midway = pass && !pass->is_over;
  return {{"examples", shared_->saved_size()},
          {"batch_size", options.batch_size},
          {"batches", is_midway ? StateTree(pass->batches) : StateTree()},
          {"order", is_midway ? pass->order : Tensor()},
          {"generator", options.generator ? options.generator->get_state() : Tensor()}};
}

void DataLoader::load_state_dict(const StateTree& state) {
  const DataLoaderOptions& options = shared_->options;
  const auto has = [&](const char* key) { return state[key].kind() != StateTree::Kind::none; };
  const auto epoch = std::make_shared<Epoch>();
  epoch->is_over = !has("batches");
  if (has("batches")) epoch->batches = state["batches"].item<int64_t>();
  if (has("order")) epoch->order = order_from(state["order"]);

  std::string faults;
  const auto compare = [&](std::string_view what, auto saved, auto own) {
    if (saved == own) return;
    faults += message(std::boolalpha, "\n  ", what, " is ", own, ", but ", saved, " in the state");
  };
  compare("being a stream", !has("examples"), is_iterable());
  if (has("examples") && !is_iterable()) {
    compare("the number of examples", state["examples"].item<int64_t>(), dataset().size());
  }
  compare("batch_size", state["batch_size"].item<int64_t>(), options.batch_size);
  compare("having a generator", has("generator"), options.generator.has_value());
  const bool draws = options.shuffle || options.sampler || is_iterable();
  if (has("batches")) compare("shuffling", has("order"), draws);
  if (has("order")) {
    compare("the length of a pass", epoch->order.numel(), is_iterable() ? 1 : shared_->examples());
  }
  if (state.contains("replay")) faults += "\n  the order is that of a sampler written in Python";
  if (epoch->batches < 0) faults += "\n  the count of batches is negative";
  if (!faults.empty())
    fail<ValueError>("load_state_dict: the loader is as it was, because:", faults);

  if (options.generator) options.generator->set_state(state["generator"].tensor());
  shared_->latest = epoch;
  shared_->resumes = !epoch->is_over;
}

}  // namespace retape::data
