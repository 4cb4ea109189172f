"""The results of ops that give several tensors."""

from typing import NamedTuple

from retape._C import Tensor

__all__ = [
    "Eigendecomposition",
    "LeastSquares",
    "LuDecomposition",
    "MinAndMax",
    "PackedLu",
    "QrDecomposition",
    "SignAndLog",
    "SingularValueDecomposition",
    "ValuesAndIndices",
]


class ValuesAndIndices(NamedTuple):
    """Elements that an op chose along an axis, and their int64 places on it."""

    values: Tensor
    indices: Tensor


class SignAndLog(NamedTuple):
    """A determinant, as sign exp(logabsdet)."""

    sign: Tensor
    logabsdet: Tensor


class Eigendecomposition(NamedTuple):
    """Ascending eigenvalues, and their eigenvectors as columns."""

    eigenvalues: Tensor
    eigenvectors: Tensor


class SingularValueDecomposition(NamedTuple):
    """The factors of A = U diag(S) Vh, with S descending."""

    U: Tensor
    S: Tensor
    Vh: Tensor


class LeastSquares(NamedTuple):
    """The result of `lstsq`.

    Residuals and singular values are empty unless the driver is "gelsd".
    """

    solution: Tensor
    residuals: Tensor
    rank: Tensor
    singular_values: Tensor


class MinAndMax(NamedTuple):
    """The smallest and the largest elements."""

    min: Tensor
    max: Tensor


class QrDecomposition(NamedTuple):
    """A = Q R, where Q has orthonormal columns and R is upper triangular."""

    Q: Tensor
    R: Tensor


class LuDecomposition(NamedTuple):
    """A = P L U: a permutation, a lower triangle with a diagonal of ones, and an upper triangle."""

    P: Tensor
    L: Tensor
    U: Tensor


class PackedLu(NamedTuple):
    """L and U in one matrix, and the row, counted from 1, that each row was swapped with."""

    LU: Tensor
    pivots: Tensor
