// The hooks through which `compile` records a pure step. While one is set, no kernel runs.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "core/tensor_impl.h"
#include "dispatch/context.h"
#include "dispatch/interpreter.h"
#include "retape/cell.h"

namespace retape {

class Launch;
class Leaf;
class Node;

class Recorder {
 public:
  explicit Recorder(std::uint32_t id) : id(id) {}

  /// Stored in the `recording` field of each tensor made during this recording.
  const std::uint32_t id;

  /// A new storage, which gets no data.
  virtual void adopt(const Ref<Storage>& storage) = 0;
  virtual void record(const Launch& launch) = 0;

  /// The step depends on this tensor's storage and layout, and on whether it requires a gradient.
  virtual void see(const Tensor& tensor) = 0;
  /// The plan holds only while `condition` does.
  virtual void guard(std::function<bool()> condition) = 0;

  // State that outlives the step. Reads become guards, and writes happen when the plan runs.
  virtual double read(const std::shared_ptr<detail::CellState>& cell) = 0;
  virtual void write(const std::shared_ptr<detail::CellState>& cell, double value) = 0;
  virtual Tensor read_grad(Leaf& leaf) = 0;
  virtual void write_grad(Leaf& leaf, const Tensor& grad) = 0;
  virtual void will_set_requires_grad(const Tensor& tensor, bool requires_grad) = 0;

  /// Whether the step made this handle, so that each call has its own. Arguments are the caller's.
  virtual bool made(const Tensor& tensor) const = 0;
  /// Whether running the node's gradient rule leaves the caller's tape as it was.
  virtual bool may_walk(const Node& node) const = 0;

 protected:
  ~Recorder() = default;
};

inline void note_use(const Tensor& tensor) {
  if (context.recorder) context.recorder->see(plain(tensor));
}

/// Whether a step is being recorded that was given this handle, or has captured it.
inline bool outlives_recording(const Tensor& tensor) {
  return context.recorder && !context.recorder->made(tensor);
}

}  // namespace retape
