// Activations, and their gradients from the gradient g of the output y. It is a part of
// `formulas-inl.h`.

struct Tanh : Real<1, 3> {
  static constexpr const char* name = "tanh";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return tanh(x);
  }
};

struct TanhBackward : Real<2> {
  static constexpr const char* name = "tanh_backward";
  template <class V>
  static RETAPE_ANYWHERE V of(V g, V y) {
    return g * (1 - y * y);
  }
};

/// The derivative of TanhBackward by y, times h.
struct TanhCurvature : Real<3> {
  static constexpr const char* name = "tanh_curvature";
  template <class V>
  static RETAPE_ANYWHERE V of(V h, V g, V y) {
    return h * g * y * -2;
  }
};

struct Sigmoid : Real<1, 3> {
  static constexpr const char* name = "sigmoid";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    const V small = exp_of_negative(-abs(x));
    return select(x < 0, small, V(1)) / (1 + small);
  }
};

struct SigmoidBackward : Real<2> {
  static constexpr const char* name = "sigmoid_backward";
  template <class V>
  static RETAPE_ANYWHERE V of(V g, V y) {
    return g * (1 - y) * y;
  }
};

struct Relu : Numeric<1> {
  static constexpr const char* name = "relu";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return select(x < V(0), V(0), x);
  }
};

struct ReluBackward : Real<2> {
  static constexpr const char* name = "relu_backward";
  template <class V>
  static RETAPE_ANYWHERE V of(V g, V y) {
    return select(y <= 0, V(0), g);
  }
};

struct LeakyRelu : Real<2> {
  static constexpr const char* name = "leaky_relu";
  template <class V>
  static RETAPE_ANYWHERE V of(V x, V slope) {
    return select(x > 0, x, x * slope);
  }
};

struct LeakyReluBackward : Real<3> {
  static constexpr const char* name = "leaky_relu_backward";
  template <class V>
  static RETAPE_ANYWHERE V of(V g, V x, V slope) {
    return select(x > 0, g, g * slope);
  }
};

struct HardtanhBackward : Real<4> {
  static constexpr const char* name = "hardtanh_backward";
  template <class V>
  static RETAPE_ANYWHERE V of(V g, V x, V min, V max) {
    return select(both(min < x, x < max), g, V(0));
  }
};

struct Hardsigmoid : Real<1, 2> {
  static constexpr const char* name = "hardsigmoid";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return at_most(at_least(x + 3, V(0)), V(6)) / 6;
  }
};

struct HardsigmoidBackward : Real<2, 2> {
  static constexpr const char* name = "hardsigmoid_backward";
  template <class V>
  static RETAPE_ANYWHERE V of(V g, V x) {
    return select(abs(x) < 3, g / 6, V(0));
  }
};

struct Hardswish : Real<1, 2> {
  static constexpr const char* name = "hardswish";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return x * Hardsigmoid::of(x);
  }
};

struct HardswishBackward : Real<2, 2> {
  static constexpr const char* name = "hardswish_backward";
  template <class V>
  static RETAPE_ANYWHERE V of(V g, V x) {
    return select(x <= -3, V(0), select(x >= 3, g, g * (x / 3 + V(0.5))));
  }
};

struct Hardshrink : Real<2> {
  static constexpr const char* name = "hardshrink";
  template <class V>
  static RETAPE_ANYWHERE V of(V x, V lambd) {
    return select(abs(x) <= lambd, V(0), x);
  }
};

struct Softshrink : Real<2> {
  static constexpr const char* name = "softshrink";
  template <class V>
  static RETAPE_ANYWHERE V of(V x, V lambd) {
    return x - at_most(at_least(x, -lambd), lambd);
  }
};

struct ShrinkBackward : Real<3> {
  static constexpr const char* name = "shrink_backward";
  template <class V>
  static RETAPE_ANYWHERE V of(V g, V x, V lambd) {
    return select(abs(x) <= lambd, V(0), g);
  }
};

struct Elu : Real<2, 3> {
  static constexpr const char* name = "elu";
  template <class V>
  static RETAPE_ANYWHERE V of(V x, V alpha) {
    return select(x <= 0, alpha * expm1(x), x);
  }
};

struct EluBackward : Real<3, 3> {
  static constexpr const char* name = "elu_backward";
  template <class V>
  static RETAPE_ANYWHERE V of(V g, V x, V alpha) {
    return select(x <= 0, g * alpha * exp(x), g);
  }
};

struct Gelu : Real<1, 5> {
  static constexpr const char* name = "gelu";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return x * normal_cdf(x);
  }
};

struct GeluBackward : Real<2, 5> {
  static constexpr const char* name = "gelu_backward";
  template <class V>
  static RETAPE_ANYWHERE V of(V g, V x) {
    return g * fma(x, normal_density(x), normal_cdf(x));
  }
};

/// x (1 + tanh(u)) / 2, as x sigmoid(2 u), which cancels nothing. 2 u = linear x + cubic x^3.
struct GeluTanh : Real<1, 4> {
  static constexpr const char* name = "gelu_tanh";
  static constexpr double linear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  static constexpr double cubic = 0.044715 * linear;
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return x * Sigmoid::of(x * (linear + cubic * x * x));
  }
};

struct GeluTanhBackward : Real<2, 4> {
  static constexpr const char* name = "gelu_tanh_backward";
  template <class V>
  static RETAPE_ANYWHERE V of(V g, V x) {
    const V square = x * x;
    const V s = Sigmoid::of(x * (GeluTanh::linear + GeluTanh::cubic * square));
    return g * s * (1 + x * (1 - s) * (GeluTanh::linear + 3 * GeluTanh::cubic * square));
  }
};

struct Silu : Real<1, 3> {
  static constexpr const char* name = "silu";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return x * Sigmoid::of(x);
  }
};

struct SiluBackward : Real<2, 4> {
  static constexpr const char* name = "silu_backward";
  template <class V>
  static RETAPE_ANYWHERE V of(V g, V x) {
    const V s = Sigmoid::of(x);
    return g * s * (1 + x * (1 - s));
  }
};

struct Logsigmoid : Real<1, 7> {
  static constexpr const char* name = "logsigmoid";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return select(x < 0, x, V(0)) - log1p_of_fraction(exp_of_negative(-abs(x)));
  }
};

struct LogsigmoidBackward : Real<2, 3> {
  static constexpr const char* name = "logsigmoid_backward";
  template <class V>
  static RETAPE_ANYWHERE V of(V g, V x) {
    return g * Sigmoid::of(-x);
  }
};

struct Softplus : Real<2, 7> {
  static constexpr const char* name = "softplus";
  template <class V>
  static RETAPE_ANYWHERE V of(V x, V threshold) {
    return select(x > threshold, x, 0 - Logsigmoid::of(-x));  // Never -0.
  }
};

struct SoftplusBackward : Real<3, 3> {
  static constexpr const char* name = "softplus_backward";
  template <class V>
  static RETAPE_ANYWHERE V of(V g, V x, V threshold) {
    return select(x > threshold, g, g * Sigmoid::of(x));
  }
};

/// `total` is the sum of g over the row. A row that is all -inf has NaN for y, which must stay out
/// of a loss that ignores the row.
struct LogSoftmaxBackward : Real<3, 3> {
  static constexpr const char* name = "log_softmax_backward";
  template <class V>
  static RETAPE_ANYWHERE V of(V g, V y, V total) {
    return select(total == 0, g, g - total * exp_of_negative(y));
  }
};

using ActivationFormulas =
    List<Tanh, TanhBackward, TanhCurvature, Sigmoid, SigmoidBackward, Relu, ReluBackward, LeakyRelu,
         LeakyReluBackward, HardtanhBackward, Hardsigmoid, HardsigmoidBackward, Hardswish,
         HardswishBackward, Hardshrink, Softshrink, ShrinkBackward, Elu, EluBackward, Gelu,
         GeluBackward, GeluTanh, GeluTanhBackward, Silu, SiluBackward, Logsigmoid,
         LogsigmoidBackward, Softplus, SoftplusBackward, LogSoftmaxBackward>;
