// The tape: a node for each op that a gradient must pass through. Tensors own their nodes, and a
// node owns those of its inputs, so there is no global list.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "core/pool.h"
#include "dispatch/allocate.h"
#include "dispatch/saved_storage.h"

namespace retape {

class Backward;
class Node;

/// The dtype, shape and device that the gradient of a node's output must have.
struct OutputType : TensorType {
  explicit OutputType(const Tensor& output)
      : TensorType(type_of(output)), device(output.device()) {}

  Device device;
};

/// One output of a node. It has no node where no gradient is wanted.
struct Edge {
  Ref<Node> node;
  std::uint32_t output = 0;

  explicit operator bool() const { return static_cast<bool>(node); }
  const OutputType& type() const;
};

/// Which of the first 32 inputs and outputs of an op a gradient rule reads.
struct Saves {
  std::uint32_t inputs = 0;
  std::uint32_t outputs = 0;

  static constexpr Saves input(int index) { return {.inputs = 1U << index}; }
  static constexpr Saves output(int index = 0) { return {.outputs = 1U << index}; }
  friend constexpr Saves operator|(Saves a, Saves b) {
    return {a.inputs | b.inputs, a.outputs | b.outputs};
  }
};

/// A value that a node keeps for its gradient rule. It is not a Tensor, since a node that owned its
/// own output would never be freed.
struct Saved {
  bool is_output;
  int index;  ///< Among the node's inputs or outputs.
  SavedStorage storage;
  Layout layout;
  Device device;
};

/// Rarely needed parts of a node, allocated on demand.
struct NodeExtras {
  struct Hook {
    std::uint32_t output;
    /// Empty once it has been removed.
    std::shared_ptr<std::function<Tensor(const Tensor&)>> function;
  };
  struct Retainer {
    std::uint32_t output;
    Ref<Node> leaf;  ///< Also takes that output's gradient.
  };

  std::vector<Hook> hooks;
  std::vector<Retainer> retainers;
  /// The user's line that made the node, while anomalies were being detected.
  std::string origin;
};

class Node : public detail::Counted {
 public:
  /// Rises with each new node, so it is greater than that of any of this node's inputs.
  const std::uint64_t sequence = take_sequence();
  PoolVector<Edge> inputs;
  PoolVector<OutputType> outputs;
  PoolVector<Saved> saved;
  /// A backward pass has freed what was saved.
  bool spent = false;
  /// Not copied with the node.
  std::unique_ptr<NodeExtras> extras;

  Node() = default;
  Node(const Node& other);

  virtual std::string name() const = 0;
  /// Gives the gradients that `pass` wants.
  virtual void backward(Backward& pass) const = 0;
  /// The same node with a new sequence number.
  virtual Ref<Node> copy() const = 0;
  virtual bool is_leaf() const { return false; }

  NodeExtras& add_extras() { return extras ? *extras : *(extras = std::make_unique<NodeExtras>()); }
  void save(const Tensor& tensor, bool is_output, int index);
  void free_saved();

  /// No node that exists now has a number this high.
  static std::uint64_t next_sequence();

 private:
  static std::uint64_t take_sequence();
  void destroy() override;

  Node* next_to_free_ = nullptr;
};

inline const OutputType& Edge::type() const { return node->outputs[output]; }

/// Where a leaf's gradient ends up. It holds the tensor's `grad`.
class Leaf final : public Node {
 public:
  explicit Leaf(const Tensor& tensor);

  /// These go through the recorder.
  Tensor grad();
  void set_grad(const Tensor& grad);

  std::string name() const override { return {}; }
  void backward(Backward& /*pass*/) const override {}
  Ref<Node> copy() const override { return Ref<Leaf>::make(*this); }
  bool is_leaf() const override { return true; }

  Leaf(const Leaf& other) : Node(other) {}

  Tensor stored_grad;
  /// The recording that made the tensor, or 0. Gradients of a step's own leaves bypass the
  /// recorder.
  std::uint32_t recording = 0;
  /// Held while a gradient is added, since threads may run backward through one model.
  std::mutex accumulating;
};

/// What a gradient rule sees of one backward pass.
class Backward {
 public:
  /// Where the engine adds up the gradients that it is given.
  class Sums {
   public:
    virtual Tensor so_far(const Edge& edge) = 0;

   protected:
    ~Sums() = default;
  };

  /// `grads` has an entry for each output, and `wanted` for each input.
  Backward(Node& node, std::span<Tensor> grads, std::span<const char> wanted, Sums& sums)
      : node_(node), grads_(grads), wanted_(wanted), sums_(sums), results_(wanted.size()) {}

  /// The gradient of an output. It is undefined if none reached it, but some output has one.
  const Tensor& grad(int output = 0) const { return grads_[output]; }

  /// What the op saved. These throw if the value has been freed or overwritten. An input that was
  /// undefined stays so.
  Tensor input(int index) const { return unpack(false, index); }
  Tensor output(int index = 0) const { return unpack(true, index); }

  int input_count() const { return static_cast<int>(wanted_.size()); }
  bool wants(int input) const { return wanted_[input] != 0; }
  /// Valid only if `wants(input)`.
  const TensorType& input_type(int input) const { return node_.inputs[input].type(); }
  const Shape& input_shape(int input) const { return input_type(input).shape; }
  const OutputType& output_type(int output = 0) const { return node_.outputs[output]; }

  /// Whether the rule may launch kernels of its own: nothing will differentiate its results, and
  /// the gradients are plain tensors with values.
  bool may_fuse() const;

  /// The gradient may have a shape that the input broadcasts to, and any floating dtype or device.
  void give(int input, Tensor gradient) { results_[input] = std::move(gradient); }
  /// For a fused rule whose gradient is mostly zeros: the contiguous sum of what the input has been
  /// given by others, to add to in place. If it is undefined, the rule gives its gradient as usual.
  Tensor sum_so_far(int input) { return sums_.so_far(node_.inputs[input]); }
  Tensor take(int input) { return std::move(results_[input]); }

 private:
  Tensor unpack(bool is_output, int index) const;

  Node& node_;
  std::span<Tensor> grads_;
  std::span<const char> wanted_;
  Sums& sums_;
  PoolVector<Tensor> results_;
};

}  // namespace retape
