// Comparisons, bits, rounding and division with a remainder. It is a part of `formulas-inl.h`.

struct Eq : Predicate<2> {
  static constexpr const char* name = "eq";
  template <class V>
  static RETAPE_ANYWHERE bool of(V a, V b) {
    return a == b;
  }
};

struct Ne : Predicate<2> {
  static constexpr const char* name = "ne";
  template <class V>
  static RETAPE_ANYWHERE bool of(V a, V b) {
    return a != b;
  }
};

struct Lt : Predicate<2> {
  static constexpr const char* name = "lt";
  template <class V>
  static RETAPE_ANYWHERE bool of(V a, V b) {
    return a < b;
  }
};

struct Le : Predicate<2> {
  static constexpr const char* name = "le";
  template <class V>
  static RETAPE_ANYWHERE bool of(V a, V b) {
    return a <= b;
  }
};

struct BitwiseAnd : Integral<2> {
  static constexpr const char* name = "bitwise_and";
  template <class V>
  static RETAPE_ANYWHERE V of(V a, V b) {
    return a & b;
  }
};

struct BitwiseOr : Integral<2> {
  static constexpr const char* name = "bitwise_or";
  template <class V>
  static RETAPE_ANYWHERE V of(V a, V b) {
    return a | b;
  }
};

struct BitwiseXor : Integral<2> {
  static constexpr const char* name = "bitwise_xor";
  template <class V>
  static RETAPE_ANYWHERE V of(V a, V b) {
    return a ^ b;
  }
};

struct Floor : Real<1> {
  static constexpr const char* name = "floor";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return floor(x);
  }
};

struct Ceil : Real<1> {
  static constexpr const char* name = "ceil";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return ceil(x);
  }
};

struct Trunc : Real<1> {
  static constexpr const char* name = "trunc";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return trunc(x);
  }
};

struct Round : Real<1> {
  static constexpr const char* name = "round";
  template <class V>
  static RETAPE_ANYWHERE V of(V x) {
    return round(x);
  }
};

struct Fmod : Numeric<2, 4> {
  static constexpr const char* name = "fmod";
  template <class V>
  static RETAPE_ANYWHERE V of(V a, V b) {
    return fmod(a, b);
  }
};

template <class V>
RETAPE_ANYWHERE auto have_opposite_signs(V a, V b) {
  return either(both(a < V(0), V(0) < b), both(V(0) < a, b < V(0)));
}

struct Remainder : Numeric<2, 4> {
  static constexpr const char* name = "remainder";
  template <class V>
  static RETAPE_ANYWHERE V of(V a, V b) {
    const V rest = fmod(a, b);
    return select(have_opposite_signs(rest, b), V(rest + b), rest);
  }
};

struct TruncDivide : Numeric<2, 4> {
  static constexpr const char* name = "trunc_divide";
  template <class V>
  static RETAPE_ANYWHERE V of(V a, V b) {
    return truncated_quotient(a, b);
  }
};

struct FloorDivide : Numeric<2, 6> {
  static constexpr const char* name = "floor_divide";
  template <class V>
  static RETAPE_ANYWHERE V of(V a, V b) {
    const V rest = fmod(a, b);
    const V step_down = select(have_opposite_signs(rest, b), V(1), V(0));
    if constexpr (std::is_integral_v<V>) {
      return truncated_quotient(a, b) - step_down;
    } else {
      // Not floor(a / b), since that quotient may have been rounded up to a whole number.
      const V quotient = a / b;
      return select(b == 0, quotient, copysign(round((a - rest) / b) - step_down, quotient));
    }
  }
};

/// One with probability p, from a uniform draw.
struct Bernoulli : Real<2> {
  static constexpr const char* name = "bernoulli";
  template <class V>
  static RETAPE_ANYWHERE V of(V draw, V p) {
    return select(draw < p, V(1), V(0));
  }
};

/// The factor of one element under dropout, from a uniform draw.
struct DropoutMask : Real<3> {
  static constexpr const char* name = "dropout_mask";
  template <class V>
  static RETAPE_ANYWHERE V of(V draw, V p, V scale) {
    return select(draw < p, V(0), scale);
  }
};

using DiscreteFormulas =
    List<Eq, Ne, Lt, Le, BitwiseAnd, BitwiseOr, BitwiseXor, Floor, Ceil, Trunc, Round, Fmod,
         Remainder, TruncDivide, FloorDivide, Bernoulli, DropoutMask>;
