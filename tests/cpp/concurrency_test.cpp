// Whole training runs, side by side and across a fork. ThreadSanitizer runs these too.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <latch>
#include <thread>

#include "dispatch/context.h"
#include "plan/passes/passes.h"
#include "retape/config.h"
#include "retape/nn.h"
#include "retape/optim.h"
#include "retape/random.h"
#include "support/check.h"
#include "support/gears.h"

namespace retape::test {
namespace {

constexpr int64_t batch = 24;
constexpr int64_t classes = 5;

struct LastState : nn::Module {
  nn::LSTM lstm{12, 48, {.batch_first = true}};

  Tensor operator()(const Tensor& x) const { return lstm(x).state.h[0]; }
  void members(nn::Visitor& visit) override { visit("lstm", lstm); }
};

struct Run {
  nn::Sequential model;
  Tensor x;
  Tensor labels = randint(classes, {batch});

  void train(bool compiled, Gear gear = Gear::replayed) {
    optim::Adam optimizer(model.parameters());
    const auto eager = [&](const Tensor& input, const Tensor& target) {
      optimizer.zero_grad();
      nn::cross_entropy(model(input), target).backward();
      optimizer.step();
    };
    const InGear planned(gear, eager);
    for (int step = 0; step < 4; ++step) compiled ? planned(x, labels) : eager(x, labels);
  }
};

// Each is large enough for its kernels to ask for the team.
std::vector<Run> four_runs() {
  using namespace nn;
  manual_seed(0);
  std::vector<Run> runs;
  runs.push_back({{Linear(200, 160), ReLU(), Linear(160, classes)}, randn({batch, 200})});
  runs.push_back({{Conv2d(3, 16, 3), BatchNorm2d(16), ReLU(), Conv2d(16, 8, 3), MaxPool2d(2),
                   Flatten(), Linear(8 * 4 * 5, classes)},
                  randn({batch, 3, 12, 14})});
  runs.push_back({{LastState(), Linear(48, classes)}, randn({batch, 6, 12})});
  runs.push_back(
      {{TransformerEncoderLayer(32, 2, {.dim_feedforward = 40, .dropout = 0, .batch_first = true}),
        Flatten(), Linear(9 * 32, classes)},
       randn({batch, 9, 32})});
  return runs;
}

bool have_same_weights(Run& a, Run& b) {
  return std::ranges::equal(a.model.parameters(), b.model.parameters(),
                            [](const Tensor& x, const Tensor& y) { return equal(x, y); });
}

void on_four_threads(const std::function<void(int thread)>& work) {
  std::latch start(4);
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&, thread] {
      start.arrive_and_wait();
      work(thread);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

bool holds_in_a_child(const std::function<bool()>& condition) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(600);  // Turns a hang into a failure.
    _exit(condition() ? 0 : 1);
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

TEST_SUITE_BEGIN("threads");

TEST_CASE("four threads train four models to the weights that each gets alone") {
  const SavedSettings settings;
  set_num_threads(3);
  for (const char* strategy : {"auto", "blas"}) {
    set_gemm_backend(strategy);
    for (const int first_compiled : {0, 1}) {
      std::vector<Run> together = four_runs();
      std::vector<Run> alone = four_runs();
      on_four_threads([&](int i) { together[i].train(i % 2 == first_compiled, gears[i / 2]); });
      for (int i = 0; i < 4; ++i) {
        CAPTURE(i);
        CHECK(!have_same_weights(together[i], alone[i]));
        alone[i].train(i % 2 == first_compiled, gears[i / 2]);
        CHECK(have_same_weights(together[i], alone[i]));
      }
    }
  }
}

TEST_CASE("threads share one model, one compiled function and the default generator") {
  const SavedSettings settings;
  set_num_threads(3);
  nn::Linear layer(200, 160);
  const auto forward = replayed([&](const Tensor& x) { return layer(nn::dropout(x)); });
  on_four_threads([&](int thread) {
    for (int round = 0; round < 5; ++round) {
      const Tensor x = randn({batch + thread % 2, 200});
      (round % 2 == 0 ? forward(x) : layer(x)).sum().backward();
    }
  });
  CHECK(equal(layer.bias.grad(), full({160}, 5.0 * (4 * batch + 2))));
}

TEST_CASE("threads that take each other's spare tiles train to the same weights each time") {
  const SavedSettings settings;
  set_num_threads(3);
  const Scoped tiling(plan::forced_tile_rows, 2);
  std::vector<Run> first = four_runs();
  std::vector<Run> second = four_runs();
  for (int i = 0; i < 4; ++i) {
    first[i].train(true);
    second[i].train(true);
    CHECK(have_same_weights(first[i], second[i]));
  }
}

TEST_CASE("fork: a child trains as its parent does, after the parent's threaded work") {
  const SavedSettings settings;
  set_num_threads(3);
  std::vector<Run> parents = four_runs();
  on_four_threads([&](int i) { parents[i].train(i % 2 == 0); });
  CHECK(holds_in_a_child([&] {
    std::vector<Run> own = four_runs();
    on_four_threads([&](int i) { own[i].train(i % 2 == 0); });
    return std::ranges::equal(own, parents, have_same_weights);
  }));
}

// AddressSanitizer's own allocator may be locked at such a fork.
#ifndef RETAPE_SANITIZE
TEST_CASE("fork: a child multiplies though another thread of its parent was doing so") {
  const SavedSettings settings;
  set_num_threads(2);
  set_gemm_backend("blas");
  const Tensor x = ones({2, 2});
  const auto multiplies = [&] { return equal(matmul(x, x), 2 * x); };
  REQUIRE(multiplies());
  std::atomic<bool> is_over = false;
  std::thread other([&] {
    while (!is_over) multiplies();
  });
  bool all_did = true;
  for (int round = 0; round < 200 && all_did; ++round) all_did = holds_in_a_child(multiplies);
  is_over = true;
  other.join();
  CHECK(all_did);
}
#endif

TEST_SUITE_END();

}  // namespace
}  // namespace retape::test
