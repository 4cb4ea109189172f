"""NumPy's ways to arrange, index and contract arrays."""

import math

import retape
from ops import Error, Row, between, exactly, fixed, flags, given, integers, real, shuffled
from retape import DtypeError, ShapeError

REDUCTIONS = ["sum", "prod", "mean", "amax", "amin"]
PLACES = given([[0, 2, 0, 0], [1, 1, 2, 1]], "int64")


def shapes():
    yield Row(
        "(*lib.atleast_1d(x, y), *lib.atleast_2d([x, y]), lib.atleast_3d(y))", real(), real(3)
    )
    yield Row("(*lib.broadcast_tensors(x, y), x.T.ravel(), lib.atleast_3d(x))", real(2, 1), real(3))
    yield Row(
        "(lib.dstack([x, x]), lib.column_stack([y, x]), lib.block_diag(x, y, y[0]))",
        real(2, 3),
        real(2),
    )
    yield Row("(lib.cartesian_prod(x, y, x), lib.cartesian_prod(x))", real(2), real(3))
    yield Row("(x.fliplr(), x.flipud(), x.rot90(), x.rot90(2), x.rot90(-1, (2, 0)))", real(2, 3, 4))
    yield Row("(*x.tensor_split(3, 1), *x.tensor_split([1, -2, 3, 9], -1))", real(2, 7))
    yield Row("x.tensor_split(y)", real(5), given([2], "int64"), replayable=False)
    yield Row("(x.unfold(1, 3, 2), x.T.unfold(0, 2, 3), x[0, 0].unfold(0, 1, 1))", real(2, 7))
    yield Row("x = x * 1; x.unfold(0, 2, 3).mul_(2); x", real(7))
    for name in ["tril_indices", "triu_indices"]:
        yield Row(
            f"f = lib.{name}; (f(3, 4), f(4, 2, -1), f(3, 3, 9), f(2, 0), f(2, 3, 1, dtype=int))"
        )
    yield Row("(lib.logspace(-1, 2, 4), lib.logspace(0, 3, 7, base=2, dtype=lib.float64))")
    yield Row("tuple(f(0.7, 2.9, 3, dtype=lib.int64) for f in (lib.linspace, lib.logspace))")


def lookups():
    yield Row("(x.take(y), x.T.take(y[0, 0]))", real(3, 4), integers(2, 5, low=-12, high=12))
    yield Row("(x.take_along_dim(y, 1), x.take_along_dim(y))", real(3, 5), integers(1, 4))
    yield Row("x.argwhere()", flags(3, 4), replayable=False)
    source = "(x.index_copy(1, y[:2], z), (x * 1).index_copy_(1, y[:2], z))"
    yield Row(source, real(3, 4), shuffled(4), real(3, 2))
    source = "(x.index_fill(1, y - 1, 7), (x * 1).index_fill_(0, y, z))"
    yield Row(source, real(3, 4), given([0, 2, 0], "int64"), real())
    for reduce in REDUCTIONS:
        source = f"f = lambda own: x.scatter_reduce(1, y, z, {reduce!r}, include_self=own)"
        source += "; (f(True), f(False))"
        yield Row(source, real(2, 4), integers(2, 5, high=3), real(2, 5))
        yield Row(source, integers(3, 4, low=-3), integers(2, 7, high=3), integers(2, 9, low=-3))
        source = f"x.scatter_reduce(1, y[:, None].expand_as(z), z, {reduce!r})"
        yield Row(source, real(2, 3, 2), integers(4, high=3), real(2, 4, 2))
        # Large enough for threads, which share the last axis and then the first.
        source = f"[x.scatter_reduce(axis, y, z, {reduce!r}) for axis in (0, 1)]"
        large = real(33, 150), integers(33, 131, high=33), between(0.9, 1.1, 33, 131)
        yield Row(source, *map(fixed, large))
    zeros = exactly([[1, 0, 5], [2, 2, 3]]), PLACES, exactly([[0, 4, 0, 3], [2, 0, 3, 0]])
    yield Row("x.scatter_reduce(1, y, z, 'prod')", *zeros, orders=1)
    source = "x.scatter_reduce(0, y[:, None].expand(5, 2), z, 'mean')"
    yield from (Row(source, real(3, n), integers(5, high=3), real(5, 2)) for n in (2, 4))
    ties = exactly([[1, 0, 5], [2, 2, 3]]), PLACES, exactly([[1, 4, 1, 0], [2, 0, 3, 2]])
    yield Row("x.scatter_reduce(1, y, z, 'amax')", *ties, smooth=False)
    yield Row(
        "(x.scatter_reduce(1, y, z, 'amin'), x.scatter_reduce(1, y, z, 'prod'))",
        *(given([[1, 2, 3], [4, 5, 6]]), PLACES, given([[1, 2, math.nan, 0], [math.inf, 2, 3, 1]])),
    )
    source = "(x.scatter(1, y, 2, reduce='add'), x.clone().scatter_(1, y, 3, reduce='multiply'))"
    yield Row(source, given([[1, 2, 3], [4, 5, 6]]), PLACES)


def products():
    for scales in ["", ", beta=0.5, alpha=-2"]:
        yield Row(
            f"(x.baddbmm(y, z{scales}), x.addbmm(y, z{scales}))",
            real(5),
            real(2, 3, 4),
            real(2, 4, 5),
        )
        yield Row(f"(x.addmv(y, z{scales}), y.addr(x, z{scales}))", real(3), real(3, 4), real(4))
    yield Row(
        "(x.addr(y, y, beta=0), x[0].addmv(y[None], y, beta=0))", given([[math.nan]]), real(2)
    )
    yield Row("(x * 1).addmm_(x, x)", real(3, 3))
    yield Row("(x.inner(y), x.inner(y[0, 0]), x.kron(y), y[0].kron(x))", real(2, 3, 4), real(2, 4))
    source = (
        "f = lib.tensordot; (f(x, y), f(x, y, ([2, 1], [1, 0])), f(x[0], y[0], 0), f(x, y[:1], 2))"
    )
    yield Row(source, real(2, 3, 4), real(3, 4, 2))
    yield Row(
        "(x.kron(x), x.inner(x), lib.tensordot(x, x.T, 1), x.addr(x[:, 0], x[0]))", integers(2, 3)
    )


ROWS = [*shapes(), *lookups(), *products()]

ERRORS = [
    Error(ShapeError, r"unfold: .* 4 .*\(3,\)", "x.unfold(0, 4, 1)", real(3)),
    Error(retape.ValueError, "tensor_split: .* 0", "x.tensor_split(0)", real(3)),
    Error(ShapeError, "twice", "x.rot90(1, (0, -2))", real(2, 3)),
    Error(retape.IndexError, "take: index 3", "x.take(y)", real(3), given([3], "int64")),
    Error(
        retape.IndexError,
        "scatter_reduce: index 2",
        "x.scatter_reduce(1, y, z, 'amax')",
        real(2, 2),
        PLACES,
        real(2, 4),
    ),
    Error(
        retape.ValueError, "'amax'.*'top'", "x.scatter_reduce(1, y, x, 'top')", real(2, 4), PLACES
    ),
    Error(DtypeError, "index_copy: .*int64", "x.index_copy(0, y, y)", real(3), shuffled(3)),
    Error(ShapeError, r"tensordot: .*\(2, 3\)", "lib.tensordot(x, x, 1)", real(2, 3)),
    Error(ShapeError, r"addmv: .*\(3,\).*\(2,\)", "x[0].addmv(x, x[0])", real(2, 3)),
]
