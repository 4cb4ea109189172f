"""Subscripts, and ops that pick elements by index."""

from collections.abc import Callable
from functools import partial
from operator import setitem


def cases(lib, size: str) -> dict[str, Callable[[], object]]:
    side, width = (8, 8) if size == "small" else (1024, 64)
    x, y, target = (lib.randn(side, side) for _ in range(3))
    rows = lib.randint(0, side, (side,))
    first, second = (lib.randint(0, side, (side, side)) for _ in range(2))
    mask = x > 0
    weight = lib.randn(side, width, requires_grad=True)
    tokens = lib.randint(0, side, (side * side // width,))
    seed = lib.randn(len(tokens), width)
    functional = lib.nn.functional
    factors, bins = 1 + y / 100, first.flatten()
    edges = lib.randint(0, side, (2, len(tokens)))
    sparse = lib.sparse_coo_tensor(edges, lib.randn(len(tokens)), (side, side)).coalesce()
    nodes, receivers = weight.detach(), tokens[:, None].expand(-1, width)

    return {
        "x[1]": lambda: x[1],
        "x[:, 0:1]": lambda: x[:, 0:1],
        "x[1:, None, ..., -1]": lambda: x[1:, None, ..., -1],
        "x[list]": lambda: x[[0, 2, 1]],
        "x[rows]": lambda: x[rows],
        "x[:, columns]": lambda: x[:, rows],
        "x[rows, columns]": lambda: x[first, second],
        "x[mask]": lambda: x[mask],
        "x[1] = 0": lambda: setitem(target, 1, 0.0),
        "x[rows] = y": lambda: setitem(target, rows, y),
        "x[rows, columns] = y": lambda: setitem(target, (first, second), y),
        "x[mask] = 0": lambda: setitem(target, mask, 0.0),
        "gather along rows": lambda: x.gather(1, first),
        "gather along columns": lambda: x.gather(0, first),
        "index_select of rows": lambda: x.index_select(0, rows),
        "index_select of columns": lambda: x.index_select(1, rows),
        "scatter": lambda: x.scatter(1, first, y),
        "scatter_add along rows": lambda: x.scatter_add(1, first, y),
        "scatter_add along columns": lambda: x.scatter_add(0, first, y),
        **{
            f"scatter_reduce {how}": partial(x.scatter_reduce, 1, first, factors, how)
            for how in ["mean", "prod", "amax", "amin"]
        },
        "scatter_reduce amax of rows": lambda: nodes.scatter_reduce(0, receivers, seed, "amax"),
        "bincount": bins.bincount,
        "sparse @ dense": lambda: sparse @ nodes,
        "index_add": lambda: x.index_add(0, rows, y),
        "index_put, accumulating": lambda: x.index_put((first, second), y, accumulate=True),
        "nonzero": lambda: mask.nonzero(),
        "masked_select": lambda: x.masked_select(mask),
        "embedding": lambda: functional.embedding(tokens, weight),
        "gradient of embedding": lambda: lib.autograd.grad(
            functional.embedding(tokens, weight), weight, seed
        ),
        "one_hot": lambda: functional.one_hot(rows, side),
    }
