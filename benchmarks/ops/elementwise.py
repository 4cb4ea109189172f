"""Elementwise ops, activations and random draws."""

from collections.abc import Callable
from functools import partial
from typing import Any

Cases = dict[str, Callable[[], object]]

SHAPES = {"small": (8, 8), "large": (1024, 1024)}

ON_ANY = """neg abs sign square exp exp2 expm1 sin cos tan atan sinh cosh tanh sigmoid relu erf
    floor ceil round trunc isnan isinf isfinite nan_to_num logical_not"""
ON_FRACTIONS = "sqrt rsqrt reciprocal log log1p log2 log10 asin acos lgamma digamma bernoulli"
ON_PAIRS = "add sub mul div pow maximum minimum atan2 remainder floor_divide eq lt gt isclose equal"
ACTIVATIONS = """relu tanh leaky_relu elu gelu silu softplus logsigmoid hardtanh hardsigmoid
    hardswish mish selu celu softsign hardshrink softshrink"""


def activations(lib: Any, shape: tuple[int, int]) -> Cases:
    F = lib.nn.functional
    x, leaf, gradient = lib.randn(shape), lib.randn(shape).requires_grad_(), lib.randn(shape)
    functions = {name: getattr(F, name) for name in ACTIVATIONS.split()}
    functions["gelu tanh"] = partial(F.gelu, approximate="tanh")
    functions["prelu"] = partial(F.prelu, weight=lib.rand(1))

    def backward(function: Callable[[Any], Any]) -> object:
        return lib.autograd.grad(function(leaf), leaf, gradient)

    return {
        **{name: partial(f, x) for name, f in functions.items()},
        **{f"{name} and backward": partial(backward, f) for name, f in functions.items()},
    }


def cases(lib: Any, size: str) -> Cases:
    shape = SHAPES[size]
    x, y, p, target = lib.randn(shape), lib.randn(shape), lib.rand(shape), lib.randn(shape)
    mask, other_mask, counts = x > 0, y > 0, lib.randint(1, 99, shape)
    return {
        **{name: partial(getattr(lib, name), x) for name in ON_ANY.split()},
        **{name: partial(getattr(lib, name), p) for name in ON_FRACTIONS.split()},
        **{name: partial(getattr(lib, name), p, y) for name in ON_PAIRS.split()},
        **activations(lib, shape),
        "add a number": lambda: x + 2,
        "add with alpha": lambda: x.add(y, alpha=0.1),
        "pow 2": lambda: x**2,
        "pow 3": lambda: x**3,
        "addcmul": lambda: x.addcmul(y, p, value=0.1),
        "lerp": lambda: x.lerp(y, 0.1),
        "clamp": lambda: x.clamp(-1, 1),
        "where": lambda: lib.where(mask, x, y),
        "masked_fill": lambda: x.masked_fill(mask, 0),
        "and": lambda: mask & other_mask,
        "not": lambda: ~mask,
        "logical_and": lambda: x.logical_and(y),
        "integer remainder": lambda: counts % counts,
        "to float64": x.double,
        "add_ with alpha": lambda: target.add_(y, alpha=0.1),
        "addcdiv_": lambda: target.addcdiv_(y, x, value=0.1),
        "clamp_": lambda: target.clamp_(-1, 1),
        "relu_": target.relu_,
        "rand": lambda: lib.rand(shape),
        "randn": lambda: lib.randn(shape),
        "randint_like": lambda: lib.randint_like(x, 10),
        "normal": lambda: lib.normal(x, p),
        "uniform_": target.uniform_,
        "bernoulli_": lambda: target.bernoulli_(0.3),
        "multinomial": lambda: p.multinomial(4),
        "multinomial with replacement": lambda: p.multinomial(64, True),
    }
