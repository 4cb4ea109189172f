"""Products, and linear algebra."""

from collections.abc import Callable
from functools import partial


def linear_algebra(lib, label: str, *shape: int) -> dict[str, Callable[[], object]]:
    linalg = lib.linalg
    a, b = lib.randn(shape), lib.randn(*shape[:-1], 4)
    gram = a @ a.mT + lib.eye(shape[-1])
    factor = linalg.cholesky(gram)
    cases = {
        "solve": partial(linalg.solve, gram, b),
        "solve_triangular": partial(linalg.solve_triangular, factor, b, upper=False),
        "lstsq": partial(linalg.lstsq, a, b),
        **{
            name: partial(getattr(linalg, name), gram)
            for name in ["inv", "cholesky", "slogdet", "eigh", "svd"]
        },
    }
    return {name + label: case for name, case in cases.items()}


def cases(lib, size: str) -> dict[str, Callable[[], object]]:
    side, batch = (8, 2) if size == "small" else (256, 64)
    x, y, vector = lib.randn(side, side), lib.randn(side, side), lib.randn(side)
    heads, long = lib.randn(batch, side // 4, side // 4), lib.randn(side * side)
    points = lib.randn(side * side // 4, 3)
    return {
        "mm": lambda: x.mm(y),
        "bmm": lambda: heads.bmm(heads),
        "mv": lambda: x.mv(vector),
        "dot": lambda: long.dot(long),
        "outer": lambda: vector.outer(vector),
        "addmm": lambda: vector.addmm(x, y),
        "linear": lambda: lib.nn.functional.linear(x, y, vector),
        "einsum of heads": lambda: lib.einsum("bqd,bkd->bqk", heads, heads),
        "einsum of rows": lambda: lib.einsum("ij,ij->i", x, y),
        "einsum of three": lambda: lib.einsum("i,ij,j", vector, x, vector),
        "cross": lambda: lib.linalg.cross(points, points),
        **linear_algebra(lib, "", *[8 if size == "small" else 128] * 2),
        **(linear_algebra(lib, " of a batch", 256, 4, 4) if size == "large" else {}),
    }
