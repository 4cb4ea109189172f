"""Elementwise functions, reductions and products."""

import functools
import math

import numpy as np

from numpy_reference.tensors import FUNCTIONS, Unsupported, define, floating, result_type


def wide(x):
    return x.astype("float64") if x.dtype.kind == "f" else x


def elementwise(formula, typing=lambda dtype: dtype):
    """It computes floating values in float64, and rounds once."""

    def apply(*operands):
        dtype = typing(result_type(*operands))
        found = np.asarray(formula(*(wide(np.asarray(x).astype(dtype)) for x in operands)))
        return found if found.dtype.kind == "b" else found.astype(dtype)

    return apply


erf = np.vectorize(math.erf, otypes=[float])
erfc = np.vectorize(math.erfc, otypes=[float])


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


TO_FLOATING = "exp exp2 expm1 log log1p log2 log10 sqrt sin cos tan sinh cosh tanh sinc i0"
TO_FLOATING += " deg2rad rad2deg hypot logaddexp copysign"
SAME_DTYPE = "abs square floor ceil trunc maximum minimum fmax fmin fmod remainder floor_divide"
SAME_DTYPE += " positive isnan isinf isfinite logical_and logical_or logical_xor logical_not"
SAME_DTYPE += " bitwise_and bitwise_or bitwise_xor bitwise_not"
INVERSES = ["sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh"]

for name, formula in {
    **{name: getattr(np, name) for name in TO_FLOATING.split()},
    **{f"a{name}": getattr(np, f"arc{name}") for name in INVERSES},
    **{"erf": erf, "erfc": erfc, "sigmoid": sigmoid},
    "reciprocal": lambda x: 1 / x,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "frac": lambda x: x - np.trunc(x),
    "xlogy": lambda x, y: np.where((x == 0) & ~np.isnan(y), 0, x * np.log(y)),
}.items():
    FUNCTIONS[name] = elementwise(formula, floating)

for name, formula in {
    **{name: getattr(np, name) for name in SAME_DTYPE.split()},
    **{"neg": np.negative, "mul": np.multiply, "pow": np.power},
    **{"clamp_min": np.maximum, "clamp_max": np.minimum},
    **{"eq": np.equal, "lt": np.less, "le": np.less_equal},
    **{"ne": np.not_equal, "gt": np.greater, "ge": np.greater_equal},
    "sign": lambda x: (x > 0) * 1 - (x < 0),
    "relu": lambda x: np.maximum(x, 0),
    "lerp": lambda x, y, weight: x + weight * (y - x),
}.items():
    FUNCTIONS[name] = elementwise(formula)


@define
def add(x, other, *, alpha=1):
    return elementwise(lambda a, b: a + b * alpha)(x, other)


@define
def sub(x, other, *, alpha=1):
    return elementwise(lambda a, b: a - b * alpha)(x, other)


@define
def div(x, y, *, rounding_mode=None):
    if rounding_mode is None:
        return elementwise(np.divide, floating)(x, y)
    if rounding_mode == "floor":
        return elementwise(np.floor_divide)(x, y)
    return np.trunc(div(x, y)).astype(result_type(x, y))


@define
def clamp(x, min=None, max=None):
    x = x if min is None else FUNCTIONS["maximum"](x, min)
    return x if max is None else FUNCTIONS["minimum"](x, max)


@define
def where(condition, x, y):
    return np.where(condition, x, y).astype(result_type(x, y))


FUNCTIONS |= {
    "clip": clamp,
    "round": lambda x, decimals=0: np.round(x, decimals),
    "nan_to_num": lambda x, nan=0, posinf=None, neginf=None: np.nan_to_num(
        x, True, nan or 0, posinf, neginf
    ),
    "addcmul": lambda x, y, z, value=1: x + value * y * z,
    "addcdiv": lambda x, y, z, value=1: x + value * y / z,
    "masked_fill": lambda x, mask, value: np.where(mask, value, x).astype(x.dtype),
}


def axes_of(x, dim):
    """A scalar takes the axis 0 or -1, as if it had one."""
    return None if x.ndim == 0 or dim is None else tuple(dim) if np.ndim(dim) else dim


def summed(dtype):
    return dtype if dtype.kind == "f" else np.dtype("int64")


def reduction(fold, typing=lambda dtype: dtype):
    def apply(x, dim=None, keepdim=False, *, dtype=None, axis=None, keepdims=False):
        x = x.astype(dtype or x.dtype)
        axes = axes_of(x, axis if dim is None else dim)
        found = fold(wide(x), axis=axes, keepdims=keepdim or keepdims)
        return np.asarray(found).astype(dtype or typing(x.dtype))

    return apply


def scan(along, typing):
    def apply(x, dim, dtype=None):
        x = x.astype(dtype or typing(x.dtype))
        return along(np.atleast_1d(wide(x)), dim).reshape(x.shape).astype(x.dtype)

    return apply


def logsumexp(x, axis, keepdims):
    return np.logaddexp.reduce(x.astype(float), axis, keepdims=keepdims)


def log_softmax(x, axis):
    shifted = x - x.max(axis, keepdims=True, initial=-np.inf)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def truth(dtype):
    return dtype if dtype == "uint8" else bool


def extreme(name):
    def apply(x, dim=None, keepdim=False):
        if isinstance(dim, np.ndarray):
            return FUNCTIONS[f"{name}imum"](x, dim)
        values = FUNCTIONS[f"a{name}"](x, dim, keepdim)
        return values if dim is None else (values, FUNCTIONS[f"arg{name}"](x, dim, keepdim))

    return apply


@define
def var(x, dim=None, unbiased=True, keepdim=False, *, correction=None):
    if isinstance(dim, bool):
        dim, unbiased = None, dim
    ddof = unbiased if correction is None else correction
    return reduction(lambda x, **axes: np.var(x, ddof=ddof, **axes))(x, dim, keepdim)


def vector_norm(x, ord=2, dim=None, keepdim=False):
    def fold(x, **axes):
        if math.isinf(ord):
            return (np.max if ord > 0 else np.min)(abs(x), **axes)
        return np.sum(x != 0, **axes) if ord == 0 else np.sum(abs(x) ** ord, **axes) ** (1 / ord)

    return reduction(fold)(x, dim, keepdim)


@define
def norm(x, p=2, dim=None, keepdim=False):
    return vector_norm(x, 2 if p == "fro" else p, dim, keepdim)


@define
def sort(x, dim=-1, descending=False, stable=False):
    lanes = np.atleast_1d(x)
    if descending:  # Equal elements keep their order.
        order = lanes.shape[dim] - 1 - np.flip(np.flip(lanes, dim).argsort(dim, "stable"), dim)
    else:
        order = lanes.argsort(dim, "stable")
    return np.take_along_axis(lanes, order, dim).reshape(x.shape), order.reshape(x.shape)


@define
def topk(x, k, dim=-1, largest=True):
    return [part.take(range(k), dim) if x.ndim else part for part in sort(x, dim, largest)]


@define
def sum_to_size(x, *size):
    size = np.ravel(size)
    x = wide(x).sum(tuple(range(x.ndim - len(size)))).astype(x.dtype)
    return FUNCTIONS["sum"](x, np.flatnonzero(size == 1), True)


FUNCTIONS |= {
    **{name: reduction(getattr(np, name), summed) for name in ["sum", "prod", "nansum"]},
    **{name: reduction(getattr(np, name)) for name in ["mean", "nanmean", "amax", "amin"]},
    **{name: reduction(getattr(np, name), truth) for name in ["any", "all"]},
    **{name: reduction(getattr(np, name), lambda _: "int64") for name in ["argmax", "argmin"]},
    **{name: scan(getattr(np, name), summed) for name in ["cumsum", "cumprod"]},
    **{name: extreme(name) for name in ["max", "min"]},
    "logsumexp": reduction(logsumexp, floating),
    "logcumsumexp": scan(np.logaddexp.accumulate, floating),
    "log_softmax": scan(log_softmax, floating),
    "softmax": scan(lambda x, axis: np.exp(log_softmax(x, axis)), floating),
    "std": functools.wraps(var)(lambda *args, **options: np.sqrt(var(*args, **options))),
    "argsort": lambda x, dim=-1, descending=False: sort(x, dim, descending)[1],
}


@define
def einsum(equation, *operands):
    equation = equation.replace(" ", "")
    operands = operands[0] if isinstance(operands[0], list) else operands
    if "..." in equation and "..." not in equation.partition("->")[2] and "->" in equation:
        raise Unsupported("a sum over an ellipsis")
    contract = functools.partial(np.einsum, equation)
    found = contract(*operands) if len(operands) == 1 else elementwise(contract)(*operands)
    return np.asarray(found)[...]  # PyTorch's ends in a view too.


@define
def matmul(a, b, *, transpose_a=False, transpose_b=False):
    return elementwise(np.matmul)(a.mT if transpose_a else a, b.mT if transpose_b else b)


@define
def batch_matmul(a, b, bias=None, *, transpose_a=False, transpose_b=True):
    product = matmul(a, b, transpose_a=transpose_a, transpose_b=transpose_b)
    return product if bias is None else product + bias


@define
def addmm(x, a, b, *, beta=1, alpha=1):
    return alpha * matmul(a, b) + (beta * x if beta else 0)


FUNCTIONS |= {
    **dict.fromkeys(["mm", "bmm", "mv", "dot"], matmul),
    **{name: elementwise(getattr(np, name)) for name in ["outer", "inner", "kron"]},
    **dict.fromkeys(["addmv", "baddbmm"], addmm),
    "linear": lambda x, weight, bias=None: batch_matmul(x, weight, bias),
    "dense": lambda x, weight, bias=None, units=None: batch_matmul(x, weight, bias),
}
