// The optimizers against their formulas, and gradient clipping.
#include "retape/optim.h"

#include <algorithm>
#include <cmath>

#include "retape/config.h"
#include "retape/nn.h"
#include "retape/random.h"
#include "retape/state_tree.h"
#include "support/check.h"

namespace retape::test {
namespace {

/// What a formula keeps for one element.
struct Kept {
  int step = 0;
  double first = 0;
  double second = 0;
  double largest = 0;
};

/// The element's next value, from its value and gradient.
using Formula = std::function<double(double value, double gradient, Kept& kept)>;

Formula sgd_formula(const optim::SGDOptions& o) {
  return [=](double w, double g, Kept& kept) {
    g = (o.maximize ? -g : g) + o.weight_decay * w;
    if (o.momentum == 0) return w - o.lr * g;
    kept.first = kept.step++ == 0 ? g : o.momentum * kept.first + (1 - o.dampening) * g;
    return w - o.lr * (o.nesterov ? g + o.momentum * kept.first : kept.first);
  };
}

Formula adam_formula(const optim::AdamOptions& o) {
  return [=](double w, double g, Kept& kept) {
    if (o.maximize) g = -g;
    if (o.decoupled_weight_decay) {
      w *= 1 - o.lr * o.weight_decay;
    } else {
      g += o.weight_decay * w;
    }
    ++kept.step;
    kept.first = o.betas[0] * kept.first + (1 - o.betas[0]) * g;
    kept.second = o.betas[1] * kept.second + (1 - o.betas[1]) * g * g;
    kept.largest = std::max(kept.largest, kept.second);
    const double mean = kept.first / (1 - std::pow(o.betas[0], kept.step));
    const double square =
        (o.amsgrad ? kept.largest : kept.second) / (1 - std::pow(o.betas[1], kept.step));
    return w - o.lr * mean / (std::sqrt(square) + o.eps);
  };
}

// Both dtypes, a scalar, an empty tensor, a transposed one, and one that threads share.
std::vector<Tensor> varied_parameters() {
  manual_seed(0);
  std::vector<Tensor> parameters{randn({3, 5}), randn({67}, {.dtype = float64}), randn({}),
                                 randn({0, 2}), randn({4, 3}).t().detach(),      randn({20'011})};
  for (const Tensor& parameter : parameters) parameter.requires_grad_();
  return parameters;
}

// In each step, another parameter has no gradient, so their step counts drift apart. The last one
// is like a table, of which some rows are read early, some late and some never.
template <class Optimizer, class Options>
void check_steps(const Options& options, const Formula& formula) {
  const SavedSettings saved;
  set_num_threads(3);
  const std::vector<Tensor> parameters = varied_parameters();
  Optimizer optimizer(parameters, options);
  std::vector<std::vector<Kept>> kept;
  kept.reserve(parameters.size());
  for (const Tensor& parameter : parameters) kept.emplace_back(parameter.numel());

  for (std::size_t step = 0; step < 4; ++step) {
    optimizer.zero_grad();
    std::vector<Array> expected;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      expected.push_back(array_of(parameters[i]));
      if (i == step) continue;
      parameters[i].set_grad(randn_like(parameters[i]));
      if (i + 1 == parameters.size()) {
        parameters[i].grad().narrow(0, step < 2 ? 0 : 1000, 2001).zero_();
      }
      const Array gradient = array_of(parameters[i].grad());
      for (std::size_t k = 0; k < gradient.values.size(); ++k) {
        expected[i].values[k] = formula(expected[i].values[k], gradient.values[k], kept[i][k]);
      }
    }
    optimizer.step();
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      INFO("step ", step, ", parameter ", i);
      CHECK(close(parameters[i], expected[i]));
    }
  }
}

void step_with(optim::Optimizer& optimizer, const std::vector<Tensor>& parameters,
               double gradient) {
  for (const Tensor& parameter : parameters) parameter.set_grad(full_like(parameter, gradient));
  optimizer.step();
}

std::vector<Tensor> with_gradients(const std::vector<NestedValues>& gradients) {
  std::vector<Tensor> parameters;
  for (const NestedValues& gradient : gradients) {
    parameters.push_back(leaf(gradient));
    parameters.back().set_grad(tensor(gradient, {.dtype = float64}));
  }
  return parameters;
}

}  // namespace

TEST_SUITE_BEGIN("optim");

TEST_CASE("SGD follows its formula") {
  for (const optim::SGDOptions& options : std::vector<optim::SGDOptions>{
           {.lr = 0.1},
           {.lr = 0.1, .weight_decay = 0.3, .maximize = true},
           {.lr = 0.1, .momentum = 0.9, .dampening = 0.4},
           {.lr = 0.1, .momentum = 0.8, .weight_decay = 0.3, .nesterov = true}}) {
    check_steps<optim::SGD>(options, sgd_formula(options));
  }
}

TEST_CASE("Adam follows its formula") {
  for (const optim::AdamOptions& options : std::vector<optim::AdamOptions>{
           {.lr = 0.1},
           {.lr = 0.1, .betas = {0.7, 0.5}, .eps = 0.01, .amsgrad = true},
           {.lr = 0.1, .eps = 0.01, .weight_decay = 0.3, .maximize = true}}) {
    check_steps<optim::Adam>(options, adam_formula(options));
  }
}

TEST_CASE("AdamW decays the weights outside the moments, on every backend") {
  on_every_backend([] {
    check_steps<optim::AdamW>(
        optim::AdamWOptions{.lr = 0.1},
        adam_formula({.lr = 0.1, .weight_decay = 0.01, .decoupled_weight_decay = true}));
  });
}

TEST_CASE("one kernel updates all parameters, and leaves their gradients") {
  const std::vector<Tensor> parameters = with_gradients({{1, 2}, {3}, 4});
  optim::Adam adam(parameters);
  optim::SGD sgd(parameters, {.momentum = 0.9, .weight_decay = 0.1});
  for (optim::Optimizer* optimizer : std::initializer_list<optim::Optimizer*>{&adam, &sgd}) {
    optimizer->step();
    CHECK(kernels_of([&] { optimizer->step(); }).size() == 1);
    CHECK(holds(parameters[0].grad(), {1, 2}));
  }
  adam.zero_grad(false);
  CHECK(holds(parameters[0].grad(), {0, 0}));
}

TEST_CASE("each group has its settings, and a change takes effect at the next step") {
  const Tensor a = leaf(0);
  const Tensor b = leaf(0);
  optim::SGD optimizer({a}, {.lr = 1});
  optimizer.add_param_group({b}, {.lr = 10});
  step_with(optimizer, {a, b}, 1);
  optimizer.param_groups()[0].lr *= 0.5;
  optimizer.param_groups()[1]["maximize"] = 1;
  step_with(optimizer, {a, b}, 1);
  CHECK(holds(a, -1.5));
  CHECK(holds(b, 0));
  CHECK_THROWS_AS(optimizer.param_groups()[0]["beta1"], Error);
}

TEST_CASE("the state is empty before the first step, and can be reset") {
  const Tensor w = leaf({0, 0});
  optim::Adam optimizer({w}, {.lr = 0.1, .eps = 0});
  CHECK(optimizer.state(w).empty());
  step_with(optimizer, {w}, 2);
  CHECK(holds(optimizer.state(w).at("exp_avg"), {0.2, 0.2}));
  CHECK(holds(optimizer.state_dict()["state"][0]["step"].tensor(), 1));
  CHECK(optimizer.state_dict()["param_groups"][0]["lr"].item<double>() == 0.1);
  optimizer.set_state(w, {});
  step_with(optimizer, {w}, -1);
  CHECK(holds(w, {0, 0}));
}

TEST_CASE("a state that doesn't fit changes nothing") {
  const Tensor other = leaf({0, 0, 0});
  optim::Adam source({other}, {.lr = 0.5});
  step_with(source, {other}, 1);

  const Tensor w = leaf({0, 0});
  optim::Adam optimizer({w}, {.lr = 0.1});
  CHECK_THROWS_AS(optimizer.load_state_dict(source.state_dict()), Error);
  CHECK_THROWS_AS(optimizer.load_state_dict(optim::SGD({w}).state_dict()), Error);
  CHECK(optimizer.param_groups()[0].lr == 0.1);
  CHECK(optimizer.state(w).empty());
}

TEST_CASE("the moments of a float16 parameter don't underflow") {
  const Tensor w = zeros({1}, {.dtype = float16, .requires_grad = true});
  optim::Adam optimizer({w});
  for (int step = 0; step < 20; ++step) step_with(optimizer, {w}, step == 0 ? 2e-3 : 0);
  CHECK(optimizer.state(w).at("exp_avg_sq").dtype() == float32);
  CHECK(std::abs(w.item<double>()) < 20 * 1e-3);
}

TEST_CASE("bad parameters and settings are refused") {
  const Tensor w = leaf(0);
  CHECK_REFUSED(ValueError, optim::SGD(std::vector<Tensor>{}), "SGD", "parameter");
  CHECK_REFUSED(ValueError, optim::SGD({w * 2}), "SGD", "leaf");
  CHECK_REFUSED(ValueError, optim::SGD({w}).add_param_group({w}, {}), "SGD", "twice");
  CHECK_REFUSED(ValueError, optim::SGD({w}, {.lr = -1}), "SGD", "lr", "-1");
  CHECK_REFUSED(ValueError, optim::SGD({w}, {.nesterov = true}), "SGD", "momentum");
  CHECK_REFUSED(ValueError, optim::Adam({w}, {.betas = {0.9, 1}}), "Adam", "beta2");
  CHECK_REFUSED(ValueError, optim::AdamW({w}, {.lr = nan}), "AdamW", "lr", "nan");
}

TEST_CASE("a perceptron learns exclusive or") {
  manual_seed(0);
  const Tensor x = tensor({{0.0, 0.0}, {0.0, 1.0}, {1.0, 0.0}, {1.0, 1.0}});
  const Tensor labels = tensor({0, 1, 1, 0});
  const nn::Sequential model{nn::Linear(2, 16), nn::ReLU(), nn::Linear(16, 2)};
  optim::Adam optimizer(model.parameters(), {.lr = 0.05});
  for (int step = 0; step < 100; ++step) {
    optimizer.zero_grad();
    nn::cross_entropy(model(x), labels).backward();
    optimizer.step();
  }
  CHECK(nn::cross_entropy(model(x), labels).item<double>() < 0.01);
}

TEST_CASE("clip_grad_norm_ scales all gradients by one factor, and returns their norm") {
  std::vector<Tensor> parameters = with_gradients({{3, -4}, 12});
  parameters.push_back(leaf(1));  // It has no gradient.
  CHECK(holds(nn::clip_grad_norm_(parameters, 20), 13));
  CHECK(holds(nn::clip_grad_norm_(parameters, inf, {.norm_type = 1}), 19));
  CHECK(holds(nn::clip_grad_norm_(parameters, 20, {.norm_type = inf}), 12));
  CHECK(holds(parameters[0].grad(), {3, -4}));

  CHECK(holds(nn::clip_grad_norm_(parameters, 6.5), 13));
  const double factor = 6.5 / (13 + 1e-6);
  CHECK(holds(parameters[0].grad(), {3 * factor, -4 * factor}));
  CHECK(holds(parameters[1].grad(), 12 * factor));
  CHECK(holds(nn::clip_grad_norm_({leaf(1)}, 1), 0));
}

TEST_CASE("clip_grad_norm_ can refuse a norm that is not finite") {
  const std::vector<Tensor> parameters = with_gradients({{1, inf}});
  CHECK_REFUSED(AutogradError, nn::clip_grad_norm_(parameters, 1, {.error_if_nonfinite = true}),
                "clip_grad_norm_", "inf");
  CHECK(holds(parameters[0].grad(), {1, inf}));
}

TEST_SUITE_END();

}  // namespace retape::test
