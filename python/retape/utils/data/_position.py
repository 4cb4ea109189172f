"""How far a pass over a loader has come, and how a sampler or a stream gets there again."""

from __future__ import annotations

import contextlib
import itertools
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from retape.utils.data import _generators


def after(count: int, items: Iterable[Any]) -> Iterator[Any]:
    """Skips `count` items at once, and gives the rest."""
    rest = iter(items)
    deque(itertools.islice(rest, count), maxlen=0)
    return rest


def _indices_in(key: Any) -> list[int] | None:
    with contextlib.suppress(TypeError, ValueError):
        if (indices := np.asarray(key)).dtype.kind in "iu":
            return list(map(int, indices.flat))
    return None


@dataclass
class Position:
    """How far a pass has come."""

    #: All indices of the pass, if the sampler draws them at once.
    order: Any = None
    batches: int = 0
    is_over: bool = False
    #: Otherwise, the states of the generators when the sampler or the stream began.
    start: Any = None
    #: The sampler's first key, if that is integers. It shows whether a replay has the same order.
    first: list[int] | None = None
    #: The keys that it has given for batches that are still to come, which workers are making.
    ahead: deque[Any] = field(default_factory=deque)

    def count_batch(self) -> None:
        """Notes that the loader has given one more batch."""
        self.batches += 1
        if self.ahead:
            self.ahead.popleft()

    def rest_of(
        self, begin: Callable[[], Iterator[Any]], generators: _generators.Named
    ) -> Iterator[Any]:
        """What a sampler or a stream has yet to give. It draws what it drew before to get there."""

        def note_start() -> Iterator[Iterator[Any]]:
            self.start = _generators.states_of(generators)
            yield begin()

        done = self.batches + len(self.ahead)
        if done == 0:
            return itertools.chain.from_iterable(note_start())
        now = _generators.states_of(generators)
        try:
            _generators.restore(generators, self.start or {})
            rest = begin()
            first = next(rest, None)
            if self.first is not None and self.first != _indices_in(first):
                warnings.warn(
                    "DataLoader: the sampler has begun with other indices than in the pass that it "
                    "resumes, so the rest of that pass may repeat some examples and miss others. "
                    "Have it draw from a global generator, or from one among its attributes.",
                    stacklevel=2,
                )
            return after(done - 1, rest)
        finally:
            _generators.restore(generators, now)

    def keys_of(self, sampler: Iterable[Any], generators: _generators.Named) -> Iterator[Any]:
        """The key of each batch that is left."""

        def note(key: Any) -> Any:
            if self.batches == 0 and not self.ahead:
                self.first = _indices_in(key)
            self.ahead.append(list(key) if type(key) is list else key)  # It may be used again.
            return key

        rest = self.rest_of(lambda: iter(sampler), generators)
        return itertools.chain(list(self.ahead), map(note, rest))
