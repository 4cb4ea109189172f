// Plain versions of the ops, in double precision. They run on xtensor, which this header hides
// because it is slow to compile.
#pragma once

#include <functional>
#include <type_traits>
#include <vector>

#include "support/array.h"

namespace retape::test {

/// A function of one to four values, called with a vector of them.
template <class T>
class Variadic {
 public:
  // These two pick the right overload of a name such as std::exp.
  Variadic(T (*function)(T)) : call_(spread(function)) {}
  Variadic(T (*function)(T, T)) : call_(spread(function)) {}
  template <class Function>
  Variadic(Function function) : call_(spread(function)) {}

  T operator()(const std::vector<T>& values) const { return call_(values); }

  /// From a function that takes the vector itself.
  template <class Function>
  static Variadic over_vector(Function function) {
    return Variadic(std::in_place, function);
  }

 private:
  using Call = std::function<T(const std::vector<T>&)>;

  Variadic(std::in_place_t /*tag*/, Call call) : call_(std::move(call)) {}

  template <class Function>
  static Call spread(Function function) {
    return [function](const std::vector<T>& x) -> T {
      using V = const T&;
      if constexpr (std::is_invocable_v<Function, V>) {
        return function(x.at(0));
      } else if constexpr (std::is_invocable_v<Function, V, V>) {
        return function(x.at(0), x.at(1));
      } else if constexpr (std::is_invocable_v<Function, V, V, V>) {
        return function(x.at(0), x.at(1), x.at(2));
      } else {
        return function(x.at(0), x.at(1), x.at(2), x.at(3));
      }
    };
  }

  Call call_;
};

/// The elements along an axis, or along several in row-major order.
using Lane = std::vector<double>;
using Fold = std::function<double(const Lane&)>;
using LaneMap = std::function<Lane(const Lane&)>;

namespace reference {

/// The array whose element at each index is `element(index)`.
Array generate(const Shape& shape, const std::function<double(const Shape& index)>& element);

/// `formula` of each element of the operands, which broadcast.
Array map(const Variadic<double>& formula, const std::vector<Array>& operands);

/// `fold` of each lane along `dims`, or along all axes if there are none.
Array reduce(const Array& x, const Dims& dims, bool keepdim, const Fold& fold);
/// Replaces each lane along `dim` by one of the same length.
Array along(const Array& x, int64_t dim, const LaneMap& function);
double total(const Lane& lane);

/// One size may be -1.
Array reshape(const Array& x, Shape shape);
Array broadcast_to(const Array& x, const Shape& shape);
Array permute(const Array& x, const Dims& dims);
Array transpose(const Array& x, int64_t dim0 = -2, int64_t dim1 = -1);
/// `start` and `end` lie within the axis.
Array slice(const Array& x, int64_t dim, int64_t start, int64_t end, int64_t step = 1);

Array add(const Array& a, const Array& b);
/// NumPy's, vectors and broadcasting included.
Array matmul(const Array& a, const Array& b);

}  // namespace reference
}  // namespace retape::test
