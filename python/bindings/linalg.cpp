// `retape.linalg`, and `einsum`.
#include "retape/linalg.h"

#include "core/fail.h"
#include "retape/ops/products.h"
#include "table.h"

namespace retape::python {

template <>
struct Convert<linalg::SolveOptions> : Fields<&linalg::SolveOptions::left> {};

template <>
struct Convert<linalg::SolveTriangularOptions>
    : Fields<&linalg::SolveTriangularOptions::upper, &linalg::SolveTriangularOptions::left,
             &linalg::SolveTriangularOptions::unitriangular> {};

template <>
struct Convert<linalg::CholeskyOptions> : Fields<&linalg::CholeskyOptions::upper> {};

template <>
struct Convert<linalg::SvdOptions> : Fields<&linalg::SvdOptions::full_matrices> {};

template <>
struct Convert<linalg::LstsqDriver> : Convert<std::optional<std::string>> {
  static linalg::LstsqDriver from(PyObject* object) {
    const std::string name = Convert<std::optional<std::string>>::from(object).value_or("gelsy");
    if (name == "gelsy") return linalg::LstsqDriver::gelsy;
    if (name == "gelsd") return linalg::LstsqDriver::gelsd;
    fail<ValueError>("lstsq: the driver must be 'gelsy' or 'gelsd', not '", name, "'");
  }
};

template <>
struct Convert<linalg::LstsqOptions>
    : Fields<&linalg::LstsqOptions::rcond, &linalg::LstsqOptions::driver> {};

template <>
struct Convert<linalg::SignAndLog> {
  static std::string name() { return "return_types.SignAndLog"; }
  static PyObject* to(const linalg::SignAndLog& x) {
    return named_tuple("SignAndLog", {x.sign, x.logabsdet});
  }
};

template <>
struct Convert<linalg::Eigendecomposition> {
  static std::string name() { return "return_types.Eigendecomposition"; }
  static PyObject* to(const linalg::Eigendecomposition& x) {
    return named_tuple("Eigendecomposition", {x.eigenvalues, x.eigenvectors});
  }
};

template <>
struct Convert<linalg::SingularValueDecomposition> {
  static std::string name() { return "return_types.SingularValueDecomposition"; }
  static PyObject* to(const linalg::SingularValueDecomposition& x) {
    return named_tuple("SingularValueDecomposition", {x.u, x.s, x.vh});
  }
};

template <>
struct Convert<linalg::LeastSquares> {
  static std::string name() { return "return_types.LeastSquares"; }
  static PyObject* to(const linalg::LeastSquares& x) {
    return named_tuple("LeastSquares", {x.solution, x.residuals, x.rank, x.singular_values});
  }
};

namespace {

linalg::Eigendecomposition eigh(const Tensor& a, const std::string& triangle) {
  const bool upper = triangle == "U" || triangle == "u";
  if (!upper && triangle != "L" && triangle != "l") {
    fail<ValueError>("eigh: UPLO must be 'L' or 'U', not '", triangle, "'");
  }
  return linalg::eigh(a, {upper});
}

const Area area([](Table& table) {
  const auto bind = [&](std::string_view signature, const Callable& callable) {
    table.function_in("linalg", signature, callable);
  };
  bind("solve(A, B, *, left=True)", linalg::solve);
  bind("inv(A)", linalg::inv);
  bind("solve_triangular(A, B, *, upper, left=True, unitriangular=False)",
       linalg::solve_triangular);
  bind("cholesky(A, *, upper=False)", linalg::cholesky);
  bind("det(A)", linalg::det);
  bind("slogdet(A)", linalg::slogdet);
  bind("eigh(A, UPLO='L')", eigh);
  bind("svd(A, full_matrices=True)", linalg::svd);
  bind("lstsq(A, B, rcond=None, *, driver=None)", linalg::lstsq);
  bind("cross(input, other, *, dim=-1)", linalg::cross);
  bind("vector_norm(x, ord=2, dim=None, keepdim=False, *, dtype=None)", linalg::vector_norm);
  table.function("einsum(equation, *operands)", einsum);
});

}  // namespace
}  // namespace retape::python
