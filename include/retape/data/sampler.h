// Dealing the examples of a dataset out to the ranks.
#pragma once

#include <memory>
#include <optional>

#include "retape/tensor.h"

namespace retape::data {

struct DistributedSamplerOptions {
  /// By default, those of the process group.
  std::optional<int64_t> num_replicas = {};
  std::optional<int64_t> rank = {};
  bool shuffle = true;
  std::uint64_t seed = 0;  ///< It must be the same on all ranks.
  /// All ranks get equally many. Leave out the last examples for that, and don't repeat the first.
  bool drop_last = false;
};

/// One rank's share of `examples`. A copy shares the epoch.
class DistributedSampler {
 public:
  explicit DistributedSampler(int64_t examples, const DistributedSamplerOptions& options = {});

  /// The order changes only with this. `fit` calls it.
  void set_epoch(int64_t epoch) const { *epoch_ = epoch; }

  int64_t size() const;
  /// Those of this epoch, as int64.
  Tensor indices() const;

 private:
  int64_t examples_;
  DistributedSamplerOptions options_;
  int64_t ranks_;
  int64_t rank_;
  std::shared_ptr<int64_t> epoch_ = std::make_shared<int64_t>(0);
};

}  // namespace retape::data
