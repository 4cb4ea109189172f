// Linear algebra on float32 and float64. The last two axes are a matrix, and those before them are
// a batch, which broadcasts. A matrix that has no answer throws a ValueError that says why.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "retape/tensor.h"

namespace retape::linalg {

struct SolveOptions {
  bool left = true;  ///< Solve A X = B. If false, solve X A = B.
};

/// Solves A X = B for X, where `a` (..., n, n) isn't singular. `b` is (..., n, k), or holds
/// vectors: (n), or exactly the shape of `a` without its last axis.
Tensor solve(const Tensor& a, const Tensor& b, const SolveOptions& options = {});

/// The inverse of each square matrix. To multiply by the inverse, `solve` is faster and more
/// accurate.
Tensor inv(const Tensor& a);

struct SolveTriangularOptions {
  bool upper = false;  ///< Which triangle of `a` is read.
  bool left = true;
  bool unitriangular = false;  ///< Take the diagonal as ones.
};

/// Solves A X = B for X, where `a` (..., n, n) is triangular and `b` is (..., n, k).
Tensor solve_triangular(const Tensor& a, const Tensor& b, const SolveTriangularOptions& options);

struct CholeskyOptions {
  bool upper = false;  ///< The factor is the upper triangle L', and only upper triangles are read.
};

/// The lower triangular L with A = L L', for a symmetric, positive-definite A, of which only the
/// lower triangle is read. The gradient is symmetric.
Tensor cholesky(const Tensor& a, const CholeskyOptions& options = {});

/// Solves A X = B for X, given the `factor` of A from `cholesky`. Only one triangle of it is read.
Tensor cholesky_solve(const Tensor& b, const Tensor& factor, const CholeskyOptions& options = {});

/// With k the lesser of m and n: Q is (..., m, k), or square, or left empty.
enum class QrMode { reduced, complete, r };

struct QrDecomposition {
  Tensor q;  ///< With orthonormal columns.
  Tensor r;  ///< Upper triangular.
};

/// Factors each matrix as A = Q R, where Q has orthonormal columns and R is upper triangular. It
/// has a gradient if the first min(m, n) columns of A are independent.
QrDecomposition qr(const Tensor& a, QrMode mode = QrMode::reduced);

struct LuDecomposition {
  Tensor p;  ///< (..., m, m), a permutation.
  Tensor l;  ///< (..., m, k), lower triangular with ones on the diagonal.
  Tensor u;  ///< (..., k, n), upper triangular.
};

/// Factors each matrix as A = P L U, by elimination with partial pivoting: a permutation, a lower
/// triangle with a unit diagonal, and an upper triangle.
LuDecomposition lu(const Tensor& a);

struct PackedLu {
  Tensor factors;  ///< L below the diagonal, and U from it on.
  Tensor pivots;   ///< int32 (..., k): the row, counted from 1, that each row was swapped with.
};

/// The `lu` of a matrix of full rank in LAPACK's compact form: L and U in one matrix, and int32
/// pivots that count from 1.
PackedLu lu_factor(const Tensor& a);
/// The matrices P, L and U, from the compact form that `lu_factor` gives.
LuDecomposition lu_unpack(const Tensor& factors, const Tensor& pivots);

/// The determinant of each square matrix. At a singular matrix, only the first derivative is
/// supported.
Tensor det(const Tensor& a);

struct SignAndLog {
  Tensor sign;
  Tensor logabsdet;
};

/// The sign of the determinant and the logarithm of its absolute value, without overflow. A
/// singular matrix gives 0 and -inf.
SignAndLog slogdet(const Tensor& a);

/// The logarithm of the determinant, which is NaN for a negative determinant.
Tensor logdet(const Tensor& a);

struct EighOptions {
  bool upper = false;  ///< Which triangle is read.
};

struct Eigendecomposition {
  Tensor eigenvalues;   ///< (..., n), ascending.
  Tensor eigenvectors;  ///< (..., n, n), as orthonormal columns, each of either sign.
};

/// The ascending eigenvalues (..., n) of a symmetric matrix, and its eigenvectors as orthonormal
/// columns (..., n, n). The gradient is symmetric, and through the eigenvectors it is finite only
/// where the eigenvalues differ.
Eigendecomposition eigh(const Tensor& a, const EighOptions& options = {});

/// The eigenvalues (..., n) of a symmetric matrix, in ascending order.
Tensor eigvalsh(const Tensor& a, const EighOptions& options = {});

struct SvdOptions {
  /// Complete U and Vh to square matrices. No gradient flows through the added vectors.
  bool full_matrices = true;
};

struct SingularValueDecomposition {
  Tensor u;   ///< (..., m, k), where k is the lesser of m and n.
  Tensor s;   ///< (..., k), descending.
  Tensor vh;  ///< (..., k, n).
};

/// The singular value decomposition A = U diag(S) Vh, with S in descending order. The gradient
/// through U and Vh is finite only where the singular values differ.
SingularValueDecomposition svd(const Tensor& a, const SvdOptions& options = {});

/// The min(m, n) singular values of each matrix, in descending order.
Tensor svdvals(const Tensor& a);

/// Singular values up to the greater of `atol`, and `rtol` times the largest, count as zero.
struct RankOptions {
  std::optional<TensorOrScalar> atol = {};
  /// Without a positive `atol`, by default the dtype's epsilon times max(m, n).
  std::optional<TensorOrScalar> rtol = {};
  bool hermitian = false;  ///< A is symmetric, and only its lower triangle is read.
};

/// The int64 number of singular values above both `atol`, and `rtol` times the largest.
Tensor matrix_rank(const Tensor& a, const RankOptions& options = {});
/// The Moore-Penrose pseudoinverse (..., n, m). Singular values up to `atol`, or `rtol` times the
/// largest, count as zero.
Tensor pinv(const Tensor& a, const RankOptions& options = {});

/// The product of `n` copies of a square matrix, or for a negative `n` of its inverse. The matrix
/// may hold integers.
Tensor matrix_power(const Tensor& a, int64_t n);
/// The exponential of each square matrix: the sum of A^k / k! over all k.
Tensor matrix_exp(const Tensor& a);
/// The product of a chain of matrices, in the cheapest order. Its ends may be vectors.
Tensor multi_dot(const std::vector<Tensor>& tensors);

/// LAPACK's names for QR with column pivoting, and for the slower and more robust SVD.
enum class LstsqDriver { gelsy, gelsd };

struct LstsqOptions {
  /// Singular values below this share of the largest count as zero. By default it is the dtype's
  /// epsilon times the greater of m and n.
  std::optional<double> rcond = {};
  LstsqDriver driver = LstsqDriver::gelsy;
};

struct LeastSquares {
  Tensor solution;         ///< (..., n, k)
  Tensor residuals;        ///< (..., k): squared errors, with gelsd and m > n. Otherwise empty.
  Tensor rank;             ///< (...), int64.
  Tensor singular_values;  ///< With gelsd, and without a gradient. Otherwise empty.
};

/// The least-squares solution of A X = B, for `a` (..., m, n) and `b` as in `solve`. Of several
/// solutions, it gives the shortest.
LeastSquares lstsq(const Tensor& a, const Tensor& b, const LstsqOptions& options = {});

/// The cross product along an axis of size 3. The other axes broadcast.
Tensor cross(const Tensor& a, const Tensor& b, int64_t dim = -1);

/// The dot products along the axis `dim`. The operands broadcast.
Tensor vecdot(const Tensor& a, const Tensor& b, int64_t dim = -1);

/// The norm `sum(abs(x)^ord)^(1/ord)` over the axes `dim`, by default all. The order 0 counts the
/// nonzero elements, and an infinite order gives the extreme of `abs(x)`.
Tensor vector_norm(const Tensor& x, double ord = 2, const Dims& dim = {},
                   const ReduceOptions& options = {});

/// The norm of each matrix. The order "fro" is the root of the sum of squares, and "nuc" is the sum
/// of the singular values.
Tensor matrix_norm(const Tensor& x, std::string_view ord = "fro", const Dims& dim = {-2, -1},
                   const ReduceOptions& options = {});
/// The orders 1, 2 and infinity give the largest absolute column sum, singular value and absolute
/// row sum. Their negatives give the smallest.
Tensor matrix_norm(const Tensor& x, double ord, const Dims& dim = {-2, -1},
                   const ReduceOptions& options = {});

/// The `vector_norm` over one axis, or the `matrix_norm` over two. Without an order, it is the root
/// of the sum of squares over any axes.
Tensor norm(const Tensor& x, std::optional<double> ord = {}, const Dims& dim = {},
            const ReduceOptions& options = {});

/// The condition number: the `matrix_norm` of a matrix times that of its inverse, by default of
/// order 2. Only the orders 2 and -2 take matrices that aren't square.
Tensor cond(const Tensor& a, double ord = 2);
/// The order may also be "fro" or "nuc".
Tensor cond(const Tensor& a, std::string_view ord);

}  // namespace retape::linalg
