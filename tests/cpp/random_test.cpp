#include "retape/random.h"

#include <algorithm>
#include <cmath>

#include "retape/config.h"
#include "retape/nn/functional.h"
#include "support/check.h"

namespace retape::test {
namespace {

constexpr int64_t count = 100'003;

// Whether the share of true elements is within five standard errors of the probability.
bool has_share(const Tensor& events, double probability) {
  const double error = std::sqrt(probability * (1 - probability) / count);
  return std::abs(events.to(float64).mean().item<double>() - probability) < 5 * error;
}

}  // namespace

TEST_SUITE_BEGIN("random");

TEST_CASE("a seed repeats its stream, which moves on with each draw") {
  manual_seed(7);
  const Tensor first = rand({5});
  const Tensor second = rand({5});
  CHECK(!identical(first, second));
  CHECK(manual_seed(7).initial_seed() == 7);
  CHECK(identical(rand({5}), first));
  CHECK(identical(rand({5}), second));
  manual_seed(7 + (std::uint64_t{1} << 32));
  CHECK(!identical(rand({5}), first));
}

TEST_CASE("a generator has a stream of its own, which its state resumes") {
  const Generator generator(3);
  const Tensor shared_state = default_generator().get_state();
  randn({3}, {.generator = generator});
  const Tensor state = generator.get_state();
  const Tensor next = randn({4}, {.generator = generator});
  CHECK(identical(default_generator().get_state(), shared_state));

  const Generator resumed;
  resumed.set_state(state);
  CHECK(identical(empty({4}).normal_(0, 1, resumed), next));
  CHECK_THROWS_AS(resumed.set_state(zeros({3})), Error);
}

TEST_CASE("the numbers depend neither on threads nor on the SIMD target") {
  const SavedSettings saved;
  const auto draws = [] {
    manual_seed(1);
    return std::vector{rand({count}), randint(1000, {count}), randperm(count), randn({count})};
  };
  set_num_threads(1);
  const std::vector<Tensor> expected = draws();
  set_num_threads(3);
  CHECK(identical(draws()[3], expected[3]));
  on_every_backend([&] {
    const std::vector<Tensor> actual = draws();
    for (int i = 0; i < 3; ++i) CHECK(identical(actual[i], expected[i]));
    CHECK(close(actual[3], expected[3]));
  });
}

TEST_CASE("rand is uniform in [0, 1), and randn is normal") {
  manual_seed(0);
  for (const Dtype dtype : {float32, float64}) {
    const Tensor uniform = rand({count}, {.dtype = dtype});
    CHECK(uniform.amin().item<double>() >= 0);
    CHECK(uniform.amax().item<double>() < 1);
    for (const double bound : {0.01, 0.3, 0.9}) CHECK(has_share(uniform < bound, bound));

    const Tensor normal = randn_like(uniform);
    CHECK(normal.dtype() == dtype);
    for (const double bound : {-3.0, -1.0, 0.0, 2.0}) {
      CHECK(has_share(normal < bound, std::erfc(-bound / std::sqrt(2)) / 2));
    }
    CHECK(has_share(normal.slice(0, 1) * normal.slice(0, 0, -1) > 0, 0.5));
  }
  const Tensor fine = rand({9}, {.dtype = float64});
  CHECK(!identical(fine.to(float32).to(float64), fine));
  CHECK_REFUSED(DtypeError, rand({2}, {.dtype = int64}), "rand", "int64");
}

TEST_CASE("randint covers its range evenly") {
  manual_seed(0);
  const Tensor draws = randint(-2, 3, {count});
  CHECK(draws.dtype() == int64);
  CHECK(holds(draws.amin(), -2));
  CHECK(holds(draws.amax(), 2));
  for (int value = -2; value < 3; ++value) CHECK(has_share(draws == value, 0.2));
  CHECK(has_share(randint(int64_t{3} << 61, {count}) < (int64_t{1} << 61), 1.0 / 3));
  CHECK_REFUSED(ValueError, randint(3, 3, {2}), "randint", "3");
}

TEST_CASE("randperm gives each number once, in any order") {
  manual_seed(0);
  std::vector<int64_t> order = randperm(count).to_vector<int64_t>();
  CHECK(has_share(tensor(order) < arange(count), 0.5));
  std::ranges::sort(order);
  CHECK(identical(tensor(order), arange(count)));
  CHECK(randperm(0).shape() == Shape{0});
  CHECK_THROWS_AS(randperm(-1), Error);
}

TEST_CASE("uniform_ and normal_ fill a view, and nothing else") {
  manual_seed(0);
  const Tensor x = zeros({count, 3});
  x.select(1, 0).uniform_(-1, 3);
  x.select(1, 2).normal_(10, 2);
  CHECK(has_share(x.select(1, 0) < 0, 0.25));
  CHECK(holds(x.select(1, 1).abs().amax(), 0));
  CHECK(has_share(x.select(1, 2) < 8, 0.158655));
  CHECK_REFUSED(ValueError, x.uniform_(3, 1), "uniform_", "3", "1");
  CHECK_REFUSED(ValueError, x.normal_(0, -1), "normal_", "-1");
}

TEST_CASE("dropout zeroes a share p, scales the rest, and its gradient has the same mask") {
  manual_seed(0);
  const Tensor x = ones({count}, {.requires_grad = true});
  const Tensor y = nn::dropout(x, {.p = 0.75});
  CHECK(has_share(y == 0, 0.75));
  CHECK(holds(((y == 0) + (y == 4)).sum(), count));
  y.sum().backward();
  CHECK(identical(x.grad(), y));
}

TEST_CASE("dropout at its limits") {
  const Tensor x = tensor({1.0, 2.0});
  CHECK(identical(nn::dropout(x, {.p = 0}), x));
  CHECK(identical(nn::dropout(x, {.training = false}), x));
  CHECK(holds(nn::dropout(x, {.p = 1}), {0, 0}));
  CHECK_REFUSED(ValueError, nn::dropout(x, {.p = 1.5}), "dropout", "1.5");
  CHECK_REFUSED(ValueError, nn::dropout(x, {.p = nan}), "dropout", "nan");
}

TEST_SUITE_END();

}  // namespace retape::test
