"""Solvers, decompositions and norms."""

import functools

import numpy as np

from numpy_reference.arithmetic import vector_norm, wide
from numpy_reference.tensors import FUNCTIONS


def in_float64(routine, name):
    @functools.wraps(routine)
    def apply(x, *args, **options):
        found = routine(wide(x), *args, **options)
        return (
            [y.astype(x.dtype) for y in found]
            if isinstance(found, tuple)
            else found.astype(x.dtype)
        )

    FUNCTIONS[f"linalg.{name}"] = apply


def solve(a, b):
    are_vectors = b.ndim == 1 or b.shape == a.shape[:-1]
    return np.linalg.solve(a, b[..., None])[..., 0] if are_vectors else np.linalg.solve(a, b)


def solve_triangular(a, b, *, upper, left=True, unitriangular=False):
    a = np.triu(a) if upper else np.tril(a)
    inverse = np.linalg.inv(np.where(np.eye(a.shape[-1]) * unitriangular, 1, a))
    return inverse @ b if left else b @ inverse


def matrix_norm(a, ord="fro"):
    return np.linalg.norm(a, ord, (-2, -1))


for name in ["inv", "det", "slogdet", "cholesky", "eigh", "eigvalsh", "svd", "norm", "cond"]:
    in_float64(getattr(np.linalg, name), name)
for routine in solve, solve_triangular, matrix_norm, vector_norm:
    in_float64(routine, routine.__name__)
