// The elementwise formulas that all devices share.
//
// This file has no include guard. A device includes it inside its own namespace, after it has
// defined the vocabulary (select, exp, log and so on) for its own values: scalars or SIMD packs.
// Each formula's base, from `formula.h`, gives its arity and the dtypes that it is compiled for.

// NOLINTBEGIN(misc-redundant-expression): x != x is the test for NaN.

struct Copy : Conversion {
  static constexpr const char* name = "copy";
  template <class V>
  static V of(V x) {
    return x;
  }
};

struct Where : Selection {
  static constexpr const char* name = "where";
  template <class V>
  static V of(bool condition, V a, V b) {
    return condition ? a : b;
  }
};

// Arithmetic.

struct Add : Numeric<2> {
  static constexpr const char* name = "add";
  template <class V>
  static V of(V a, V b) {
    return a + b;
  }
};

struct Sub : Numeric<2> {
  static constexpr const char* name = "sub";
  template <class V>
  static V of(V a, V b) {
    return a - b;
  }
};

struct Mul : Numeric<2> {
  static constexpr const char* name = "mul";
  template <class V>
  static V of(V a, V b) {
    return times(a, b);
  }
};

struct Div : Real<2> {
  static constexpr const char* name = "div";
  template <class V>
  static V of(V a, V b) {
    return a / b;
  }
};

struct Pow : Numeric<2> {
  static constexpr const char* name = "pow";
  template <class V>
  static V of(V a, V b) {
    return pow(a, b);
  }
};

struct Maximum : Numeric<2> {
  static constexpr const char* name = "maximum";
  template <class V>
  static V of(V a, V b) {
    return select(either(a > b, a != a), a, b);
  }
};

struct Minimum : Numeric<2> {
  static constexpr const char* name = "minimum";
  template <class V>
  static V of(V a, V b) {
    return select(either(a < b, a != a), a, b);
  }
};

struct Neg : Numeric<1> {
  static constexpr const char* name = "neg";
  template <class V>
  static V of(V x) {
    return -x;
  }
};

struct Abs : Numeric<1> {
  static constexpr const char* name = "abs";
  template <class V>
  static V of(V x) {
    return abs(x);
  }
};

struct Sign : Numeric<1> {
  static constexpr const char* name = "sign";
  template <class V>
  static V of(V x) {
    return select(x > V(0), V(1), select(x < V(0), V(-1), V(0)));
  }
};

struct Square : Numeric<1> {
  static constexpr const char* name = "square";
  template <class V>
  static V of(V x) {
    return times(x, x);
  }
};

// Comparisons.

struct Eq : Predicate<2> {
  static constexpr const char* name = "eq";
  template <class V>
  static bool of(V a, V b) {
    return a == b;
  }
};

struct Ne : Predicate<2> {
  static constexpr const char* name = "ne";
  template <class V>
  static bool of(V a, V b) {
    return a != b;
  }
};

struct Lt : Predicate<2> {
  static constexpr const char* name = "lt";
  template <class V>
  static bool of(V a, V b) {
    return a < b;
  }
};

struct Le : Predicate<2> {
  static constexpr const char* name = "le";
  template <class V>
  static bool of(V a, V b) {
    return a <= b;
  }
};

// Transcendentals.

struct Sqrt : Real<1> {
  static constexpr const char* name = "sqrt";
  template <class V>
  static V of(V x) {
    return sqrt(x);
  }
};

struct Exp : Real<1> {
  static constexpr const char* name = "exp";
  template <class V>
  static V of(V x) {
    return exp(x);
  }
};

struct Log : Real<1> {
  static constexpr const char* name = "log";
  template <class V>
  static V of(V x) {
    return log(x);
  }
};

// Activations, and their gradients from the gradient g of the output y.

struct Tanh : Real<1> {
  static constexpr const char* name = "tanh";
  template <class V>
  static V of(V x) {
    return tanh(x);
  }
};

struct TanhBackward : Real<2> {
  static constexpr const char* name = "tanh_backward";
  template <class V>
  static V of(V g, V y) {
    return g * (1 - y * y);
  }
};

struct Sigmoid : Real<1> {
  static constexpr const char* name = "sigmoid";
  template <class V>
  static V of(V x) {
    const V small = exp(-abs(x));  // never overflows
    return select(x < 0, small, V(1)) / (1 + small);
  }
};

struct SigmoidBackward : Real<2> {
  static constexpr const char* name = "sigmoid_backward";
  template <class V>
  static V of(V g, V y) {
    return g * (1 - y) * y;
  }
};

struct Relu : Numeric<1> {
  static constexpr const char* name = "relu";
  template <class V>
  static V of(V x) {
    return select(x < V(0), V(0), x);
  }
};

struct ReluBackward : Real<2> {
  static constexpr const char* name = "relu_backward";
  template <class V>
  static V of(V g, V y) {
    return select(y <= 0, V(0), g);
  }
};

/// The factor of one element under dropout, from a uniform draw.
struct DropoutMask : Real<3> {
  static constexpr const char* name = "dropout_mask";
  template <class V>
  static V of(V draw, V p, V scale) {
    return select(draw < p, V(0), scale);
  }
};

// NOLINTEND(misc-redundant-expression)

/// A formula's place in this list is its `Formula` number.
using Formulas = List<Copy, Where, Add, Sub, Mul, Div, Pow, Maximum, Minimum, Neg, Abs, Sign,
                      Square, Eq, Ne, Lt, Le, Sqrt, Exp, Log, Tanh, TanhBackward, Sigmoid,
                      SigmoidBackward, Relu, ReluBackward, DropoutMask>;
