// Access to the private members of public classes, for retape's own sources.
#pragma once

#include <utility>

#include "retape/tensor.h"

namespace retape {

/// Each class whose private members are reached here declares this a friend.
struct detail::Internals {
  static Tensor tensor(Ref<TensorHead> head) { return Tensor(std::move(head)); }
  static TensorHead& head(const Tensor& tensor) { return tensor.head(); }

  /// The shared state of a Cell or a Generator.
  static const auto& state(const auto& owner) { return owner.state_; }
  /// What the copies of an optimizer share.
  static const auto& shared(const auto& optimizer) { return optimizer.shared_; }
  static auto& gearbox(const auto& compiled) { return *compiled.gearbox_; }
  static bool counts_batches(const auto& scheduler) { return scheduler.counts_batches(); }

  // GradScaler's steps for a C++ or Python optimizer, which is identified by its address.
  static void unscale(const auto& scaler, const void* optimizer, const auto& parameters) {
    scaler.unscale_(optimizer, parameters);
  }
  static Tensor begin_step(const auto& scaler, const void* optimizer, const auto& parameters) {
    return scaler.begin_step(optimizer, parameters);
  }
};

using detail::Internals;

}  // namespace retape
