"""Shapes and dtypes without data, where sizes may be unknown."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from retape import _types
from retape._C import Tensor, internal
from retape._restore import modules_restored

__all__ = ["Inferred", "Spec", "infer"]


@dataclass(frozen=True, init=False)
class Spec:
    """What is known about a tensor: `Spec(("batch", 784))`.

    A size is a number, a name that stands for the same unknown wherever it appears, or None.
    `Spec(None)` leaves the rank open too.
    """

    shape: tuple[int | str | None, ...] | None
    dtype: _types.dtype

    def __init__(
        self, shape: Iterable[int | str | None] | None, dtype: _types.dtype = _types.float32
    ) -> None:
        if isinstance(shape, str):
            raise TypeError(f"Spec: the shape must be a sequence of sizes, such as ({shape!r},)")
        object.__setattr__(self, "shape", None if shape is None else tuple(shape))
        object.__setattr__(self, "dtype", dtype)


class Inferred(NamedTuple):
    """What `infer` found: the inputs' specs, refined by what the ops require, and the outputs'."""

    inputs: list[Spec]
    """As given, and refined by what the ops require of them."""
    outputs: list[Spec]


def _tensors_in(tree: object) -> Iterator[Tensor]:
    if isinstance(tree, Tensor):
        yield tree
    elif isinstance(tree, tuple | list | Mapping):
        for part in tree.values() if isinstance(tree, Mapping) else tree:
            yield from _tensors_in(part)


def infer(function: Callable[..., Any], *specs: Spec) -> Inferred:
    """Runs the shape rules of `function` alone: no kernel runs, and no tensor or module changes.

    The function can pass an unknown size on, as in `x.view(x.size(0), -1)`, but not branch on it.
    """
    for spec in specs:
        if not isinstance(spec, Spec):
            raise TypeError(f"infer: expected a Spec for each input, not {type(spec).__name__}")

    def on_tensors(inputs: Sequence[Tensor]) -> list[Tensor]:
        return list(_tensors_in(function(*inputs)))

    with modules_restored(function):
        inputs, outputs = internal.infer(on_tensors, specs)
    return Inferred([Spec(*pair) for pair in inputs], [Spec(*pair) for pair in outputs])
