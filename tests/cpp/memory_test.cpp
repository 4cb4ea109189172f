// What ops allocate, and that graphs give it back.
#include "retape/memory.h"

#include <pthread.h>

#include "core/pool.h"
#include "retape/nn.h"
#include "retape/random.h"
#include "support/check.h"

namespace retape::test {
namespace {

// Under AddressSanitizer the pool keeps nothing.
#ifdef RETAPE_SANITIZE
constexpr bool pool_caches = false;
#else
constexpr bool pool_caches = true;
#endif

int64_t allocations_once_warm(const std::function<void()>& action) {
  for (int call = 0; call < 3; ++call) action();
  const int64_t before = system_allocations();
  action();
  return system_allocations() - before;
}

void on_small_stack(std::function<void()> action) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::size_t{256} << 10);
  const auto start = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, start, &action) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

Tensor repeated(Tensor y, int times, Tensor (*step)(const Tensor&)) {
  for (int i = 0; i < times; ++i) y = step(y);
  return y;
}

}  // namespace

TEST_SUITE_BEGIN("memory");

TEST_CASE("memory_stats counts live and peak bytes, but not views or borrowed buffers") {
  reset_peak_memory_stats();
  const int64_t before = memory_stats().live_bytes;
  {
    float buffer[100] = {};
    const std::vector<Tensor> tensors{empty({10, 25}).t(), from_blob(buffer, {100})};
    CHECK(memory_stats().live_bytes == before + 1000);
  }
  CHECK(memory_stats().live_bytes == before);
  CHECK(memory_stats().peak_bytes == before + 1000);
  reset_peak_memory_stats();
  CHECK(memory_stats().peak_bytes == before);
}

TEST_CASE("a warm op calls no malloc, tape included" * doctest::skip(!pool_caches)) {
  const Tensor x = random_leaf({8, 5});
  const Tensor index = tensor({1, 0});
  CHECK(allocations_once_warm([&] { add(mul(x, x), 1); }) == 0);
  CHECK(allocations_once_warm([&] { x.t().reshape({-1}).slice(0, 3).tanh(); }) == 0);
  CHECK(allocations_once_warm([&] { x.softmax(0).sum(0).argmax(); }) == 0);
  CHECK(allocations_once_warm([&] { matmul(x, x, {.transpose_b = true}); }) == 0);
  CHECK(allocations_once_warm([&] { batch_matmul(x, x, {}, {.layout_out = "TD"}); }) == 0);
  CHECK(allocations_once_warm([&] { x.index_select(0, index)[0].mul_(2); }) == 0);
  CHECK(allocations_once_warm([&] { nn::dropout(x); }) == 0);
}

TEST_CASE("a warm forward and backward pass calls no malloc" * doctest::skip(!pool_caches)) {
  const nn::Sequential model{nn::Linear(5, 16), nn::ReLU(), nn::Linear(16, 3)};
  const Tensor x = randn({8, 5});
  const Tensor labels = randint(3, {8});
  CHECK(allocations_once_warm([&] { nn::cross_entropy(model(x), labels).backward(); }) == 0);
}

TEST_CASE("a node saves only what its gradients need, and backward frees that") {
  const Tensor x = ones({1000}, {.requires_grad = true});
  const int64_t bytes = 4000;
  const int64_t before = memory_stats().live_bytes;
  const Tensor loss = ((x + x) * 2 - x).exp().sum();
  CHECK(memory_stats().live_bytes - before < 2 * bytes);  // exp keeps its result.
  autograd::grad({loss}, {x});
  CHECK(memory_stats().live_bytes - before < bytes);
}

TEST_CASE("a deep graph is walked and freed on a 256 KB stack") {
  on_small_stack([] {
    const Tensor x = leaf(0);
    const auto plus_one = [](const Tensor& y) { return y + 1; };
    const Tensor y = repeated(x, 1'000'000, plus_one);
    y.backward();
    CHECK(holds(y, 1'000'000));
    CHECK(holds(x.grad(), 1));
  });
}

TEST_CASE("a deep graph of saved values, views or writes is dropped on a 256 KB stack") {
  on_small_stack([] {
    const Tensor x = leaf({1});
    const int64_t before = memory_stats().live_bytes;
    repeated(x, 100'000, [](const Tensor& y) { return y + y; });
    repeated(x, 100'000, [](const Tensor& y) { return y * y; });
    repeated(x, 100'000, [](const Tensor& y) { return y.tanh(); });
    repeated(x, 100'000, [](const Tensor& y) { return y.view({1}); });
    repeated(x.clone(), 100'000, [](const Tensor& y) { return y.view({1}).relu_(); });
    CHECK(memory_stats().live_bytes == before);
  });
}

TEST_CASE("dropped graphs leave nothing behind") {
  const Tensor x = random_leaf({3});
  const auto forward = [&] {
    const Tensor y = x.exp() * x;
    y.narrow(0, 1, 2).mul_(x[0]);
    return y.relu_().softmax(0).square().sum();
  };
  const auto second_order = [&] { autograd::grad({forward()}, {x}, {.create_graph = true}); };
  second_order();
  const int64_t bytes = memory_stats().live_bytes;
  const int64_t blocks = pool::counts().from_system;
  for (int pass = 0; pass < 100'000; ++pass) forward();
  for (int pass = 0; pass < 10'000; ++pass) second_order();
  CHECK(memory_stats().live_bytes == bytes);
  // A leaked node has no bytes to count, but the pool would have to replace it.
  if (pool_caches) CHECK(pool::counts().from_system - blocks < 100);
}

TEST_CASE("clearing the gradient frees the graph that create_graph left in it") {
  const Tensor x = random_leaf({100});
  const int64_t before = memory_stats().live_bytes;
  x.exp().square().sum().backward({.create_graph = true});
  CHECK(memory_stats().live_bytes > before + 800);
  x.set_grad({});
  CHECK(memory_stats().live_bytes <= before + 64);
}

TEST_SUITE_END();

}  // namespace retape::test
