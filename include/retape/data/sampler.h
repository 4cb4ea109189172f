// The order in which a loader takes the examples of a dataset.
#pragma once

#include <concepts>
#include <memory>
#include <optional>

#include "retape/random.h"

namespace retape::data {

/// The base of samplers, which give a loader the indices of each pass.
class Sampler {
 public:
  virtual ~Sampler() = default;

  /// How many indices a pass has.
  virtual int64_t size() const = 0;
  /// The int64 indices of the next pass. A loader that supplies the generator also saves its state.
  virtual Tensor indices(const DrawOptions& options = {}) const = 0;
  /// `fit` calls it before each pass.
  virtual void set_epoch(int64_t /*epoch*/) const {}
};

/// A sampler of any type, or none: a copy of it, or a shared pointer.
class AnySampler : public std::shared_ptr<const Sampler> {
 public:
  AnySampler(std::nullopt_t /*none*/ = std::nullopt) {}
  template <std::derived_from<Sampler> S>
  AnySampler(S sampler) : AnySampler(std::make_shared<S>(std::move(sampler))) {}
  template <std::derived_from<Sampler> S>
  AnySampler(std::shared_ptr<S> sampler) : std::shared_ptr<const Sampler>(std::move(sampler)) {}
};

struct RandomSamplerOptions {
  bool replacement = false;
  std::optional<int64_t> num_samples = {};  ///< By default, as many as there are examples.
};

/// Uniform draws from `examples`. Without replacement, one permutation after another.
class RandomSampler : public Sampler {
 public:
  explicit RandomSampler(int64_t examples, const RandomSamplerOptions& options = {});

  int64_t size() const override { return samples_; }
  Tensor indices(const DrawOptions& options = {}) const override;

 private:
  int64_t examples_;
  int64_t samples_;
  bool replacement_;
};

/// The elements of an int64 vector, in random order.
class SubsetRandomSampler : public Sampler {
 public:
  explicit SubsetRandomSampler(Tensor indices);

  int64_t size() const override { return indices_.size(0); }
  Tensor indices(const DrawOptions& options = {}) const override;

 private:
  Tensor indices_;
};

struct WeightedRandomSamplerOptions {
  bool replacement = true;
};

/// Draws in proportion to a vector with a weight for each example.
class WeightedRandomSampler : public Sampler {
 public:
  WeightedRandomSampler(const Tensor& weights, int64_t num_samples,
                        const WeightedRandomSamplerOptions& options = {});

  int64_t size() const override { return samples_; }
  Tensor indices(const DrawOptions& options = {}) const override;

 private:
  Tensor weights_;
  int64_t samples_;
  bool replacement_;
};

struct DistributedSamplerOptions {
  /// By default, those of the process group.
  std::optional<int64_t> num_replicas = {};
  std::optional<int64_t> rank = {};
  bool shuffle = true;
  std::uint64_t seed = 0;  ///< It must be the same on all ranks.
  /// All ranks get equally many examples. If true, the last are dropped; otherwise the first
  /// repeat.
  bool drop_last = false;
};

/// One rank's share of `examples`. A copy shares the epoch.
class DistributedSampler : public Sampler {
 public:
  explicit DistributedSampler(int64_t examples, const DistributedSamplerOptions& options = {});

  /// The order changes only with this. `fit` calls it.
  void set_epoch(int64_t epoch) const override { *epoch_ = epoch; }

  int64_t size() const override;
  /// Those of this epoch. They follow from the seed, and from no generator.
  Tensor indices(const DrawOptions& options = {}) const override;

 private:
  int64_t examples_;
  DistributedSamplerOptions options_;
  int64_t ranks_;
  int64_t rank_;
  std::shared_ptr<int64_t> epoch_ = std::make_shared<int64_t>(0);
};

}  // namespace retape::data
