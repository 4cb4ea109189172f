// What the three products promise beyond their rows in the op table.
#include <algorithm>

#include "retape/config.h"
#include "retape/gradcheck.h"
#include "retape/memory.h"
#include "support/check.h"
#include "support/reference.h"

namespace retape::test {
namespace {

std::vector<std::string> permutations(std::string letters) {
  std::vector<std::string> all;
  std::ranges::sort(letters);
  do {
    all.push_back(letters);
  } while (std::ranges::next_permutation(letters).found);
  return all;
}

// `x`, whose axes are `from`, with them in the order `to`.
Array rearranged(const Array& x, const std::string& from, const std::string& to) {
  Dims order;
  for (const char letter : to) order.push_back(static_cast<int64_t>(from.find(letter)));
  return reference::permute(x, order);
}

Array random_array(const Shape& shape) { return array_of(random_leaf(shape)); }

Tensor mm(const Tensor& x, const Tensor& y, std::string_view flags) {
  return matmul(x, y, {.transpose_a = flags[0] == 'T', .transpose_b = flags[1] == 'T'});
}

std::size_t backward_kernels(const Tensor& output, const std::vector<Tensor>& inputs) {
  const Tensor seed = ones_like(output);
  return kernels_of([&] { autograd::grad({output}, inputs, {.grad_outputs = {seed}}); }).size();
}

}  // namespace

TEST_SUITE_BEGIN("products");

TEST_CASE("neither a flag nor a transposed view makes a copy, forward or backward") {
  const Tensor a = random_leaf({2, 4, 4});
  const Tensor b = random_leaf({2, 4, 4});
  for (const std::string flags : {"NN", "NT", "TN", "TT"}) {
    CAPTURE(flags);
    CHECK(kernels_of([&] { mm(a, b, flags); }).size() == 1);
    CHECK(kernels_of([&] { mm(a.transpose(1, 2), b.transpose(1, 2), flags); }).size() == 1);
    CHECK(backward_kernels(mm(a, b, flags), {a, b}) == 2);
  }
}

TEST_CASE("the gradient of a product is a product") {
  const Tensor a = random_leaf({4, 4});
  const Tensor b = random_leaf({4, 4});
  const Tensor g = random_leaf({4, 4});
  const std::tuple<const char*, Tensor, Tensor> rules[] = {
      {"NN", mm(g, b, "NT"), mm(a, g, "TN")},
      {"NT", mm(g, b, "NN"), mm(g, a, "TN")},
      {"TN", mm(b, g, "NT"), mm(a, g, "NN")},
      {"TT", mm(b, g, "TT"), mm(g, a, "TT")},
  };
  for (const auto& [flags, of_a, of_b] : rules) {
    const auto gradients =
        autograd::grad({mm(a, b, flags)}, {a, b}, {.grad_outputs = {g}, .create_graph = true});
    CHECK(close(gradients[0], of_a));
    CHECK(close(gradients[1], of_b));
    CHECK(gradients[0].grad_fn_name() == of_a.grad_fn_name());
    CHECK(gradients[1].grad_fn_name() == of_b.grad_fn_name());
  }
}

TEST_CASE("the gradient of a matrix that a batch shares is one GEMM") {
  const Tensor x = random_leaf({3, 20, 2, 30});
  const Tensor weight = random_leaf({40, 30});
  CHECK(backward_kernels(dense(x, weight), {weight}) == 1);
  CHECK(backward_kernels(matmul(x, weight.t()), {weight}) == 1);
  CHECK(backward_kernels(batch_matmul(x, weight), {weight}) == 1);
  CHECK(backward_kernels(batch_matmul(x, weight.unsqueeze(0)), {weight}) == 1);

  INFO("on the left too, no gradient is built for each item");
  const Tensor output = batch_matmul(weight, x);
  const Tensor seed = ones_like(output);
  reset_peak_memory_stats();
  const int64_t before = memory_stats().live_bytes;
  autograd::grad({output}, {weight}, {.grad_outputs = {seed}});
  CHECK(memory_stats().peak_bytes - before < 3 * 20 * weight.numel() * itemsize(float64));
}

TEST_CASE("a bias costs no kernel of its own") {
  const Tensor x = ones({2, 4, 3});
  const Tensor weight = ones({5, 3});
  const Tensor bias = ones({5});
  CHECK(kernels_of([&] { dense(x, weight, bias); }) == Words{"dense"});
  CHECK(kernels_of([&] { batch_matmul(x, weight, bias); }).size() == 1);
}

TEST_CASE("a flag on a vector is an error") {
  CHECK_REFUSED(ShapeError, mm(ones({3}), ones({3, 3}), "TN"), "matmul", "vector", "(3,)");
  CHECK_REFUSED(ShapeError, mm(ones({3, 3}), ones({3}), "NT"), "matmul", "vector", "(3,)");
}

TEST_CASE("an error suggests the flag that would make the shapes fit") {
  CHECK_REFUSED(ShapeError, matmul(ones({4, 3}), ones({5, 3})), "(4, 3)", "(5, 3)", "transpose_b");
}

TEST_CASE("batch_matmul's operands end in the contracted axis by default") {
  const Tensor a = random_leaf({2, 4, 3});
  const Tensor b = random_leaf({2, 5, 3});
  CHECK(close(batch_matmul(a, b), mm(a, b, "NT")));
}

TEST_CASE("units states the size of the result's last axis") {
  const Tensor x = ones({4, 3});
  CHECK(dense(x, ones({5, 3}), {}, {.units = 5}).shape() == Shape{4, 5});
  CHECK(matmul(x, ones({3, 5}), {.units = 5}).shape() == Shape{4, 5});
  CHECK_REFUSED(ShapeError, dense(x, ones({5, 3}), {}, {.units = 6}), "dense", "units", "6", "5");
  CHECK_REFUSED(ShapeError, matmul(x, ones({3, 5}), {.units = 6}), "matmul", "units", "6", "5");
}

TEST_CASE("the tape names each product with its flags") {
  const Tensor x = random_leaf({3, 3});
  CHECK(mm(x, x, "NN").grad_fn_name() == "matmul");
  CHECK(mm(x, x, "NT").grad_fn_name() == "matmul(transpose_b)");
  CHECK(mm(x, x, "TT").grad_fn_name() == "matmul(transpose_a, transpose_b)");
  CHECK(matmul(x, x[0]).grad_fn_name() == "matmul");
  CHECK(dense(x.expand({2, 3, 3}), x, x[0]).grad_fn_name() == "dense");
  CHECK(batch_matmul(x, x).grad_fn_name() == "batch_matmul(transpose_b)");
  CHECK(mentions(batch_matmul(x, x, {}, {.layout_out = "TD"}).grad_fn_name(), {"batch_matmul"}));
}

TEST_CASE("a layout names the axes in order") {
  const Tensor a = ones({2, 5, 3, 7});
  const Tensor b = ones({2, 3, 7, 4});
  BatchMatmulOptions options{.layout_a = "NDHT", .layout_b = "NHTD"};
  CHECK(batch_matmul(a, b, {}, options).shape() == Shape{2, 3, 5, 4});
  options.layout_out = "NDTH";
  CHECK(batch_matmul(a, b, {}, options).shape() == Shape{2, 5, 4, 3});
}

TEST_CASE("every permutation is a layout, and the bias broadcasts before layout_out applies") {
  for (const std::string natural : {"NHDT", "HDT", "DT"}) {
    const auto last_axes = [&](const Shape& sizes) {
      return Shape(sizes.end() - std::ssize(natural), sizes.end());
    };
    const Array a = random_array(last_axes({2, 3, 5, 7}));
    const Array b = random_array(last_axes({2, 3, 4, 7}));
    const Array bias = random_array(last_axes({1, 3, 1, 4}));
    const Array expected = reference::add(reference::matmul(a, reference::transpose(b)), bias);

    const std::vector<std::string> layouts = permutations(natural);
    for (std::size_t i = 0; i < layouts.size() * layouts.size(); ++i) {
      const std::string& of_a = layouts[i % layouts.size()];
      const std::string& of_b = layouts[i / layouts.size()];
      const std::string& out = layouts[(i + i / layouts.size() * 7) % layouts.size()];
      INFO(of_a, " by ", of_b, " to ", out);
      const Tensor result =
          batch_matmul(tensor_of(rearranged(a, natural, of_a), float64),
                       tensor_of(rearranged(b, natural, of_b), float64), tensor_of(bias, float64),
                       {.layout_a = of_a, .layout_b = of_b, .layout_out = out});
      CHECK(close(result, rearranged(expected, natural, out)));
    }
  }
}

TEST_CASE("every layout has the right gradient") {
  for (const std::string& layout : permutations("HDT")) {
    CAPTURE(layout);
    const auto product = [&](const Tensor& a, const Tensor& b) {
      return batch_matmul(a, b, {}, {.layout_a = layout, .layout_b = layout, .layout_out = layout});
    };
    const auto operand = [&](const Shape& shape) {
      return random_leaf(rearranged(random_array(shape), "HDT", layout).shape);
    };
    CHECK(gradcheck(product, {operand({2, 3, 4}), operand({1, 5, 4})}));
  }
}

TEST_CASE("a lower rank drops the letters that it lacks") {
  const Tensor a = random_leaf({5, 3, 7});
  const Tensor b = random_leaf({7, 4});
  CHECK(
      close(batch_matmul(a, b, {}, {.layout_a = "NDHT", .layout_b = "NHTD", .layout_out = "TNHD"}),
            matmul(a.transpose(0, 1), b).permute({2, 0, 1})));
}

TEST_CASE("strides carry a layout that a GEMM can read or write") {
  const Tensor x = ones({2, 5, 3, 7});
  const BatchMatmulOptions heads{.layout_a = "NDHT", .layout_b = "NDHT", .layout_out = "NDHT"};
  CHECK(kernels_of([&] { batch_matmul(x, x, {}, heads); }).size() == 1);
}

TEST_CASE("a bad layout is an error") {
  const Tensor x = ones({2, 3, 3});
  const auto product = [&](const BatchMatmulOptions& options) { batch_matmul(x, x, {}, options); };
  CHECK_REFUSED(ValueError, product({.transpose_a = false, .layout_a = "HDT"}), "layout_a");
  CHECK_REFUSED(ValueError, product({.transpose_b = true, .layout_b = "HDT"}), "layout_b");
  CHECK_REFUSED(ValueError, product({.layout_a = "HDX"}), "batch_matmul", "HDX");
  CHECK_REFUSED(ValueError, product({.layout_b = "HDD"}), "HDD");
  CHECK_REFUSED(ValueError, product({.layout_out = "DT"}), "DT");
  CHECK_REFUSED(ValueError, product({.layout_a = "NDT"}), "NDT");
}

TEST_CASE("out_dtype float64 sums float32 in float64, and the gradients stay float32") {
  const Tensor a = tensor({{1e8, 1.0, -1e8}}, {.requires_grad = true});
  const Tensor b = ones({1, 3}, {.requires_grad = true});
  on_every_backend([&] {
    for (const Tensor& result :
         {dense(a, b, {}, {.out_dtype = float64}), matmul(a, b.t(), {.out_dtype = float64}),
          batch_matmul(a, b, {}, {.out_dtype = float64})}) {
      CHECK(identical(result, ones({1, 1}, {.dtype = float64})));
      const auto gradients = autograd::grad({result.sum()}, {a, b});
      CHECK(identical(gradients[0], b));
      CHECK(identical(gradients[1], a));
    }
  });
}

TEST_CASE("8-bit products are exact int32, with no saturating pairs") {
  const Tensor weight = full({3, 130}, -128, {.dtype = int8});
  const Tensor bias = full({3}, 7, {.dtype = int32});
  on_every_backend([&] {
    for (const auto& [dtype, value] : {std::pair(uint8, 255), std::pair(int8, -128)}) {
      CHECK(identical(
          dense(full({2, 130}, value, {.dtype = dtype}), weight, bias, {.out_dtype = int32}),
          full({2, 3}, 130 * value * -128 + 7, {.dtype = int32})));
    }
  });
}

TEST_CASE("addmm scales the sums, where a factor or the input would overflow") {
  const Tensor bytes = full({1, 1}, 100, {.dtype = int8});
  CHECK(holds(addmm(bytes, bytes, bytes, {.beta = 2, .alpha = 3}), {{30200}}));
  CHECK(holds(addmm(zeros({1}), full({1, 1}, 0x1p100), full({1, 1}, 0x1p-100), {.alpha = 0x1p40}),
              {{0x1p40}}));
  const double inf = std::numeric_limits<double>::infinity();
  CHECK(holds(addmm(ones({1}), ones({1, 0}), ones({0, 1}), {.alpha = inf}), {{1}}));
}

TEST_CASE("other pairs of dtypes are refused") {
  const auto product = [](Dtype a, Dtype b, std::optional<Dtype> out = {}) {
    matmul(ones({2, 2}, {.dtype = a}), ones({2, 2}, {.dtype = b}), {.out_dtype = out});
  };
  CHECK_REFUSED(DtypeError, product(float64, float64, float32), "matmul", "float64", "float32");
  CHECK_REFUSED(DtypeError, product(float32, float32, int32), "int32");
  CHECK_REFUSED(DtypeError, product(int8, int8, float32), "int8", "float32");
  CHECK_REFUSED(DtypeError, product(int8, uint8), "uint8");
  CHECK_REFUSED(DtypeError, product(uint8, uint8), "uint8");
  CHECK_REFUSED(DtypeError, product(bool_, bool_), "bool");
}

TEST_CASE("collapse_sum_to undoes a broadcast, and its gradient is the broadcast") {
  const Tensor x = counting({2, 3, 2}, float64).requires_grad_();
  const Tensor collapsed = collapse_sum_to(x, {3, 1});
  CHECK(holds(collapsed, {{14}, {22}, {30}}));
  CHECK(identical(collapse_sum_like(x, zeros({3, 1})), collapsed));
  const Tensor seed = counting({3, 1}, float64);
  collapsed.backward({.gradient = seed});
  CHECK(identical(x.grad(), seed.expand({2, 3, 2})));
}

TEST_CASE("a strategy can be listed, forced and shown") {
  const SavedSettings saved;
  const Words strategies = gemm_backends();
  for (const std::string name : {"blas", "native"}) {
    CHECK(std::ranges::count(strategies, name) == 1);
    set_gemm_backend(name);
    CHECK(get_gemm_backend() == name);
    CHECK(mentions(show_config(), {name}));
  }
  CHECK_REFUSED(ValueError, set_gemm_backend("fast"), "fast", "native");
  CHECK(get_gemm_backend() == "native");
}

TEST_CASE("a forced strategy that can't take a product gives way, with one warning") {
  const SavedSettings saved;
  const Warnings warnings;
  set_gemm_backend("blas");
  const Tensor x = ones({2, 2}, {.dtype = int8});
  for (int call = 0; call < 3; ++call) CHECK(holds(matmul(x, x), {{2, 2}, {2, 2}}));
  REQUIRE(warnings.texts().size() == 1);
  CHECK(mentions(warnings.texts()[0], {"blas", "float32"}));
}

TEST_SUITE_END();

}  // namespace retape::test
