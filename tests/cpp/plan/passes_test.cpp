// What the passes leave of small programs, counted in kernels.

#include <random>

#include "core/internals.h"
#include "plan/gearbox.h"
#include "plan/kernel_cache.h"
#include "plan/placement.h"
#include "retape/config.h"
#include "retape/nn.h"
#include "retape/optim.h"
#include "retape/random.h"
#include "support/check.h"
#include "support/gears.h"

namespace retape::test {
namespace {

using Unary = std::function<Tensor(const Tensor&)>;

Tensor draw(const Shape& shape) { return randn(shape, {.dtype = float64}); }

struct Planned {
  plan::ExecutablePointer plan;

  const std::vector<plan::Step>& steps() const { return plan->program().steps; }
  const kernel::Gemm& gemm(int step) const {
    return std::get<kernel::Gemm>(steps()[step].primitive);
  }
  const plan::ArenaPlan& arena() const { return plan->arena(); }

  std::string kernels() const {
    std::string names;
    for (const plan::Step& step : steps()) names += (names.empty() ? "" : "; ") + step.name;
    return names;
  }
};

// The plan of `function`, once its result has been found right.
Planned planned(const Unary& function, const Tensor& x) {
  const auto compiled = replayed(function, {.check = true});
  compiled(x);
  return {Internals::gearbox(compiled).state().plans().front()};
}

// The kernels of a chain of views and copies, with a softmax after it that needs dense rows.
std::string kernels_before_softmax(const Shape& shape, const Unary& chain) {
  return planned([&](const Tensor& x) { return softmax(chain(x).clone(), -1); }, draw(shape))
      .kernels();
}

}  // namespace

TEST_CASE("a step whose result nothing reads is dropped") {
  const auto function = [](const Tensor& x) {
    exp(x).sum();
    return x.sum(0);
  };
  CHECK(planned(function, draw({3, 5})).kernels() == "sum");
}

TEST_CASE("draws and checks on data stay, and stay apart, even if nothing reads them") {
  const Tensor index = tensor({1});
  const auto function = [&](const Tensor& x) {
    rand({4});
    rand({4});
    x.index_select(0, index);
    return x.sum(0);
  };
  CHECK(planned(function, draw({3, 5})).kernels() == "rand; rand; gather; sum");
}

TEST_CASE("equal steps are merged, unless a write comes between them") {
  const auto twice = [](const Tensor& x) { return (x * 2).sum(0) * (x * 2).sum(0); };
  CHECK(planned(twice, draw({3, 5})).kernels() == "mul; sum; mul");
  const auto around_a_write = [](const Tensor& x) {
    const Tensor before = x.sum(0);
    x.add_(1);
    return before * x.sum(0);
  };
  CHECK(planned(around_a_write, draw({3, 5})).kernels() == "sum; add; sum; mul");
}

TEST_CASE("a transposed copy becomes the strides of a GEMM") {
  const Tensor w = draw({3, 7});
  const auto function = [&](const Tensor& x) { return matmul(x.t().contiguous(), w); };
  CHECK(planned(function, draw({3, 5})).kernels() == "matmul");
}

TEST_CASE("a scale, a bias and an activation fold into one GEMM") {
  const Tensor w = draw({5, 7});
  const Tensor b = draw({7});
  const auto function = [&](const Tensor& x) { return tanh(matmul(x, w) * 0.5 + b); };
  const Planned plan = planned(function, draw({2, 3, 5}));
  REQUIRE(plan.kernels() == "matmul+mul+add+tanh");
  CHECK(plan.gemm(0).alpha == 0.5);
  CHECK(plan.gemm(0).has_bias);
  CHECK(plan.arena().bytes == 0);
}

TEST_CASE("a sum of products accumulates through beta") {
  const Tensor w = draw({7, 5});
  const Tensor b = draw({7});
  const auto function = [&](const Tensor& x) {
    const Tensor first = dense(x[0], w, b);
    const Tensor second = first + dense(x[1], w, b);
    return relu(second + dense(x[2], w, b));
  };
  const Planned plan = planned(function, draw({3, 4, 5}));
  REQUIRE(plan.kernels() == "dense; dense+add; dense+add+relu");
  CHECK(plan.gemm(1).beta == 1);
  CHECK(plan.gemm(2).beta == 1);
  CHECK(plan.arena().bytes == 0);
}

TEST_CASE("a weight's gradient is added to its grad by the GEMM") {
  const Tensor w = draw({7, 5}).requires_grad_();
  w.set_grad(zeros_like(w));
  const Tensor seed = draw({3, 7});
  const auto function = [&](const Tensor& x) {
    dense(x, w).backward({.gradient = seed});
    return x;
  };
  const Planned plan = planned(function, draw({3, 5}));
  REQUIRE(plan.kernels() == "matmul(transpose_a)+add");
  CHECK(plan.gemm(0).beta == 1);
}

TEST_CASE("sums of rows that are added up accumulate through beta") {
  const auto function = [](const Tensor& x) {
    const Tensor two = x[0].sum(0) + x[1].sum(0);
    return two + x[2].sum(0);
  };
  const Planned plan = planned(function, draw({3, 4, 5}));
  REQUIRE(plan.kernels() == "sum; sum+add; sum+add");
  CHECK(plan.gemm(2).beta == 1);
  CHECK(plan.arena().bytes == 0);
}

TEST_CASE("an activation's gradient is the epilogue of the product before it") {
  nn::Sequential model{nn::Linear(5, 7), nn::Tanh(), nn::Linear(7, 2)};
  const auto function = [&](const Tensor& x) {
    square(model(x)).sum().backward();
    return x;
  };
  CHECK(mentions(planned(function, randn({3, 5})).kernels(),
                 {"dense+tanh;", "matmul+tanh_backward"}));
}

TEST_CASE("an elementwise chain is one kernel, broadcasts and conditions included") {
  const Tensor row = draw({5});
  const Tensor column = draw({3, 1});
  const auto function = [&](const Tensor& x) {
    const Tensor y = exp(x * row) - column;
    return where(y > 0, y, sigmoid(y)) * 2;
  };
  const Planned plan = planned(function, draw({3, 5}));
  CHECK(plan.steps().size() == 1);
  CHECK(plan.arena().bytes == 0);
}

TEST_CASE("a chain longer than the registers allow is cut") {
  const auto function = [](const Tensor& x) {
    Tensor y = x;
    for (int i = 0; i < 100; ++i) y = tanh(y + i * 0.01);
    return y;
  };
  const Planned plan = planned(function, draw({3, 5}));
  CHECK(plan.steps().size() > 1);
  CHECK(plan.steps().size() < 15);
}

TEST_CASE("a weight that several products read is packed once") {
  const Tensor w = draw({9, 9});
  const auto function = [&](const Tensor& x) { return dense(dense(dense(x, w), w), w); };
  CHECK(planned(function, draw({16, 9})).kernels() == "pack; dense; dense; dense");
}

TEST_CASE("steps share a kernel only if their attributes and layouts are the same") {
  plan::KernelCache cache;
  const auto kernel_of = [&](const kernel::Gemm& gemm, const Strides& strides, int64_t offset) {
    const kernel::Operand dense{dense_layout(float32, {4, 4})};
    return &*cache.prepare(gemm, {dense, dense, {{float32, {4, 4}, strides, offset}}});
  };
  const kernel::Kernel* first = kernel_of({}, {4, 1}, 0);
  CHECK(kernel_of({}, {4, 1}, 16) == first);
  CHECK(kernel_of({}, {1, 4}, 0) != first);
  CHECK(kernel_of({.alpha = 2}, {4, 1}, 0) != first);
}

TEST_CASE("a convolution and its pooling give eager results, however the batch divides") {
  struct Layer {
    Shape weight;
    nn::ConvFunctionOptions options;
  };
  const SavedSettings settings;
  for (const auto& [shape, options] :
       {Layer{{24, 2, 3, 3}, {.padding = 1}}, Layer{{24, 1, 3, 3}, {.groups = 2}},
        Layer{{24, 16, 1, 1}, {}}, Layer{{24, 1, 3, 3}, {.groups = 24}}}) {
    const Tensor weight = draw(shape).requires_grad_();
    const Tensor bias = draw({24}).requires_grad_();
    const Unary gradients = [&, options = options](const Tensor& x) {
      const Tensor y = nn::max_pool2d(relu(nn::conv2d(x, weight, bias, options)), 2);
      const auto found = autograd::grad({square(y).sum()}, {weight, bias});
      return cat({y.flatten(), found[0].flatten(), found[1]});
    };
    for (const auto& [threads, batch] : {std::pair(1, 9), {2, 1}, {2, 7}, {2, 19}, {3, 12}}) {
      set_num_threads(threads);
      const Tensor x = draw({batch, shape[1] * options.groups, 23, 26});
      CHECK(mentions(planned(gradients, x).kernels(), {"conv2d+relu"}));
    }
  }
}

TEST_CASE("a chain of views and copies that is only a reshape costs no kernel") {
  const auto costs_nothing = [](const Shape& shape, const Unary& chain) {
    CHECK(kernels_before_softmax(shape, chain) == "softmax");
  };
  costs_nothing({1, 7, 7, 512}, [](auto x) { return x.clone().view({49, 512}); });
  costs_nothing({1, 512, 7, 7}, [](auto x) { return x[0].clone().view({512, 49}); });
  costs_nothing({1, 512, 7, 7}, [](auto x) {
    return x.permute({0, 2, 3, 1}).contiguous().view({49, 512}).t();
  });
  costs_nothing({1, 512, 7, 7}, [](auto x) {
    const Tensor padded = zeros({512, 64}, {.dtype = float64});
    padded.slice(1, 0, 49).copy_(x.view({512, 49}));
    return padded.slice(1, 0, 49);
  });
  costs_nothing({512, 512, 1, 1}, [](auto x) { return x.select(3, 0).select(2, 0); });
  costs_nothing({512, 49}, [](auto x) { return x.as_strided({1, 512, 7, 7}, {49, 49, 7, 1}); });
  costs_nothing({49, 512}, [](auto x) {
    return x.as_strided({1, 7, 7, 512, 1, 1}, {49 * 512, 7 * 512, 512, 1, 3, 5}).sum({4, 5});
  });
  const auto overlapping = [](const Tensor& x) {
    return x.as_strided({1, 7, 7, 512, 1, 1}, {49 * 512, 6 * 512, 512, 1, 3, 5}).sum({4, 5});
  };
  CHECK(kernels_before_softmax({49, 512}, overlapping) == "copy; softmax");
}

TEST_CASE("an elementwise result takes the place of an input that ends with it") {
  const auto function = [](const Tensor& x) { return exp(softmax(x, 1)).sum(0); };
  CHECK(planned(function, draw({8, 16})).arena().bytes == 8 * 16 * 8);
}

TEST_CASE("the arena of a training step is within 15% of its live temporaries") {
  for (const int depth : {1, 3, 20, 300}) {
    nn::Sequential model;
    for (int i = 0; i < depth; ++i) {
      model.append(nn::Linear(20 + i * 7 % 23, 20 + (i + 1) * 7 % 23));
      model.append(nn::Tanh());
      model.append(nn::Dropout(0.1));
    }
    optim::Adam optimizer(model.parameters());
    const auto step = [&](const Tensor& x) {
      optimizer.zero_grad();
      nn::cross_entropy(model(x), zeros({33}, {.dtype = int64})).backward();
      nn::clip_grad_norm_(model.parameters(), 1);
      optimizer.step();
      return x;
    };
    const Planned plan = planned(step, randn({33, 20}));
    CHECK(plan.arena().bytes <= plan.arena().peak_live_bytes * 115 / 100);
  }
}

TEST_CASE("blocks that are live together never overlap") {
  std::mt19937 dice(0);
  for (const int count : {0, 1, 10, 300, 5000}) {
    std::vector<plan::Lifetime> blocks;
    blocks.reserve(count);
    for (int i = 0; i < count; ++i) {
      blocks.push_back(
          {64 * (1 + static_cast<int64_t>(dice() % 40)), i, i + static_cast<int>(dice() % 30)});
    }
    const plan::Placement placement = plan::place(blocks);
    CHECK(placement.bytes >= plan::peak_of(blocks));
    int faults = 0;
    for (int i = 0; i < count; ++i) {
      const Extent first{placement.offsets[i], placement.offsets[i] + blocks[i].bytes};
      faults += first.end > placement.bytes ? 1 : 0;
      for (int j = i + 1; j < count && blocks[j].first <= blocks[i].last; ++j) {
        faults +=
            first.overlaps({placement.offsets[j], placement.offsets[j] + blocks[j].bytes}) ? 1 : 0;
      }
    }
    CHECK(faults == 0);
  }
}

}  // namespace retape::test
