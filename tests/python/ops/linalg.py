"""Eigenvectors and singular vectors have either sign, so their rows take what doesn't show it."""

import itertools
import math

import numpy as np

import retape
from ops import Error, Input, Row, exactly, fixed, given, integers, real
from retape import DtypeError, ShapeError


def conditioned(*shape):
    """Matrices whose singular values are near 1, 2, 3 and so on."""

    def draw(rng):
        u, _, vh = np.linalg.svd(rng.standard_normal(shape), full_matrices=False)
        return u * (np.arange(min(shape[-2:])) + 1) @ vh

    return Input(f"conditioned{shape}", draw, True)


def dominant(*shape):
    """Matrices whose triangles, and whose symmetric parts, are far from singular."""
    diagonal = np.diag(np.arange(shape[-1]) + 2.0)
    return Input(f"dominant{shape}", lambda rng: rng.uniform(-0.2, 0.2, shape) + diagonal, True)


def row(source, *inputs, **traits):
    return Row(f"L = lib.linalg; {source}", *inputs, **traits)


def error(kind, pattern, source, *inputs, **traits):
    return Error(kind, pattern, f"L = lib.linalg; {source}", *inputs, **traits)


SYSTEMS = [((3, 3), (3, 2)), ((3, 3), (3,)), ((2, 3, 3), (2, 3)), ((2, 3, 3), (3,))]
SYSTEMS += [((2, 1, 3, 3), (4, 3, 1)), ((1, 1), (1, 4)), ((3, 3), (3, 0)), ((0, 3, 3), (3, 2))]
SYSTEMS += [((0, 0), (0, 2))]
SQUARES = [(4, 4), (2, 3, 3), (1, 1), (0, 3, 3), (2, 0, 0)]
OBLONGS = [(5, 3), (2, 2, 4), (1, 3)]
SINGULAR = given([[1, 2], [2, 4]])
NOT_FINITE = given([[1, 0], [math.nan, 1]])


def square_rows(shape):
    yield row("(L.inv(x), L.inv(x.mT), L.det(x), *L.slogdet(x))", conditioned(*shape))
    yield row("x = x + x.mT; (L.cholesky(x), L.cholesky(x, upper=True))", dominant(*shape))
    yield row(
        "w, v = L.eigh(x + x.mT); (w, v * v, v * w.log()[..., None, :] @ v.mT)", dominant(*shape)
    )
    yield row("L.eigh(x + x.mT, 'U').eigenvalues", dominant(*shape))


def svd_rows(shape):
    x, k = conditioned(*shape), min(shape[-2:])
    yield row("u, s, vh = L.svd(x, full_matrices=False); (s, u @ vh, u * u, vh * vh)", x)
    yield row(f"u, s, vh = L.svd(x); (u[..., :{k}] ** 2, vh[..., :{k}, :] ** 2)", x)
    yield row("r = L.svd(x.mT); (r.S, (r.U @ r.U.mT).detach(), (r.Vh @ r.Vh.mT).detach())", x)


def least_squares_rows(shape):
    inputs = conditioned(*shape), real(*shape[:-1], 2)
    yield row("L.lstsq(x, y)", *inputs)
    yield row("L.lstsq(x, y[..., 0], driver='gelsd')[::2]", *inputs)
    yield row("L.lstsq(x.detach(), y.detach(), driver='gelsd')", *inputs)


def factor_rows(shape):
    x = conditioned(*shape)
    yield row("(*L.qr(x), *L.lu(x), L.svdvals(x), L.pinv(x))", x)
    yield row(
        "x = x.detach(); (*L.qr(x, 'complete'), *L.qr(x, 'r'), L.svdvals(x), L.matrix_rank(x))", x
    )


def function_rows():
    x = conditioned(2, 3, 3)
    yield row("f = L.lu_factor(x); (*f, *lib.lu_unpack(*f))", x)
    yield row("(x.matrix_exp(), L.matrix_exp(x / 9), x[:, :1, :1].matrix_exp())", x)
    yield row("(L.matrix_exp(x), L.matrix_exp(x.new_zeros(2, 2)))", NOT_FINITE)
    yield row("(x.matrix_power(5), L.matrix_power(x, -2), x.matrix_power(1))", x)
    yield row("(x.matrix_power(0), x.matrix_power(3))", integers(2, 3, 3))
    yield row("(L.eigvalsh(x + x.mT), x.logdet())", dominant(2, 3, 3))
    yield row("(L.eigvalsh(x), L.eigvalsh(x, 'U'))", fixed(x))
    yield row("(x.logdet(), (x + x.new_ones(2).diag()).flip(0).logdet())", SINGULAR)
    yield row(
        "(y.cholesky_solve(x.tril()), y.cholesky_solve(x.triu(), True))",
        dominant(3, 3),
        real(2, 3, 2),
    )
    yield row("(L.pinv(x), x.pinverse())", exactly(np.eye(3, 2)))  # Equal singular values.
    yield row("(L.pinv(x, rtol=0.5), L.pinv(x, atol=2.5), L.matrix_rank(x, 1.5))", fixed(x))
    yield row("(L.pinv(-x, hermitian=True), L.matrix_rank(x), L.cond(x, 1))", SINGULAR)
    yield row("(L.multi_dot([x, x.T, x, y]), L.multi_dot([y, x.T, x, y]))", real(2, 4), real(4))
    yield row("(L.vecdot(x, y), L.vecdot(x, y, dim=0), x.cross(x.flip(0), 1))", real(2, 3), real(3))
    for p in ["'fro'", "'nuc'", "1", "-1", "2", "-2", "math.inf", "-math.inf"]:
        yield row(f"(L.matrix_norm(x, {p}), L.norm(x, {p}, (2, 0), True))", x)
        # PyTorch's own raises in the backward pass, for the orders that invert.
        product = f"L = lib.linalg; L.matrix_norm(x, {p}) * L.matrix_norm(L.inv(x), {p})"
        yield row(f"L.cond(x, {p})", x, torch=product)
    yield row(
        "(L.norm(x), L.norm(x, dim=0), L.norm(x[0], 3), L.norm(x, 1), L.norm(x, 1, 1))", real(2, 3)
    )


ROWS = [
    *(each for shape in SQUARES[1:] + OBLONGS for each in factor_rows(shape)),
    *function_rows(),
    *(row("L.solve(x, y)", conditioned(*a), real(*b)) for a, b in SYSTEMS),
    row("L.solve(x.mT, y.mT, left=False)", conditioned(2, 3, 3), real(3, 4)),
    *(
        row(
            f"L.solve_triangular(x, y, {upper=}, {left=}, {unitriangular=})",
            dominant(2, 3, 3),
            real(3, 3),
        )
        for upper, left, unitriangular in itertools.product([False, True], repeat=3)
    ),
    row("L.solve_triangular(x.T, y, upper=True)", dominant(3, 3), real(2, 3, 1)),
    *(each for shape in SQUARES for each in square_rows(shape)),
    *(each for shape in SQUARES + OBLONGS for each in svd_rows(shape)),
    *(each for shape in SQUARES[:2] + OBLONGS for each in least_squares_rows(shape)),
    row("L.lstsq(x, y, 1e-4, driver='gelsd')[::2]", given([[1, 2], [2, 4], [3, 6]]), real(3, 2)),
    row("L.lstsq(x, y)[::2]", real(0, 3), real(0, 2)),
    row(
        "(L.cholesky(x), L.cholesky(x.T, upper=True), L.eigh(x)[0], L.eigh(x, UPLO='U')[0])",
        given([[4, -3], [1, 5]]),
    ),
    row("(L.det(x), *L.slogdet(x))", SINGULAR),
    row("(L.inv(x).isnan().any(), L.det(x), L.slogdet(x).logabsdet)", NOT_FINITE),
    row("L.slogdet(x * 1e30)", conditioned(3, 3)),
    row("(L.cross(x, y), L.cross(x, y, dim=1))", real(2, 3, 3), real(1, 3, 3)),
    row("(L.cross(x, y), L.cross(x, y, dim=1))", real(2, 3, 4, 3), real(2, 3, 4, 3)),
    row("(L.cross(x, x.flip(1)), L.cross(y, y))", integers(2, 3), real(0, 3)),
]

ERRORS = [
    error(retape.ValueError, "lu_factor: .*singular", "L.lu_factor(x)", SINGULAR),
    error(
        retape.ValueError,
        "lu_unpack: .*pivot 3",
        "lib.lu_unpack(x, y)",
        SINGULAR,
        given([3, 2], "int32"),
        torch=False,
    ),
    error(retape.ValueError, "qr: .*'full'", "L.qr(x, 'full')", real(2, 2)),
    error(retape.ValueError, "matrix_norm: .* 3", "L.matrix_norm(x, 3)", real(2, 2)),
    error(ShapeError, r"multi_dot: tensor 1 is \(2, 3\)", "L.multi_dot([x, x])", real(2, 3)),
    error(retape.ValueError, "solve: the matrix is singular", "L.solve(x, x)", SINGULAR),
    error(
        retape.ValueError,
        "inv: matrix 1 of the batch is singular",
        "L.inv(lib.stack([x + 1, x]))",
        SINGULAR,
    ),
    error(
        retape.ValueError,
        "solve_triangular: .*element 1",
        "L.solve_triangular(x, x, upper=True)",
        given([[1, 2], [3, 0]]),
        torch=False,
    ),
    error(retape.ValueError, "cholesky: .*positive-definite.* order 2", "L.cholesky(x)", SINGULAR),
    error(retape.ValueError, "cholesky: .*NaN", "L.cholesky(x)", NOT_FINITE, torch=False),
    error(retape.ValueError, "eigh: .*NaN", "L.eigh(x)", NOT_FINITE, torch=False),
    error(retape.ValueError, "svd: .*NaN", "L.svd(x)", NOT_FINITE),
    error(retape.ValueError, "lstsq: .*NaN", "L.lstsq(x, x)", NOT_FINITE, torch=False),
    error(retape.ValueError, "eigh: .*'X'", "L.eigh(x, 'X')", real(2, 2)),
    error(
        retape.ValueError,
        "lstsq: .*'gels'",
        "L.lstsq(x, x, driver='gels')",
        real(2, 2),
        torch=False,
    ),
    error(ShapeError, r"inv: .*square.*\(2, 3\)", "L.inv(x)", real(2, 3)),
    error(ShapeError, r"svd: .*\(3,\)", "L.svd(x)", real(3)),
    error(ShapeError, r"solve: .*\(3, 3\).*\(2, 3\)", "L.solve(x, y)", real(3, 3), real(2, 3)),
    error(ShapeError, r"lstsq: .*\(2, 3\).*\(3, 2\)", "L.lstsq(x, x.T)", real(2, 3)),
    error(ShapeError, r"cross: .*\(2,\)", "L.cross(x, x)", real(2)),
    error(DtypeError, "det: .*int64", "L.det(x)", integers(2, 2)),
    error(DtypeError, "solve: .*float32", "L.solve(x, x.float())", real(2, 2)),
    error(DtypeError, "vector_norm: .*int64", "L.vector_norm(x)", integers(2)),
]
