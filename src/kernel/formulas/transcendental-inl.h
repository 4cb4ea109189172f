// Roots and transcendental functions. It is a part of `formulas-inl.h`.

struct Sqrt : Real<1, 3> {
  static constexpr const char* name = "sqrt";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return sqrt(x);
  }
};

struct Rsqrt : Real<1, 4> {
  static constexpr const char* name = "rsqrt";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return 1 / sqrt(x);
  }
};

struct Exp : Real<1, 3> {
  static constexpr const char* name = "exp";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return exp(x);
  }
};

struct Exp2 : Real<1, 3> {
  static constexpr const char* name = "exp2";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return exp2(x);
  }
};

struct Expm1 : Real<1, 3> {
  static constexpr const char* name = "expm1";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return expm1(x);
  }
};

struct Log : Real<1, 3> {
  static constexpr const char* name = "log";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return log(x);
  }
};

struct Log1p : Real<1, 4> {
  static constexpr const char* name = "log1p";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return log1p(x);
  }
};

struct Log2 : Real<1, 3> {
  static constexpr const char* name = "log2";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return log2(x);
  }
};

struct Log10 : Real<1, 3> {
  static constexpr const char* name = "log10";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return log10(x);
  }
};

struct Sin : Real<1, 3> {
  static constexpr const char* name = "sin";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return sin(x);
  }
};

struct Cos : Real<1, 3> {
  static constexpr const char* name = "cos";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return cos(x);
  }
};

struct Tan : Real<1, 4> {
  static constexpr const char* name = "tan";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return tan(x);
  }
};

struct Asin : Real<1, 4> {
  static constexpr const char* name = "asin";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return asin(x);
  }
};

struct Acos : Real<1, 4> {
  static constexpr const char* name = "acos";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return acos(x);
  }
};

struct Atan : Real<1, 4> {
  static constexpr const char* name = "atan";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return atan(x);
  }
};

struct Atan2 : Real<2, 5> {
  static constexpr const char* name = "atan2";
  template <class V>
  static RETAPE_ANYWHERE V of(V y, V x) {
    return atan2(y, x);
  }
};

/// |x + iy|, without the squares that would overflow or vanish.
struct Modulus : Real<2, 6> {
  static constexpr const char* name = "modulus";
  template <class V>
  static RETAPE_ANYWHERE V of(V x, V y) {
    const V a = abs(x);
    const V b = abs(y);
    const V larger = select(a < b, b, a);
    const V ratio = select(a == b, V(1), select(a < b, a, b) / larger);
    return larger * sqrt(1 + ratio * ratio);
  }
};

struct Sinh : Real<1, 4> {
  static constexpr const char* name = "sinh";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return sinh(x);
  }
};

struct Cosh : Real<1, 3> {
  static constexpr const char* name = "cosh";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return cosh(x);
  }
};

struct Erf : Real<1, 6> {
  static constexpr const char* name = "erf";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return erf(x);
  }
};

struct Lgamma : Real<1, 12> {
  static constexpr const char* name = "lgamma";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return lgamma(x);
  }
};

struct Polygamma : Real<2, 200> {
  static constexpr const char* name = "polygamma";
  template <class V>
  static RETAPE_ANYWHERE V of(V n, V x) {
    return polygamma(n, x);
  }
};

using TranscendentalFormulas =
    List<Sqrt, Rsqrt, Exp, Exp2, Expm1, Log, Log1p, Log2, Log10, Sin, Cos, Tan, Asin, Acos, Atan,
         Atan2, Modulus, Sinh, Cosh, Erf, Lgamma, Polygamma>;
