// Everything that a device must be able to compute. Each primitive's comment lists its operands, in
// order. Operands may have any strides, unless it says "dense": row-major without gaps.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>

#include "core/pool.h"
#include "kernel/formula.h"
#include "retape/dtype.h"

namespace retape::kernel {

/// One step of a Map. Its registers are the Map's operands, followed by temporaries.
struct Instruction {
  Formula formula{};
  Dtype from{};  ///< The dtype of the operands.
  Dtype to{};    ///< The dtype of the result.
  std::uint8_t result = 0;
  std::array<std::uint8_t, max_arity> operands{};

  bool operator==(const Instruction&) const = default;
};

/// Runs a short program on each element. Operands: the results, which have one shape, then the
/// inputs, which broadcast to it. A result may be the very same elements as an input that no later
/// instruction reads.
struct Map {
  static constexpr int max_registers = 32;

  PoolVector<Instruction> program;

  bool operator==(const Map&) const = default;
};

/// Operands: a dense result (outer, inner), and the input (outer, n, inner).
struct Reduce {
  enum class Kind : std::uint8_t { sum, prod, max, min, argmax, argmin };

  Kind kind{};
  double divisor = 1;  ///< Of a floating sum.

  bool operator==(const Reduce&) const = default;
};

/// Normalises each row. Operands: the result and the input, both dense (rows, n).
struct Softmax {
  bool log = false;

  bool operator==(const Softmax&) const = default;
};

/// C = epilogue(alpha A B + beta C + bias).
///
/// Operands: C (..., m, n), A (..., m, k), B (..., k, n), then the bias if there is one, then the
/// second operand of a binary epilogue. Those two have C's shape, and the last has its strides too.
/// C has stride 1 along m or n. With beta = 0, C is not read.
struct Gemm {
  double alpha = 1;
  double beta = 0;
  bool has_bias = false;
  std::optional<Formula> epilogue = {};

  bool operator==(const Gemm&) const = default;
};

/// What Gather and ScatterAdd share. An index out of range throws an IndexError.
struct Indexed {
  std::int64_t axis = 0;
  std::optional<std::int64_t> ignored = {};  ///< This index reads zero and writes nothing.
  bool wraps = false;                        ///< Negative indices count from the end.
  std::string_view subject = "index";        ///< How the error message opens.

  bool operator==(const Indexed&) const = default;
};

/// result[..., i, ...] = source[..., index[..., i, ...], ...].
/// Operands: the result, the source, and an int64 index of the result's shape.
struct Gather : Indexed {
  bool operator==(const Gather&) const = default;
};

/// target[..., index[..., i, ...], ...] += source[..., i, ...].
/// Operands: the target, the source, and an int64 index of the source's shape.
struct ScatterAdd : Indexed {
  bool operator==(const ScatterAdd&) const = default;
};

/// Draws from Philox4x32-10, so that an element depends on its position and not on who computes it.
/// Operands: a dense result, and the generator's int64 (seed, counter), which it advances.
struct Random {
  enum class Kind : std::uint8_t {
    uniform,      ///< Floating, in [0, 1).
    normal,       ///< Floating.
    integer,      ///< int64, in [low, low + range).
    permutation,  ///< int64, of 0 to n - 1.
  };

  Kind kind{};
  std::int64_t low = 0;
  std::uint64_t range = 0;

  bool operator==(const Random&) const = default;
};

/// Updates many parameters at once. Operands, all dense: the settings, as float64 scalars; then for
/// each parameter itself, its gradient, and with momentum its buffer and its float64 step count.
struct Sgd {
  enum Setting { lr, momentum, dampening, weight_decay, settings };

  bool has_momentum = false;
  bool nesterov = false;
  bool maximize = false;

  int operands_per_parameter() const { return has_momentum ? 4 : 2; }
  bool operator==(const Sgd&) const = default;
};

/// As Sgd. Each parameter brings itself, its gradient, both moments, with amsgrad the largest second
/// moment, and its float64 step count.
struct Adam {
  enum Setting { lr, beta1, beta2, eps, weight_decay, settings };

  bool decoupled_weight_decay = false;
  bool amsgrad = false;
  bool maximize = false;

  int operands_per_parameter() const { return amsgrad ? 6 : 5; }
  bool operator==(const Adam&) const = default;
};

using Primitive = std::variant<Map, Reduce, Softmax, Gemm, Gather, ScatterAdd, Random, Sgd, Adam>;

/// Whether the primitive may throw for the values that it reads.
inline bool checks_data(const Primitive& primitive) {
  return std::holds_alternative<Gather>(primitive) || std::holds_alternative<ScatterAdd>(primitive);
}

}  // namespace retape::kernel
