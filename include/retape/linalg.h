// Linear algebra on float32 and float64. The last two axes are a matrix, and those before them are
// a batch, which broadcasts. A matrix that has no answer throws a ValueError that says why.
#pragma once

#include <optional>

#include "retape/tensor.h"

namespace retape::linalg {

struct SolveOptions {
  bool left = true;  ///< A X = B. Otherwise X A = B.
};

/// X with A X = B, for a square `a` (..., n, n) that isn't singular. `b` is (..., n, k), or holds
/// vectors: (n), or exactly the shape of `a` without its last axis.
Tensor solve(const Tensor& a, const Tensor& b, const SolveOptions& options = {});

/// The inverse. To multiply by it, `solve` is faster and more accurate.
Tensor inv(const Tensor& a);

struct SolveTriangularOptions {
  bool upper = false;  ///< Which triangle of `a` is read.
  bool left = true;
  bool unitriangular = false;  ///< Take the diagonal as ones.
};

/// `solve` for a triangular `a`, and matrices `b`.
Tensor solve_triangular(const Tensor& a, const Tensor& b, const SolveTriangularOptions& options);

struct CholeskyOptions {
  bool upper = false;  ///< Read the upper triangle, and give the transpose of L.
};

/// The lower triangular L with A = L L', for a symmetric, positive-definite A, of which only the
/// lower triangle is read. The gradient is symmetric.
Tensor cholesky(const Tensor& a, const CholeskyOptions& options = {});

/// The determinant. A singular matrix has a first derivative, and its second one throws.
Tensor det(const Tensor& a);

struct SignAndLog {
  Tensor sign;
  Tensor logabsdet;
};

/// det(a) = sign exp(logabsdet), without overflow. A singular matrix gives 0 and -inf.
SignAndLog slogdet(const Tensor& a);

struct EighOptions {
  bool upper = false;  ///< Which triangle is read.
};

struct Eigendecomposition {
  Tensor eigenvalues;   ///< (..., n), ascending.
  Tensor eigenvectors;  ///< (..., n, n), as orthonormal columns, each of either sign.
};

/// Of a symmetric matrix. The gradient is symmetric, and through the eigenvectors it is finite only
/// where the eigenvalues differ.
Eigendecomposition eigh(const Tensor& a, const EighOptions& options = {});

struct SvdOptions {
  /// Complete `u` and `vh` to square matrices. No gradient flows through the added vectors.
  bool full_matrices = true;
};

struct SingularValueDecomposition {
  Tensor u;   ///< (..., m, k), where k is the lesser of m and n.
  Tensor s;   ///< (..., k), descending.
  Tensor vh;  ///< (..., k, n).
};

/// A = u diag(s) vh. The gradient through `u` and `vh` is finite only where singular values differ.
SingularValueDecomposition svd(const Tensor& a, const SvdOptions& options = {});

/// LAPACK's names for QR with column pivoting, and for the slower and surer SVD.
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

/// The shortest X that brings A X closest to B, for `a` (..., m, n) and `b` as in `solve`.
LeastSquares lstsq(const Tensor& a, const Tensor& b, const LstsqOptions& options = {});

/// The cross product along an axis of size 3. The other axes broadcast.
Tensor cross(const Tensor& a, const Tensor& b, int64_t dim = -1);

/// `retape::norm`.
Tensor vector_norm(const Tensor& x, double ord = 2, const Dims& dim = {},
                   const ReduceOptions& options = {});

}  // namespace retape::linalg
