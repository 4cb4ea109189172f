// Everything that a device must be able to compute. Each primitive declares its side effect, and
// the `Place` of each operand, unless their number varies. Operands may have any strides, unless it
// says "dense": row-major without gaps.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <variant>

#include "core/pool.h"
#include "kernel/draw_primitives.h"
#include "kernel/formula.h"
#include "kernel/image_primitives.h"
#include "kernel/optimizer_primitives.h"
#include "kernel/side_effect.h"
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

  static constexpr SideEffect side_effect() { return SideEffect::none; }
  bool operator==(const Map&) const = default;
};

/// A sum or a product of bools or of any integers is int64.
struct Reduce {
  enum Place : std::uint8_t {
    result,  ///< Dense (outer, inner).
    input,   ///< (outer, n, inner)
  };

  enum class Kind : std::uint8_t { sum, sum_of_squares, prod, max, min, argmax, argmin, nansum };

  Kind kind{};
  double divisor = 1;  ///< Of a floating sum.

  /// The kind that joins results for parts of the input.
  Kind joining() const {
    return kind == Kind::sum_of_squares || kind == Kind::nansum ? Kind::sum : kind;
  }

  static constexpr SideEffect side_effect() { return SideEffect::none; }
  bool operator==(const Reduce&) const = default;
};

/// Running totals along n, of floats or int64. All operands are dense (outer, n, inner).
struct Scan {
  enum Place : std::uint8_t {
    result,  ///< y
    input,   ///< x
    links,   ///< a, of a linear scan.
  };

  enum class Kind : std::uint8_t {
    sum,
    prod,
    linear,  ///< y[i] = x[i] + a[i] y[i - 1], or reversed y[i] = x[i] + a[i + 1] y[i + 1].
    max,     ///< NaN is the largest.
  };

  Kind kind{};
  bool reversed = false;

  static constexpr SideEffect side_effect() { return SideEffect::none; }
  bool operator==(const Scan&) const = default;
};

/// The places of k elements of each row in sorted order. It is stable, and NaN is the largest.
/// All operands are dense.
struct Argsort {
  enum Place : std::uint8_t {
    result,   ///< int64 (rows, k)
    input,    ///< (rows, n)
    scratch,  ///< int64, with a row for each thread that may take part.
  };

  static constexpr std::int64_t scratch_per_element = 4;

  bool descending = false;
  std::int64_t skipped = 0;  ///< So many come before the k.

  static constexpr SideEffect side_effect() { return SideEffect::none; }
  bool operator==(const Argsort&) const = default;
};

/// Normalises each row. Both operands are dense (rows, n).
struct Softmax {
  enum Place : std::uint8_t {
    result,
    input,
  };

  bool log = false;

  static constexpr SideEffect side_effect() { return SideEffect::none; }
  bool operator==(const Softmax&) const = default;
};

/// Scales each row to a mean square of 1, after taking its mean off if it `centres`. All operands
/// are dense.
struct LayerNorm {
  enum Place : std::uint8_t {
    result,  ///< (rows, n)
    input,   ///< (rows, n)
    affine,  ///< From here on, the weight and the bias (n) that there are.
  };

  double eps = 0;
  bool centres = true;
  bool has_weight = false;
  bool has_bias = false;

  static constexpr SideEffect side_effect() { return SideEffect::none; }
  bool operator==(const LayerNorm&) const = default;
};

/// All operands are dense.
struct LayerNormBackward : LayerNorm {
  enum Place : std::uint8_t {
    input_grad,   ///< (rows, n)
    weight_grad,  ///< (parts, n), still to be summed.
    bias_grad,    ///< The same.
    grad,         ///< Of the result.
    input,
    weight,  ///< If there is one.
  };

  bool operator==(const LayerNormBackward&) const = default;
};

/// softmax(scale Q Kᵀ + mask) V or its gradients, without ever holding all the scores. Matrices
/// share their batch axes, and have stride 1 along their last axis, but for the mask.
struct Attention {
  /// The operands. The forward pass writes `result` and `statistics`, and has none from `grad` on.
  enum Place : std::uint8_t {
    query,       ///< (..., L, E)
    key,         ///< (..., S, E)
    value,       ///< (..., S, Ev)
    mask,        ///< (..., L, S), floating, or bool for the scores that count. Read if `has_mask`.
    stream,      ///< The int64 (seed, counter) of the dropout, if there is any. It stays as it is.
    result,      ///< (..., L, Ev)
    statistics,  ///< Dense (..., 2, L): each query's peak, and 1 over its sum of exponentials.
    grad,        ///< Of the result.
    query_grad,  ///< The last of these may be left out.
    key_grad,
    value_grad,
    mask_grad,
  };

  /// Dropout goes by what Random would draw from the stream for (..., S, L rounded up to this).
  static constexpr std::int64_t draw_grain = 4;

  double scale = 1;
  double dropout = 0;
  bool is_causal = false;
  bool has_mask = false;
  bool is_backward = false;

  static constexpr SideEffect side_effect() { return SideEffect::none; }
  bool operator==(const Attention&) const = default;
};

/// One direction of a recurrent layer, through all T steps. The input has been multiplied by its
/// weight already. Arrays are dense, but for `grad`, whose last axis has stride 1.
struct Recurrence {
  enum class Cell : std::uint8_t { tanh, relu, gru, lstm };

  /// The operands. Any tensor holds the place of one that is absent.
  enum Place : std::uint8_t {
    weight,        ///< (gates H, H)
    first_hidden,  ///< (B, H)
    first_cell,    ///< (B, H), of an LSTM.
    hidden,        ///< (T, B, H), the result.
    memory,        ///< (T, B, memories H), the other result. With no backward pass, T may be 1.
    scratch,       ///< (B + H, gates H)

    // The forward pass goes on with:
    projected,  ///< (T, B, gates H)
    bias,       ///< (gates H), if `has_bias`.

    // The backward pass reads all before `scratch`, and goes on with:
    grad = projected,  ///< Of `hidden`.
    hidden_grad,       ///< (B, H). From the gradient of the last hidden state to the first's.
    cell_grad,         ///< The same for the cell.
    projected_grad,
    product_grad,  ///< Of each step's product with the weight. Only a GRU's differs from the last.
  };

  Cell cell{};
  bool reversed = false;
  bool has_bias = false;
  bool is_backward = false;

  std::int64_t gates() const { return cell == Cell::lstm ? 4 : cell == Cell::gru ? 3 : 1; }
  /// The gates, and then an LSTM's cell, or the product that a GRU's reset gate scales.
  std::int64_t memories() const { return gates() == 1 ? 0 : gates() + 1; }

  static constexpr SideEffect side_effect() { return SideEffect::none; }
  bool operator==(const Recurrence&) const = default;
};

/// C = epilogue(alpha A B + beta C + bias).
///
/// If A and B are halves, the bias is float32, and C is float32 or, without a beta or an epilogue,
/// their dtype.
struct Gemm {
  enum Place : std::uint8_t {
    c,     ///< (..., m, n), with stride 1 along m or n. With beta = 0, it is not read.
    a,     ///< (..., m, k)
    b,     ///< (..., k, n)
    bias,  ///< In C's shape, if there is one.
  };

  double alpha = 1;
  double beta = 0;
  bool has_bias = false;
  /// The second operand of a binary one comes last, with the shape and the strides of C.
  std::optional<Formula> epilogue = {};

  static constexpr SideEffect side_effect() { return SideEffect::none; }
  bool operator==(const Gemm&) const = default;
};

/// One routine on each problem of a batch. All operands begin with the batch's axes, at any
/// strides, and are dense after those. Matrices are column-major: (..., columns, rows). The last
/// two operands are scratch, floating and int32, with a row for each thread that may take part. A
/// matrix that has no answer throws a ValueError.
struct Lapack {
  /// Each with its other operands. "x: y" is overwritten with y.
  enum class Routine : std::uint8_t {
    lu,                    ///< A: its factors; int32 pivots; the sign of their permutation.
    lu_solve,              ///< B: X; the factors; the pivots.
    triangular_solve,      ///< B: X; A.
    cholesky,              ///< A: its factor.
    eigh,                  ///< A: eigenvectors; eigenvalues.
    svd,                   ///< A: overwritten; U; S; Vh.
    least_squares_by_qr,   ///< A: overwritten; B, with at least n rows: X; the int32 rank.
    least_squares_by_svd,  ///< The same, and the singular values.
    eigenvalues,           ///< A: overwritten; eigenvalues.
    singular_values,       ///< A: overwritten; S.
    qr,                    ///< A: R in its upper triangle; Q.
    swap_rows,             ///< One column: with the swaps of `lu` made; the pivots.
    exponential,           ///< A: its exponential. The scratch holds five such matrices.
  };

  Routine routine{};
  std::string_view subject = {};  ///< How an error message opens.
  bool upper = false;             ///< The triangle of A that counts.
  bool transposed = false;        ///< Solve with the transpose of A.
  bool unit_diagonal = false;
  bool refuses_singular = false;  ///< Of `lu`.
  double rcond = 0;               ///< Of least squares.

  static constexpr SideEffect side_effect() { return SideEffect::checks_data; }
  bool operator==(const Lapack&) const = default;
};

/// The discrete Fourier transform of each line: result[k] = scale Σ input[j] exp(-2πi jk / length).
/// Both operands are dense (outer, terms, inner, parts), with at most `length` terms: the input's
/// others are zero, and the result's are dropped. With one part in place of two, the input is real,
/// or the result keeps only its real part. So the adjoint of each form is another form.
struct Fourier {
  enum Place : std::uint8_t {
    result,
    input,
  };

  std::int64_t length = 0;
  double scale = 1;
  bool inverse = false;  ///< The exponent is positive.
  /// The complex operand is half the spectrum of the real one, so that a term counts twice unless
  /// it is its own mirror image.
  bool mirrored = false;

  static constexpr SideEffect side_effect() { return SideEffect::none; }
  bool operator==(const Fourier&) const = default;
};

/// What Gather and Scatter share. An index out of range throws an IndexError.
struct Indexed {
  std::int64_t axis = 0;
  std::optional<std::int64_t> ignored = {};  ///< This index reads zero and writes nothing.
  bool wraps = false;                        ///< Negative indices count from the end.
  std::string_view subject = "index";        ///< How the error message opens.

  static constexpr SideEffect side_effect() { return SideEffect::checks_data; }
  bool operator==(const Indexed&) const = default;
};

/// result[..., i, ...] = source[..., index[..., i, ...], ...]
struct Gather : Indexed {
  enum Place : std::uint8_t {
    result,
    source,
    index,  ///< int64, of the result's shape.
  };

  bool operator==(const Gather&) const = default;
};

/// target[..., index[..., i, ...], ...] = source[..., i, ...], in the order of i. A bad index
/// leaves the target as it was, unless that is new.
struct Scatter : Indexed {
  enum Place : std::uint8_t {
    target,
    source,
    index,  ///< int64, of the source's shape.
  };

  bool accumulates = false;    ///< += in place of =.
  bool target_is_new = false;  ///< It is an op's result, which nothing sees after an error.

  bool operator==(const Scatter&) const = default;
};

/// result = offsets + index * stride, for an index into an axis of `size` that wraps and is checked
/// as Gather's is. All operands are int64, and of one shape.
struct Locate {
  enum Place : std::uint8_t {
    result,
    offsets,
    index,
  };

  std::int64_t size = 0;
  std::int64_t stride = 0;
  std::string_view subject = "index";

  static constexpr SideEffect side_effect() { return SideEffect::checks_data; }
  bool operator==(const Locate&) const = default;
};

/// The places of a mask's true elements, in row-major order. Both operands are dense.
struct Nonzero {
  enum Place : std::uint8_t {
    result,  ///< int64 (count, rank)
    mask,
  };

  static constexpr SideEffect side_effect() { return SideEffect::none; }
  bool operator==(const Nonzero&) const = default;
};

/// Throws a ValueError that shows the first value for which a condition is false. All operands are
/// dense.
struct Require {
  enum Place : std::uint8_t {
    verdict,    ///< A bool scalar.
    condition,  ///< bool
    values,     ///< Of the condition's shape.
  };

  std::string_view op;
  std::string_view rule;

  static constexpr SideEffect side_effect() { return SideEffect::checks_data; }
  bool operator==(const Require&) const = default;
};

/// Copies bytes to, from or within a GPU. Operands, all dense: pairs of a target and its source.
struct Transfer {
  static constexpr SideEffect side_effect() { return SideEffect::none; }
  bool operator==(const Transfer&) const = default;
};

/// Work that is no device's, such as an exchange between processes. It gets the operands'
/// addresses.
struct External {
  std::function<void(void* const* pointers)> run;

  static constexpr SideEffect side_effect() { return SideEffect::external; }
  bool operator==(const External& /*other*/) const { return false; }
};

struct Operand;

/// A kernel of the user's own. Operands, all dense: its inputs, then its results.
struct Custom {
  using Code = std::function<void(std::span<const Operand> operands, void* const* pointers)>;

  std::shared_ptr<const Code> code;
  bool may_throw = true;

  SideEffect side_effect() const { return may_throw ? SideEffect::checks_data : SideEffect::none; }
  bool operator==(const Custom&) const = default;
};

using Primitive = std::variant<Map, Reduce, Scan, Argsort, Lapack, Fourier, Softmax, LayerNorm,
                               LayerNormBackward, Attention, Recurrence, Convolution, Pool,
                               ChannelSums, Gemm, Gather, Scatter, Locate, Nonzero, Random,
                               Multinomial, Require, Sgd, Adam, Transfer, External, Custom>;

/// The Map whose operands are a target of the dtype `to`, and its source.
inline Map copy_map(Dtype from, Dtype to) { return {{{formula_of<Copy>, from, to, 0, {1}}}}; }

inline bool is_copy(const Primitive& primitive) {
  const auto* map = std::get_if<Map>(&primitive);
  return map && map->program.size() == 1 && map->program[0].formula == formula_of<Copy>;
}

/// Whether f(a + b) = f(a) + f(b), so that it takes the parts of complex numbers one by one.
constexpr bool is_additive(Formula formula) {
  return formula == formula_of<Copy> || formula == formula_of<Where> ||
         formula == formula_of<Add> || formula == formula_of<Sub> || formula == formula_of<Neg>;
}

/// Whether the primitive only moves elements, or converts them.
inline bool only_moves(const Primitive& primitive) {
  if (is_copy(primitive) || std::holds_alternative<Transfer>(primitive)) return true;
  const auto* scatter = std::get_if<Scatter>(&primitive);
  return scatter ? !scatter->accumulates : std::holds_alternative<Gather>(primitive);
}

inline SideEffect side_effect_of(const Primitive& primitive) {
  return std::visit([](const auto& some) { return some.side_effect(); }, primitive);
}

/// Whether the primitive may throw for the values that it reads.
inline bool checks_data(const Primitive& primitive) {
  const SideEffect effect = side_effect_of(primitive);
  return effect == SideEffect::checks_data || effect == SideEffect::external;
}

}  // namespace retape::kernel
