// What plans and the embedding language note on a tensor.
#pragma once

#include "core/tensor_impl.h"

namespace retape {

/// The concrete type of every tensor.
struct TrackedTensor final : TensorImpl {
  TrackedTensor(Ref<Storage> storage, const Layout& layout, Device device)
      : TensorImpl(std::move(storage), layout, device) {}

  /// Rises when the tensor gets other storage or loses its place in a module. Plans watch it.
  std::uint32_t revision = 0;
  /// How many of the references on this tensor are held by plans. If all are, the program has
  /// dropped it.
  std::atomic<int> plan_holds = 0;
  /// The recording during which this handle was made, or 0.
  std::uint32_t recording = 0;
  /// The object that stands for this tensor in the embedding language, if there is one. Not owned.
  void* host_object = nullptr;
};

inline TrackedTensor& tracked(const Tensor& tensor) {
  return static_cast<TrackedTensor&>(impl(tensor));
}

}  // namespace retape
