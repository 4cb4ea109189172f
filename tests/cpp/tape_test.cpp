// The tape and the backward pass.
#include <thread>

#include "support/check.h"

namespace retape::test {

TEST_SUITE_BEGIN("tape");

TEST_CASE("backward adds to the gradient of each leaf that requires one") {
  const Tensor x = leaf({1, 2});
  const Tensor constant = tensor({3.0, 4.0});
  CHECK(!x.grad().defined());

  const Tensor y = x * constant;
  CHECK(!y.is_leaf());
  CHECK(y.grad_fn_name() == "mul");
  CHECK(x.grad_fn_name().empty());
  y.sum().backward();
  CHECK(holds(x.grad(), {3, 4}));
  CHECK(!x.grad().requires_grad());
  CHECK(!constant.grad().defined());

  (x * x).backward({.gradient = tensor({10, 100}, {.dtype = float64})});
  CHECK(holds(x.grad(), {23, 404}));
}

TEST_CASE("a gradient has its leaf's dtype and memory of its own") {
  const Tensor a = ones({2}, {.requires_grad = true});
  const Tensor b = leaf({1, 1});
  const Tensor c = leaf({1, 1});
  const Tensor seed = tensor({1, 2}, {.dtype = float64});
  (a + b + c).backward({.gradient = seed});
  CHECK(a.grad().dtype() == float32);
  b.grad().zero_();
  CHECK(holds(c.grad(), {1, 2}));
  CHECK(holds(seed, {1, 2}));

  const Tensor d = leaf({1, 1});
  d.sum().backward();  // It arrives with stride 0.
  d.grad()[0].add_(1);
  CHECK(holds(d.grad(), {2, 1}));
}

TEST_CASE("backward says what is wrong with its arguments") {
  const Tensor x = leaf({1, 2});
  CHECK_REFUSED(AutogradError, (x * 2).backward(), "backward", "(2,)");
  CHECK_REFUSED(ShapeError, (x * 2).backward({.gradient = ones({3})}), "(2,)", "(3,)");
  CHECK_REFUSED(AutogradError, ones({}).backward(), "backward", "require");
  CHECK_REFUSED(AutogradError, autograd::grad({x.sum()}, {ones({2})}), "grad", "require");
  CHECK(!x.grad().defined());
}

TEST_CASE("only a floating leaf chooses whether it requires a gradient") {
  CHECK_REFUSED(DtypeError, tensor({1, 2}).requires_grad_(), "int64");
  CHECK_REFUSED(DtypeError, zeros({2}, {.dtype = int32, .requires_grad = true}), "int32");
  CHECK_REFUSED(AutogradError, (leaf(1) * 2).requires_grad_(false), "leaf", "detach");

  const Tensor x = leaf(2);
  (x * x).backward();
  x.requires_grad_(false);
  CHECK(!(x * x).requires_grad());
  CHECK(holds(x.grad(), 4));
}

TEST_CASE("set_grad takes only a tensor that fits, or none") {
  const Tensor x = leaf({1, 2});
  x.set_grad(tensor({5, 6}, {.dtype = float64}));
  x.sum().backward();
  CHECK(holds(x.grad(), {6, 7}));
  CHECK_REFUSED(ShapeError, x.set_grad(ones({3}, {.dtype = float64})), "(2,)", "(3,)");
  CHECK_REFUSED(DtypeError, x.set_grad(ones({2})), "float32", "float64");
  x.set_grad({});
  CHECK(!x.grad().defined());
}

TEST_CASE("set_data rebinds every handle of a leaf") {
  const Tensor x = leaf({1, 2});
  const Tensor handle = x;  // NOLINT(performance-unnecessary-copy-initialization)
  x.set_data(tensor({1.0, 2.0, 3.0}));
  (handle * handle).sum().backward();
  CHECK(identical(x.grad(), tensor({2.0, 4.0, 6.0})));
}

TEST_CASE("a second pass needs retain_graph") {
  const Tensor x = leaf(3);
  const Tensor y = x * x;
  y.backward({.retain_graph = true});
  y.backward();
  CHECK(holds(x.grad(), 12));
  CHECK_REFUSED(AutogradError, y.backward(), "retain_graph");
  CHECK(holds(x.grad(), 12));
}

TEST_CASE("create_graph gives derivatives of any order") {
  const Tensor x = leaf(2);
  Tensor y = x * x * x * x;
  for (const double derivative : {32, 48, 48, 24}) {
    y = autograd::grad({y}, {x}, {.create_graph = true})[0];
    CHECK(holds(y, derivative));
  }
  CHECK(!x.grad().defined());

  (x * x * x).backward({.create_graph = true});
  CHECK(holds(autograd::grad({x.grad()}, {x})[0], 12));
  x.set_grad({});  // It holds the graph, which holds x.
}

TEST_CASE("grad reaches any tensor of the graph, and sums over outputs") {
  const Tensor x = leaf(3);
  const Tensor hidden = x * 2;
  const auto gradients = autograd::grad({hidden * hidden, hidden}, {hidden, x, x});
  CHECK(holds(gradients[0], 13));
  CHECK(holds(gradients[1], 26));
  CHECK(holds(gradients[2], 26));
  CHECK(holds(autograd::grad({x}, {x})[0], 1));
}

TEST_CASE("an unused input is an error unless it is allowed") {
  const Tensor x = leaf(3);
  const Tensor unused = leaf({1, 2});
  CHECK_REFUSED(AutogradError, autograd::grad({x * x}, {x, unused}), "1", "allow_unused");
  CHECK(!autograd::grad({x * x}, {x, unused}, {.allow_unused = true})[1].defined());
  CHECK(holds(autograd::grad({x * x}, {x, unused}, {.materialize_grads = true})[1], {0, 0}));
}

TEST_CASE("backward can take several tensors, and fill only some leaves") {
  const Tensor a = leaf(2);
  const Tensor b = leaf(5);
  autograd::backward({a * b, a * a}, {.grad_tensors = {leaf(1), leaf(10)}, .inputs = {a}});
  CHECK(holds(a.grad(), 45));
  CHECK(!b.grad().defined());
}

TEST_CASE("a gradient that no one wants is not computed") {
  const Tensor a = random_leaf({2, 3});
  const Tensor b = random_leaf({3, 4});
  const Tensor product = matmul(a, b);
  const Tensor seed = ones_like(product);
  CHECK(kernels_of([&] { autograd::grad({product}, {b}, {.grad_outputs = {seed}}); }).size() == 1);
}

TEST_CASE("grad mode nests, survives an exception, and belongs to one thread") {
  const Tensor x = leaf(1);
  {
    const NoGrad no_grad;
    CHECK(!(x * 2).requires_grad());
    {
      const EnableGrad enable_grad;
      CHECK((x * 2).requires_grad());
    }
    CHECK(!is_grad_enabled());
    std::thread([] { CHECK(is_grad_enabled()); }).join();
  }
  CHECK_THROWS_AS(x.detach().backward(), AutogradError);
  CHECK(is_grad_enabled());
}

TEST_CASE("backward works without grad mode, and leaves it off") {
  const Tensor x = leaf(3);
  const Tensor y = x * x;
  const NoGrad no_grad;
  y.backward();
  CHECK(holds(x.grad(), 6));
  CHECK(!is_grad_enabled());
}

TEST_CASE("detach cuts the tape") {
  const Tensor x = leaf(3);
  CHECK(!x.detach().requires_grad());
  (x * x.detach()).backward();
  CHECK(holds(x.grad(), 3));
}

TEST_CASE("a saved value that has changed is an error, however it was reached") {
  const Tensor x = leaf({1, 2});
  const Tensor hidden = x * 1;
  const Tensor loss = (hidden * hidden).sum();
  SUBCASE("itself") { hidden.add_(1); }
  SUBCASE("through a view") { hidden[1].zero_(); }
  SUBCASE("through detach") { hidden.detach().fill_(7); }
  SUBCASE("by a random draw") { hidden.detach().uniform_(); }
  CHECK_REFUSED(AutogradError, loss.backward(), "mul", "in-place");
}

TEST_CASE("a saved result that has changed is an error") {
  const Tensor y = leaf({1, 2}).exp();
  y.mul_(2);
  CHECK_REFUSED(AutogradError, y.sum().backward(), "exp", "in-place");
}

TEST_CASE("a value that no gradient needs may change") {
  const Tensor x = leaf({1, 2});
  const Tensor hidden = x * 1;
  const Tensor loss = (hidden * tensor({3.0, 4.0}) + hidden.exp() * 0).sum();
  hidden.zero_();
  loss.backward();
  CHECK(holds(x.grad(), {3, 4}));
}

TEST_CASE("a pass that throws changes no gradient") {
  const Tensor early = leaf(2);
  const Tensor late = leaf(3);
  const Tensor saved = early.exp();
  const Tensor loss = saved + late * late;
  saved.detach().zero_();
  CHECK_THROWS_AS(loss.backward(), AutogradError);
  CHECK(!late.grad().defined());
  CHECK(!early.grad().defined());
}

TEST_CASE("threads can run backward into one leaf") {
  const Tensor shared = leaf({0, 0});
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&] {
      for (int pass = 0; pass < 500; ++pass) (shared * 2).sum().backward();
    });
  }
  threads.clear();
  CHECK(holds(shared.grad(), {4000, 4000}));
}

TEST_SUITE_END();

}  // namespace retape::test
