# Written by python/tools/write_stubs.py.
# mypy: disable-error-code="overload-overlap, overload-cannot-match"

import builtins
from collections.abc import Sequence
from typing import Any, overload

from numpy.typing import NDArray

from retape import _types, return_types, sparse
from retape._C import Generator, Tensor, _Number

def cholesky(A: Tensor, *, upper: builtins.bool = False) -> Tensor:
    """The lower triangular L with A = L L', for a symmetric, positive-definite A, of which
    only the lower triangle is read. The gradient is symmetric.

    - `upper`: The factor is the upper triangle L', and only upper triangles are read.
    """
@overload
def cond(A: Tensor, p: builtins.float | None = None) -> Tensor:
    """The condition number: the `matrix_norm` of a matrix times that of its inverse, by
    default of order 2. Only the orders 2 and -2 take matrices that aren't square.

    The order may also be "fro" or "nuc".
    """
@overload
def cond(A: Tensor, p: str) -> Tensor: ...
def cross(input: Tensor, other: Tensor, *, dim: builtins.int = -1) -> Tensor:
    """The cross product along an axis of size 3. The other axes broadcast."""
def det(A: Tensor) -> Tensor:
    """The determinant of each square matrix. At a singular matrix, only the first derivative
    is supported.
    """
def eigh(A: Tensor, UPLO: str = 'L') -> return_types.Eigendecomposition:
    """The ascending eigenvalues (..., n) of a symmetric matrix, and its eigenvectors as
    orthonormal columns (..., n, n). The gradient is symmetric, and through the eigenvectors
    it is finite only where the eigenvalues differ.
    """
def eigvalsh(A: Tensor, UPLO: str = 'L') -> Tensor:
    """The eigenvalues (..., n) of a symmetric matrix, in ascending order."""
def inv(A: Tensor) -> Tensor:
    """The inverse of each square matrix. To multiply by the inverse, `solve` is faster and
    more accurate.
    """
def lstsq(A: Tensor, B: Tensor, rcond: builtins.float | None = None, *, driver: str | None = None) -> return_types.LeastSquares:
    """The least-squares solution of A X = B, for `A` (..., m, n) and `B` as in `solve`. Of
    several solutions, it gives the shortest.

    - `rcond`: Singular values below this share of the largest count as zero. By default it
      is the dtype's epsilon times the greater of m and n.
    """
def lu(A: Tensor, *, pivot: builtins.bool = True) -> return_types.LuDecomposition:
    """Factors each matrix as A = P L U, by elimination with partial pivoting: a permutation, a
    lower triangle with a unit diagonal, and an upper triangle.
    """
def lu_factor(A: Tensor, *, pivot: builtins.bool = True) -> return_types.PackedLu:
    """The `lu` of a matrix of full rank in LAPACK's compact form: L and U in one matrix, and
    int32 pivots that count from 1.
    """
def matrix_exp(input: Tensor) -> Tensor:
    """The exponential of each square matrix: the sum of A^k / k! over all k."""
@overload
def matrix_norm(A: Tensor, ord: str = 'fro', dim: builtins.int | Sequence[builtins.int] | None = (-2,-1), keepdim: builtins.bool = False, *, dtype: _types.dtype | None = None) -> Tensor:
    """The norm of each matrix. The order "fro" is the root of the sum of squares, and "nuc" is
    the sum of the singular values.

    The orders 1, 2 and infinity give the largest absolute column sum, singular value and
    absolute row sum. Their negatives give the smallest.

    - `keepdim`: Keep each reduced axis, with size 1.
    - `dtype`: Convert to this dtype first.
    """
@overload
def matrix_norm(A: Tensor, ord: builtins.float, dim: builtins.int | Sequence[builtins.int] | None = (-2,-1), keepdim: builtins.bool = False, *, dtype: _types.dtype | None = None) -> Tensor: ...
def matrix_power(input: Tensor, n: builtins.int) -> Tensor:
    """The product of `n` copies of a square matrix, or for a negative `n` of its inverse. The
    matrix may hold integers.
    """
@overload
def matrix_rank(A: Tensor, *, atol: Tensor | _Number | None = None, rtol: Tensor | _Number | None = None, hermitian: builtins.bool = False) -> Tensor:
    """The int64 number of singular values above both `atol`, and `rtol` times the largest.

    - `rtol`: Without a positive `atol`, by default the dtype's epsilon times max(m, n).
    - `hermitian`: A is symmetric, and only its lower triangle is read.
    """
@overload
def matrix_rank(A: Tensor, tol: Tensor | _Number, hermitian: builtins.bool = False) -> Tensor: ...
def multi_dot(tensors: Sequence[Tensor]) -> Tensor:
    """The product of a chain of matrices, in the cheapest order. Its ends may be vectors."""
@overload
def norm(A: Tensor, ord: builtins.float | None = None, dim: builtins.int | Sequence[builtins.int] | None = None, keepdim: builtins.bool = False, *, dtype: _types.dtype | None = None) -> Tensor:
    """The `vector_norm` over one axis, or the `matrix_norm` over two. Without an order, it is
    the root of the sum of squares over any axes.

    - `keepdim`: Keep each reduced axis, with size 1.
    - `dtype`: Convert to this dtype first.
    """
@overload
def norm(A: Tensor, ord: str, dim: builtins.int | Sequence[builtins.int] | None = None, keepdim: builtins.bool = False, *, dtype: _types.dtype | None = None) -> Tensor: ...
@overload
def pinv(A: Tensor, *, atol: Tensor | _Number | None = None, rtol: Tensor | _Number | None = None, hermitian: builtins.bool = False) -> Tensor:
    """The Moore-Penrose pseudoinverse (..., n, m). Singular values up to `atol`, or `rtol`
    times the largest, count as zero.

    - `rtol`: Without a positive `atol`, by default the dtype's epsilon times max(m, n).
    - `hermitian`: A is symmetric, and only its lower triangle is read.
    """
@overload
def pinv(A: Tensor, rcond: Tensor | _Number, hermitian: builtins.bool = False) -> Tensor: ...
def qr(A: Tensor, mode: str = 'reduced') -> return_types.QrDecomposition:
    """Factors each matrix as A = Q R, where Q has orthonormal columns and R is upper
    triangular. It has a gradient if the first min(m, n) columns of A are independent.
    """
def slogdet(A: Tensor) -> return_types.SignAndLog:
    """The sign of the determinant and the logarithm of its absolute value, without overflow. A
    singular matrix gives 0 and -inf.
    """
def solve(A: Tensor, B: Tensor, *, left: builtins.bool = True) -> Tensor:
    """Solves A X = B for X, where `A` (..., n, n) isn't singular. `B` is (..., n, k), or holds
    vectors: (n), or exactly the shape of `A` without its last axis.

    - `left`: Solve A X = B. If false, solve X A = B.
    """
def solve_triangular(A: Tensor, B: Tensor, *, upper: builtins.bool, left: builtins.bool = True, unitriangular: builtins.bool = False) -> Tensor:
    """Solves A X = B for X, where `A` (..., n, n) is triangular and `B` is (..., n, k).

    - `upper`: Which triangle of `A` is read.
    - `unitriangular`: Take the diagonal as ones.
    """
def svd(A: Tensor, full_matrices: builtins.bool = True) -> return_types.SingularValueDecomposition:
    """The singular value decomposition A = U diag(S) Vh, with S in descending order. The
    gradient through U and Vh is finite only where the singular values differ.

    - `full_matrices`: Complete U and Vh to square matrices. No gradient flows through the
      added vectors.
    """
def svdvals(A: Tensor) -> Tensor:
    """The min(m, n) singular values of each matrix, in descending order."""
def vecdot(x: Tensor, y: Tensor, *, dim: builtins.int = -1) -> Tensor:
    """The dot products along the axis `dim`. The operands broadcast."""
def vector_norm(x: Tensor, ord: builtins.float = 2, dim: builtins.int | Sequence[builtins.int] | None = None, keepdim: builtins.bool = False, *, dtype: _types.dtype | None = None) -> Tensor:
    """The norm `sum(abs(x)^ord)^(1/ord)` over the axes `dim`, by default all. The order 0
    counts the nonzero elements, and an infinite order gives the extreme of `abs(x)`.

    - `keepdim`: Keep each reduced axis, with size 1.
    - `dtype`: Convert to this dtype first.
    """
