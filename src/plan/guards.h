// What a recording took for granted, and so what a call must satisfy to replay it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "dispatch/context.h"
#include "plan/bindings.h"
#include "retape/cell.h"
#include "retape/detail/call.h"

namespace retape::plan {

/// Why no stand-in would behave as this input does, or nothing.
std::string_view obstacle_in(const Tensor& input);

/// All that a step can tell about an input without reading it.
struct InputType {
  bool defined = false;
  bool read_only = false;
  bool spares_saved = false;
  bool requires_grad = false;
  bool is_leaf = true;
  bool has_hooks = false;
  Device device = cpu;
  Dtype dtype = float32;
  Shape shape = {};
  Strides strides = {};

  static InputType of(const Tensor& tensor);
  bool matches(const Tensor& tensor) const;
};

struct InputGuard {
  InputType type;
  /// The first input that is the very same tensor.
  int first_alike;
  /// For a gradient: whose it is.
  std::optional<LeafRef> gradient_of = {};
  bool is_written = false;
  /// Set if the step shares written memory with it another way. Then its memory must begin here.
  const std::byte* pinned_address = nullptr;
  /// Set if the step also reaches its leaf another way. Then it must have that leaf.
  const Leaf* pinned_leaf = nullptr;
};

/// A tensor that the step reaches without being given it.
class Captured {
 public:
  explicit Captured(const Tensor& tensor);
  Captured(Captured&&) = default;
  Captured& operator=(Captured&& other) noexcept;
  ~Captured();

  const Tensor& tensor() const { return tensor_; }

  /// Whether it has been replaced, or dropped by all but plans. That never reverts.
  bool is_gone() const;
  bool is_as_recorded() const;

 private:
  Tensor tensor_;
  std::uint32_t revision_;
  bool required_grad_;
  Ref<Node> origin_;           // Unless it is a leaf.
  Ref<detail::Counted> leaf_;  // If it is one, and has a node.
};

/// A range of addresses.
struct MemoryRange : Extent {
  bool is_written;
};

struct Guards {
  std::string key;
  bool grad_enabled = true;
  AutocastModes autocast;
  std::uint32_t kernel_settings = 0;
  std::vector<InputGuard> inputs;
  std::vector<Captured> captured;
  std::vector<std::pair<std::shared_ptr<detail::CellState>, double>> cells;
  std::vector<std::function<bool()>> conditions;
  std::shared_ptr<const detail::Purity> purity;
  /// The memory at fixed addresses, ascending and disjoint; and the leaves that stay, ascending.
  std::vector<MemoryRange> fixed_memory;
  std::vector<const Leaf*> fixed_leaves;

  /// Whether no call will ever pass again.
  bool have_expired() const;

  /// Whether a call passes in all but its inputs.
  bool state_passes(const detail::Call& call) const;
  /// Whether the inputs of a call with these arguments pass. If so, `found` holds them.
  bool inputs_pass(std::span<const Tensor> arguments, Inputs& found) const;

  /// Locks the gradients that the step finds, and so may add to.
  using Locks = std::pmr::vector<std::unique_lock<std::mutex>>;
  void lock_gradients(std::span<const Tensor> arguments, Locks& locks) const;

  /// The inputs of a call with these arguments, without any check.
  void gather_inputs(std::span<const Tensor> arguments, Inputs& found) const;

 private:
  bool inputs_match(std::span<const Tensor> arguments, Inputs& found) const;
  bool inputs_lie_apart(const Inputs& found) const;
};

}  // namespace retape::plan
