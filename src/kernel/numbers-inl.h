// The words of the formulas for plain numbers, and conversions between dtypes. Like
// `formulas-inl.h`, a device includes it inside its own namespace.

/// How loops hold a T. Compilers vectorise bytes far better than bools.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

/// The value of a stored T. Borrowed memory may hold any byte but zero for true, which becomes 1.
template <class T>
RETAPE_ANYWHERE inline Stored<T> value_of(Stored<T> stored) {
  if constexpr (std::is_same_v<T, bool>) {
    return stored != 0;
  } else {
    return stored;
  }
}

template <class T>
concept PlainNumber = std::is_arithmetic_v<T>;

RETAPE_ANYWHERE inline bool either(bool a, bool b) { return a || b; }
RETAPE_ANYWHERE inline bool both(bool a, bool b) { return a && b; }
RETAPE_ANYWHERE inline bool in_all_lanes(bool condition) { return condition; }

template <class T>
RETAPE_ANYWHERE inline T select(bool condition, T a, T b) {
  return condition ? a : b;
}

template <PlainNumber T>
RETAPE_ANYWHERE inline T times(T a, T b) {
  return static_cast<T>(a * b);
}

/// In these two, a NaN in `x` stays.
template <PlainNumber T>
RETAPE_ANYWHERE inline T at_least(T x, T limit) {
  return x < limit ? limit : x;
}

template <PlainNumber T>
RETAPE_ANYWHERE inline T at_most(T x, T limit) {
  return limit < x ? limit : x;
}

template <std::integral T>
RETAPE_ANYWHERE inline T abs(T x) {
  return x > 0 ? x : static_cast<T>(-x);
}

/// The ops refuse a divisor of zero. It and -1 would both trap in the processor's division.
template <std::integral T>
RETAPE_ANYWHERE inline T truncated_quotient(T a, T b) {
  if constexpr (std::is_signed_v<T>) {
    if (b == -1) return static_cast<T>(-a);
  }
  return b == 0 ? T{0} : static_cast<T>(a / b);
}

template <std::integral T>
RETAPE_ANYWHERE inline T fmod(T a, T b) {
  return static_cast<T>(a - times(truncated_quotient(a, b), b));
}

/// A negative power is a fraction, which truncates to zero, unless the base is 1 or -1.
template <std::integral T>
RETAPE_ANYWHERE inline T pow(T base, T exponent) {
  if constexpr (std::is_signed_v<T>) {
    if (exponent < 0 && base != 1 && base != -1) return 0;
  }
  T power = 1;
  for (auto bits = static_cast<std::make_unsigned_t<T>>(exponent); bits != 0; bits /= 2) {
    if (bits % 2 != 0) power = times(power, base);
    base = times(base, base);
  }
  return power;
}

// C++ leaves it undefined which integer a float out of range becomes. Here it goes as it does on
// x86: to the lowest int32 or int64, which then wraps to a narrower type.
template <class To, class From>
RETAPE_ANYWHERE inline Stored<To> convert(From x) {
  if constexpr (std::is_class_v<From> && !std::is_same_v<From, To>) {
    return convert<To>(static_cast<float>(x));
  } else if constexpr (std::is_same_v<To, bool>) {
    return x != 0;
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    using Wide = std::common_type_t<To, std::int32_t>;
    constexpr auto lowest = static_cast<From>(std::numeric_limits<Wide>::lowest());
    return static_cast<To>(static_cast<Wide>(std::abs(x) < -lowest ? x : lowest));
  } else {
    return static_cast<To>(x);  // NOLINT(bugprone-signed-char-misuse): int8 is a number.
  }
}
