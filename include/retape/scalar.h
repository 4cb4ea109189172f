// A plain number as an argument of an op.
#pragma once

#include <iosfwd>
#include <type_traits>

#include "retape/dtype.h"

namespace retape {

/// A bool, an integer or a real number. Only its kind takes part in type promotion, never its
/// width.
class Scalar {
 public:
  template <class T>
  requires std::is_arithmetic_v<T> Scalar(T value) {
    if constexpr (std::is_floating_point_v<T>) {
      dtype_ = float64;
      real_ = static_cast<double>(value);
    } else {
      dtype_ = std::is_same_v<T, bool> ? bool_ : int64;
      integer_ = static_cast<std::int64_t>(value);
    }
  }

  template <class Format>
  Scalar(detail::Half<Format> value) : Scalar(static_cast<float>(value)) {}

  /// bool_, int64 or float64.
  Dtype dtype() const { return dtype_; }

  template <class T>
  T to() const {
    return dtype_ == float64 ? static_cast<T>(real_) : static_cast<T>(integer_);
  }

 private:
  Dtype dtype_;
  union {
    double real_;
    std::int64_t integer_;
  };
};

std::ostream& operator<<(std::ostream& stream, Scalar scalar);

}  // namespace retape
