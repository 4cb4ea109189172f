"""Tensors inside nested tuples, lists and dicts."""

import copy
from collections.abc import Callable, Iterable
from typing import Any

from retape import errors
from retape._C import Tensor


def _map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    if isinstance(tree, dict):
        # Its constructor might take something else than pairs, as Counter's and defaultdict's do.
        mapped = {} if type(tree) is dict else copy.copy(tree)
        for key, value in tree.items():
            mapped[key] = _map_leaves(function, value)
        return mapped
    if isinstance(tree, tuple | list):
        items = [_map_leaves(function, item) for item in tree]
        return getattr(tree, "_make", type(tree))(items)
    return function(tree)


class Outline:
    """A tree with holes where its tensors were."""

    _HOLE = object()

    def __init__(self, tree: Any) -> None:
        self._tree = _map_leaves(lambda x: self._HOLE if isinstance(x, Tensor) else x, tree)

    def fill(self, values: Iterable[Any]) -> Any:
        """The tree with the next of `values` in each hole."""
        rest = iter(values)
        return _map_leaves(lambda x: next(rest) if x is self._HOLE else x, self._tree)


def map_tensors(function: Callable[[Tensor], Any], tree: Any) -> Any:
    """The same nest of containers, with `function` applied to each tensor."""
    return _map_leaves(lambda x: function(x) if isinstance(x, Tensor) else x, tree)


def tensors_in(tree: Any) -> list[Tensor]:
    """The tensors of a nest of containers, in order."""
    leaves: list[Any] = []
    _map_leaves(leaves.append, tree)
    return [leaf for leaf in leaves if isinstance(leaf, Tensor)]


def for_each_tensor(prefix: Any, tree: Any, what: str) -> list[Any]:
    """For each tensor of the tree, the leaf of `prefix` that stands at its place or above it."""
    if isinstance(prefix, dict) and isinstance(tree, dict) and prefix.keys() == tree.keys():
        return [leaf for key in tree for leaf in for_each_tensor(prefix[key], tree[key], what)]
    if not isinstance(prefix, dict | tuple | list):
        return [prefix] * len(tensors_in(tree))
    if isinstance(prefix, dict) or not isinstance(tree, tuple | list) or len(prefix) != len(tree):
        found = f"{len(tree)} items" if isinstance(tree, dict | tuple | list) else "one item"
        raise errors.ValueError(f"{what} is {prefix}, which doesn't match {found}")
    pairs = zip(prefix, tree, strict=True)
    return [leaf for part, subtree in pairs for leaf in for_each_tensor(part, subtree, what)]


class OverTensors:
    """`function(*tree)` as a function from the tree's tensors to those in its result."""

    result: Outline  # Of the latest call.

    def __init__(self, function: Callable[..., Any], tree: tuple[Any, ...]) -> None:
        self._function = function
        self.arguments = Outline(tree)

    def __call__(self, tensors: Iterable[Tensor]) -> list[Tensor]:
        result = self._function(*self.arguments.fill(tensors))
        self.result = Outline(result)
        return tensors_in(result)
