// Inverse hyperbolic and special functions, and those of a number's bits. It is a part of
// `formulas-inl.h`.

/// From here on x^2 + 1 rounds to x^2, which may overflow. Both asinh and acosh are then log(2 x).
inline constexpr double large_for_squaring = 1e9;

struct Asinh : Real<1, 8> {
  static constexpr const char* name = "asinh";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    const V a = abs(x);
    const auto is_large = a > large_for_squaring;
    const V excess = select(is_large, a - 1, a + a * a / (1 + sqrt(1 + a * a)));
    return copysign(log1p(excess) + select(is_large, V(std::numbers::ln2), V(0)), x);
  }
};

struct Acosh : Real<1, 8> {
  static constexpr const char* name = "acosh";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    const V t = x - 1;
    const auto is_large = x > large_for_squaring;
    const V excess = select(is_large, t, t + sqrt(t * (abs(t) + 2)));
    return log1p(excess) + select(is_large, V(std::numbers::ln2), V(0));
  }
};

struct Atanh : Real<1, 6> {
  static constexpr const char* name = "atanh";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    const V a = abs(x);
    return copysign(log1p(2 * (a / (1 - a))) * V(0.5), x);
  }
};

struct Erfc : Real<1, 6> {
  static constexpr const char* name = "erfc";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return erfc(x);
  }
};

/// Winitzki's approximation has three digits, and each step of Halley's method triples them.
struct Erfinv : Real<1, 50> {
  static constexpr const char* name = "erfinv";
  template <class V>
  static RETAPE_ANYWHERE V of(V y) {
    constexpr double fit = 0.147;
    const V a = abs(y);
    const V l = log1p(-a * a);
    const V b = V(2 / (std::numbers::pi * fit)) + l * V(0.5);
    const V q = l * V(-1 / fit);
    V x = sqrt(q / (sqrt(b * b + q) + b));
    for (int step = 0; step < 3; ++step) {
      const V residual = select(a < V(0.5), erf(x) - a, (1 - a) - erfc(x));
      const V newton = residual * exp(x * x) * V(0.5 / std::numbers::inv_sqrtpi);
      x = x - newton / (1 + x * newton);
    }
    return copysign(select(a == 1, V(INFINITY), x), y);
  }
};

struct BesselI : Real<2, 200> {
  static constexpr const char* name = "bessel_i";
  template <class V>
  static RETAPE_ANYWHERE V of(V n, V x) {
    return bessel_i(n, x);
  }
};

struct Sinc : Real<1, 5> {
  static constexpr const char* name = "sinc";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    const V angle = x * V(std::numbers::pi);
    return select(x == 0, V(1), sin(angle) / angle);
  }
};

struct Logit : Real<1, 5> {
  static constexpr const char* name = "logit";
  template <class V>
  static RETAPE_ANYWHERE V of(V p) {
    return log(p / (1 - p));
  }
};

struct Xlogy : Real<2, 4> {
  static constexpr const char* name = "xlogy";
  template <class V>
  static RETAPE_ANYWHERE V of(V x, V y) {
    return select(both(x == 0, abs(y) >= 0), V(0), x * log(y));
  }
};

struct Logaddexp : Real<2, 8> {
  static constexpr const char* name = "logaddexp";
  template <class V>
  static RETAPE_ANYWHERE V of(V a, V b) {
    const V gap = select(a == b, V(0), abs(a - b));
    return at_least(a, b) + log1p_of_fraction(exp_of_negative(-gap));
  }
};

struct Hypot : Real<2, 6> {
  static constexpr const char* name = "hypot";
  template <class V>
  static RETAPE_ANYWHERE V of(V a, V b) {
    // Where a square could leave the range, both sides are measured in the longer one.
    const V longer = at_least(abs(a), abs(b));
    const V unit = select(either(longer > 1e18, both(longer<1e-15, longer> 0)), longer, V(1));
    const V x = a / unit;
    const V y = b / unit;
    const V infinity(INFINITY);
    return select(either(abs(a) == infinity, abs(b) == infinity), infinity,
                  unit * sqrt(x * x + y * y));
  }
};

struct Copysign : Real<2> {
  static constexpr const char* name = "copysign";
  template <class V>
  static RETAPE_ANYWHERE V of(V magnitude, V sign) {
    return copysign(magnitude, sign);
  }
};

struct Nextafter : Real<2, 30> {
  static constexpr const char* name = "nextafter";
  template <class V>
  static RETAPE_ANYWHERE V of(V from, V towards) {
    return nextafter(from, towards);
  }
};

using SpecialFormulas = List<Asinh, Acosh, Atanh, Erfc, Erfinv, BesselI, Sinc, Logit, Xlogy,
                             Logaddexp, Hypot, Copysign, Nextafter>;
