"""Reductions, scans and sorting."""

from collections.abc import Callable
from functools import partial

ALONG_AN_AXIS = """sum mean prod var std amax max argmax logsumexp cumsum cumprod softmax
    log_softmax nansum median"""


def cases(lib, size: str) -> dict[str, Callable[[], object]]:
    side = 8 if size == "small" else 1024
    x, leaf = lib.randn(side, side), lib.randn(side, side, requires_grad=True)
    # Long products of these stay normal numbers, and the truths have no early answer.
    factors, truths, falsehoods = 1 + x / 100, x == x, x != x
    short = x[: side // 8]

    def along(name, axis):
        return partial(getattr(factors if "prod" in name else x, name), axis)

    def backward(function):
        return lambda: lib.autograd.grad(function(leaf).sum(), leaf)

    return {
        **{
            f"{name} along {label}": along(name, axis)
            for name in ALONG_AN_AXIS.split()
            for label, axis in [("rows", 1), ("columns", 0)]
        },
        **{f"{name} of all": getattr(x, name) for name in ["sum", "mean", "max", "var", "norm"]},
        "any": falsehoods.any,
        "all along rows": lambda: truths.all(1),
        "sum of bools": truths.sum,
        "norm along rows": lambda: x.norm(dim=1),
        "norm of order 1": lambda: x.norm(1, 1),
        "norm of order 3": lambda: x.norm(3, 1),
        "sort": short.sort,
        "argsort of all": short.flatten().argsort,
        "topk": lambda: x.topk(5),
        "mean and backward": backward(lambda t: t.mean()),
        "std and backward": backward(lambda t: t.std(1)),
        "norm and backward": backward(lambda t: t.norm(dim=1)),
        "logsumexp and backward": backward(lambda t: t.logsumexp(1)),
        "max and backward": backward(lambda t: t.max(1).values),
        "prod and backward": backward(lambda t: (1 + t / 100).prod(1)),
    }
