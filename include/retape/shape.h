// Short lists of sizes, strides or axes, held inline.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>

namespace retape {

using std::int64_t;

inline constexpr int max_rank = 8;

/// Up to `max_rank` integers. Adding more throws a ShapeError.
class Shape {
 public:
  using value_type = int64_t;

  Shape() = default;
  Shape(std::initializer_list<int64_t> sizes) : Shape(sizes.begin(), sizes.end()) {}

  template <class Iterator>
  requires(!std::integral<Iterator>) Shape(Iterator first, Iterator last) {
    for (; first != last; ++first) push_back(static_cast<int64_t>(*first));
  }

  /// `rank` copies of `value`.
  static Shape filled(int64_t rank, int64_t value) {
    Shape shape;
    while (shape.size() < rank) shape.push_back(value);
    return shape;
  }

  int64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  int64_t operator[](int64_t axis) const { return values_[axis]; }
  int64_t& operator[](int64_t axis) { return values_[axis]; }
  int64_t back() const { return values_[size_ - 1]; }
  int64_t& back() { return values_[size_ - 1]; }

  const int64_t* begin() const { return values_; }
  const int64_t* end() const { return values_ + size_; }
  int64_t* begin() { return values_; }
  int64_t* end() { return values_ + size_; }

  void push_back(int64_t value) {
    if (size_ == max_rank) throw_too_long();
    values_[size_++] = value;
  }
  void pop_back() { --size_; }
  void insert(int64_t axis, int64_t value);
  void erase(int64_t axis);

  friend bool operator==(const Shape& a, const Shape& b) {
    if (a.size_ != b.size_) return false;
    for (int64_t axis = 0; axis < a.size_; ++axis) {
      if (a[axis] != b[axis]) return false;
    }
    return true;
  }

 private:
  [[noreturn]] static void throw_too_long();

  int64_t values_[max_rank] = {};
  int64_t size_ = 0;
};

/// Steps between neighbours along each axis, in elements. They may be zero or negative.
using Strides = Shape;

/// One axis or several. Negative ones count from the end.
struct Dims : Shape {
  using Shape::Shape;
  Dims(int64_t axis) : Shape{axis} {}
  Dims(const Shape& axes) : Shape(axes) {}
};

/// Prints as a Python tuple: (2, 3).
std::ostream& operator<<(std::ostream& stream, const Shape& shape);

}  // namespace retape
