"""A function as a list of ops, whose sizes may stay free."""

from collections.abc import Callable
from typing import Any, NamedTuple

from retape import _C
from retape._C import Tensor
from retape._draw import Drawing
from retape._infer import Spec
from retape._restore import modules_restored
from retape._tree import Outline, tensors_in

__all__ = ["Graph", "graph_of"]


class Step(NamedTuple):
    """One op of a graph: its name, its attributes, and the numbers of its inputs and outputs."""

    op: str
    attributes: dict[str, Any]
    inputs: tuple[int, ...]
    """Numbers of values, and -1 for an optional one that is absent."""
    outputs: tuple[int, ...]


class Graph:
    """What `graph_of` saw a function do. Values are numbered, the inputs first.

    A call applies the ops to tensors that fit the inputs' specs. That can be differentiated, mapped
    and compiled as any other function can.
    """

    def __init__(self, function: Callable[..., Any], *inputs: Spec | Tensor) -> None:
        for given in inputs:
            if not isinstance(given, Spec | Tensor):
                found = type(given).__name__
                raise TypeError(
                    f"graph_of: expected a Spec or a tensor for each input, not {found}"
                )

        def on_tensors(tensors: list[Tensor]) -> list[Tensor]:
            result = function(*tensors)
            self._result = Outline(result)
            return tensors_in(result)

        with modules_restored(function):
            self._graph = _C.Graph(on_tensors, [Spec(x.shape, x.dtype) for x in inputs])

    def __call__(self, *inputs: Tensor) -> Any:
        return self._result.fill(self._graph.run(inputs))

    @property
    def steps(self) -> list[Step]:
        """The ops, in the order in which they run."""
        return [Step(*step) for step in self._graph.steps()]

    @property
    def values(self) -> list[Spec]:
        """The shape and dtype of each numbered value."""
        return [Spec(*pair) for pair in self._graph.values()]

    @property
    def inputs(self) -> tuple[int, ...]:
        """The numbers of the values that the function takes."""
        return self._graph.inputs()

    @property
    def outputs(self) -> tuple[int, ...]:
        """The numbers of the values that the function returns."""
        return self._graph.outputs()

    @property
    def constants(self) -> dict[int, Tensor]:
        """The tensors that the function reached by itself. The graph follows their training."""
        return self._graph.constants()

    def draw(self) -> Drawing:
        """The graph as a picture, which a notebook shows."""
        return Drawing(self._graph.draw())

    def __repr__(self) -> str:
        return self._graph.text().rstrip()


def graph_of(function: Callable[..., Any], *inputs: Spec | Tensor) -> Graph:
    """Runs `function` as `infer` does, and notes its ops. A tensor stands for its shape and dtype.

    It raises if the function reads values, or if an op needs a size that is free.
    """
    return Graph(function, *inputs)
