// The SIMD loops on every target, against the C library in long double.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <random>
#include <vector>

#include "cpu/simd/line_loops.h"
#include "cpu/simd/loops.h"
#include "cpu/simd/random_loops.h"
#include "cpu/simd/target.h"

namespace retape::kernel::cpu {
namespace {

using std::int64_t;
using std::uint64_t;
using Exact = long double;

constexpr double allowed_ulps = 4;

template <class Check>
void on_every_target(const Check& check) {
  struct Restorer {
    SimdTarget before = simd_target();
    ~Restorer() { set_simd_target(before); }
  } const restorer;
  for (const SimdTarget target : simd_targets()) {
    INFO("on ", to_string(target));
    set_simd_target(target);
    check();
  }
}

template <class F, class To, class From>
std::vector<To> map_to(const std::vector<From>& first, const std::vector<From>& second = {}) {
  std::vector<To> result(first.size());
  const std::array<const void*, 2> operands{first.data(), second.data()};
  map_loop(formula_of<F>, dtype_of<From>, dtype_of<To>)(result.data(), operands.data(),
                                                        std::ssize(result), 0);
  return result;
}

// A wrong sign, of zero too, and a wrong NaN or infinity count as infinitely far.
template <class T>
double ulps_between(T actual, Exact exact) {
  using Limits = std::numeric_limits<T>;
  const auto rounded = static_cast<T>(exact);
  if (std::isnan(rounded)) return std::isnan(actual) ? 0 : HUGE_VAL;
  if (std::isnan(actual) || std::signbit(actual) != std::signbit(rounded)) return HUGE_VAL;
  if (std::isinf(rounded) || exact == 0) return actual == rounded ? 0 : HUGE_VAL;
  const int exponent = std::ilogb(std::max(std::abs(rounded), Limits::min()));
  return static_cast<double>(std::abs(actual - exact) /
                             std::ldexp(Exact{Limits::epsilon()}, exponent));
}

template <class F, class T, class Reference>
void check_accuracy(const Reference& reference, const std::vector<T>& xs,
                    const std::vector<T>& ys) {
  std::vector<Exact> exact(xs.size());
  std::ranges::transform(xs, ys, exact.begin(), reference);
  on_every_target([&] {
    const std::vector<T> actual = map_to<F, T>(xs, ys);
    std::vector<double> errors(xs.size());
    std::ranges::transform(actual, exact, errors.begin(), ulps_between<T>);
    const auto worst = std::ranges::max_element(errors) - errors.begin();
    INFO(F::name, " of ", xs[worst], " and ", ys[worst], " gave ", actual[worst]);
    CHECK(errors[worst] <= allowed_ulps);
  });
}

template <class T>
std::vector<T> edge_cases() {
  using Limits = std::numeric_limits<T>;
  const T whole_from = 1 / Limits::epsilon();
  std::vector<T> values;
  for (const T value :
       {T{0}, Limits::denorm_min(), Limits::min() / 3, Limits::min(), T{0.5}, 1 - Limits::epsilon(),
        T{1}, 1 + Limits::epsilon(), T{2}, T{2.5}, T{3}, whole_from + 1, 4 * whole_from,
        Limits::max(), Limits::infinity(), Limits::quiet_NaN()}) {
    values.insert(values.end(), {value, -value});
  }
  return values;
}

// The edge cases, every magnitude, and dense samples where the functions bend and where exp ends.
template <class T>
std::vector<T> samples() {
  using Limits = std::numeric_limits<T>;
  std::mt19937_64 engine(1);
  std::uniform_real_distribution<T> unit(-1, 1);
  std::uniform_int_distribution exponent(Limits::min_exponent - Limits::digits,
                                         Limits::max_exponent);
  std::vector<T> values = edge_cases<T>();
  for (int draw = 0; draw < 10'001; ++draw) {
    values.insert(values.end(), {std::ldexp(unit(engine), exponent(engine)), 2 * unit(engine),
                                 20 * unit(engine), T{0.9} * Limits::max_exponent * unit(engine)});
  }
  return values;
}

template <class F, class T, class Reference>
void check_unary(const Reference& reference, const std::vector<T>& xs = samples<T>()) {
  check_accuracy<F>([&](Exact x, Exact /*unused*/) { return reference(x); }, xs, xs);
}

// Each sample with another, and each pair of edge cases.
template <class F, class T, class Reference>
void check_binary(const Reference& reference) {
  std::vector<T> xs = samples<T>();
  std::vector<T> ys = xs;
  std::ranges::shuffle(ys, std::mt19937_64(3));
  for (const T x : edge_cases<T>()) {
    for (const T y : edge_cases<T>()) {
      xs.push_back(x);
      ys.push_back(y);
    }
  }
  check_accuracy<F>(reference, xs, ys);
}

// With the numbers nearest to multiples of pi / 2, where the reduction cancels most digits.
template <class T>
std::vector<T> angles() {
  std::vector<T> values = samples<T>();
  for (Exact quarters = 1; quarters < 1e10; quarters = std::ceil(quarters * 1.001L)) {
    values.push_back(static_cast<T>(quarters * std::numbers::pi_v<Exact> / 2));
  }
  return values;
}

Exact exact_pow(Exact x, Exact y) { return std::pow(x, y); }

template <class T>
std::vector<T> drawn(RandomLoop loop, int64_t count, uint64_t seed, uint64_t counter) {
  std::vector<T> values(count);
  loop(values.data(), count, seed, counter);
  return values;
}

// One block, word by word, as the paper gives it.
std::array<std::uint32_t, 4> philox(std::array<std::uint32_t, 4> words,
                                    std::array<std::uint32_t, 2> key) {
  for (int round = 0; round < 10; ++round) {
    const uint64_t first = uint64_t{0xD2511F53} * words[0];
    const uint64_t second = uint64_t{0xCD9E8D57} * words[2];
    words = {static_cast<std::uint32_t>(second >> 32) ^ words[1] ^ key[0],
             static_cast<std::uint32_t>(second),
             static_cast<std::uint32_t>(first >> 32) ^ words[3] ^ key[1],
             static_cast<std::uint32_t>(first)};
    key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85};
  }
  return words;
}

TEST_SUITE_BEGIN("simd math");

TEST_CASE_TEMPLATE("exp is within 4 ulp", T, float, double) {
  check_unary<Exp, T>([](Exact x) { return std::exp(x); });
}

TEST_CASE_TEMPLATE("log is within 4 ulp", T, float, double) {
  check_unary<Log, T>([](Exact x) { return std::log(x); });
}

TEST_CASE_TEMPLATE("tanh is within 4 ulp", T, float, double) {
  check_unary<Tanh, T>([](Exact x) { return std::tanh(x); });
}

TEST_CASE_TEMPLATE("sigmoid is within 4 ulp", T, float, double) {
  check_unary<Sigmoid, T>([](Exact x) { return 1 / (1 + std::exp(-x)); });
}

TEST_CASE_TEMPLATE("the relatives of exp and log are within 4 ulp", T, float, double) {
  check_unary<Sqrt, T>([](Exact x) { return std::sqrt(x); });
  check_unary<Rsqrt, T>([](Exact x) { return 1 / std::sqrt(x); });
  check_unary<Exp2, T>([](Exact x) { return std::exp2(x); });
  check_unary<Expm1, T>([](Exact x) { return std::expm1(x); });
  check_unary<Log1p, T>([](Exact x) { return std::log1p(x); });
  check_unary<Log2, T>([](Exact x) { return std::log2(x); });
  check_unary<Log10, T>([](Exact x) { return std::log10(x); });
  check_unary<Sinh, T>([](Exact x) { return std::sinh(x); });
  check_unary<Cosh, T>([](Exact x) { return std::cosh(x); });
}

TEST_CASE_TEMPLATE("sin, cos and tan are within 4 ulp, for angles of every magnitude", T, float,
                   double) {
  check_unary<Sin, T>([](Exact x) { return std::sin(x); }, angles<T>());
  check_unary<Cos, T>([](Exact x) { return std::cos(x); }, angles<T>());
  check_unary<Tan, T>([](Exact x) { return std::tan(x); }, angles<T>());
}

TEST_CASE_TEMPLATE("their inverses are within 4 ulp", T, float, double) {
  check_unary<Asin, T>([](Exact x) { return std::asin(x); });
  check_unary<Acos, T>([](Exact x) { return std::acos(x); });
  check_unary<Atan, T>([](Exact x) { return std::atan(x); });
  check_binary<Atan2, T>([](Exact y, Exact x) { return std::atan2(y, x); });
}

TEST_CASE_TEMPLATE("erf and lgamma are within 4 ulp", T, float, double) {
  check_unary<Erf, T>([](Exact x) { return std::erf(x); });
  check_unary<Lgamma, T>([](Exact x) { return std::lgamma(x); });
}

TEST_CASE_TEMPLATE("digamma and trigamma are within 4 ulp above zero", T, float, double) {
  // The recurrence leads to where a few terms of the asymptotic series are exact.
  const auto exact = [](Exact n, Exact x) {
    const Exact u = 1 / (x + 500);
    const Exact v = u * u;
    Exact sum = n == 0 ? -std::log(u) - u / 2 - v * (1 / 12.0L - v * (1 / 120.0L - v / 252))
                       : u + v / 2 + u * v * (1 / 6.0L - v * (1 / 30.0L - v / 42));
    for (int k = 499; k >= 0; --k) sum += n == 0 ? -1 / (x + k) : 1 / (x + k) / (x + k);
    return sum;
  };
  std::vector<T> xs = samples<T>();
  // Around the root of digamma, the reference cancels its spare digits.
  std::erase_if(xs, [](T x) { return !(x > 0) || (sizeof(T) == 8 && std::abs(x - 1.46) < 0.1); });
  xs.resize(4000);
  for (const T n : {0, 1}) check_accuracy<Polygamma>(exact, std::vector<T>(xs.size(), n), xs);
}

TEST_CASE_TEMPLATE("the inverse hyperbolic functions and hypot are within 4 ulp", T, float,
                   double) {
  check_unary<Asinh, T>([](Exact x) { return std::asinh(x); });
  check_unary<Acosh, T>([](Exact x) { return std::acosh(x); });
  check_unary<Atanh, T>([](Exact x) { return std::atanh(x); });
  check_binary<Hypot, T>([](Exact a, Exact b) { return std::hypot(a, b); });
}

TEST_CASE_TEMPLATE("softplus and logsigmoid are within 4 ulp", T, float, double) {
  const auto softplus = [](Exact x) {
    return std::fmax(x, 0) + std::log1p(std::exp(-std::abs(x)));
  };
  std::vector<T> xs = samples<T>();
  // Further out, the result underflows to a zero of either sign.
  std::erase_if(xs, [](T x) { return std::abs(x) > 80; });
  check_unary<Logsigmoid, T>([&](Exact x) { return -softplus(-x); }, xs);
  check_accuracy<Softplus>([&](Exact x, Exact /*threshold*/) { return softplus(x); }, xs,
                           std::vector<T>(xs.size(), 100));
}

TEST_CASE_TEMPLATE("gelu keeps its relative accuracy far below zero", T, float, double) {
  std::vector<T> xs;
  xs.reserve(2000);
  for (int step = 0; step < 2000; ++step) xs.push_back(static_cast<T>(-12 + step * 0.0091));
  on_every_target([&] {
    const std::vector<T> actual = map_to<Gelu, T>(xs);
    double worst = 0;
    for (std::size_t i = 0; i < xs.size(); ++i) {
      const Exact exact = xs[i] * std::erfc(-xs[i] / std::numbers::sqrt2_v<Exact>) / 2;
      // Rounding x by half an ulp would move the result by up to x^2 ulp.
      worst = std::max(
          worst, ulps_between(actual[i], exact) / (1 + std::abs(xs[i])) / (1 + std::abs(xs[i])));
    }
    CHECK(worst <= allowed_ulps);
  });
}

TEST_CASE_TEMPLATE("rounding and fmod keep the sign of zero, at every magnitude", T, float,
                   double) {
  check_unary<Floor, T>([](Exact x) { return std::floor(x); });
  check_unary<Ceil, T>([](Exact x) { return std::ceil(x); });
  check_unary<Trunc, T>([](Exact x) { return std::trunc(x); });
  check_unary<Round, T>([](Exact x) { return std::nearbyint(x); });
  check_binary<Fmod, T>([](Exact a, Exact b) { return std::fmod(a, b); });
}

TEST_CASE_TEMPLATE("log2 and log10 are exact at powers of their base", T, float, double) {
  std::vector<T> exponents;
  std::vector<T> twos;
  std::vector<T> tens;
  for (int exponent = -30; exponent <= 30; ++exponent) {
    exponents.push_back(static_cast<T>(exponent));
    twos.push_back(std::ldexp(T{1}, exponent));
    tens.push_back(static_cast<T>(std::pow(Exact{10}, exponent)));
  }
  on_every_target([&] {
    CHECK(map_to<Log2, T>(twos) == exponents);
    CHECK(map_to<Log10, T>(tens) == exponents);
  });
}

TEST_CASE("the lowest integer over -1 wraps around, and doesn't trap") {
  constexpr int lowest = std::numeric_limits<int>::lowest();
  on_every_target([] {
    CHECK(map_to<FloorDivide, int>(std::vector{lowest}, {-1}) == std::vector{lowest});
    CHECK(map_to<Remainder, int>(std::vector{lowest}, {-1}) == std::vector{0});
  });
}

TEST_CASE_TEMPLATE("pow is within 4 ulp, for results of every magnitude", T, float, double) {
  std::vector<T> bases = samples<T>();
  std::vector<T> exponents;
  std::mt19937_64 engine(2);
  std::uniform_real_distribution<T> unit(-1.2, 1.2);
  for (const T base : bases) {
    const T exponent =
        unit(engine) * std::numeric_limits<T>::max_exponent / std::log2(std::abs(base));
    exponents.push_back(base < 0 ? std::round(exponent) : exponent);
  }
  for (const T base : edge_cases<T>()) {
    for (const T exponent : edge_cases<T>()) {
      bases.push_back(base);
      exponents.push_back(exponent);
    }
  }
  check_accuracy<Pow>(exact_pow, bases, exponents);
}

TEST_CASE_TEMPLATE("pow is exact where the power is a small whole number", T, float, double) {
  std::vector<T> bases;
  std::vector<T> exponents;
  std::vector<T> powers;
  for (int base = 2; base <= 100; ++base) {
    for (int exponent = 0, power = 1; power < (1 << 24); ++exponent, power *= base) {
      bases.push_back(static_cast<T>(base));
      exponents.push_back(static_cast<T>(exponent));
      powers.push_back(static_cast<T>(power));
    }
  }
  on_every_target([&] { CHECK(map_to<Pow, T>(bases, exponents) == powers); });
}

TEST_CASE("a negative power of an integer truncates") {
  using Integers = std::vector<int64_t>;
  on_every_target([] {
    CHECK(
        map_to<Pow, int64_t>(Integers{3, -2, 0, 2, 1, -1, -1}, Integers{5, 3, 0, -1, -4, -3, -2}) ==
        Integers{243, -8, 1, 0, 1, -1, 1});
  });
}

TEST_CASE_TEMPLATE("a float that no integer holds converts to the lowest", T, float, double) {
  constexpr int lowest = std::numeric_limits<int>::lowest();
  const std::vector<T> values{-2.75, 0x1p31, -0x1p40, INFINITY, NAN};
  on_every_target([&] {
    CHECK(map_to<Copy, int>(values) == std::vector{-2, lowest, lowest, lowest, lowest});
  });
}

TEST_CASE("a loop writes nothing past its last element") {
  on_every_target([] {
    for (int count = 0; count < 40; ++count) {
      std::vector<float> values(64, 3);
      const void* operand = values.data();
      map_loop(formula_of<Neg>, float32, float32)(values.data(), &operand, count, 0);
      CHECK(std::ranges::find(values, 3) - values.begin() == count);
      CHECK(std::ranges::count(values, 3) == 64 - count);
    }
  });
}

TEST_CASE_TEMPLATE("a streaming fill writes its elements and no others", T, float, double) {
  on_every_target([] {
    const T value = 7;
    const void* operand = &value;
    for (int first = 0; first < 17; ++first) {
      for (const int count : {0, 1, 15, 16, 53}) {
        std::vector<T> values(80), expected(80);
        std::fill_n(expected.begin() + first, count, value);
        streaming_fill_loop(dtype_of<T>)(values.data() + first, &operand, count, 1);
        CHECK(values == expected);
      }
    }
  });
}

TEST_CASE_TEMPLATE("lines of any length are added to a table, and read from it", T, float, double) {
  on_every_target([] {
    for (int64_t length = 1; length <= 99; ++length) {
      const std::vector<int64_t> places{2 * length, 0, 2 * length};
      std::vector<T> plain(3 * length), table(4 * length, 1), expected = table;
      std::iota(plain.begin(), plain.end(), 1);
      for (int64_t i = 0; i < 3 * length; ++i)
        expected[places[i / length] + i % length] += plain[i];
      const Lines lines{plain.data(), length, table.data(), places, length};
      line_loop(LineMove::add_to_table, dtype_of<T>)(lines);
      CHECK(table == expected);

      line_loop(LineMove::from_table, dtype_of<T>)(lines);
      for (int64_t i = 0; i < 3 * length; ++i) {
        REQUIRE(plain[i] == table[places[i / length] + i % length]);
      }
    }
  });
}

TEST_CASE("random bits are those of Philox4x32-10") {
  // Known answers of the Random123 library.
  using Block = std::array<std::uint32_t, 4>;
  REQUIRE(philox({}, {}) == Block{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
  REQUIRE(philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, {0xa4093822, 0x299f31d0}) ==
          Block{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});

  // The counter carries into its second word on the way.
  constexpr uint64_t first = 0x7'FFFF'FFF0;
  std::vector<uint64_t> expected;
  for (uint64_t counter = first; counter < first + 301; ++counter) {
    const Block block =
        philox({static_cast<std::uint32_t>(counter), static_cast<std::uint32_t>(counter >> 32)},
               {0xa4093822, 0x299f31d0});
    expected.insert(expected.end(),
                    {block[0] | uint64_t{block[1]} << 32, block[2] | uint64_t{block[3]} << 32});
  }
  on_every_target([&] {
    CHECK(drawn<uint64_t>(random_bits_loop(), 602, 0x299f31d0'a4093822, first) == expected);
  });
}

TEST_CASE("a uniform draw is the top bits of its word") {
  on_every_target([] {
    std::vector<float> floats;
    std::vector<double> doubles;
    for (const uint64_t bits : drawn<uint64_t>(random_bits_loop(), 601, 5, 9)) {
      floats.push_back(0x1p-24F * static_cast<float>(bits >> 8 & 0xFFFFFF));
      floats.push_back(0x1p-24F * static_cast<float>(bits >> 40));
      doubles.push_back(0x1p-53 * static_cast<double>(bits >> 11));
    }
    CHECK(drawn<float>(uniform_loop(float32), 1202, 5, 9) == floats);
    CHECK(drawn<double>(uniform_loop(float64), 601, 5, 9) == doubles);
  });
}

TEST_CASE_TEMPLATE("normal draws are the Box-Muller transform of uniform ones", T, float, double) {
  on_every_target([] {
    const std::vector<T> uniform = drawn<T>(uniform_loop(dtype_of<T>), 1202, 5, 9);
    const std::vector<T> normal = drawn<T>(normal_loop(dtype_of<T>), 1201, 5, 9);
    Exact worst = 0;
    for (std::size_t index = 0; index < normal.size(); ++index) {
      const Exact radius = std::sqrt(-2 * std::log(Exact{1} - uniform[index / 2 * 2]));
      const Exact angle = 2 * std::acos(Exact{-1}) * (uniform[index / 2 * 2 + 1] - Exact{0.5});
      const Exact direction = index % 2 == 0 ? std::cos(angle) : std::sin(angle);
      const Exact error = std::abs(normal[index] / radius - direction);
      if (!(error <= worst)) worst = std::isnan(error) ? HUGE_VAL : error;
    }
    CHECK(worst <= allowed_ulps * std::numeric_limits<T>::epsilon());
  });
}

TEST_SUITE_END();

}  // namespace
}  // namespace retape::kernel::cpu
