// Going through a dataset in batches.
#pragma once

#include <iterator>
#include <memory>
#include <optional>

#include "retape/data/dataset.h"
#include "retape/data/sampler.h"
#include "retape/state_tree.h"

namespace retape::data {

struct DataLoaderOptions {
  int64_t batch_size = 1;
  bool shuffle = false;
  bool drop_last = false;  ///< Leave out a last batch that is smaller than the others.
  std::optional<Generator> generator = {};
  AnySampler sampler = {};  ///< It excludes `shuffle`.
};

/// Goes through a dataset in batches: `for (const Batch& batch : loader)` makes one pass. A copy
/// shares the position.
class DataLoader {
  struct Epoch;
  struct Shared;

 public:
  class Iterator {
   public:
    using value_type = Batch;
    using difference_type = std::ptrdiff_t;

    const Batch& operator*() const { return batch_; }
    Iterator& operator++();
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const;

   private:
    friend DataLoader;

    std::shared_ptr<const Shared> loader_;
    std::shared_ptr<Epoch> epoch_;
    Batch batch_;
  };

  explicit DataLoader(AnyDataset dataset, const DataLoaderOptions& options = {});
  /// Batches in the order of the stream, so without `shuffle` or a sampler.
  explicit DataLoader(std::shared_ptr<const IterableDataset> dataset,
                      const DataLoaderOptions& options = {});
  template <std::derived_from<IterableDataset> D>
  explicit DataLoader(D dataset, const DataLoaderOptions& options = {})
      : DataLoader(std::make_shared<const D>(std::move(dataset)), options) {}

  /// Whether the dataset is an IterableDataset, for which `size` and `dataset` throw a ValueError.
  bool is_iterable() const;
  /// The number of batches in a pass.
  int64_t size() const;
  const Dataset& dataset() const;
  const AnySampler& sampler() const;

  /// Starts a pass, or resumes the pass that `load_state_dict` has just restored.
  Iterator begin() const;
  std::default_sentinel_t end() const { return {}; }

  /// The order of the latest pass, how many batches it has given, and the generator's state.
  StateTree state_dict() const;
  /// If the state is that of another loader, it throws and changes nothing.
  void load_state_dict(const StateTree& state);

 private:
  std::shared_ptr<Shared> shared_;
};

}  // namespace retape::data
