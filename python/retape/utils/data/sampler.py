"""The order in which a loader takes examples."""

import itertools
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any, Generic, TypeVar

from retape import _types, errors
from retape._C import Generator, Tensor, functions

__all__ = [
    "BatchSampler",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "SubsetRandomSampler",
    "WeightedRandomSampler",
]

_Index = TypeVar("_Index", covariant=True)


def check_positive(what: str, count: object) -> None:
    if isinstance(count, bool) or not hasattr(count, "__index__") or count.__index__() <= 0:
        raise errors.ValueError(f"{what} must be a positive integer, but it is {count!r}")


def batched(items: Iterable[Any], size: int, drop_last: bool) -> Iterator[list[Any]]:
    rest = iter(items)
    while (batch := list(itertools.islice(rest, size))) and (len(batch) == size or not drop_last):
        yield batch


def batch_count(examples: int, size: int, drop_last: bool) -> int:
    return examples // size if drop_last else -(-examples // size)


class Sampler(Generic[_Index]):
    """A subclass defines `__iter__`, and `__len__` if it ends. A loader takes any iterable."""

    def __iter__(self) -> Iterator[_Index]:
        raise NotImplementedError(f"{type(self).__name__}: it has no __iter__ method")


class SequentialSampler(Sampler[int]):
    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """Without `replacement`, it repeats no example until all have come."""

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Generator | None = None,
    ) -> None:
        self.data_source, self.replacement, self.generator = data_source, replacement, generator
        self._num_samples = num_samples
        check_positive("RandomSampler: the number of examples", len(data_source))
        check_positive("RandomSampler: num_samples", self.num_samples)

    @property
    def num_samples(self) -> int:
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        size = len(self.data_source)
        for start in range(0, self.num_samples, size):
            if self.replacement:
                order = functions.randint(size, (size,), generator=self.generator)
            else:
                order = functions.randperm(size, generator=self.generator)
            yield from order[: self.num_samples - start].tolist()

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(Sampler[int]):
    """The given indices, in random order."""

    def __init__(self, indices: Sequence[int], generator: Generator | None = None) -> None:
        self.indices, self.generator = indices, generator

    def __iter__(self) -> Iterator[int]:
        order = functions.randperm(len(self), generator=self.generator)
        return (self.indices[position] for position in order.tolist())

    def __len__(self) -> int:
        return len(self.indices)


class WeightedRandomSampler(Sampler[int]):
    """Indices drawn in proportion to `weights`."""

    def __init__(
        self,
        weights: Sequence[float] | Tensor,
        num_samples: int,
        replacement: bool = True,
        generator: Generator | None = None,
    ) -> None:
        check_positive("WeightedRandomSampler: num_samples", num_samples)
        self.weights = functions.as_tensor(weights, dtype=_types.float64)
        if self.weights.ndim != 1:
            shape = tuple(self.weights.shape)
            raise errors.ShapeError(f"WeightedRandomSampler: the weights {shape} are no vector")
        self.num_samples, self.replacement, self.generator = num_samples, replacement, generator

    def __iter__(self) -> Iterator[int]:
        draws = self.weights.multinomial(len(self), self.replacement, generator=self.generator)
        return map(int, draws.tolist())

    def __len__(self) -> int:
        return self.num_samples


class BatchSampler(Sampler[list[int]]):
    """Another sampler's indices, in lists."""

    def __init__(self, sampler: Any, batch_size: int, drop_last: bool) -> None:
        check_positive("BatchSampler: batch_size", batch_size)
        self.sampler, self.batch_size, self.drop_last = sampler, batch_size, drop_last

    def __iter__(self) -> Iterator[list[int]]:
        return batched(self.sampler, self.batch_size, self.drop_last)

    def __len__(self) -> int:
        return batch_count(len(self.sampler), self.batch_size, self.drop_last)
