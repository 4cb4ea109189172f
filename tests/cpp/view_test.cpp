// Views, and writes in place through them.
#include "retape/gradcheck.h"
#include "support/check.h"

namespace retape::test {
namespace {

void check_derivatives(Tensor (*function)(const Tensor&, const Tensor&), const Shape& first,
                       const Shape& second) {
  const Tensor inputs[] = {random_leaf(first), random_leaf(second)};
  CHECK(gradcheck(function, inputs));
  CHECK(gradgradcheck(function, inputs));
}

}  // namespace

TEST_SUITE_BEGIN("view");

TEST_CASE("a view runs no kernel and shares its base's memory") {
  const Tensor x = counting({2, 3, 4});
  std::vector<Tensor> views;
  const Words kernels = kernels_of([&] {
    views = {x.view({6, 4}),
             x.reshape({-1}),
             x.flatten(1),
             x.permute({2, 0, 1}),
             x.transpose(0, 2),
             x.unsqueeze(1).squeeze(),
             x.expand({5, 2, 3, 4}),
             x.slice(2, 0, 4, 2),
             x.narrow(1, 0, 2),
             x[0].t(),
             x.detach(),
             x.as_strided({3}, {5})};
  });
  CHECK(kernels.empty());
  for (const Tensor& view : views) CHECK(view.data_ptr() == x.data_ptr());
}

TEST_CASE("a view's strides and offset count elements") {
  const Tensor part = counting({4, 6}).slice(1, 1, {}, 2).narrow(0, 2, 2);
  CHECK(part.strides() == Strides{6, 2});
  CHECK(part.storage_offset() == 13);
  CHECK(!part.is_contiguous());
  CHECK(holds(part, {{13, 15, 17}, {19, 21, 23}}));
  CHECK_REFUSED(ValueError, part.slice(0, 0, 2, 0), "slice", "step");
}

TEST_CASE("reshape copies only where strides can't express it, and view never does") {
  const Tensor x = counting({4, 6});
  CHECK(x.t().reshape({2, 3, 4}).data_ptr() == x.data_ptr());
  CHECK(x.slice(1, 0, {}, 2).reshape({12}).data_ptr() == x.data_ptr());
  CHECK(x.t().reshape({24}).data_ptr() != x.data_ptr());
  CHECK_REFUSED(ShapeError, x.t().view({24}), "view", "reshape");
  CHECK_REFUSED(ShapeError, x.reshape({-1, -1}), "reshape", "(-1, -1)");
  CHECK_REFUSED(ShapeError, zeros({0, 3}).reshape({0, -1}), "reshape", "(0, -1)");
}

TEST_CASE("as_strided stays inside the storage") {
  const Tensor x = counting({6});
  CHECK(holds(x[4].as_strided({3}, {-2}), {4, 2, 0}));
  CHECK_REFUSED(ShapeError, x.as_strided({3}, {3}), "as_strided");
  CHECK_REFUSED(ShapeError, x.as_strided({2}, {-1}), "as_strided");
  CHECK_REFUSED(ShapeError, x.as_strided({5}, {int64_t{1} << 62}), "as_strided");
}

TEST_CASE("a write through a view changes those elements alone") {
  const Tensor x = zeros({3, 4});
  x[0].fill_(1);
  x.t()[1] += 2;
  x.slice(1, 0, {}, 3)[2].copy_(tensor({5, 6}));
  x.flatten().narrow(0, 4, 2) -= tensor({1.0, 4.0});
  x.narrow(1, 3, 1) *= 2;
  CHECK(holds(x, {{1, 3, 1, 2}, {-1, -2, 0, 0}, {5, 2, 0, 12}}));
}

TEST_CASE("a write reads all of an overlapping source first") {
  constexpr int64_t n = 1000;
  const Tensor x = counting({n});
  x.slice(0, 1).copy_(x.slice(0, 0, -1));
  CHECK(identical(x.slice(0, 1), counting({n - 1})));

  const Tensor square = counting({3, 3});
  square += square.t();
  CHECK(holds(square, {{0, 4, 8}, {4, 8, 12}, {8, 12, 16}}));
  square -= square[0];
  CHECK(holds(square, {{0, 0, 0}, {4, 4, 4}, {8, 8, 8}}));

  float buffer[] = {1, 2, 3};
  from_blob(buffer, {3}).copy_(from_blob(buffer + 2, {3}, {.strides = Strides{-1}}));
  CHECK(holds(from_blob(buffer, {3}), {3, 2, 1}));
}

TEST_CASE("a write that has no one answer is refused, and changes nothing") {
  const Tensor x = ones({3});
  CHECK_REFUSED(ValueError, x.expand({2, 3}).add_(counting({2, 3})), "add_");
  CHECK_REFUSED(ShapeError, x.add_(ones({2, 3})), "add_", "(3,)", "(2, 3)");
  CHECK_REFUSED(DtypeError, tensor({1, 2}).mul_(0.5), "mul_", "int64", "float32");
  CHECK(holds(x, {1, 1, 1}));
}

TEST_CASE("a write keeps the target's dtype") {
  const Tensor x = ones({2});
  x += tensor({0.5, 1.5}, {.dtype = float64});
  CHECK(identical(x, tensor({1.5, 2.5})));
  CHECK(identical(tensor({0, 0}).copy_(x), tensor({1, 2})));
}

TEST_CASE("a write through a view has the right gradient") {
  SUBCASE("for the base") {
    check_derivatives(
        [](const Tensor& x, const Tensor& y) {
          const Tensor base = x * 2;
          base.t()[1].mul_(y);
          return base * base;
        },
        {3, 4}, {3});
  }
  SUBCASE("for a view that was taken before") {
    check_derivatives(
        [](const Tensor& x, const Tensor& y) {
          const Tensor base = x.clone();
          const Tensor row = base[1];
          base.select(1, 2).copy_(y * y);
          return row * row;
        },
        {3, 4}, {3});
  }
  SUBCASE("for a view whose base is written") {
    check_derivatives(
        [](const Tensor& x, const Tensor& y) {
          const Tensor base = x.clone();
          const Tensor column = base.t()[2];
          base.mul_(y);
          return column.exp();
        },
        {3, 4}, {4});
  }
  SUBCASE("into a base that needed no gradient") {
    check_derivatives(
        [](const Tensor& x, const Tensor& y) {
          const Tensor base = ones({3, 4}, {.dtype = float64});
          base[0].copy_(x);
          base.slice(1, 1, {}, 2) += y;
          return base * base;
        },
        {4}, {3, 1});
  }
  SUBCASE("from another part of the same base") {
    check_derivatives(
        [](const Tensor& x, const Tensor& y) {
          const Tensor base = x * y;
          base[0].add_(base[2], {.alpha = 3});
          base[1].zero_();
          return base.tanh();
        },
        {3, 4}, {4});
  }
  SUBCASE("into a base that is not dense") {
    check_derivatives(
        [](const Tensor& x, const Tensor& y) {
          const Tensor base = tensor_of(array_of(counting({3, 4})), float64, Order::reversed);
          base.narrow(1, 1, 2).mul_(x);
          base[2].sub_(y);
          return base * base;
        },
        {3, 2}, {4});
  }
}

TEST_CASE("a leaf that requires a gradient is written only without grad mode") {
  const Tensor x = leaf({1, 2});
  CHECK_REFUSED(AutogradError, x.add_(1), "add_", "leaf");
  CHECK_REFUSED(AutogradError, x[0].zero_(), "leaf");
  CHECK(holds(x, {1, 2}));

  const NoGrad no_grad;
  x[0].add_(4);
  CHECK(holds(x, {5, 2}));
  CHECK(x.is_leaf());
}

TEST_CASE("a view made without grad mode can't hide a write from the tape") {
  const Tensor base = leaf({1, 2}) * 2;
  const Tensor view = [&] {
    const NoGrad no_grad;
    return base[0];
  }();
  CHECK_REFUSED(AutogradError, view.mul_(3), "mul_", "view");
}

TEST_SUITE_END();

}  // namespace retape::test
