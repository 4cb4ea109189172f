"""The data of `fit`: cut into batches, divided among the ranks, and told apart from other data."""

from __future__ import annotations

import itertools
import os
import zlib
from collections.abc import Iterable, Iterator, Sized
from numbers import Real
from typing import Any

import numpy as np

from retape import distributed, errors
from retape._C import Tensor, functions, internal
from retape._dlpack import is_foreign_tensor
from retape.utils.data import (
    DataLoader,
    Dataset,
    DistributedSampler,
    IterableDataset,
    TensorDataset,
    _generators,
    default_collate,
)


def _is_array(value: object) -> bool:
    return isinstance(value, Tensor | np.ndarray) or is_foreign_tensor(value)


def batches_of(data: Any, batch_size: int | None, trains: bool, deals: bool) -> Iterable[Any]:
    """Data that comes in batches is returned as it is."""
    if isinstance(data, tuple | list) and data and _is_array(data[0]):
        data = TensorDataset(*map(functions.as_tensor, data))
    if isinstance(data, Dataset):
        size = 32 if batch_size is None else batch_size
        deals = deals and distributed.get_world_size() > 1
        if isinstance(data, IterableDataset):
            return DataLoader(DealtStream(data, size, trains) if deals else data, size)
        if not isinstance(data, Sized):
            return DataLoader(data, size)
        if deals:
            return DataLoader(data, size, sampler=_share_of(data, trains))
        return DataLoader(data, size, trains)
    if not isinstance(data, Iterable) or _is_array(data):
        raise TypeError(
            "fit: data is a DataLoader, a Dataset, a tuple of tensors or a list of batches, not "
            + type(data).__name__
        )
    return data


# Ranks.


def _share_of(dataset: Sized, trains: bool) -> Iterable[int]:
    if not _is_same_on_all_ranks(dataset):
        raise errors.ValueError(
            "fit: it deals a dataset out to the ranks, but their datasets differ. Make and split "
            "the data under one seed. If each rank has a shard of its own, pass it in a DataLoader."
        )
    if trains:
        return Shuffled(dataset)
    # Validation needs no equal shares, so no example counts twice.
    return range(distributed.get_rank(), len(dataset), distributed.get_world_size())


def _is_same_on_all_ranks(dataset: Any) -> bool:
    """Compares examples only if an attribute such as `rank` or `start` leaves a doubt."""
    contents = contents_of(dataset, "")
    if not internal.have_same_data(len(dataset), contents):
        return False
    attributes = getattr(dataset, "__dict__", {}).items()
    settings = {name: [value] for name, value in attributes if _is_plain(value)}
    if internal.have_same_data(len(contents), contents_of(settings, "")) and contents:
        return True
    first, second = (_sample_of(dataset) for _ in range(2))
    steady = {name: x for name, x in first.items() if name in second and x.equal(second[name])}
    return bool(internal.have_same_data(len(dataset), steady))


def _sample_of(dataset: Any) -> dict[str, Tensor]:
    """A few examples. The global generators give the same draws for them on each rank."""
    import random

    generators = _generators.global_generators()
    states = _generators.states_of(generators)
    try:
        for seed in (generators["retape"].manual_seed, random.seed, np.random.seed):
            seed(0)
        return _contents_of_examples(dataset[place] for place in _places(len(dataset), 8))
    finally:
        _generators.restore(generators, states)


def _contents_of_examples(examples: Iterable[Any]) -> dict[str, Tensor]:
    return contents_of([default_collate([example]) for example in examples], "")


class Shuffled(DistributedSampler):
    """Its seed is a draw of rank 0, so that `manual_seed` sets the order."""

    def __init__(self, dataset: Sized) -> None:
        seed = functions.randint(0, 2**31, ())
        distributed.broadcast(seed, 0)
        super().__init__(dataset, seed=int(seed))


class DealtStream(IterableDataset[Any]):
    """This rank's share of a stream.

    A stream that begins differently on each rank is taken to be a share already. With `pads`, the
    first examples are repeated until all ranks have equally many.
    """

    def __init__(self, stream: Iterable[Any], batch_size: int, pads: bool) -> None:
        self.stream, self._batch_size, self._pads = stream, batch_size, pads

    def __iter__(self) -> Iterator[Any]:
        rank, ranks = distributed.get_rank(), distributed.get_world_size()
        rest = iter(self.stream)
        head = list(itertools.islice(rest, max(self._batch_size, ranks)))
        examples = itertools.chain(head, rest)
        if not internal.have_same_data(len(head), _contents_of_examples(head)):
            yield from examples
            return
        while hands := list(itertools.islice(examples, ranks)):
            if rank < len(hands):
                yield hands[rank]
            elif self._pads:
                yield head[(rank - len(hands)) % len(head)]


# Contents.

_MOST_DEPTH, _MOST_ITEMS, _MOST_TENSORS, _MOST_ELEMENTS = 6, 64, 1024, 2**20


def contents_of(source: Any, name: str) -> dict[str, Tensor]:
    """The numbers and names that a dataset, a loader or a list of batches holds, as tensors.

    It looks at attributes and takes no example, which could have effects or be drawn at random.
    """
    parts = {name: source}
    if isinstance(source, DataLoader):
        indices = getattr(source.sampler, "indices", None)
        is_list = isinstance(source.sampler, list | tuple | range | np.ndarray | Tensor)
        parts = {name: source.dataset, f"{name}.sampler": source.sampler if is_list else indices}
    found = (pair for path, part in parts.items() for pair in _walk(part, path, 0))
    return dict(itertools.islice(found, _MOST_TENSORS))


def _walk(value: Any, path: str, depth: int) -> Iterator[tuple[str, Tensor]]:
    if (tensor := _as_numbers(value)) is not None:
        yield path, tensor
    elif depth < _MOST_DEPTH:
        for key, part in _parts_of(value, is_dataset=depth == 0 or isinstance(value, Dataset)):
            name = str(key).encode(errors="replace").decode()  # A file's name need not be UTF-8.
            yield from _walk(part, f"{path}.{name}", depth + 1)


def _parts_of(value: Any, is_dataset: bool) -> Iterable[tuple[Any, Any]]:
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        items = ((place, value[place]) for place in _places(len(value), _MOST_ITEMS))
        return ((place, [item] if _is_plain(item) else item) for place, item in items)
    if isinstance(value, dict) or (hasattr(type(value), "to_numpy") and hasattr(value, "items")):
        return itertools.islice(value.items(), _MOST_ITEMS)  # Also the columns of a table.
    # A plain attribute may be a counter or a setting.
    return getattr(value, "__dict__", {}).items() if is_dataset else ()


def _places(count: int, most: int) -> range:
    return range(0, count, max(1, -(-count // most)))


def _is_plain(item: object) -> bool:
    return isinstance(item, Real | str | os.PathLike)


def _as_numbers(value: Any) -> Tensor | None:
    if isinstance(value, Tensor):
        return None if value.device.type == "meta" else value
    if hasattr(type(value), "to_numpy") and getattr(value, "ndim", 0) == 1:
        value = value.to_numpy()
    if isinstance(value, np.ndarray):
        value = np.atleast_1d(value)
        if value.dtype.kind in "biuf":
            for axis in range(value.ndim):
                step = _places(value.size, _MOST_ELEMENTS).step
                value = value[(slice(None),) * axis + (slice(None, None, step),)]
            return functions.from_numpy(np.array(value, np.float64).ravel())
    if not isinstance(value, list | tuple | range | np.ndarray) or len(value) == 0:
        return None
    items = value[:: _places(len(value), _MOST_ELEMENTS).step]
    if not all(map(_is_plain, items)):
        return None
    return functions.from_numpy(np.array(list(map(_as_number, items)), np.float64))


def _as_number(item: Any) -> Any:
    """Files keep their names when the data moves to another folder."""
    return item if isinstance(item, Real) else zlib.crc32(os.fsencode(os.path.basename(item)))
