// What DistributedDataParallel does in both languages: it averages gradients in buckets, each of
// which is sent as soon as the backward pass has filled it.
#pragma once

#include <memory>
#include <vector>

#include "dispatch/node.h"
#include "retape/cell.h"
#include "retape/nn/parallel.h"

namespace retape::distributed {

class Reducer {
 public:
  /// The reducer's work during one backward pass.
  class Round {
   public:
    virtual ~Round() = default;
    /// The leaf's whole gradient from this pass, or undefined. It is not yet added to `grad`.
    virtual void arrive(const Node& leaf, const Tensor& grad) = 0;
    /// Every `grad` is up to date, also of the leaves that never arrived.
    virtual void finish() = 0;
  };

  /// Throws unless all ranks have the same model, and gives them the values of rank 0.
  static std::shared_ptr<Reducer> attach(const StateDict& parameters, const StateDict& buffers,
                                         const nn::parallel::DistributedOptions& options);
  Reducer(const StateDict& parameters, const nn::parallel::DistributedOptions& options);
  Reducer(const Reducer&) = delete;
  Reducer& operator=(const Reducer&) = delete;
  ~Reducer();

  const std::vector<Tensor>& parameters() const { return parameters_; }

  /// The module is about to be called in training mode, and has these buffers.
  void prepare_forward(const std::vector<Tensor>& buffers) const;
  /// The module has been called, and now has these buffers.
  void note_forward(std::vector<Tensor> buffers);
  /// For `no_sync`. Returns the earlier setting.
  bool pause(bool is_paused);

  /// Begins a pass that reaches these leaves. Returns null if the reducer takes no part.
  std::unique_ptr<Round> begin(std::span<const Node* const> leaves, bool create_graph);

 private:
  class Averaging;

  struct Slot {
    Tensor parameter;
    TensorType type;
    Device device;
    std::size_t bucket = 0;
    int64_t offset = 0;
    int64_t flag = 0;  ///< Where the bucket counts the ranks that have no gradient for it.
  };

  struct Bucket {
    std::size_t first_slot;
    std::size_t end_slot;
    /// On a GPU, where it counts the ranks whose checks on data have passed.
    std::optional<int64_t> verdict = {};
    std::string label = {};
    Tensor memory = {};
  };

  /// Lays out the buckets for the parameters that are trained now, last to first as their gradients
  /// tend to come.
  void lay_out();

  std::vector<Tensor> parameters_;
  std::vector<Tensor> buffers_;
  nn::parallel::DistributedOptions options_;
  std::vector<Slot> slots_;
  std::vector<Bucket> buckets_;
  Cell<bool> is_paused_ = false;
  Cell<bool> is_due_ = false;  // The latest forward pass was outside `no_sync`.
  bool is_averaging_ = false;
};

}  // namespace retape::distributed
