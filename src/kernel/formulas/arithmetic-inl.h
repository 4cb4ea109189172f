// Copies, arithmetic and bounds. It is a part of `formulas-inl.h`.

// NOLINTBEGIN(misc-redundant-expression): x != x is the test for NaN.

struct Copy : Conversion {
  static constexpr const char* name = "copy";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return x;
  }
};

struct Where : Selection {
  static constexpr const char* name = "where";
  template <class V>
  static RETAPE_ANYWHERE V of(bool condition, V a, V b) {
    return condition ? a : b;
  }
};

// Arithmetic.

struct Add : Numeric<2> {
  static constexpr const char* name = "add";
  template <class V>
  static RETAPE_ANYWHERE V of(V a, V b) {
    return a + b;
  }
};

struct Sub : Numeric<2> {
  static constexpr const char* name = "sub";
  template <class V>
  static RETAPE_ANYWHERE V of(V a, V b) {
    return a - b;
  }
};

struct Mul : Numeric<2> {
  static constexpr const char* name = "mul";
  template <class V>
  static RETAPE_ANYWHERE V of(V a, V b) {
    return times(a, b);
  }
};

struct Div : Real<2, 2> {
  static constexpr const char* name = "div";
  template <class V>
  static RETAPE_ANYWHERE V of(V a, V b) {
    return a / b;
  }
};

struct Pow : Numeric<2, 18> {
  static constexpr const char* name = "pow";
  template <class V>
  static RETAPE_ANYWHERE V of(V a, V b) {
    return pow(a, b);
  }
};

struct Maximum : Numeric<2> {
  static constexpr const char* name = "maximum";
  template <class V>
  static RETAPE_ANYWHERE V of(V a, V b) {
    return select(b == b, at_least(a, b), b);
  }
};

struct Minimum : Numeric<2> {
  static constexpr const char* name = "minimum";
  template <class V>
  static RETAPE_ANYWHERE V of(V a, V b) {
    return select(b == b, at_most(a, b), b);
  }
};

struct Neg : Numeric<1> {
  static constexpr const char* name = "neg";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return -x;
  }
};

struct Abs : Numeric<1> {
  static constexpr const char* name = "abs";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return abs(x);
  }
};

struct Sign : Numeric<1> {
  static constexpr const char* name = "sign";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return select(x > V(0), V(1), select(x < V(0), V(-1), V(0)));
  }
};

struct Cube : Numeric<1> {
  static constexpr const char* name = "cube";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return times(times(x, x), x);
  }
};

struct Square : Numeric<1> {
  static constexpr const char* name = "square";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return times(x, x);
  }
};

struct MulAdd : Numeric<3> {
  static constexpr const char* name = "mul_add";
  template <class V>
  static RETAPE_ANYWHERE V of(V x, V a, V b) {
    return x + times(a, b);
  }
};

/// The centre comes off first, so that a large one cancels exactly.
struct Rescale : Real<4> {
  static constexpr const char* name = "rescale";
  template <class V>
  static RETAPE_ANYWHERE V of(V x, V centre, V scale, V shift) {
    return (x - centre) * scale + shift;
  }
};

struct Addcmul : Numeric<4> {
  static constexpr const char* name = "addcmul";
  template <class V>
  static RETAPE_ANYWHERE V of(V x, V a, V b, V value) {
    return x + times(times(value, a), b);
  }
};

struct Addcdiv : Real<4, 2> {
  static constexpr const char* name = "addcdiv";
  template <class V>
  static RETAPE_ANYWHERE V of(V x, V a, V b, V value) {
    return x + value * a / b;
  }
};

struct Lerp : Real<3> {
  static constexpr const char* name = "lerp";
  template <class V>
  static RETAPE_ANYWHERE V of(V start, V end, V weight) {
    const auto near_start = abs(weight) < 0.5;
    return select(near_start, start, end) + select(near_start, weight, weight - 1) * (end - start);
  }
};

struct Clamp : Numeric<3> {
  static constexpr const char* name = "clamp";
  template <class V>
  static RETAPE_ANYWHERE V of(V x, V min, V max) {
    return Minimum::of(Maximum::of(x, min), max);
  }
};

struct ClampBackward : Real<4> {
  static constexpr const char* name = "clamp_backward";
  template <class V>
  static RETAPE_ANYWHERE V of(V g, V x, V min, V max) {
    return select(both(min <= x, x <= max), g, V(0));
  }
};

struct NanToNum : Real<4> {
  static constexpr const char* name = "nan_to_num";
  template <class V>
  static RETAPE_ANYWHERE V of(V x, V nan, V posinf, V neginf) {
    return select(x != x, nan, select(x == INFINITY, posinf, select(x == -INFINITY, neginf, x)));
  }
};

// NOLINTEND(misc-redundant-expression)

using ArithmeticFormulas =
    List<Copy, Where, Add, Sub, Mul, Div, Pow, Maximum, Minimum, Neg, Abs, Sign, Square, Cube,
         MulAdd, Rescale, Addcmul, Addcdiv, Lerp, Clamp, ClampBackward, NanToNum>;
