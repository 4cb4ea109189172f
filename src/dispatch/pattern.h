// Queued kernels without their memory. Stretches with equal patterns share a plan.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "kernel/kernel.h"

namespace retape {

/// Each deferred call builds and compares a pattern, so it is packed into words.
class Pattern {
 public:
  /// The part of a storage that the steps touch. No two overlap.
  struct Slot {
    enum class Kind : std::uint8_t {
      temporary,  ///< Not allocated, and no tensor refers to it any more.
      result,     ///< Not allocated yet, and a tensor still refers to it.
      input,
      number,  ///< An input that was a number among an op's arguments.
    };

    Kind kind;
    int64_t bytes;

    bool operator==(const Slot&) const = default;
  };

  struct Step {
    std::string_view name;
    kernel::Primitive primitive;
    bool is_recomputation = false;
    /// An offset counts from the first byte of the operand's slot.
    PoolVector<kernel::Operand> operands;
    PoolVector<int> slots;
  };

  /// Call `add_operand` for each operand next. `name` must be a literal.
  void add_step(std::string_view name, const kernel::Primitive& primitive, bool is_recomputation,
                std::size_t operand_count);
  void add_operand(const kernel::Operand& operand, int slot);
  /// Call after all steps. `first_byte` is where the slot begins in its storage.
  void add_slot(Slot slot, int64_t first_byte);
  /// Call after all slots.
  void finish();
  void clear();

  std::size_t step_count() const { return step_count_; }
  void for_each_step(const std::function<void(const Step&)>& visit) const;
  const std::vector<Slot>& slots() const { return slots_; }

  std::uint64_t hash() const { return hash_; }
  /// Roughly the memory that it takes.
  int64_t bytes() const;
  bool operator==(const Pattern& other) const;

 private:
  struct Place {
    int64_t byte;
    int64_t slot;
  };

  void mix(std::uint64_t word) { hash_ = (hash_ ^ hash_ >> 29) * 0x9E3779B97F4A7C15U + word; }

  std::size_t step_count_ = 0;
  std::vector<int64_t> words_;
  std::vector<kernel::Primitive> primitives_;  // All but maps, which are among the words.
  std::vector<Place> places_;                  // By operand.
  std::vector<Slot> slots_;
  std::vector<int64_t> first_bytes_;
  std::uint64_t hash_ = 0;
};

}  // namespace retape
