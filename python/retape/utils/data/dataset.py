"""Collections of examples."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from retape import errors
from retape._C import Generator, Tensor, internal

__all__ = ["ConcatDataset", "Dataset", "IterableDataset", "Subset", "TensorDataset", "random_split"]

_Example = TypeVar("_Example", covariant=True)


def examples_of(dataset: Any, indices: Any) -> Any:
    """The examples at these indices, through the dataset's `__getitems__` if it has that."""
    if get_all := getattr(dataset, "__getitems__", None):
        return get_all(indices)
    return [dataset[index] for index in indices]


class Dataset(Generic[_Example]):
    """The base of datasets, which define `__getitem__` and `__len__`. Any such object will do.

    If it defines `__getitems__`, a loader calls that with the indices of a whole batch.
    """

    def __getitem__(self, index: Any) -> _Example:
        raise NotImplementedError(f"{type(self).__name__}: it has no __getitem__ method")

    def __add__(self, other: Dataset[_Example]) -> ConcatDataset[_Example]:
        return ConcatDataset([self, other])


class IterableDataset(Dataset[_Example]):
    """A stream of examples. A subclass defines `__iter__`."""

    def __iter__(self) -> Iterator[_Example]:
        raise NotImplementedError(f"{type(self).__name__}: it has no __iter__ method")


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """A dataset whose example i is the tuple of row i of each tensor."""

    def __init__(self, *tensors: Tensor) -> None:
        if not tensors or not all(isinstance(tensor, Tensor) for tensor in tensors):
            raise TypeError("TensorDataset: it takes one or more tensors. from_numpy makes them.")
        if any(not tensor.ndim or len(tensor) != len(tensors[0]) for tensor in tensors):
            raise errors.ShapeError(
                "TensorDataset: the first axis counts the examples, and must agree, but the "
                f"tensors are {[tuple(tensor.shape) for tensor in tensors]}"
            )
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple(tensor[index] for tensor in self.tensors)

    def __len__(self) -> int:
        return len(self.tensors[0])


class Subset(Dataset[_Example]):
    """The examples of another dataset that `indices` names."""

    def __init__(self, dataset: Dataset[_Example], indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, index: Any) -> _Example:
        if isinstance(index, list):
            return self.dataset[[self.indices[i] for i in index]]
        return self.dataset[self.indices[index]]

    def __getitems__(self, indices: Sequence[int]) -> Any:
        if type(self).__getitem__ is Subset.__getitem__:
            return examples_of(self.dataset, [self.indices[i] for i in indices])
        return [self[i] for i in indices]

    def __len__(self) -> int:
        return len(self.indices)


class ConcatDataset(Dataset[_Example]):
    """The examples of several datasets, one dataset after another."""

    def __init__(self, datasets: Iterable[Dataset[_Example]]) -> None:
        self.datasets: list[Any] = list(datasets)
        self.cumulative_sizes = list(itertools.accumulate(map(len, self.datasets)))

    def __getitem__(self, index: int) -> _Example:
        index = range(len(self))[index]
        part = bisect.bisect_right(self.cumulative_sizes, index)
        start = self.cumulative_sizes[part - 1] if part else 0
        return self.datasets[part][index - start]  # type: ignore[no-any-return]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1] if self.datasets else 0


def random_split(
    dataset: Any, lengths: Sequence[float], generator: Generator | None = None
) -> list[Subset[Any]]:
    """Splits the examples into random subsets, by counts or by fractions that add up to 1."""
    pieces = internal.split_indices(len(dataset), list(lengths), generator)
    return [Subset(dataset, indices.tolist()) for indices in pieces]
