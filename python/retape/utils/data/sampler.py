"""The order in which a loader takes examples."""

import itertools
from collections.abc import Callable, Iterator, Sequence, Sized
from typing import Any, Generic, TypeVar

from retape import _types, errors
from retape._C import Generator, Tensor, functions
from retape.utils.data._generators import draw_seed

__all__ = [
    "BatchSampler",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "SubsetRandomSampler",
    "WeightedRandomSampler",
]

_Index = TypeVar("_Index", covariant=True)

#: The most indices that are drawn with replacement at once.
_MOST_DRAWS = 2**20


def check_positive(what: str, count: object) -> None:
    """Raises a ValueError that opens with `what`, unless `count` is a positive integer."""
    if isinstance(count, bool) or not hasattr(count, "__index__") or count.__index__() <= 0:
        raise errors.ValueError(f"{what} must be a positive integer, but it is {count!r}")


def batch_count(examples: int, size: int, drop_last: bool) -> int:
    """The number of batches of `size` that so many examples make."""
    return examples // size if drop_last else -(-examples // size)


def integers_in(order: Tensor) -> Iterator[int]:
    """The elements of a vector as Python's integers, converted a part at a time."""
    return itertools.chain.from_iterable(part.tolist() for part in order.split(2**16))


def order_drawer(sampler: Any) -> Callable[[], Tensor | None] | None:
    """The sampler's `_whole_order`, unless a subclass has an `__iter__` of its own.

    That method gives all indices of a pass, or None if they are too many to hold.
    """
    owner = next((kind for kind in type(sampler).__mro__ if "__iter__" in vars(kind)), object)
    return sampler._whole_order if "_whole_order" in vars(owner) else None


def _in_parts(
    draw: Callable[[int, Generator], Tensor], count: int, most: int, generator: Generator | None
) -> Iterator[int]:
    """The parts come from a generator of their own, so that draws between them change nothing."""
    own = Generator().manual_seed(draw_seed(generator))
    for start in range(0, count, most):
        yield from integers_in(draw(min(most, count - start), own))


class Sampler(Generic[_Index]):
    """The base of samplers, which define `__iter__`, and `__len__` if they end."""

    def __iter__(self) -> Iterator[_Index]:
        raise NotImplementedError(f"{type(self).__name__}: it has no __iter__ method")


class SequentialSampler(Sampler[int]):
    """The indices of a dataset in order, from 0."""

    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """Random indices of a dataset. Without `replacement`, none repeats until all have come."""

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
        """The number of indices in a pass, by default the dataset's length."""
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def _most(self) -> int:
        return _MOST_DRAWS if self.replacement else len(self.data_source)

    def _draw(self, count: int, generator: Generator | None) -> Tensor:
        if self.replacement:
            return functions.randint(len(self.data_source), (count,), generator=generator)
        return functions.randperm(len(self.data_source), generator=generator)[:count]

    def _whole_order(self) -> Tensor | None:
        count = self.num_samples
        return self._draw(count, self.generator) if count <= self._most() else None

    def __iter__(self) -> Iterator[int]:
        if (order := self._whole_order()) is not None:
            yield from integers_in(order)
        else:
            yield from _in_parts(self._draw, self.num_samples, self._most(), self.generator)

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(Sampler[int]):
    """The given indices, in random order."""

    def __init__(self, indices: Sequence[int], generator: Generator | None = None) -> None:
        self.indices, self.generator = indices, generator

    def __iter__(self) -> Iterator[int]:
        order = functions.randperm(len(self), generator=self.generator)
        return (self.indices[position] for position in integers_in(order))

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

    def _draw(self, count: int, generator: Generator | None) -> Tensor:
        return self.weights.multinomial(count, self.replacement, generator=generator)

    def _whole_order(self) -> Tensor | None:
        is_long = self.replacement and self.num_samples > _MOST_DRAWS
        return None if is_long else self._draw(self.num_samples, self.generator)

    def __iter__(self) -> Iterator[int]:
        if (order := self._whole_order()) is not None:
            return integers_in(order)
        return _in_parts(self._draw, self.num_samples, _MOST_DRAWS, self.generator)

    def __len__(self) -> int:
        return self.num_samples


class BatchSampler(Sampler[list[int]]):
    """Another sampler's indices, in lists of `batch_size`."""

    def __init__(self, sampler: Any, batch_size: int, drop_last: bool) -> None:
        check_positive("BatchSampler: batch_size", batch_size)
        self.sampler, self.batch_size, self.drop_last = sampler, batch_size, drop_last

    def __iter__(self) -> Iterator[list[int]]:
        rest = iter(self.sampler)
        while batch := list(itertools.islice(rest, self.batch_size)):
            if len(batch) == self.batch_size or not self.drop_last:
                yield batch

    def __len__(self) -> int:
        return batch_count(len(self.sampler), self.batch_size, self.drop_last)
