"""What a user's sampler carries from pass to pass, besides its random generators."""

import operator
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np


def _sequences_in(value: Any, depth: int) -> Iterator[Any]:
    """The lists and integer vectors in `value`, which may be buckets in a list or a dict."""
    if type(value) is np.ndarray and value.ndim == 1 and value.dtype.kind in "iu":
        yield value
    elif isinstance(value, list | dict):
        if isinstance(value, list):
            yield value
        parts = value.values() if isinstance(value, dict) else value
        if depth > 0 and isinstance(next(iter(parts), None), list | np.ndarray):
            for part in parts:
                yield from _sequences_in(part, depth - 1)


def _is_as(first: Any, now: Any) -> bool:
    if isinstance(now, list):
        return len(first) == len(now) and all(map(operator.is_, first, now))
    return np.array_equal(first, now)


def _permutation(first: Any, now: Any) -> list[int] | None:
    """Where each item of `now` stood in `first`. None if none has moved, or the items differ."""
    if len(first) != len(now) or _is_as(first, now):
        return None
    if isinstance(now, list):
        first, now = (np.fromiter(map(id, items), np.uint64) for items in (first, now))
    places = np.empty(len(now), np.int64)
    places[np.argsort(now, kind="stable")] = np.argsort(first, kind="stable")
    return places.tolist() if np.array_equal(first[places], now) else None


class SamplerMemory:
    """The counters that samplers advance, such as an epoch, and the lists that they shuffle.

    Its state has only what has changed since it was made, so never a setting such as a rank.
    """

    def __init__(self, samplers: Iterable[Any], dataset: Any) -> None:
        self._counters: list[tuple[Any, str, int]] = []
        self._sequences: list[tuple[Any, Any]] = []
        for sampler in samplers:
            attributes = getattr(sampler, "__dict__", {})
            self._counters += [(sampler, k, v) for k, v in attributes.items() if type(v) is int]
            parts = (part for part in (sampler, *attributes.values()) if part is not dataset)
            self._sequences += [(s, s.copy()) for part in parts for s in _sequences_in(part, 2)]

    def state(self) -> dict[str, Any]:
        """What has changed in the samplers since they were made."""
        changes: dict[str, Any] = {}
        for i, (sampler, name, first) in enumerate(self._counters):
            if type(now := vars(sampler).get(name)) is int and now != first:
                changes[f"{name} {i}"] = now
        for i, (sequence, items) in enumerate(self._sequences):
            if places := _permutation(items, sequence):
                changes[f"order {i}"] = places
        return changes

    def restore(self, changes: Mapping[str, Any]) -> None:
        """Puts the samplers back as `state` found them."""
        present = self.state()
        for i, (sampler, name, first) in enumerate(self._counters):
            if (key := f"{name} {i}") in changes or key in present:
                vars(sampler)[name] = changes.get(key, first)
        for i, (sequence, items) in enumerate(self._sequences):
            places = changes.get(key := f"order {i}")
            # A sequence that has been given other items is the user's business.
            has_its_items = key in present or _is_as(items, sequence)
            fits = places is None or len(places) == len(items)
            if places != present.get(key) and has_its_items and fits:
                sequence[:] = items if places is None else [items[place] for place in places]
