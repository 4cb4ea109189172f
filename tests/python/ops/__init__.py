"""The op table: a file for each family, with a list `ROWS` and a list `ERRORS`.

A row is a Python expression over the tensors x, y, z and w, with the inputs that it runs on:

    Row("lib.exp(x)", real(2, 3))

`lib` is retape, torch or numpy_reference, and `F` its nn.functional. Statements may come first,
each ended by ";". `test_ops.py` runs each row against those two references and finite differences,
compiled, under the transforms and under infer.
"""

import importlib
import math
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Input:
    label: str
    draw: Callable[[np.random.Generator], np.ndarray]
    differentiable: bool = False


def real(*shape):
    return Input(f"real{shape}", lambda rng: rng.standard_normal(shape), True)


def between(low, high, *shape):
    return Input(f"between{shape}", lambda rng: rng.uniform(low, high, shape), True)


def positive(*shape):
    return between(0.5, 2, *shape)


def integers(*shape, low=0, high=5, dtype="int64"):
    return Input(f"{dtype}{shape}", lambda rng: rng.integers(low, high, shape).astype(dtype))


def flags(*shape):
    return integers(*shape, high=2, dtype="bool")


def given(values, dtype="float64"):
    """Exactly these values, off the tape."""
    return Input(f"{dtype}{np.shape(values)}", lambda rng: np.array(values, dtype))


def exactly(values):
    """Exactly these values, on the tape."""
    return Input(f"exactly{np.shape(values)}", lambda rng: np.array(values, "float64"), True)


def shuffled(*shape):
    """Each row along the last axis is a permutation."""
    order = np.broadcast_to(np.arange(shape[-1]), shape)
    return Input(f"shuffled{shape}", lambda rng: rng.permuted(order, axis=-1))


def fixed(spec):
    """The same input, off the tape."""
    return Input(spec.label, spec.draw)


SPECIAL = given([0.0, -0.0, 1.0, -1.0, 1e-30, 300.0, -300.0, math.inf, -math.inf, math.nan])


class Row:
    """`torch` is the expression for PyTorch, where its API is another. `smooth=False` leaves out
    finite differences. `replayable=False` says that the row needs values, and so raises under
    compile and infer. `orders=1` says that PyTorch has no second derivative to compare with."""

    def __init__(self, source, *inputs, torch=None, smooth=True, replayable=True, orders=2):
        self.source, self.inputs, self.torch = source, inputs, torch or source
        self.smooth, self.replayable, self.orders = smooth, replayable, orders

    def __str__(self):
        return " ".join([self.source, *(spec.label for spec in self.inputs)])

    def function(self, lib):
        *statements, result = (self.torch if lib.__name__ == "torch" else self.source).split("; ")
        lines = [f"def row({', '.join('xyzw'[: len(self.inputs)])}):", *statements]
        scope = {"lib": lib, "F": lib.nn.functional, "np": np, "math": math}
        exec("\n    ".join([*lines, f"return {result}"]), scope)
        return scope["row"]

    def tensors(self, lib, dtype="float64", requires_grad=False, seed=0):
        rng = np.random.default_rng(seed)
        tensors = []
        for spec in self.inputs:
            array = np.array(spec.draw(rng))
            tensor = lib.from_numpy(array.astype(dtype) if array.dtype == "float64" else array)
            tensors.append(tensor.requires_grad_(requires_grad and spec.differentiable))
        return tensors


class Error(Row):
    """It raises `kind`, with a message that matches `pattern`. PyTorch raises too, and whoever
    catches its exception catches ours, unless `torch` is False."""

    def __init__(self, kind, pattern, source, *inputs, torch=True):
        super().__init__(source, *inputs)
        self.kind, self.pattern, self.torch_raises = kind, pattern, torch


def collect(name):
    families = [module.name for module in pkgutil.iter_modules(__path__)]
    return [row for f in families for row in getattr(importlib.import_module(f"ops.{f}"), name)]
