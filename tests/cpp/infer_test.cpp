// Unknown sizes. A known size settles an unknown one, and is never replaced by it.
#include "retape/infer.h"

#include "retape/nn.h"
#include "retape/random.h"
#include "support/check.h"

namespace retape::test {
namespace {

Tensor plain_dense(const Tensor& x, const Tensor& weight) { return dense(x, weight); }
Tensor plus(const Tensor& a, const Tensor& b) { return a + b; }

auto matmul_with(const MatmulOptions& options) {
  return [=](const Tensor& a, const Tensor& b) { return matmul(a, b, options); };
}

}  // namespace

TEST_SUITE_BEGIN("infer");

TEST_CASE("dense learns the weight from the input") {
  const Inferred inferred = infer(plain_dense, Spec({4, 2}), Spec({"k", "n"}));
  CHECK(inferred.outputs.at(0) == Spec({4, "k"}));
  CHECK(inferred.inputs.at(0) == Spec({4, 2}));
  CHECK(inferred.inputs.at(1) == Spec({"k", 2}));
}

TEST_CASE("dense learns the input from the weight") {
  const Inferred inferred = infer(plain_dense, Spec({"m", "j"}), Spec({3, 5}));
  CHECK(inferred.outputs.at(0) == Spec({"m", 3}));
  CHECK(inferred.inputs.at(0) == Spec({"m", 5}));
}

TEST_CASE("matmul follows its flags") {
  CHECK(infer(matmul_with({.transpose_b = true, .units = 2}), Spec({"n", "c", "h", "w"}),
              Spec({2, "w"}))
            .outputs.at(0) == Spec({"n", "c", "h", 2}));

  const Inferred inferred =
      infer(matmul_with({.transpose_a = true}), Spec({"n", "c", 2, "h"}), Spec({"p", "q"}));
  CHECK(inferred.outputs.at(0) == Spec({"n", "c", "h", "q"}));
  CHECK(inferred.inputs.at(1) == Spec({2, "q"}));
}

TEST_CASE("units settles a weight of open shape") {
  const Inferred inferred =
      infer(matmul_with({.units = 2}), Spec({"n", "c", "h", 6}), Spec(std::nullopt));
  CHECK(inferred.outputs.at(0) == Spec({"n", "c", "h", 2}));
  CHECK(inferred.inputs.at(1) == Spec({6, 2}));
}

TEST_CASE("batch_matmul keeps a shared unknown batch") {
  const auto product = [](const Tensor& a, const Tensor& b) { return batch_matmul(a, b); };
  CHECK(infer(product, Spec({"b", 2, 3}), Spec({"b", 4, 3})).outputs.at(0) == Spec({"b", 2, 4}));
}

TEST_CASE("sizes that can't fit are an error with both shapes") {
  CHECK_REFUSED(ShapeError, infer(matmul_with({}), Spec({2, 2, 2, 2}), Spec({3, 2})),
                "(2, 2, 2, 2)", "(3, 2)");
  const auto twice = [](const Tensor& x) {
    return std::vector{matmul(x, ones({3, 1})), matmul(x, ones({4, 1}))};
  };
  CHECK_REFUSED(ShapeError, infer(twice, Spec({"m", "k"})), "(m, 3)", "(4, 1)");
}

TEST_CASE("an unknown size that broadcasts against 5 gives 5, and stays unknown") {
  const Inferred inferred = infer(plus, Spec({"n"}), Spec({5}, float64));
  CHECK(inferred.outputs.at(0) == Spec({5}, float64));
  CHECK(inferred.inputs.at(0) == Spec({"n"}));
}

TEST_CASE("a size that derives from unknown ones is a fresh unknown") {
  CHECK(infer(plus, Spec({"n"}), Spec({"m"})).outputs.at(0) == Spec({std::nullopt}));
  const auto flat = [](const Tensor& x) { return x.reshape({-1, 2}); };
  CHECK(infer(flat, Spec({"n", 6})).outputs.at(0) == Spec({std::nullopt, 2}));
}

TEST_CASE("a function can pass an unknown size on, but not compute with it") {
  const auto passes = [](const Tensor& x) { return zeros({x.shape()[0], 7}); };
  const auto branches = [](const Tensor& x) { return x.size(0) > 4 ? x : -x; };
  const auto computes = [](const Tensor& x) { return zeros({x.shape()[0] + 1}); };
  CHECK(infer(passes, Spec({"n", 3})).outputs.at(0) == Spec({"n", 7}));
  CHECK_REFUSED(ShapeError, infer(branches, Spec({"n"})), "unknown");
  CHECK_THROWS_AS(infer(computes, Spec({"n"})), ShapeError);
}

TEST_CASE("infer passes through a model, and changes neither it nor the random stream") {
  const nn::Sequential model{nn::Linear(3, 5), nn::Dropout(), nn::Linear(5, 2)};
  const Tensor counter = zeros({});
  const Tensor stream = default_generator().get_state();
  const Inferred inferred = infer(
      [&](const Tensor& x) {
        counter += 1;
        return model(x);
      },
      Spec({"batch", std::nullopt}));
  CHECK(inferred.inputs.at(0) == Spec({"batch", 3}));
  CHECK(inferred.outputs.at(0) == Spec({"batch", 2}));
  CHECK(holds(counter, 0));
  CHECK(identical(default_generator().get_state(), stream));
}

TEST_SUITE_END();

}  // namespace retape::test
