// Collections of examples. Python has them in `retape.utils.data`.
#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "retape/random.h"

namespace retape::data {

/// The tensors of one example, such as an image and its label.
using Example = std::vector<Tensor>;
/// The same tensors for many examples, each with a first axis that counts them.
using Batch = std::vector<Tensor>;

/// Examples that can be picked by an index. A subclass overrides `size` and `get`.
class Dataset {
 public:
  virtual ~Dataset() = default;

  virtual int64_t size() const = 0;
  virtual Example get(int64_t index) const = 0;
  /// A copy of the examples that the int64 vector names. By default it stacks what `get` gives.
  virtual Batch get_batch(const Tensor& indices) const;
};

/// A dataset of any type, which loaders and subsets keep: a copy of it, or a shared pointer.
class AnyDataset : public std::shared_ptr<const Dataset> {
 public:
  template <std::derived_from<Dataset> D>
  AnyDataset(D dataset) : AnyDataset(std::make_shared<D>(std::move(dataset))) {}
  template <std::derived_from<Dataset> D>
  AnyDataset(std::shared_ptr<D> dataset) : std::shared_ptr<const Dataset>(std::move(dataset)) {}
};

/// Examples that come one after the other, and can't be picked by an index.
class IterableDataset {
 public:
  /// Each call gives the next example, or nothing at the end.
  using Stream = std::function<std::optional<Example>()>;

  virtual ~IterableDataset() = default;

  /// Starts a pass. A resumed loader goes through its finished batches again with the same
  /// generator, so draw only from that.
  virtual Stream iterate(const Generator& generator) const = 0;
};

/// Example i is row i of each tensor.
class TensorDataset : public Dataset {
 public:
  explicit TensorDataset(std::vector<Tensor> tensors);

  int64_t size() const override { return tensors_[0].size(0); }
  Example get(int64_t index) const override;
  Batch get_batch(const Tensor& indices) const override;

  const std::vector<Tensor>& tensors() const { return tensors_; }

 private:
  std::vector<Tensor> tensors_;
};

/// The examples of another dataset that the int64 vector names.
class Subset : public Dataset {
 public:
  Subset(AnyDataset dataset, Tensor indices);

  int64_t size() const override { return indices_.size(0); }
  Example get(int64_t index) const override;
  Batch get_batch(const Tensor& indices) const override;

  const Tensor& indices() const { return indices_; }

 private:
  AnyDataset dataset_;
  Tensor indices_;
};

/// Splits the examples into random subsets. The lengths are counts that add up to the dataset's
/// size, or fractions that add up to 1.
std::vector<Subset> random_split(const AnyDataset& dataset, const std::vector<Scalar>& lengths,
                                 const DrawOptions& options = {});

}  // namespace retape::data
