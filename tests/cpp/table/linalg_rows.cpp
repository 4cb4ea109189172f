// Most rows put together again what the op took apart, so the gradient of each part is checked.
#include <cmath>

#include "retape/linalg.h"
#include "table/table.h"

namespace retape::test {
namespace {

constexpr Domain slight{.low = -0.25, .high = 0.25};

// With this diagonal, matrices are far from singular, and their spectra have no close pairs.
Tensor dominant(const Tensor& x) {
  const Tensor diagonal = arange(x.size(-1)) + 3;
  return x + (eye(x.size(-2), x.size(-1)) * diagonal).to(x.dtype());
}

Array dominant(const Array& x) {
  return reference::generate(x.shape, [&](const Shape& i) {
    return x[i] + (i.back() == i[i.size() - 2] ? static_cast<double>(i.back() + 3) : 0);
  });
}

Tensor symmetric(const Tensor& x) { return dominant(x + x.transpose(-2, -1)); }
Array symmetric(const Array& x) { return dominant(reference::add(x, reference::transpose(x))); }

// A system that is solved and multiplied out again depends on its matrix by rounding alone. With
// this term the gradient has a scale to be compared at.
Tensor row_sums(const Tensor& x) { return x.sum(-1, {.keepdim = true}); }

Array second_and_row_sums(const Array& x, const Array& b) {
  return reference::generate(b.shape, [&](const Shape& i) {
    double sum = b[i];
    for (int64_t j = 0; j < x.shape.back(); ++j) sum += x[{i[0], i[1], j}];
    return sum;
  });
}

// By Sarrus's rule.
Array determinants(const Array& x) {
  const Array a = dominant(x);
  return reference::generate({a.shape[0]}, [&](const Shape& i) {
    double sum = 0;
    for (int64_t j = 0; j < 3; ++j) {
      const auto at = [&](int64_t row, int64_t step) { return a[{i[0], row, (j + step) % 3}]; };
      sum += at(0, 0) * (at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1));
    }
    return sum;
  });
}

Array cross_products(const Array& a, const Array& b) {
  return reference::generate(a.shape, [&](const Shape& i) {
    const Shape next{i[0], (i[1] + 1) % 3};
    const Shape last{i[0], (i[1] + 2) % 3};
    return a[next] * b[last] - a[last] * b[next];
  });
}

Tensor solved(const Tensor& x, const Tensor& b) {
  const Tensor solution = linalg::solve(dominant(x), b);
  return matmul(dominant(x), solution);
}

Tensor inverted(const Tensor& x, const Tensor& b) {
  const Tensor inverse = linalg::inv(dominant(x));
  return matmul(dominant(x), matmul(inverse, b));
}

Tensor solved_by_triangle(const Tensor& x, const Tensor& b) {
  const Tensor solution = linalg::solve_triangular(dominant(x), b, {.upper = true});
  return matmul(dominant(x).triu(), solution);
}

// Along the longer axis, the shortest solution is exact.
Tensor solved_at_least_length(const Tensor& x, const Tensor& b) {
  const Tensor solution = linalg::lstsq(dominant(x), b).solution;
  return matmul(dominant(x), solution);
}

Tensor from_cholesky(const Tensor& x) {
  const Tensor l = linalg::cholesky(symmetric(x));
  return matmul(l, l, {.transpose_b = true});
}

Tensor from_eigh(const Tensor& x) {
  const auto [values, vectors] = linalg::eigh(symmetric(x));
  return matmul(vectors * values.unsqueeze(-2), vectors, {.transpose_b = true});
}

Tensor from_svd(const Tensor& x) {
  const auto [u, s, vh] = linalg::svd(dominant(x), {.full_matrices = false});
  return matmul(u * s.unsqueeze(-2), vh) + 3;  // Its rounding goes by the diagonal.
}

Array lifted(const Array& x) { return reference::add(dominant(x), {{}, {3}}); }

Tensor from_slogdet(const Tensor& x) {
  const auto [sign, logarithm] = linalg::slogdet(dominant(x));
  return sign * exp(logarithm);
}

Row system(std::string name, Tensor (*solve)(const Tensor&, const Tensor&), int64_t columns = 3) {
  const auto function = [=](auto x, auto b) {
    const Tensor product = solve(x, b);
    return product + row_sums(x);
  };
  return Row(std::move(name), floating_only, function, second_and_row_sums)
      .on({{{2, 3, columns}, slight}, {2, 3, 4}})
      .on({{{0, 3, columns}, slight}, {0, 3, 4}})
      .on({{{301, 3, columns}, slight}, {301, 3, 2}});
}

Row of_matrices(std::string name, Function function, Reference reference) {
  return Row(std::move(name), floating_only, std::move(function), std::move(reference))
      .on({{{2, 3, 3}, slight}})
      .on({{{0, 3, 3}, slight}})
      .on({{{301, 3, 3}, slight}});
}

// clang-format off
const Family linear_algebra{
    system("solve", solved).refuses<ShapeError>({{3, 3}, {2, 4}}, {"(3, 3)", "(2, 4)"}),
    system("inv", inverted).refuses<ShapeError>({{3, 2}, {2, 4}}, {"square", "(3, 2)"}),
    system("solve_triangular", solved_by_triangle),
    system("lstsq", solved_at_least_length, 5),
    of_matrices("cholesky", from_cholesky, [](const Array& x) { return symmetric(x); }),
    of_matrices("eigh", from_eigh, [](const Array& x) { return symmetric(x); }),
    of_matrices("svd", from_svd, lifted)
        .on({{{2, 5, 3}, slight}}).on({{{2, 2, 4}, slight}}),
    of_matrices("det", [](auto x) { return linalg::det(dominant(x)); }, determinants),
    of_matrices("slogdet", from_slogdet, determinants),
    Row("cross", same_dtype, [](auto a, auto b) { return linalg::cross(a, b); }, cross_products)
        .on({{5, 3}, {5, 3}})
        .refuses<ShapeError>({{5, 2}, {5, 2}}, {"(5, 2)"}),
};
// clang-format on

}  // namespace
}  // namespace retape::test
