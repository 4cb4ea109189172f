"""Summaries of samples, distances, calculus on samples, and searching."""

import math

import retape
from ops import Error, Row, between, exactly, fixed, flags, given, integers, positive, real
from retape import DtypeError, ShapeError

GAPS = given([[1, math.nan, 3, 2], [math.inf, 0, -math.inf, 5], [math.nan] * 4])
TIES = exactly([[2, 2, 1, 2, 5], [0, 7, 7, 0, 3]])
RISING = given([0, 0.5, 2, 2.5, 4])
MODES = ["linear", "lower", "higher", "midpoint", "nearest"]
ALL_PARTS = "return_inverse=True, return_counts=True"


def summaries():
    yield Row("(x.nansum(), x.nansum(1, True), x.nanmean(0), x.nanmean((0, 1)))", real(3, 4))
    yield Row("(x.nansum(1), x.nanmean(1), x.nanmean(0), *x.aminmax(dim=1))", GAPS)
    yield Row("x.nansum(1) ** 2", exactly([[1, math.nan, 3], [math.nan] * 3]), smooth=False)
    # Infinities of both signs give a NaN, which a later part of the sum must not skip.
    gaps = given([[[math.inf, -math.inf, 1]] * 2, [[math.nan, 2, 3]] * 2])
    yield Row("(x.nansum((0, 2)), x[..., :1].nansum(2), x.nansum(0, dtype=lib.float32))", gaps)
    source = "(x.median(1).values, y.median(1).values, *(y.kthvalue(k).values for k in (3, 99)))"
    yield Row(source, fixed(real(3, 300)), integers(2, 100, low=-3, high=3))
    yield Row("(*lib.var_mean(x), *lib.std_mean(x, 1, correction=0, keepdim=True))", real(3, 4))
    yield Row("(*x.median(1), *x.median(0, True), x.median(), *x.kthvalue(2))", real(3, 4))
    yield Row("(x.median(), *x.median(1))", TIES, smooth=False)
    yield Row("(x.median(), *x.median(1), x.kthvalue(3).values, x.quantile(0.5, 1))", GAPS)
    yield Row("(x.median(), *x.median(0), *x.kthvalue(1), x.quantile(0.3), *x.cummax(0))", real())
    yield Row("(x.median(), x.median(1).values, x.nansum(0), *x.aminmax())", integers(3, 6))
    yield Row("(x.median(), x.nansum(), x.nanmean(), *x.cummin(0), x.logcumsumexp(0))", real(0))
    each_mode = ", ".join(f"x.quantile(0.4, 1, interpolation={mode!r})" for mode in MODES)
    yield Row(f"({each_mode}, x.quantile(0), x.quantile(1, keepdim=True))", real(2, 5))
    yield Row("(x.quantile(y), x.quantile(y, 0, True))", real(4, 3), between(0.1, 0.9, 2))
    yield Row("(x.cov(), x[0].cov(correction=0), x.corrcoef())", real(3, 5))
    yield Row(
        "(x.cov(fweights=y), x.cov(aweights=z), x.cov(fweights=y, aweights=z))",
        *(real(2, 5), integers(5, low=1), fixed(positive(5))),
    )
    yield Row("(x.histc(5), x.histc(4, -1, 1), x[0, :1].histc(3))", fixed(real(5, 9)))
    yield Row("(x.histc(3, 0, 3), x[:0].histc(2))", GAPS)
    source = "(x.bincount(), x.bincount(y, minlength=9), x[:0].bincount(minlength=2))"
    yield Row(source, integers(20), fixed(real(20)), replayable=False)


def scans():
    yield Row("(*x.cummax(1), *x.cummin(0), x.logcumsumexp(1), x.logcumsumexp(0))", real(3, 5))
    yield Row("(*x.cummax(1), *x.cummin(1))", TIES, smooth=False)
    yield Row("(*x.cummax(1), *x.cummin(1), *x.cummin(0), x.logcumsumexp(1))", GAPS)
    yield Row("(*x.cummax(1), *x.cummin(1), *y.cummin(0))", integers(2, 9, low=-4), flags(9))
    yield Row("x.logcumsumexp(0)", given([-math.inf, -math.inf, -900, -899, 0, 900, -900]))


def differences():
    for p in [2, 1, 0.5, 3, "math.inf"]:
        yield Row(f"lib.cdist(x, y, {p})", fixed(real(2, 3, 4)), fixed(real(5, 4)))
    yield Row(
        "lib.cdist(x, y + 5, compute_mode='use_mm_for_euclid_dist')", real(2, 3, 4), real(2, 4)
    )
    yield Row("lib.cdist(x, y, 3)", real(3, 2), real(4, 2), torch="(x[:, None] - y).norm(3, -1)")
    yield Row("(lib.cdist(x, x[:2]), lib.cdist(x[:0], x))", fixed(real(3, 0)))
    yield Row(
        "(x.dist(y), x.dist(y, 3), x.renorm(2, 0, 1.5), x.renorm(1, 1, 2))", real(3, 4), real(4)
    )
    yield Row(
        "(x.diff(), x.diff(2, 0), x.diff(prepend=x, append=y), x.diff(9))", real(3, 4), real(3, 1)
    )
    yield Row("(x.diff(), y.diff(2))", flags(9), integers(9))
    for name in ["trapezoid", "cumulative_trapezoid"]:
        source = (
            f"f = lib.{name}; (f(x), f(x, dx=0.5, dim=0), f(x, y), f(x.T, y, dim=0), f(x, x * x))"
        )
        yield Row(source, real(3, 5), real(5))
    yield Row("(*lib.gradient(x), *lib.gradient(x, spacing=[2, 0.5], edge_order=2))", real(3, 4))
    source = "f = lambda n: lib.gradient(x, spacing=[y], dim=[1], edge_order=n); (*f(1), *f(2))"
    yield Row(source, real(2, 5), RISING)


def searches():
    for right in [False, True]:
        source = f"(lib.searchsorted(x, y, {right=}), lib.bucketize(y, x[:4], {right=}))"
        yield Row(source, RISING, given([[-1, 0, 0.5, 1, 2.5], [4, 9, math.nan, math.inf, 2]]))
    yield Row(
        "lib.searchsorted(x, y, side='right', sorter=x.argsort(), out_int32=True)",
        *(integers(3, 13, high=9), integers(3, 7, low=-1, high=11)),
    )
    yield Row("(lib.searchsorted(x, 2), lib.bucketize(0.1, x), lib.searchsorted(x[:0], x))", RISING)
    yield Row(
        "(lib.isin(x, y), lib.isin(x, y[:0], invert=True), lib.isin(x, 3), lib.isin(2, y))",
        *(integers(4, 5, high=9), integers(2, 2, high=9)),
    )
    yield Row("lib.isin(x, x[:2, 1:].clone())", GAPS)
    for name in ["unique", "unique_consecutive"]:
        for dim in [None, 0, -1]:
            yield Row(f"x.{name}({ALL_PARTS}, {dim=})", integers(9, 3, high=2), replayable=False)
        source = f"(x.{name}(), *x[0, 0].{name}({ALL_PARTS}), *x[:0].{name}({ALL_PARTS}))"
        yield Row(source, GAPS, replayable=False)


ROWS = [*summaries(), *scans(), *differences(), *searches()]

ERRORS = [
    Error(ShapeError, "kthvalue: .*1 to 3.* 4", "x.kthvalue(4)", real(3)),
    Error(retape.IndexError, "median: .*no elements", "x.median(0)", real(0, 3)),
    Error(retape.ValueError, "quantile: q .*1.5", "x.quantile(1.5)", real(3)),
    Error(retape.ValueError, "'linear'.*'up'", "x.quantile(0.5, interpolation='up')", real(3)),
    Error(DtypeError, "quantile: .*int64", "x.quantile(0.5)", integers(3)),
    Error(ShapeError, r"cov: .*\(3,\).*\(2,\)", "x.cov(aweights=y)", real(3), positive(2)),
    Error(retape.ValueError, "cov: .*negative", "x.cov(aweights=-x)", positive(3)),
    Error(retape.ValueError, "histc: .*finite", "x.histc()", GAPS),
    Error(retape.ValueError, "bincount: .*negative", "(x - 9).bincount()", integers(3)),
    Error(ShapeError, r"cdist: .*\(2, 3\).*\(3, 2\)", "lib.cdist(x, x.T)", real(2, 3)),
    Error(ShapeError, r"trapezoid: .*\(2,\)", "lib.trapezoid(x, y)", real(3), real(2)),
    Error(ShapeError, "gradient: .*3 samples", "lib.gradient(x, edge_order=2)", real(2)),
    Error(ShapeError, r"searchsorted: .*\(2, 3\)", "lib.searchsorted(x, x.T)", real(2, 3)),
]
