// The Gemm kernel against a triple loop, on every strategy and SIMD target.
#include <dlfcn.h>
#include <doctest/doctest.h>

#include <cmath>
#include <limits>
#include <random>
#include <thread>

#include "core/fail.h"
#include "core/host.h"
#include "cpu/simd/target.h"
#include "gemm_problems.h"
#include "retape/config.h"

namespace retape::kernel::gemm_problems {
namespace {

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

// Collects warnings, and restores every setting that a test changes.
struct Settings {
  static inline std::vector<std::string> warnings;

  std::string strategy = get_gemm_backend();
  int threads = get_num_threads();
  cpu::SimdTarget target = cpu::simd_target();
  Host host_before = host();

  Settings() {
    warnings.clear();
    host().warn = [](const std::string& text) { warnings.push_back(text); };
  }
  ~Settings() {
    set_gemm_backend(strategy);
    set_num_threads(threads);
    cpu::set_simd_target(target);
    host() = host_before;
  }
};

template <class Check>
void on_each_strategy(const Check& check) {
  const Settings restored;
  for (const int threads : {1, 2, 6}) {
    set_num_threads(threads);
    set_gemm_backend("native");
    for (const cpu::SimdTarget target : cpu::simd_targets()) {
      CAPTURE(std::string(to_string(target)));
      cpu::set_simd_target(target);
      check();
    }
    for (const std::string& strategy : gemm_backends()) {
      set_gemm_backend(strategy);
      if (strategy != "native") check();
    }
  }
}

void check_on_each_strategy(Instance instance) {
  const Problem& problem = instance.problem;
  INFO(message(problem.dtype, " ", problem.batch, " ", problem.m, "x", problem.n, "x", problem.k));
  const Array before = instance.c;
  const Array expected = instance.expected();
  on_each_strategy([&] {
    instance.c = before;
    const std::string strategy = instance.run()->strategy();
    CAPTURE(strategy);
    REQUIRE(instance.c.differences(expected) == 0);
  });
}

// Draws all of a problem but its sizes.
Problem varied(std::mt19937& generator, int64_t m, int64_t n, int64_t k) {
  const auto pick = [&]<class T>(std::initializer_list<T> choices) {
    return choices.begin()[generator() % choices.size()];
  };
  const auto order = [&](int count) { return static_cast<Order>(generator() % count); };
  const int factor_orders = pick({dense_orders, result_orders, all_orders});
  using Epilogue = std::optional<Formula>;
  return {m,
          n,
          k,
          order(factor_orders),
          order(factor_orders),
          order(result_orders),
          order(all_orders),
          Gemm{pick({1.0, -0.5}), pick({0.0, 0.0, 1.0, 2.0}), pick({false, true}),
               pick({Epilogue(), Epilogue(formula_of<Relu>), Epilogue(formula_of<Sub>)})},
          Shape{},
          pick({float32, float64})};
}

TEST_CASE("gemm: every edge of a tile is right, for any strides and options") {
  std::mt19937 generator(1);
  for (const int64_t m : {0, 1, 2, 3, 5, 7, 15, 23, 50}) {
    for (int64_t n = 0; n <= 83; ++n) {
      check_on_each_strategy(Instance(varied(generator, m, n, generator() % 41)));
    }
  }
}

TEST_CASE("gemm: one row is right for each count of whole vectors") {
  for (int64_t n = 16; n <= 16 * 17; n += 16) {
    const Gemm gemm{0.5, 2, true, formula_of<Relu>};
    check_on_each_strategy(Instance({.m = 1, .n = n, .k = 37, .gemm = gemm}));
    check_on_each_strategy(Instance({.m = 1, .n = n / 2, .k = 5, .dtype = float64}));
  }
}

TEST_CASE("gemm: products that span several blocks and threads are right") {
  std::mt19937 generator(2);
  const std::vector<std::array<int64_t, 3>> sizes{
      {101, 133, 530}, {19, 1100, 270}, {700, 150, 20}, {1, 300, 2100}, {310, 3, 2100},
      {33, 17, 1500},  {2, 70, 900},    {1500, 1, 40},  {1, 1, 70000},  {900, 65, 0}};
  for (const auto& [m, n, k] : sizes) {
    for (int draw = 0; draw < 10; ++draw) {
      check_on_each_strategy(Instance(varied(generator, m, n, k)));
    }
  }
}

TEST_CASE("gemm: a layer's three products are right when its widths overhang the vectors") {
  for (const int64_t width : {17, 50, 99}) {
    for (const Dtype dtype : {float32, float64}) {
      const Gemm forward{.has_bias = true, .epilogue = formula_of<Relu>};
      const Gemm backward{.epilogue = formula_of<Sub>};
      const Gemm accumulate{.beta = 1};
      for (const Problem& problem :
           {Problem{.m = 210,
           .n = width,
           .k = 70,
           .b = Order::columns,
           .gemm = forward,
           .dtype = dtype},
            Problem{.m = 210, .n = width, .k = 70, .gemm = backward, .dtype = dtype},
            Problem{.m = 70,
            .n = width,
            .k = 290,
            .a = Order::columns,
            .gemm = accumulate,
            .dtype = dtype}}) {
        check_on_each_strategy(Instance(problem));
      }
    }
  }
}

TEST_CASE("gemm: each product of a batch is right, however the threads divide it") {
  std::mt19937 generator(3);
  for (const Shape& batch : {Shape{0}, Shape{1, 1}, Shape{3}, Shape{2, 1, 5}, Shape{7, 2, 4}}) {
    for (int draw = 0; draw < 8; ++draw) {
      Problem problem = varied(generator, 21, 45, 67);
      problem.batch = batch;
      check_on_each_strategy(Instance(problem));
    }
  }
}

TEST_CASE("gemm: NaN and infinity reach the results that they belong to, and no others") {
  std::mt19937 generator(4);
  for (const int64_t n : {1, 3, 19, 70}) {
    for (int draw = 0; draw < 24; ++draw) {
      Instance instance(varied(generator, 9, n, 37));
      if (draw % 8 == 0) instance.problem.gemm.alpha = 0;
      instance.a.set(generator() % instance.a.size(), draw % 2 == 0 ? infinity : nan);
      instance.b.set(generator() % instance.b.size(), -infinity);
      check_on_each_strategy(instance);
    }
  }
}

TEST_CASE("gemm: integer products are exact") {
  std::mt19937 generator(5);
  const std::vector<std::array<Dtype, 3>> dtypes{{int32, int8, int8},   {int32, uint8, int8},
                                                 {int32, int8, uint8},  {int32, uint8, uint8},
                                                 {int32, int32, int32}, {int64, int64, int64}};
  for (const auto& [c, a, b] : dtypes) {
    for (const int64_t k : {0, 1, 5, 40, 90, 300}) {
      Problem problem = varied(generator, 13, 37, k);
      problem.gemm = {};
      problem.dtype = c;
      problem.a_dtype = a;
      problem.b_dtype = b;
      check_on_each_strategy(Instance(problem));
    }
  }
}

TEST_CASE("gemm: a float32 sum doesn't stall at 2^24") {
  constexpr int64_t k = 1 << 25;
  std::vector<float> ones(k, 1);
  const std::vector<Operand> operands{{dense_layout(float32, {1, 1})},
                                      {dense_layout(float32, {1, k})},
                                      {dense_layout(float32, {k, 1})}};
  on_each_strategy([&] {
    float sum = 0;
    cpu::prepare(Gemm{}, operands)
        ->run(std::array<void*, 3>{&sum, ones.data(), ones.data()}.data());
    CHECK(sum == 33554432.0F);
  });
}

TEST_CASE("gemm: products on several threads at once repeat bit for bit") {
  Instance original({.m = 40, .n = 50, .k = 900, .a = Order::columns, .b = Order::columns});
  for (int64_t i = 0; i < original.a.size(); ++i) original.a.set(i, std::sin(i));
  on_each_strategy([&] {
    original.run();
    std::atomic<int64_t> differences = 0;
    std::vector<std::thread> threads;
    threads.reserve(4);
    for (int thread = 0; thread < 4; ++thread) {
      threads.emplace_back([&, copy = original]() mutable {
        for (int repeat = 0; repeat < 10; ++repeat) {
          copy.run();
          differences += copy.c.differences(original.c);
        }
      });
    }
    for (std::thread& thread : threads) thread.join();
    CHECK(differences == 0);
  });
}

TEST_CASE("gemm: a forced strategy runs, or gives way with one warning that says why") {
  const Settings restored;
  const auto strategy = [](Order a) {
    return Instance({.m = 4, .n = 5, .k = 6, .a = a}).run()->strategy();
  };
  for (const std::string& name : gemm_backends()) {
    const auto revision = settings_revision.load();
    set_gemm_backend(name);
    CHECK(settings_revision != revision);
    CHECK(get_gemm_backend() == name);
    CHECK(strategy(Order::padded_columns).starts_with(name));
    CHECK(show_config().ends_with("GEMM:    " + name));
  }
  CHECK(Settings::warnings.empty());

  set_gemm_backend("blas");
  CHECK(strategy(Order::reversed).starts_with("native"));
  CHECK(strategy(Order::spread).starts_with("native"));
  REQUIRE(Settings::warnings.size() == 1);
  CHECK(Settings::warnings[0].find("needs stride 1") != std::string::npos);
}

TEST_CASE("gemm: auto takes BLAS only for large products on the baseline target") {
  const Settings restored;
  set_gemm_backend("auto");
  for (const cpu::SimdTarget target : cpu::simd_targets()) {
    cpu::set_simd_target(target);
    const char* const for_large = target == cpu::SimdTarget::baseline ? "blas" : "native";
    CHECK(Instance({.m = 40, .n = 50, .k = 60}).run()->strategy().starts_with(for_large));
    CHECK(Instance({.m = 40, .n = 5, .k = 60}).run()->strategy().starts_with("native"));
    CHECK(Instance({.m = 40, .n = 50, .k = 60, .b = Order::spread})
              .run()
              ->strategy()
              .starts_with("native"));
  }
  CHECK(Settings::warnings.empty());
}

TEST_CASE("gemm: other users of OpenBLAS keep their number of threads") {
  const auto get = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "openblas_get_num_threads"));
  const auto set = reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, "openblas_set_num_threads"));
  if (!get) return;  // The library is another CBLAS.
  const int original = get();
  set(3);
  const int before = get();
  check_on_each_strategy(Instance({.m = 90, .n = 100, .k = 110}));
  CHECK(get() == before);
  set(original);
}

TEST_CASE("gemm: an unknown strategy is refused, and changes nothing") {
  const std::string before = get_gemm_backend();
  CHECK_THROWS_WITH_AS(set_gemm_backend("mkl"), doctest::Contains(R"(, but not "mkl")"),
                       ValueError);
  CHECK(get_gemm_backend() == before);
}

}  // namespace
}  // namespace retape::kernel::gemm_problems
