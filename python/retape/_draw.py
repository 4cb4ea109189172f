"""The tape as a picture."""

import importlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from retape._C import Tensor, internal
from retape.nn import Module

__all__ = ["Drawing", "draw"]


@dataclass(frozen=True, repr=False)
class Drawing:
    """A graph that a notebook shows as a picture. Its `source` is in Graphviz's DOT language."""

    source: str

    def svg(self) -> str:
        """The picture as SVG text. It needs Graphviz, and the Python package `graphviz`."""
        try:
            graphviz: Any = importlib.import_module("graphviz")
        except ImportError as error:
            raise ImportError("draw: a picture needs `pip install graphviz`") from error
        return str(graphviz.Source(self.source).pipe(format="svg", encoding="utf-8"))

    def _repr_svg_(self) -> str:
        return self.svg()

    def __repr__(self) -> str:
        return self.source


def draw(
    tensor: Tensor,
    names: Module | Mapping[str, Tensor] | Iterable[tuple[str, Tensor]] = (),
    *,
    max_ops: int = 300,
) -> Drawing:
    """The ops and leaves on the tape behind a tensor, such as a loss.

    `names` labels the leaves: a model, or tensors by name. The `max_ops` ops nearest to the tensor
    are shown, and the rest counted.
    """
    named = names.named_parameters() if isinstance(names, Module) else names
    return Drawing(internal.draw(tensor, dict(named), max_ops))
