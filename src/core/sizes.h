// Arithmetic on sizes and shapes, which may be unknown. Shape rules compare sizes only through
// here.
#pragma once

#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "retape/shape.h"

namespace retape {

/// An unknown size is a symbol: a number far below any size, and below the -1 of `reshape`.
inline constexpr int64_t first_symbol = std::numeric_limits<int64_t>::min() / 2;
constexpr bool is_unknown(int64_t size) { return size <= first_symbol; }

/// The shape of a tensor whose rank is unknown too.
inline constexpr int64_t open_marker = std::numeric_limits<int64_t>::min();
inline Shape open_shape() { return {open_marker}; }
inline bool is_open(const Shape& shape) { return shape.size() == 1 && shape[0] == open_marker; }

/// What this thread has learned about its unknown sizes. They exist only while one of these does.
class Symbols {
 public:
  Symbols();
  Symbols(const Symbols&) = delete;
  Symbols& operator=(const Symbols&) = delete;
  ~Symbols();

  /// The innermost of this thread. Throws if there is none.
  static Symbols& current();

  /// The symbol of that name, or a fresh one if the name is empty.
  int64_t symbol(const std::string& name = {});
  /// The number that a symbol has turned out to be, or else the oldest symbol that it equals.
  int64_t resolve(int64_t size);
  const std::string& name(int64_t symbol) { return entry(symbol).name; }
  /// Notes that the unresolved `symbol` equals `size`.
  void bind(int64_t symbol, int64_t size) { entry(symbol).value = size; }

 private:
  struct Entry {
    int64_t value;
    std::string name;
  };
  Entry& entry(int64_t symbol);

  Symbols* outer_;
  std::vector<Entry> entries_;
};

inline int64_t fresh_size() { return Symbols::current().symbol(); }
inline int64_t resolve(int64_t size) {
  return is_unknown(size) ? Symbols::current().resolve(size) : size;
}
Shape resolve(Shape shape);
bool has_unknown(const Shape& shape);

/// Whether two sizes can be equal. If so they are from now on: a known one settles an unknown one.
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
/// Whether both shapes can have the same number of elements. It may settle an unknown size.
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

  /// Throws if one is out of range or repeated.
  static Axes of(std::string_view op, const Dims& dims, int64_t rank);
  static Axes all(int64_t rank) { return {(1U << rank) - 1}; }

  bool has(int64_t axis) const { return ((bits >> axis) & 1U) != 0; }
  void add(int64_t axis) { bits |= 1U << axis; }
};

/// Prints a size, or the name of an unknown one.
struct Printed {
  int64_t size;
};
std::ostream& operator<<(std::ostream& stream, Printed printed);

}  // namespace retape
