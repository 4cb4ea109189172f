"""The results of ops that give several tensors."""

from typing import NamedTuple

from retape._C import Tensor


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
    """A = U diag(S) Vh, with S descending."""

    U: Tensor
    S: Tensor
    Vh: Tensor


class LeastSquares(NamedTuple):
    """The residuals and the singular values are empty unless the driver is "gelsd"."""

    solution: Tensor
    residuals: Tensor
    rank: Tensor
    singular_values: Tensor
