"""A table of a model's layers, found without running a kernel."""

import itertools
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from retape import _types
from retape._C import Tensor
from retape._infer import Spec, _tensors_in, infer
from retape.nn import LazyLinear, Module

__all__ = ["Summary", "summary"]


class Row(NamedTuple):
    """One call of a module."""

    name: str
    kind: str
    depth: int
    outputs: list[Spec]
    parameters: int
    """Those of its submodules too."""


def _shape_text(spec: Spec) -> str:
    if spec.shape is None:
        return "(...)"
    return "(" + ", ".join("?" if size is None else str(size) for size in spec.shape) + ")"


@dataclass(frozen=True, repr=False)
class Summary:
    """What `summary` found. It prints as a table, in a terminal and in a notebook."""

    rows: list[Row]
    parameters: int
    """The number of elements. A tied parameter counts once."""
    trainable_parameters: int

    def _cells(self) -> list[tuple[str, str, str, str]]:
        cells = [("layer", "type", "output", "parameters")]
        for name, kind, depth, outputs, count in self.rows:
            shapes = ", ".join(map(_shape_text, outputs))
            cells.append(("  " * depth + name, kind, shapes, f"{count:,}"))
        return cells

    def _totals(self) -> str:
        return f"{self.parameters:,} parameters, {self.trainable_parameters:,} of them trainable"

    def __repr__(self) -> str:
        cells = self._cells()
        a, b, c, d = (max(map(len, column)) for column in zip(*cells, strict=True))
        lines = [f"{row[0]:{a}}  {row[1]:{b}}  {row[2]:{c}}  {row[3]:>{d}}" for row in cells]
        return "\n".join([*lines, self._totals()])

    def _repr_html_(self) -> str:
        import html  # Only a notebook needs it, and it is slow to import.

        def line(tag: str, row: Iterable[str]) -> str:
            cells = (
                f'<{tag} style="white-space: pre; text-align: {side}">{html.escape(text)}</{tag}>'
                for text, side in zip(row, ("left", "left", "left", "right"), strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        head, *body = self._cells()
        rows = "".join([line("th", head), *(line("td", row) for row in body)])
        return f"<table>{rows}</table><p>{self._totals()}</p>"


@dataclass
class _Call:
    module: Module
    depth: int
    outputs: list[Tensor] = field(default_factory=list)


class _Watcher:
    """The hooks that note each call of a module."""

    def __init__(self) -> None:
        self.calls: list[_Call] = []
        self._open: list[_Call] = []
        self._lazy_sizes: dict[int, int] = {}

    def enter(self, module: Module, args: tuple[Any, ...]) -> None:
        self._open.append(_Call(module, len(self._open)))
        self.calls.append(self._open[-1])
        if isinstance(module, LazyLinear) and args and isinstance(args[0].shape[-1], int):
            self._lazy_sizes[id(module.weight)] = module.out_features * args[0].shape[-1]

    def leave(self, module: Module, args: tuple[Any, ...], output: object) -> None:
        self._open.pop().outputs.extend(_tensors_in(output))

    def count(self, parameters: Iterable[Tensor]) -> int:
        return sum(self._lazy_sizes.get(id(tensor), tensor.numel()) for tensor in parameters)


def summary(
    model: Module,
    input_shape: Sequence[int | str | None] | Spec,
    *more_shapes: Sequence[int | str | None] | Spec,
    dtype: _types.dtype = _types.float32,
) -> Summary:
    """Each layer that the model calls, with the shapes that it gives and its number of parameters.

    There is a shape or a `Spec` for each input, such as `("batch", 784)`: a name or None stands for
    an unknown size. It goes through `infer`, so no kernel runs and the model stays as it is.
    """
    shapes = (input_shape, *more_shapes)
    specs = [shape if isinstance(shape, Spec) else Spec(shape, dtype) for shape in shapes]
    names = {id(module): name or "(model)" for name, module in model.named_modules()}
    watcher = _Watcher()

    def every_output(*inputs: Tensor) -> list[list[Tensor]]:
        model(*inputs)
        return [call.outputs for call in watcher.calls]

    with ExitStack() as hooks:
        for module in model.modules():
            hooks.enter_context(module.register_forward_pre_hook(watcher.enter))
            hooks.enter_context(module.register_forward_hook(watcher.leave))
        outputs = iter(infer(every_output, *specs).outputs)

    rows = [
        Row(
            names[id(call.module)],
            type(call.module).__name__,
            call.depth,
            list(itertools.islice(outputs, len(call.outputs))),
            watcher.count(call.module.parameters()),
        )
        for call in watcher.calls
    ]
    trainable = (parameter for parameter in model.parameters() if parameter.requires_grad)
    return Summary(rows, watcher.count(model.parameters()), watcher.count(trainable))
