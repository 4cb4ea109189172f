"""Where the time and the memory go."""

import os
from typing import NamedTuple

from retape import _C, errors
from retape._C import internal

__all__ = ["MemoryStats", "ProfileEvent", "gemm_backends", "memory_stats", "profile"]


def gemm_backends() -> list[str]:
    """The strategies for matrix products that this build has, such as "blas" and "native"."""
    return list(internal.gemm_backends())


class MemoryStats(NamedTuple):
    """The bytes that tensors take now, and the most that they have taken since the last reset."""

    live_bytes: int
    peak_bytes: int


def memory_stats() -> MemoryStats:
    """Bytes of tensor data and of compiled steps' arenas. Borrowed arrays don't count."""
    return MemoryStats(*internal.memory_stats())


class ProfileEvent(NamedTuple):
    """One kernel in a profile: its op, its shapes, whether it was replayed, and its timing."""

    name: str
    shapes: str
    replayed: bool
    start_seconds: float
    seconds: float


class profile:
    """Times each kernel that this thread runs in a `with` block, eager or replayed."""

    def __init__(self) -> None:
        self._log: _C.Profile | None = None

    def __enter__(self) -> "profile":
        self._log = _C.Profile()
        return self

    def __exit__(self, *exception: object) -> None:
        self._started().stop()

    def events(self) -> list[ProfileEvent]:
        """Each kernel that ran, in order, with its shapes and its time."""
        return [ProfileEvent(*event) for event in self._started().events()]

    def table(self) -> str:
        """Calls, total time and mean time of each op and shape, the costliest first."""
        return self._started().table()

    def export_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes the events for chrome://tracing or Perfetto."""
        self._started().export_chrome_trace(path)

    def _started(self) -> _C.Profile:
        if self._log is None:
            raise errors.ValueError("profile: it hasn't run. Write `with retape.profile() as p:`.")
        return self._log
