// `retape.linalg`, and `einsum`.
#include "retape/linalg.h"

#include "core/fail.h"
#include "core/layout.h"
#include "retape/creation.h"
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

template <>
struct Convert<linalg::QrDecomposition> {
  static std::string name() { return "return_types.QrDecomposition"; }
  static PyObject* to(const linalg::QrDecomposition& x) {
    return named_tuple("QrDecomposition", {x.q, x.r});
  }
};

template <>
struct Convert<linalg::LuDecomposition> {
  static std::string name() { return "return_types.LuDecomposition"; }
  static PyObject* to(const linalg::LuDecomposition& x) {
    return named_tuple("LuDecomposition", {x.p, x.l, x.u});
  }
};

template <>
struct Convert<linalg::PackedLu> {
  static std::string name() { return "return_types.PackedLu"; }
  static PyObject* to(const linalg::PackedLu& x) {
    return named_tuple("PackedLu", {x.factors, x.pivots});
  }
};

template <>
struct Convert<linalg::QrMode> : Convert<std::string> {
  static linalg::QrMode from(PyObject* object) {
    return one_of<linalg::QrMode>(object, "qr: mode", {"reduced", "complete", "r"});
  }
};

template <>
struct Convert<linalg::RankOptions> : Fields<&linalg::RankOptions::atol, &linalg::RankOptions::rtol,
                                             &linalg::RankOptions::hermitian> {};

namespace {

linalg::EighOptions triangle_named(std::string_view op, const std::string& triangle) {
  const bool upper = triangle == "U" || triangle == "u";
  if (!upper && triangle != "L" && triangle != "l") {
    fail<ValueError>(op, ": UPLO must be 'L' or 'U', not '", triangle, "'");
  }
  return {upper};
}

template <auto factorise>
auto with_pivoting(const Tensor& a, bool pivot) {
  if (!pivot) fail<ValueError>("lu: there is no elimination without pivoting");
  return factorise(a);
}

linalg::LuDecomposition unpack_some(const Tensor& factors, const Tensor& pivots, bool unpack_data,
                                    bool unpack_pivots) {
  const auto [p, l, u] = linalg::lu_unpack(factors, pivots);
  const auto kept = [](bool is_wanted, const Tensor& x) {
    return is_wanted ? x : empty({0}, {x.dtype(), x.device()});
  };
  return {kept(unpack_pivots, p), kept(unpack_data, l), kept(unpack_data, u)};
}

Tensor cross_on_first_fit(const Tensor& a, const Tensor& b, std::optional<int64_t> dim) {
  const int64_t first = std::ranges::find(a.shape(), 3) - a.shape().begin();
  return linalg::cross(a, b, dim.value_or(first < a.dim() ? first : -1));
}

template <class Order>
Tensor norm_of_matrices(const Tensor& x, Order ord, const Dims& dim, const ReduceOptions& options) {
  return linalg::matrix_norm(x, ord, dim, options);
}

Tensor named_norm(const Tensor& x, std::string_view ord, const Dims& dim,
                  const ReduceOptions& options) {
  return linalg::matrix_norm(x, ord, dim.empty() ? Dims(identity_order(x.dim())) : dim, options);
}

void in_linalg(Table& table, std::string_view signature, const Callable& callable) {
  table.function_in("linalg", signature, callable);
}

void bind_factorisations(Table& table) {
  in_linalg(table, "cholesky(A, *, upper=False)", linalg::cholesky);
  in_linalg(table, "eigh(A, UPLO='L')", [](const Tensor& a, const std::string& triangle) {
    return linalg::eigh(a, triangle_named("eigh", triangle));
  });
  in_linalg(table, "eigvalsh(A, UPLO='L')", [](const Tensor& a, const std::string& triangle) {
    return linalg::eigvalsh(a, triangle_named("eigvalsh", triangle));
  });
  in_linalg(table, "svd(A, full_matrices=True)", linalg::svd);
  in_linalg(table, "svdvals(A)", linalg::svdvals);
  in_linalg(table, "qr(A, mode='reduced')", linalg::qr);
  in_linalg(table, "lu(A, *, pivot=True)", with_pivoting<linalg::lu>);
  in_linalg(table, "lu_factor(A, *, pivot=True)", with_pivoting<linalg::lu_factor>);
  table.function("lu_unpack(LU_data, LU_pivots, unpack_data=True, unpack_pivots=True)",
                 unpack_some);
  table.op("cholesky_solve(input, input2, upper=False)", linalg::cholesky_solve);
}

void bind_matrix_functions(Table& table) {
  const auto bind_everywhere = [&](std::string_view signature, const Callable& callable) {
    in_linalg(table, signature, callable);
    table.op(signature, callable);
  };
  bind_everywhere("matrix_power(input, n)", linalg::matrix_power);
  bind_everywhere("matrix_exp(input)", linalg::matrix_exp);
  table.op("logdet(input)", linalg::logdet);
  in_linalg(table, "multi_dot(tensors)", linalg::multi_dot);

  in_linalg(table, "pinv(A, *, atol=None, rtol=None, hermitian=False)", linalg::pinv);
  in_linalg(table, "pinv(A, rcond, hermitian=False)",
            [](const Tensor& a, const TensorOrScalar& rcond, bool hermitian) {
              return linalg::pinv(a, {0, rcond, hermitian});
            });
  table.op(
      "pinverse(input, rcond=1e-15): The Moore-Penrose pseudoinverse. Singular values up to "
      "`rcond` times the largest count as zero.",
      [](const Tensor& a, double rcond) {
        return linalg::pinv(a, {0, rcond});
      });
  in_linalg(table, "matrix_rank(A, *, atol=None, rtol=None, hermitian=False)", linalg::matrix_rank);
  in_linalg(table, "matrix_rank(A, tol, hermitian=False)",
            [](const Tensor& a, const TensorOrScalar& tol, bool hermitian) {
              return linalg::matrix_rank(a, {tol, 0, hermitian});
            });

  in_linalg(table, "matrix_norm(A, ord='fro', dim=(-2, -1), keepdim=False, *, dtype=None)",
            norm_of_matrices<std::string_view>);
  in_linalg(table, "matrix_norm(A, ord, dim=(-2, -1), keepdim=False, *, dtype=None)",
            norm_of_matrices<double>);
  in_linalg(table, "norm(A, ord=None, dim=None, keepdim=False, *, dtype=None)", linalg::norm);
  in_linalg(table, "norm(A, ord, dim=None, keepdim=False, *, dtype=None)", named_norm);
  in_linalg(table, "cond(A, p=None)", [](const Tensor& a, std::optional<double> p) {
    return linalg::cond(a, p.value_or(2));
  });
  in_linalg(table, "cond(A, p)",
            [](const Tensor& a, std::string_view p) { return linalg::cond(a, p); });
}

const Area area([](Table& table) {
  in_linalg(table, "solve(A, B, *, left=True)", linalg::solve);
  in_linalg(table, "inv(A)", linalg::inv);
  in_linalg(table, "solve_triangular(A, B, *, upper, left=True, unitriangular=False)",
            linalg::solve_triangular);
  in_linalg(table, "det(A)", linalg::det);
  in_linalg(table, "slogdet(A)", linalg::slogdet);
  in_linalg(table, "lstsq(A, B, rcond=None, *, driver=None)", linalg::lstsq);
  in_linalg(table, "cross(input, other, *, dim=-1)", linalg::cross);
  table.op("cross(input, other, dim=None): Without `dim`, it takes the first axis of size 3.",
           cross_on_first_fit);
  in_linalg(table, "vecdot(x, y, *, dim=-1)", linalg::vecdot);
  in_linalg(table, "vector_norm(x, ord=2, dim=None, keepdim=False, *, dtype=None)",
            linalg::vector_norm);
  table.function("einsum(equation, *operands)", einsum);
  bind_factorisations(table);
  bind_matrix_functions(table);
});

}  // namespace
}  // namespace retape::python
