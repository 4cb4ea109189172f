"""Going through a dataset in batches."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from retape import _C, errors
from retape._C import Generator, Tensor
from retape.utils.data import _generators
from retape.utils.data._collate import default_collate, default_convert
from retape.utils.data._fetch import Fetcher, Table
from retape.utils.data._position import Position, after
from retape.utils.data._sampler_memory import SamplerMemory
from retape.utils.data._workers import Pool, Prefetcher
from retape.utils.data.dataset import IterableDataset
from retape.utils.data.sampler import (
    BatchSampler,
    RandomSampler,
    SequentialSampler,
    check_positive,
    integers_in,
    order_drawer,
)

__all__ = ["DataLoader", "default_collate"]

_Example = TypeVar("_Example", covariant=True)


def _length(items: Any) -> int | None:
    try:
        return len(items)
    except TypeError:
        return None


@dataclass
class _WorkerSeeds:
    base: int
    #: For each worker, the states of its generators now and when the pass began. None if fresh.
    states: list[Any]
    states_at_start: list[Any] = field(default_factory=list)


class _Pass(Iterator[Any]):
    def __init__(self, loader: Sized, position: Position, rest: Iterator[Any]) -> None:
        self._loader, self._position, self._rest = loader, position, rest

    def __next__(self) -> Any:
        position = self._position
        try:
            batch = next(self._rest)
        except StopIteration:
            position.is_over, self._rest = True, iter(())  # That lets the workers go.
            raise
        except Exception:
            position.count_batch()  # The caller may go on with the next batch.
            raise
        position.count_batch()
        return batch

    def __len__(self) -> int:
        return len(self._loader)


class DataLoader(Generic[_Example]):
    """Goes through a dataset in batches: `for batch in loader` makes one pass.

    With `num_workers`, that many processes make the batches, each from its own copy of the dataset
    and with a seed of its own. Rows of a `TensorDataset` are gathered in one op, and need no
    workers. `pin_memory` and `in_order` change nothing.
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
        if num_workers < 0 or timeout < 0:
            raise errors.ValueError("DataLoader: num_workers and timeout can't be negative")
        if prefetch_factor is not None:
            check_positive("DataLoader: prefetch_factor", prefetch_factor)

        self.dataset, self.drop_last, self.generator = dataset, drop_last, generator
        self.batch_size = batch_size if batch_sampler is None else None
        self.num_workers, self.pin_memory, self.in_order = num_workers, pin_memory, in_order
        self.timeout, self.worker_init_fn = timeout, worker_init_fn
        self.multiprocessing_context = multiprocessing_context
        self.prefetch_factor, self.persistent_workers = prefetch_factor, persistent_workers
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
        self._memory = None
        if not (self._is_sequential or order_drawer(self._plain_sampler)):
            plain = self._plain_sampler
            inner = getattr(batch_sampler, "sampler", None)
            self._memory = SamplerMemory(
                [batch_sampler, inner] if plain is None else [plain], dataset
            )
        self._seeds: _WorkerSeeds | None = None
        self._pool: Pool | None = None
        self._latest: Position | None = None
        self._resumes = False

    def __setattr__(self, name: str, value: object) -> None:
        fixed = ("dataset", "batch_size", "drop_last", "sampler", "batch_sampler")
        if name in fixed and "_latest" in vars(self):
            raise errors.ValueError(f"DataLoader: {name} can't be changed. Make another loader.")
        super().__setattr__(name, value)

    @property
    def _source(self) -> Any:
        """What gives the key of each batch."""
        return self.sampler if self.batch_sampler is None else self.batch_sampler

    @property
    def _plain_sampler(self) -> Any:
        """The sampler whose indices are cut into batches, or None if the user's code cuts them."""
        if self.batch_sampler is None:
            return self.sampler
        is_plain = getattr(type(self.batch_sampler), "__iter__", None) is BatchSampler.__iter__
        return self.batch_sampler.sampler if is_plain else None

    @property
    def _is_sequential(self) -> bool:
        sampler = self._plain_sampler
        return sampler is self._own_sampler and type(sampler) is SequentialSampler

    def __len__(self) -> int:
        """The number of batches in a pass."""
        return len(self._source)

    def __iter__(self) -> Iterator[Any]:
        """Starts a pass, or goes on with the one that `load_state_dict` has just restored."""
        size, drop_last = None, False
        if self.batch_sampler is not None:
            size = self.batch_sampler.batch_size if self.batch_size else 1
            drop_last = self.batch_size is not None and self.batch_sampler.drop_last
            check_positive("DataLoader: batch_size", size)
        fetcher = Fetcher(self.dataset, self.collate_fn, size, drop_last)
        is_plain = size and self.collate_fn is default_collate and not self._is_stream
        is_observed = self.num_workers and self.worker_init_fn is not None
        table = Table.of(self.dataset) if is_plain and not is_observed else None

        position = self._begin(has_workers=self.num_workers > 0 and table is None)
        if table is not None:
            rest = self._from_table(table, fetcher, position)
        elif self.num_workers > 0:
            rest = self._from_workers(fetcher, position)
        elif self._is_stream:
            groups = position.rest_of(fetcher.groups_of_stream, self._all_generators())
            rest = map(self.collate_fn, groups)
        else:
            rest = map(fetcher, self._keys(position))
        return _Pass(self, position, rest)

    def _begin(self, has_workers: bool) -> Position:
        generator = self.generator or _C.default_generator
        before = generator.get_state() if has_workers else None
        resumes, self._resumes = self._resumes, False
        if self._latest is None or not resumes:
            draw = order_drawer(self._plain_sampler)
            self._latest = Position(draw() if draw else None)
        keeps_seeds = self._seeds and len(self._seeds.states) == self.num_workers
        if before is not None and not (keeps_seeds and (resumes or self.persistent_workers)):
            # A shuffle has moved the generator on. Another draw would make the order of later
            # passes depend on whether there are workers.
            has_moved = not before.equal(generator.get_state())
            seed = (
                _generators.seed_beside(before) if has_moved else _generators.draw_seed(generator)
            )
            self._seeds, self._pool = _WorkerSeeds(seed, [None] * self.num_workers), None
        return self._latest

    def _slices(self, order: Any, done: int) -> Iterator[Any]:
        batching, count = self.batch_sampler, len(order)
        start = done * batching.batch_size
        while start + (batching.batch_size if batching.drop_last else 1) <= count:
            end = start + batching.batch_size
            yield order[start:end]
            start = end

    def _keys(self, position: Position) -> Iterator[Any]:
        """For each batch that is left, its indices. Without batching, one index."""
        order, done = position.order, position.batches
        if isinstance(order, Tensor) and self.batch_sampler is None:
            return integers_in(order[done:])
        if isinstance(order, Tensor):
            return (part.tolist() for part in self._slices(order, done))
        if order is not None:  # In format 1, the whole of any sampler was saved as a list.
            return after(done, order) if self.batch_size is None else self._slices(order, done)
        if self._is_sequential:
            return after(done, self._source)
        return position.keys_of(self._source, self._all_generators())

    def _from_table(self, table: Table, fetcher: Fetcher, position: Position) -> Iterator[Any]:
        if isinstance(position.order, Tensor):
            return map(table.gather, self._slices(table.rows[position.order], position.batches))
        if self._is_sequential and len(self.dataset) <= len(table.rows):
            return map(
                table.gather, self._slices(table.rows[: len(self.dataset)], position.batches)
            )

        def fetch(key: Any) -> Any:
            is_rows = isinstance(key, list) and key and all(type(index) is int for index in key)
            return table.gather(table.rows_of(key)) if is_rows else fetcher(key)

        return map(fetch, self._keys(position))

    def _from_workers(self, fetcher: Fetcher, position: Position) -> Iterator[Any]:
        seeds, pool = self._seeds, self._pool
        assert seeds is not None
        if pool is None or not pool.close.alive:
            context = self.multiprocessing_context
            pool = Pool(fetcher, self.num_workers, seeds.base, self.worker_init_fn, context)
        self._pool = pool if self.persistent_workers else None
        seeds.states_at_start = list(seeds.states)
        settings = seeds.states, self.prefetch_factor or 2, self.timeout
        if self._is_stream:
            return after(position.batches, Prefetcher(pool, itertools.repeat(None), 0, *settings))
        return Prefetcher(pool, self._keys(position), position.batches, *settings)

    def _generator(self) -> Generator | None:
        sampler = getattr(self.batch_sampler, "sampler", self._source)
        own = getattr(sampler, "generator", None)
        return own if isinstance(own, Generator) else self.generator

    def _own_generators(self) -> dict[str, Any]:
        sampler = getattr(self.batch_sampler, "sampler", self.sampler)
        owners = {"loader": self, "batch_sampler": self.batch_sampler, "sampler": sampler}
        found = _generators.generators_in(owners | {"dataset": self.dataset})
        return found | ({"memory": self._memory} if self._memory else {})

    def _all_generators(self) -> dict[str, Any]:
        return _generators.global_generators() | self._own_generators()

    def state_dict(self) -> dict[str, Any]:
        """The order of the latest pass, how many batches it has given, and the generators' states.

        A sampler of your own and a stream resume by going through the batches that are done, with
        the random numbers that they began with.
        """
        midway = None if self._latest is None or self._latest.is_over else self._latest
        generator = self._generator()
        state = {
            "examples": _length(self.dataset),
            "batch_size": self.batch_size and self.batch_sampler.batch_size,
            "batches": midway.batches if midway else None,
            "order": midway.order if midway else None,
            "generator": generator.get_state() if generator else None,
        }
        if others := {k: g for k, g in self._own_generators().items() if g is not generator}:
            state["other_generators"] = _generators.encoded(_generators.states_of(others))
        if midway and midway.order is None and (self._is_stream or not self._is_sequential):
            start = _generators.encoded(midway.start)
            ahead = [key if self.batch_sampler is None else list(key) for key in midway.ahead]
            state["replay"] = {"start": start, "first": midway.first, "ahead": ahead}
        if (seeds := self._seeds) and (midway or self.persistent_workers):
            states = seeds.states_at_start if midway and self._is_stream else seeds.states
            state["workers"] = {"seed": seeds.base, "states": [*map(_generators.encoded, states)]}
        return state

    def _check_state(self, saved: Mapping[str, Any]) -> None:
        own = self.state_dict()
        pairs = {
            "the number of examples": (own["examples"], saved["examples"]),
            "batch_size": (own["batch_size"], saved["batch_size"]),
            "having a generator": (own["generator"] is not None, saved["generator"] is not None),
        }
        if saved["batches"] is not None and self._is_stream:
            if "replay" in saved:
                count = len(saved["workers"]["states"]) if "workers" in saved else 0
                pairs["num_workers"] = (self.num_workers, count)
        elif saved["batches"] is not None:
            if self._is_sequential or order_drawer(self._plain_sampler):
                has_order = saved["order"] is not None or "replay" in saved
                pairs["shuffling"] = (not self._is_sequential, has_order)
            if isinstance(saved["order"], Tensor):
                pairs["the length of a pass"] = (_length(self._plain_sampler), len(saved["order"]))
        faults = [f"\n  {k} is {a}, but {b} in the state" for k, (a, b) in pairs.items() if a != b]
        if faults:
            raise errors.ValueError(
                "load_state_dict: the loader is as it was, because:" + "".join(faults)
            )

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Makes the next pass resume from a state. Another loader's state raises an error."""
        self._check_state(state_dict)
        position, seeds = Position(state_dict["order"], state_dict["batches"]), None
        if replay := state_dict.get("replay"):
            position.start = _generators.decoded(replay["start"])
            position.first, position.ahead = replay["first"], deque(replay["ahead"])
        if workers := state_dict.get("workers"):
            states = [*map(_generators.decoded, workers["states"])]
            seeds = _WorkerSeeds(workers["seed"], states, list(states))
        others = _generators.decoded(state_dict.get("other_generators", "{}"))
        if generator := self._generator():
            generator.set_state(state_dict["generator"])
        _generators.restore(self._own_generators(), others)
        self._resumes = state_dict["batches"] is not None
        self._latest = position if self._resumes else None
        self._seeds, self._pool = seeds, None

    def __getstate__(self) -> dict[str, Any]:
        """A copy leaves a running pass and the workers behind."""
        return vars(self) | {"_latest": None, "_resumes": False, "_seeds": None, "_pool": None}
