// Arithmetic on sizes and shapes, which may be unknown. Shape rules compare sizes only through
// here.
#pragma once

#include <algorithm>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "retape/scalar.h"
#include "retape/shape.h"

namespace retape {

/// An unknown size is a symbol: a number far below any size, and below the -1 of `reshape`.
inline constexpr int64_t first_symbol = std::numeric_limits<int64_t>::min() / 2;
constexpr bool is_unknown(int64_t size) { return size <= first_symbol; }

/// The shape of a tensor whose rank is unknown too.
inline constexpr int64_t open_marker = std::numeric_limits<int64_t>::min();
inline Shape open_shape() { return {open_marker}; }
inline bool is_open(const Shape& shape) { return shape.size() == 1 && shape[0] == open_marker; }

/// What this thread has learned about its unknown sizes. Symbols are valid only while this object
/// lives.
class Symbols {
 public:
  /// How a size follows from others, once they are known. It throws if they are invalid.
  using Formula = std::function<int64_t(const Shape&)>;

  struct Entry {
    int64_t value;
    std::string name = {};
    Shape sources = {};
    Formula formula = {};
  };

  Symbols();
  Symbols(const Symbols&) = delete;
  Symbols& operator=(const Symbols&) = delete;
  ~Symbols();

  /// This thread's innermost Symbols. Throws if there is none.
  static Symbols& current();

  /// Whether `number` is a symbol of this thread's innermost Symbols.
  static bool has(int64_t number);
  /// The symbol of an entry.
  static int64_t symbol_at(int64_t index);

  /// Set while a graph is traced. The graph computes each symbol from its inputs, so none may be
  /// guessed.
  bool are_exact = false;

  const std::vector<Entry>& entries() const { return entries_; }
  /// A fresh symbol with a formula.
  int64_t derive(const Shape& sources, Formula formula);
  /// The symbol of that name, or a fresh one if the name is empty.
  int64_t symbol(const std::string& name = {});
  /// The number that a symbol has turned out to be, or else the oldest symbol that it equals.
  int64_t resolve(int64_t size);
  const std::string& name(int64_t symbol) { return entry(symbol).name; }
  /// Notes that the unresolved `symbol` equals `size`.
  void bind(int64_t symbol, int64_t size) { entry(symbol).value = size; }

 private:
  Entry& entry(int64_t symbol);

  Symbols* outer_;
  std::vector<Entry> entries_;
};

/// Like `is_unknown`, for a user's number, which may be very negative without being a symbol.
inline bool is_symbol(int64_t number) { return is_unknown(number) && Symbols::has(number); }

inline bool is_symbol_number(Scalar number) {
  return number.dtype() == int64 && is_symbol(number.to<int64_t>());
}

/// A new symbol without a formula. Throws while a graph is traced, which couldn't compute it.
int64_t fresh_size();
inline int64_t resolve(int64_t size) {
  return is_unknown(size) ? Symbols::current().resolve(size) : size;
}
Shape resolve(Shape shape);
bool has_unknown(const Shape& shape);

/// `formula(sizes)`, or a symbol for that if a size is unknown. The formula must own what it reads.
template <class Formula>
int64_t computed(const Shape& sizes, const Formula& formula) {
  if (std::ranges::none_of(sizes, is_symbol)) return formula(sizes);
  if (!has_unknown(sizes)) return formula(resolve(sizes));
  return Symbols::current().derive(resolve(sizes), formula);
}

void assume_unknown(const Shape& sizes, std::function<bool(const Shape&)> holds);

/// Whether `holds(sizes)`. If a size is unknown this returns true, and a graph checks the condition
/// when it runs.
template <class Condition>
bool assume(const Shape& sizes, const Condition& holds) {
  if (std::ranges::none_of(sizes, is_symbol)) return holds(sizes);
  if (!has_unknown(sizes)) return holds(resolve(sizes));

  assume_unknown(sizes, holds);
  return true;
}

/// For a size that an op's values depend on. While a graph is traced, throws if the size is a
/// symbol, even a resolved one.
void require_known(std::string_view op, int64_t size);

/// Whether two sizes can be equal. If so, an unknown size is bound to the other from now on.
bool unify(int64_t a, int64_t b);
bool unify(const Shape& a, const Shape& b);

/// The shape that both broadcast to, if there is one.
std::optional<Shape> broadcast(const Shape& a, const Shape& b);
/// Whether `from` broadcasts to exactly `to`.
bool broadcasts_to(const Shape& from, const Shape& to);

/// The product of the sizes, which is a fresh unknown if it depends on one.
int64_t element_count(const Shape& shape);

/// How many times the elements of `part` go into those of `whole`, if they do so evenly.
std::optional<int64_t> count_ratio(const Shape& whole, const Shape& part);
/// Whether both shapes can have the same number of elements. This may bind an unknown size.
bool unify_counts(const Shape& a, const Shape& b);

/// Throws unless every size is valid and the bytes of such a tensor can be counted in 63 bits.
void check_sizes(std::string_view op, const Shape& shape);

/// `dim` counted from the front. As in PyTorch, a scalar has the axes 0 and -1.
int64_t wrap_axis(std::string_view op, int64_t dim, int64_t rank);

/// The same where the axis has to exist.
int64_t existing_axis(std::string_view op, int64_t dim, int64_t rank);

/// A set of axes.
struct Axes {
  unsigned bits = 0;

  /// Throws if a dim is out of range or repeated.
  static Axes of(std::string_view op, const Dims& dims, int64_t rank);
  static Axes all(int64_t rank) { return {(1U << rank) - 1}; }

  bool has(int64_t axis) const { return ((bits >> axis) & 1U) != 0; }
  void add(int64_t axis) { bits |= 1U << axis; }
  /// The same axes after a new first axis is inserted.
  Axes shifted() const { return {bits << 1}; }
};

/// Prints a size, or the name of an unknown one.
struct Printed {
  int64_t size;
};
std::ostream& operator<<(std::ostream& stream, Printed printed);

}  // namespace retape
