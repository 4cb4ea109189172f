"""Going through a dataset in batches."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Generic, TypeVar

from retape import _types, errors
from retape._C import Generator, Tensor, functions, internal
from retape.utils.data._collate import default_collate, default_convert
from retape.utils.data.dataset import IterableDataset, Subset, TensorDataset
from retape.utils.data.sampler import (
    BatchSampler,
    RandomSampler,
    SequentialSampler,
    batch_count,
    batched,
    check_positive,
)

__all__ = ["DataLoader", "default_collate"]

_Example = TypeVar("_Example", covariant=True)


def _length(items: Any) -> int | None:
    try:
        return len(items)
    except TypeError:
        return None


def _as_rows(dataset: Any) -> tuple[tuple[Tensor, ...], Tensor] | None:
    """The tensors whose rows are the examples, and each example's row, if it is that simple."""
    getter = getattr(type(dataset), "__getitem__", None)
    if getter is TensorDataset.__getitem__:
        return dataset.tensors, functions.arange(len(dataset))
    if getter is Subset.__getitem__ and (whole := _as_rows(dataset.dataset)):
        return whole[0], whole[1][functions.as_tensor(dataset.indices, dtype=_types.int64)]
    return None


def _gather(
    tensors: tuple[Tensor, ...], rows: Tensor, size: int, drop_last: bool, done: int
) -> Iterator[list[Tensor]]:
    for number in range(done, batch_count(len(rows), size, drop_last)):
        group = rows[number * size : (number + 1) * size]
        yield [tensor.index_select(0, group.to(tensor.device)) for tensor in tensors]


class _Pass(Iterator[Any]):
    """`order` is what the sampler drew for it, or None if there was nothing to draw or no end."""

    def __init__(self, order: Any, batches: int) -> None:
        self.order, self.batches, self.is_over = order, batches, False
        self.rest: Iterator[Any] = iter(())

    def __next__(self) -> Any:
        if internal.is_recording():
            internal.refuse_to_record(
                "taking a batch from a DataLoader", "Pass the batch as an argument."
            )
        try:
            batch = next(self.rest)
        except StopIteration:
            self.is_over = True
            raise
        self.batches += 1
        return batch


class DataLoader(Generic[_Example]):
    """`for batch in loader` makes one pass over the dataset.

    Batches are made in the calling thread. `num_workers`, `pin_memory` and the other settings for
    workers are hints that change nothing. Rows of a `TensorDataset` are gathered in one op.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Iterable[Any]] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: object = None,
        generator: Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        in_order: bool = True,
    ) -> None:
        self._is_stream = isinstance(dataset, IterableDataset)
        orders = [self._is_stream, bool(shuffle), sampler is not None, batch_sampler is not None]
        if sum(orders) > 1:
            raise errors.ValueError(
                "DataLoader: only one of shuffle, sampler, batch_sampler and an IterableDataset "
                "can set the order"
            )
        if batch_sampler is not None and (batch_size != 1 or drop_last):
            raise errors.ValueError("DataLoader: a batch_sampler excludes batch_size and drop_last")
        if batch_size is not None:
            check_positive("DataLoader: batch_size", batch_size)
        elif drop_last:
            raise errors.ValueError("DataLoader: drop_last needs a batch_size")

        self.dataset, self.drop_last, self.generator = dataset, drop_last, generator
        self.batch_size = batch_size if batch_sampler is None else None
        self.num_workers, self.pin_memory = num_workers, pin_memory
        self.collate_fn = collate_fn or (default_convert if batch_size is None else default_collate)
        self.sampler: Any = sampler
        if shuffle:
            self.sampler = RandomSampler(dataset, generator=generator)
        elif sampler is None:
            self.sampler = SequentialSampler(dataset)
        self.batch_sampler: Any = batch_sampler
        if self.batch_size is not None:
            self.batch_sampler = BatchSampler(self.sampler, self.batch_size, drop_last)
        self._own_sampler = self.sampler if sampler is None else None
        self._latest: _Pass | None = None
        self._resumes = False

    def __setattr__(self, name: str, value: object) -> None:
        fixed = ("dataset", "batch_size", "drop_last", "sampler", "batch_sampler")
        if name in fixed and "_latest" in vars(self):
            raise errors.ValueError(f"DataLoader: {name} can't be changed. Make another loader.")
        super().__setattr__(name, value)

    def _batching(self) -> tuple[int | None, bool]:
        """The size of a batch and `drop_last`. Users may change those of the batch sampler."""
        if self.batch_size is None:
            return None, False
        check_positive("DataLoader: batch_size", self.batch_sampler.batch_size)
        return self.batch_sampler.batch_size, self.batch_sampler.drop_last

    @property
    def _given_sampler(self) -> Any:
        """The user's sampler or batch sampler, if there is one."""
        if self.batch_size is None and self.batch_sampler is not None:
            return self.batch_sampler
        sampler = getattr(self.batch_sampler, "sampler", self.sampler)
        return None if sampler is self._own_sampler else sampler

    @property
    def _shuffles(self) -> bool:
        return self._given_sampler is None and isinstance(self.sampler, RandomSampler)

    def __len__(self) -> int:
        """The number of batches in a pass."""
        return len(self.sampler if self.batch_sampler is None else self.batch_sampler)

    def __iter__(self) -> Iterator[Any]:
        """Starts a pass, or goes on with the one that `load_state_dict` has just restored."""
        if self._latest is None or not self._resumes:
            self._latest = _Pass(self._draw_order(), 0)
        self._resumes = False
        self._latest.rest = self._batches(self._latest.order, self._latest.batches)
        return self._latest

    def _draw_order(self) -> Any:
        if self._shuffles:
            return functions.randperm(len(self.dataset), generator=self.generator)
        if self._given_sampler is None or _length(self._given_sampler) is None:
            return None
        if self._given_sampler is self.batch_sampler:
            return [list(indices) for indices in self._given_sampler]
        return list(self._given_sampler)

    def _batches(self, order: Any, done: int) -> Iterator[Any]:
        dataset, collate = self.dataset, self.collate_fn
        size, drop_last = self._batching()
        if self._is_stream:
            groups = dataset if size is None else batched(dataset, size, drop_last)
            return map(collate, itertools.islice(groups, done, None))

        if size is not None and collate is default_collate and (table := _as_rows(dataset)):
            tensors, rows = table
            if self._given_sampler is None:
                return _gather(
                    tensors, rows if order is None else rows[order], size, drop_last, done
                )
            if order is not None and all(type(index) is int for index in order):
                places = functions.tensor(order, dtype=_types.int64)
                return _gather(tensors, rows[places], size, drop_last, done)

        if order is None:
            order = self.sampler if self._given_sampler is None else self._given_sampler
        indices = order.tolist() if isinstance(order, Tensor) else order
        groups = indices if size is None else batched(indices, size, drop_last)
        rest = itertools.islice(groups, done, None)
        if self.batch_sampler is None:
            return (collate(dataset[index]) for index in rest)
        if hasattr(dataset, "__getitems__"):
            return (collate(dataset.__getitems__(group)) for group in rest)
        return (collate([dataset[index] for index in group]) for group in rest)

    def _generator(self) -> Any:
        sampler = getattr(self.batch_sampler, "sampler", self._given_sampler)
        return getattr(sampler, "generator", None) or self.generator

    def state_dict(self) -> dict[str, Any]:
        """The order of the latest pass, how many batches it has given, and the generator's state.

        A stream resumes by skipping that many batches, so it has to repeat itself.
        """
        midway = None if self._latest is None or self._latest.is_over else self._latest
        generator = self._generator()
        return {
            "examples": _length(self.dataset),
            "batch_size": self._batching()[0],
            "batches": midway.batches if midway else None,
            "order": midway.order if midway else None,
            "generator": generator.get_state() if isinstance(generator, Generator) else None,
        }

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """If the state is that of another loader, it raises and changes nothing."""
        own, saved = self.state_dict(), state_dict
        pairs = {
            "the number of examples": (own["examples"], saved["examples"]),
            "batch_size": (own["batch_size"], saved["batch_size"]),
            "having a generator": (own["generator"] is not None, saved["generator"] is not None),
        }
        if saved["batches"] is not None:
            pairs["shuffling"] = (self._shuffles, isinstance(saved["order"], Tensor))
        faults = [f"\n  {k} is {a}, but {b} in the state" for k, (a, b) in pairs.items() if a != b]
        if faults:
            raise errors.ValueError(
                "load_state_dict: the loader is as it was, because:" + "".join(faults)
            )
        if saved["generator"] is not None:
            self._generator().set_state(saved["generator"])
        self._resumes = saved["batches"] is not None
        self._latest = _Pass(saved["order"], saved["batches"]) if self._resumes else None

    def __getstate__(self) -> dict[str, Any]:
        """A copy leaves a running pass behind."""
        return vars(self) | {"_latest": None, "_resumes": False}
