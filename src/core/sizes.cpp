#include "core/sizes.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "core/layout.h"
#include "core/size_operations.h"

namespace retape {
namespace {

// Symbols lie far apart, so that arithmetic on a symbol gives an invalid size and not another
// symbol.
constexpr int64_t symbol_spacing = 1'000'000'007;

int64_t index_of(int64_t symbol) { return (first_symbol - symbol) / symbol_spacing; }

constinit thread_local Symbols* innermost = nullptr;

std::optional<int64_t> broadcast_size(int64_t a, int64_t b) {
  a = resolve(a);
  b = resolve(b);
  if (a == b || b == 1) return a;
  if (a == 1) return b;
  if (!is_unknown(a) && !is_unknown(b)) return std::nullopt;
  // An unknown size may be 1, so nothing is learned about it.
  assume({a, b}, [](const Shape& both) { return broadcast_size(both[0], both[1]).has_value(); });
  if (!is_unknown(a) || !is_unknown(b)) return is_unknown(a) ? b : a;
  return computed(SizeOperation::broadcast, a, b);
}

// The number of elements of a shape, as a number times some unknown sizes.
struct Count {
  int64_t known = 1;
  Shape unknown;

  explicit Count(const Shape& shape) {
    for (const int64_t size : is_open(shape) ? Shape{fresh_size()} : resolve(shape)) {
      if (is_unknown(size)) {
        unknown.push_back(size);
      } else {
        known *= size;
      }
    }
    if (known == 0) unknown = {};
  }

  // Drops the unknown sizes that both have.
  void cancel(Count& other) {
    for (int64_t i = unknown.size() - 1; i >= 0; --i) {
      const int64_t* twin = std::ranges::find(other.unknown, unknown[i]);
      if (twin == other.unknown.end()) continue;
      other.unknown.erase(twin - other.unknown.begin());
      unknown.erase(i);
    }
  }

  int64_t as_size() const {
    int64_t count = known;
    for (const int64_t size : unknown) {
      count = count == 1 ? size : computed(SizeOperation::multiply, count, size);
    }
    return count;
  }
};

}  // namespace

void Shape::throw_too_long() {
  fail<ShapeError>("a tensor has at most ", max_rank, " axes, and this one would have more");
}

void Shape::insert(int64_t axis, int64_t value) {
  push_back(value);
  std::rotate(begin() + axis, end() - 1, end());
}

void Shape::erase(int64_t axis) {
  std::copy(begin() + axis + 1, end(), begin() + axis);
  pop_back();
}

Symbols::Symbols() : outer_(std::exchange(innermost, this)) {}
Symbols::~Symbols() { innermost = outer_; }

Symbols& Symbols::current() {
  if (!innermost) fail<ShapeError>("an unknown size has no meaning outside the infer that made it");
  return *innermost;
}

int64_t Symbols::symbol_at(int64_t index) { return first_symbol - index * symbol_spacing; }

bool Symbols::has(int64_t number) {
  return innermost && is_unknown(number) && (first_symbol - number) % symbol_spacing == 0 &&
         index_of(number) < std::ssize(innermost->entries_);
}

Symbols::Entry& Symbols::entry(int64_t symbol) {
  if (symbol == open_marker) {
    fail<ShapeError>("infer: this op needs the rank of its input. Give its Spec a shape.");
  }
  const int64_t index = index_of(symbol);
  if ((first_symbol - symbol) % symbol_spacing != 0 || index >= std::ssize(entries_)) {
    fail<ShapeError>("infer: an unknown size can be passed on, but not computed with");
  }
  return entries_[index];
}

int64_t Symbols::symbol(const std::string& name) {
  const auto known =
      name.empty() ? entries_.end() : std::ranges::find(entries_, name, &Entry::name);
  const int64_t symbol = symbol_at(known - entries_.begin());
  if (known == entries_.end()) entries_.push_back({symbol, name});
  return symbol;
}

int64_t Symbols::derive(const Shape& sources, Formula formula) {
  const int64_t fresh = symbol();
  entries_.back().sources = sources;
  entries_.back().formula = std::move(formula);
  return fresh;
}

int64_t fresh_size() {
  const int64_t size = Symbols::current().symbol();
  require_known("an op", size);
  return size;
}

void require_known(std::string_view op, int64_t size) {
  if (!is_symbol(size) || !innermost->are_exact) return;
  fail<ShapeError>("graph_of: ", op,
                   " needs a size that is unknown. Give its Spec a number there.");
}

void assume_unknown(const Shape& sizes, std::function<bool(const Shape&)> holds) {
  if (!Symbols::current().are_exact) return;
  innermost->derive(resolve(sizes), [holds = std::move(holds)](const Shape& known) {
    if (!holds(known)) fail<ShapeError>("graph: the sizes ", known, " don't suit one of its ops");
    return 0;
  });
}

int64_t Symbols::resolve(int64_t size) {
  while (is_unknown(size) && entry(size).value != size) size = entry(size).value;
  return size;
}

Shape resolve(Shape shape) {
  if (is_open(shape)) return shape;
  for (int64_t& size : shape) size = resolve(size);
  return shape;
}

bool has_unknown(const Shape& shape) { return std::ranges::any_of(resolve(shape), is_unknown); }

bool unify(int64_t a, int64_t b) {
  a = resolve(a);
  b = resolve(b);
  if (a == b) return true;
  if (!is_unknown(a) && !is_unknown(b)) return false;
  // Bind the lesser to the greater: a symbol to a number, or a newer symbol to an older. But prefer
  // to keep a named symbol.
  Symbols& symbols = Symbols::current();
  if (a > b) std::swap(a, b);
  if (is_unknown(b) && symbols.name(b).empty() && !symbols.name(a).empty()) std::swap(a, b);
  symbols.bind(a, b);
  return true;
}

bool unify(const Shape& a, const Shape& b) {
  return std::ranges::equal(a, b, [](int64_t x, int64_t y) { return unify(x, y); });
}

std::optional<Shape> broadcast(const Shape& a, const Shape& b) {
  if (b.empty() || a == b) return a;
  if (is_open(a) || is_open(b)) return open_shape();
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  const int64_t lead = result.size() - shorter.size();
  for (int64_t axis = 0; axis < shorter.size(); ++axis) {
    const std::optional<int64_t> size = broadcast_size(result[lead + axis], shorter[axis]);
    if (!size) return std::nullopt;
    result[lead + axis] = *size;
  }
  return result;
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  if (is_open(from) || is_open(to)) return true;
  const int64_t lead = to.size() - from.size();
  if (lead < 0) return false;
  for (int64_t axis = 0; axis < from.size(); ++axis) {
    const int64_t size = resolve(from[axis]);
    const int64_t wanted = resolve(to[lead + axis]);
    if (size == 1 || size == wanted) continue;
    if (!is_unknown(size) && !unify(size, wanted)) return false;
    assume({size, wanted}, [](const Shape& both) { return both[0] == 1 || both[0] == both[1]; });
  }
  return true;
}

int64_t element_count(const Shape& shape) {
  return std::ranges::none_of(shape, is_unknown) ? product(shape) : Count(shape).as_size();
}

std::optional<int64_t> count_ratio(const Shape& whole, const Shape& part) {
  Count above(whole);
  Count below(part);
  above.cancel(below);
  if (below.known == 0) return std::nullopt;
  if (!below.unknown.empty() || above.known % below.known != 0) {
    const Shape counts{above.as_size(), below.as_size()};
    const auto divides = [](const Shape& both) { return both[1] != 0 && both[0] % both[1] == 0; };
    if (!assume(counts, divides)) return std::nullopt;
    return computed(SizeOperation::floor_divide, counts[0], counts[1]);
  }
  above.known /= below.known;
  return above.as_size();
}

bool unify_counts(const Shape& a, const Shape& b) {
  Count first(a);
  Count second(b);
  first.cancel(second);
  if (first.unknown.size() < second.unknown.size()) std::swap(first, second);
  if (first.unknown.empty()) return first.known == second.known;
  assume({first.as_size(), second.as_size()}, [](const Shape& both) { return both[0] == both[1]; });
  if (!second.unknown.empty()) return true;
  if (second.known % first.known != 0) return false;
  return first.unknown.size() > 1 || unify(first.unknown[0], second.known / first.known);
}

void check_sizes(std::string_view op, const Shape& shape) {
  for (const int64_t size : shape) {
    if (is_unknown(size) && innermost) {
      if (!is_open(shape)) resolve(size);
    } else if (size < 0) {
      fail<ShapeError>(op, ": a size cannot be negative, but the shape is ", shape);
    }
  }
  if (size_overflows(shape)) {
    fail<ShapeError>(op, ": the size of a tensor of shape ", shape, " overflows 64 bits");
  }
}

int64_t wrap_axis(std::string_view op, int64_t dim, int64_t rank) {
  const int64_t bound = std::max<int64_t>(rank, 1);
  if (dim < -bound || dim >= bound) {
    fail<IndexError>(op, ": dim ", dim, " is out of range; expected ", -bound, " to ", bound - 1);
  }
  return dim < 0 ? dim + bound : dim;
}

int64_t existing_axis(std::string_view op, int64_t dim, int64_t rank) {
  if (rank == 0) fail<IndexError>(op, ": dim ", dim, " given, but a scalar has no axes");
  return wrap_axis(op, dim, rank);
}

Axes Axes::of(std::string_view op, const Dims& dims, int64_t rank) {
  Axes axes;
  for (const int64_t dim : dims) {
    const int64_t axis = wrap_axis(op, dim, rank);
    if (axes.has(axis)) fail<ShapeError>(op, ": dim ", axis, " appears twice in ", dims);
    axes.add(axis);
  }
  return axes;
}

std::ostream& operator<<(std::ostream& stream, Printed printed) {
  if (printed.size == open_marker) return stream << "...";
  if (!is_unknown(printed.size)) return stream << printed.size;
  if (!innermost) return stream << '?';
  const int64_t size = resolve(printed.size);
  if (!is_unknown(size)) return stream << size;
  return stream << (innermost->name(size).empty() ? "?" : innermost->name(size));
}

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  stream << '(';
  for (int64_t axis = 0; axis < shape.size(); ++axis) {
    stream << (axis == 0 ? "" : ", ") << Printed{shape[axis]};
  }
  return stream << (shape.size() == 1 && !is_open(shape) ? ",)" : ")");
}

}  // namespace retape
