// Loops over tiles of the batch, against eager code.

#include "core/internals.h"
#include "dispatch/context.h"
#include "plan/gearbox.h"
#include "plan/random_program.h"
#include "retape/config.h"
#include "retape/nn.h"
#include "retape/random.h"
#include "support/check.h"
#include "support/gears.h"

namespace retape::test {
namespace {

using Loss = std::function<Tensor(const Tensor& x)>;

Tensor weight(const Shape& shape) { return (randn(shape, {float64}) * 0.3).requires_grad_(); }

// The names of the steps in loops.
std::string in_loops(const plan::Executable& plan) {
  std::string names;
  for (const plan::Loop& loop : plan.program().loops) {
    for (int step = loop.body; step < loop.end; ++step) {
      names += plan.program().steps[step].name + "; ";
    }
  }
  return names;
}

// Compares the loss and its gradients with eager ones, for tiles that divide evenly and that don't.
void check_in_tiles(const Loss& loss, const Tensor& x, const Tensors& weights,
                    const Words& looped) {
  const auto passes = [&](const Tensor& given) {
    const Tensor value = loss(given);
    Tensors found = autograd::grad({value}, weights);
    found.push_back(value.detach());
    return found;
  };
  const SavedSettings settings;
  const Tensors expected = passes(x);
  // With six tiles, each thread has a spare share.
  for (const auto& [threads, rows] : {std::pair(1, 5), {2, 1}, {2, 6}, {3, 2}, {3, 5}}) {
    set_num_threads(threads);
    const Scoped tiling(plan::forced_tile_rows, rows);
    const auto compiled = replayed(passes);
    const Tensors first = compiled(x);
    const Tensors second = compiled(x);
    INFO(get_num_threads(), " threads\n", compiled.explain());
    for (std::size_t i = 0; i < expected.size(); ++i) {
      CHECK(close(first[i] + 8, expected[i] + 8));
      CHECK(equal(first[i], second[i]));
    }
    CHECK(mentions(in_loops(*Internals::gearbox(compiled).state().plans().front()), looped));
  }
}

}  // namespace

TEST_CASE("a classifier's forward and backward passes are one loop") {
  const Tensors w{weight({9, 7}), weight({9}), weight({5, 9})};
  const Tensor labels = randint(5, {12});
  labels[3].fill_(-100);
  const Loss loss = [&](const Tensor& x) {
    return nn::cross_entropy(dense(tanh(dense(x, w[0], w[1])), w[2]), labels);
  };
  check_in_tiles(loss, randn({12, 7}, {float64}), w,
                 {"dense+tanh", "log_softmax", "scatter_add", "matmul(transpose_a)"});
}

TEST_CASE("wide layers pack their weights once, and the threads share the joins") {
  const Tensors w{weight({70, 41}), weight({70}), weight({54, 70})};
  const auto passes = [&](const Tensor& x) {
    return autograd::grad({square(dense(tanh(dense(x, w[0], w[1])), w[2])).mean()}, w);
  };
  const Tensor x = randn({16 * 20 - 3, 41}, {float64});
  const Tensors expected = passes(x);

  const SavedSettings settings;
  set_num_threads(2);
  const Scoped tiling(plan::forced_tile_rows, 20);
  const auto compiled = replayed(passes);
  const Tensors first = compiled(x);
  const plan::Executable& plan = *Internals::gearbox(compiled).state().plans().front();
  CHECK(mentions(compiled.explain(), {"balanced", "pack"}));
  CHECK(mentions(in_loops(plan), {"join; join"}));
  for (std::size_t i = 0; i < w.size(); ++i) CHECK(close(first[i] + 8, expected[i] + 8));
  for (int again = 0; again < 50; ++again) {  // The spare shares go to whichever thread is free.
    CHECK(std::ranges::equal(compiled(x), first,
                             [](const Tensor& a, const Tensor& b) { return equal(a, b); }));
  }
}

TEST_CASE("steps of time that are stacked keep their rows apart in a loop") {
  const Tensors w{weight({11, 11}), weight({11})};
  const Loss loss = [&](const Tensor& x) {
    Tensors path{x};
    for (int step = 0; step < 4; ++step) path.push_back(tanh(dense(path.back(), w[0], w[1])));
    return square(sin(stack(path))).mean();
  };
  check_in_tiles(loss, randn({12, 11}, {float64}), w, {"sin", "matmul(transpose_a)+add"});
}

TEST_CASE("recurrent cells run in a loop") {
  nn::GRUCell gru(5, 7, {.dtype = float64});
  nn::LSTMCell lstm(7, 3, {.dtype = float64});
  const Loss loss = [&](const Tensor& x) {
    Tensor hidden = gru(x.select(1, 0));
    for (int step = 1; step < 4; ++step) hidden = gru(x.select(1, step), hidden);
    const auto [output, cell] = lstm(hidden);
    return (output * cell).sum();
  };
  check_in_tiles(loss, randn({12, 4, 5}, {float64}), gru.parameters(),
                 {"gru;", "lstm;", "gru_backward", "lstm_backward"});
}

TEST_CASE("a transformer's block runs in a loop, by whole sequences") {
  const Tensors w{weight({13, 6}), weight({6}), weight({18, 6})};
  const Loss loss = [&](const Tensor& tokens) {
    const Tensor x = nn::layer_norm(nn::embedding(tokens, w[0]), {6}, {.weight = w[1]});
    const Tensor parts = dense(x, w[2]).view({12, 128, 3, 2, 3}).permute({2, 0, 3, 1, 4});
    return square(nn::scaled_dot_product_attention(parts[0], parts[1], parts[2])).mean();
  };
  check_in_tiles(loss, randint(13, {12, 128}), w,
                 {"layer_norm;", "scaled_dot_product_attention;", "attention_backward"});
}

TEST_CASE("each method of convolution adds its filter's gradient up over the tiles") {
  const Tensors w{weight({16, 3, 3, 3}), weight({16}), weight({16, 1, 3, 3}), weight({5, 16, 1, 1}),
                  weight({4, 5, 3, 3})};
  const Loss loss = [&](const Tensor& x) {
    Tensor y = nn::conv2d(x, w[0], w[1], {.algorithm = nn::ConvAlgorithm::winograd});
    y = nn::conv2d(tanh(y), w[2], {}, {.stride = 2, .groups = 16});
    y = nn::conv2d(tanh(y), w[3]);
    return square(nn::conv2d(nn::max_pool2d(y, 2, {.stride = 1}), w[4])).mean();
  };
  check_in_tiles(loss, randn({12, 3, 17, 19}, {float64}), w,
                 {"conv2d", "conv_input_gradient", "conv_weight_gradient", "conv_bias_gradient"});
}

TEST_CASE("messages along a graph's edges are gathered, scaled and added up in a loop") {
  const Tensors w{weight({7, 5})};
  const Tensor source = randint(7, {36});
  const Tensor target = randint(7, {36});
  const Loss loss = [&](const Tensor& share) {
    return square(w[0].index_add(0, target, w[0].index_select(0, source) * share)).sum();
  };
  check_in_tiles(loss, randn({36, 1}, {float64}), w, {"gather; mul; index_add"});
}

TEST_CASE("a loop throws what eager code throws, after the same effects") {
  const SavedSettings settings;
  set_num_threads(2);
  const Scoped tiling(plan::forced_tile_rows, 2);
  const Tensor w = weight({5, 7});
  const Tensor calls = zeros({12, 1}, {float64});
  const auto step = replayed([&](const Tensor& x, const Tensor& first, const Tensor& second) {
    const Tensor y = dense(x, w);
    const Tensor picked = gather(y, 1, first);
    w.set_grad({});
    const Tensor both = picked * gather(y, 1, second);
    calls.add_(both.detach() * 0 + 1);
    return both.detach();
  });
  const Tensor x = randn({12, 7}, {float64});
  const auto index = [](std::initializer_list<std::pair<int, int>> faults) {
    Tensor values = zeros({12, 1}, {int64});
    for (const auto& [row, value] : faults) values[row].fill_(value);
    return values;
  };
  step(x, index({}), index({}));
  REQUIRE(
      mentions(in_loops(*Internals::gearbox(step).state().plans().front()), {"gather; gather"}));

  w.set_grad(ones_like(w));
  CHECK_REFUSED(IndexError, step(x, index({{5, 55}, {11, 66}}), index({{0, 77}})), "55");
  CHECK(w.grad().defined());
  CHECK_REFUSED(IndexError, step(x, index({}), index({{7, 77}})), "77");
  CHECK(!w.grad().defined());
  CHECK(equal(calls, ones_like(calls)));
}

TEST_CASE("a large batch takes no more arena than a few tiles") {
  const SavedSettings settings;
  set_num_threads(2);
  nn::Sequential model{nn::Linear(17, 64), nn::Tanh(), nn::Linear(64, 64), nn::Tanh()};
  const auto step = replayed([&](const Tensor& x) {
    return autograd::grad({square(model(x)).mean()}, model.parameters());
  });
  step(randn({20'011, 17}));
  CHECK(Internals::gearbox(step).state().plans().front()->arena().bytes < 1 << 20);
}

TEST_CASE("a cheap activation is computed again for its gradient, and not stored") {
  const Tensor w = weight({64, 64});
  const auto arena_with = [&](int64_t least_bytes) {
    const Scoped recomputing(plan::least_recomputed_bytes, least_bytes);
    const auto step = replayed(
        [&](const Tensor& x) {
          const Tensor h = dense(x, w);
          const Tensor y = h * (clamp(h + 3, 0, 6) / 6);
          return autograd::grad({square(matmul(y.t(), y)).sum()}, {w});
        },
        {.check = true});
    step(randn({1024, 64}, {float64}));
    return Internals::gearbox(step).state().plans().front()->arena().bytes;
  };
  CHECK(arena_with(plan::least_recomputed_bytes) + 1024 * 64 * 8 <= arena_with(1 << 30));
}

}  // namespace retape::test
