// A model for control loops and audio callbacks, whose calls take no lock and allocate nothing.
#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <vector>

#include "retape/detail/over_tensors.h"

namespace retape {

struct FreezeOptions {
  /// Calls may have any batch from 1 to this, at most 4,096. Each size gets a plan of its own.
  int64_t max_batch = 1;
  /// The axis of each input that is its batch, or `std::nullopt` if it has none. By default the
  /// first axis of all.
  std::vector<std::optional<int64_t>> batch_axes = {};
  /// With 1, a call runs on its caller alone. With more, it borrows that many of retape's threads.
  int threads = 1;
};

/// Elements in row-major order that a call borrows: a contiguous tensor on the CPU, or a vector, an
/// array or a span.
class Elements {
 public:
  Elements(const Tensor& tensor) : tensor_(&tensor) {}
  template <std::ranges::contiguous_range Range,
            class T = std::remove_reference_t<std::ranges::range_reference_t<Range>>>
  requires(!std::is_base_of_v<Tensor, std::remove_const_t<T>>)
      Elements(Range&& range)  // NOLINT(bugprone-forwarding-reference-overload)
      : data_(std::ranges::data(range)),
        count_(std::ranges::ssize(range)),
        dtype_(dtype_of<std::remove_const_t<T>>),
        is_const_(std::is_const_v<T>) {}

 private:
  friend class Frozen;

  const Tensor* tensor_ = nullptr;
  const void* data_ = nullptr;
  int64_t count_ = 0;
  Dtype dtype_ = float32;
  bool is_const_ = false;
};

/// Plans for a function, with their own arena and their own copy of its weights, packed once. One
/// thread at a time may call it, and any other may `publish`.
class Frozen {
 public:
  /// The function takes a vector of tensors. Throws if it reads values, draws random numbers, or
  /// writes to an input or a weight.
  Frozen(detail::TensorFunction function, const std::vector<Tensor>& examples,
         const FreezeOptions& options = {});
  Frozen(Frozen&&) noexcept;
  Frozen& operator=(Frozen&&) noexcept;
  ~Frozen();

  /// Writes the results into `outputs`, which must overlap nothing else. The batch is that of the
  /// inputs. It takes no lock and allocates nothing, unless it throws.
  void into(std::span<const Elements> outputs, std::span<const Elements> inputs);
  void into(std::initializer_list<Elements> outputs, std::initializer_list<Elements> inputs) {
    into(std::span(outputs.begin(), outputs.size()), std::span(inputs.begin(), inputs.size()));
  }
  /// Runs the function as `into` does, but allocates new tensors for the results.
  std::vector<Tensor> operator()(const std::vector<Tensor>& inputs);

  /// Copies the current values of the weights. Each call sees either all old or all new values, and
  /// never waits for the copy. Nothing may write the weights meanwhile. It throws if a weight was
  /// replaced by another tensor.
  void publish();

  /// The kernels of the plan for that batch.
  std::string explain(int64_t batch = 1) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// Freezes a module or a function for tensors such as `examples`, as in `freeze(model, {x})`. It
/// keeps a copy of either, which for a module shares the weights.
template <class Function, std::size_t count>
Frozen freeze(Function function, const Tensor (&examples)[count],
              const FreezeOptions& options = {}) {
  const auto kept = std::make_shared<Function>(std::move(function));
  const auto on_tensors = [kept](const std::vector<Tensor>& inputs) {
    return detail::call_with_tensors(*kept, inputs, std::make_index_sequence<count>());
  };
  return {on_tensors, {examples, examples + count}, options};
}

}  // namespace retape
