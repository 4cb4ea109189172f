"""The processes that make a loader's batches.

A worker answers each request with one batch, in the order of the requests.
"""

from __future__ import annotations

import contextlib
import os
import pickle
import signal
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from retape._C import functions
from retape.utils.data._fetch import Fetcher
from retape.utils.data._generators import generators_in, global_generators, restore, states_of
from retape.utils.data._messages import Message
from retape.utils.data.dataset import IterableDataset

__all__ = ["get_worker_info"]

#: How long a worker that is told to stop may go on with its batch.
_GRACE_SECONDS = 5


@dataclass(frozen=True)
class WorkerInfo:
    """What a loader's worker knows of itself: its `id`, `num_workers`, `seed` and `dataset`."""

    id: int
    num_workers: int
    seed: int
    #: The worker's own copy.
    dataset: Any


_info: WorkerInfo | None = None


def get_worker_info() -> WorkerInfo | None:
    """In a loader's worker, its `id`, `num_workers`, `seed` and `dataset`. Elsewhere None."""
    return _info


class Reply(NamedTuple):
    batch: Any = None
    #: Of the worker's generators, after this batch.
    states: Any = None
    #: An exception and its traceback. StopIteration says that the worker's stream has ended.
    failure: tuple[BaseException, str] | None = None


def _failure(error: Exception) -> Reply:
    import traceback

    text = "".join(traceback.format_exception(error))
    try:
        return Reply(failure=(pickle.loads(pickle.dumps(error)), text))
    except Exception:
        return Reply(failure=(RuntimeError(f"{type(error).__name__}: {error}"), text))


class _Worker:
    def __init__(self, fetcher: Fetcher, info: WorkerInfo, initialize: Any) -> None:
        import random

        global _info
        _info = info
        self._fetcher, self._generators = fetcher, global_generators()
        self._stream: Iterator[Any] | None = None
        self._broken: Reply | None = None
        functions.set_num_threads(1)
        functions.manual_seed(info.seed)
        random.seed(info.seed)
        np.random.seed(np.random.SeedSequence([info.seed, info.id]).generate_state(4))
        try:
            if initialize is not None:
                initialize(info.id)
        except StopIteration:
            self._broken = _failure(RuntimeError("DataLoader: worker_init_fn raised StopIteration"))
        except Exception as error:
            self._broken = _failure(error)
        self._generators |= generators_in({"dataset": fetcher.dataset})

    def begin_pass(self, states: Any) -> None:
        self._stream = None
        restore(self._generators, states or {})

    def answer(self, key: Any) -> Message:
        if self._broken:
            return Message.of(self._broken)
        try:
            return Message.of(Reply(self._fetch(key), states_of(self._generators)))
        except Exception as error:
            return Message.of(_failure(error))

    def _fetch(self, key: Any) -> Any:
        if not isinstance(self._fetcher.dataset, IterableDataset):
            return self._fetcher(key)
        if self._stream is None:
            self._stream = map(self._fetcher.collate, self._fetcher.groups_of_stream())
        return next(self._stream)


def _serve(connection: Any, fetcher: Fetcher, info: WorkerInfo, initialize: Any) -> None:
    import multiprocessing.connection
    import queue
    import threading

    # Ctrl-C reaches the whole process group, and the handlers are meant for the parent.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    parent: Any = multiprocessing.parent_process()
    outbox: queue.SimpleQueue[Message] = queue.SimpleQueue()

    def send() -> None:  # In a thread, so that the next batch need not wait for the parent.
        with contextlib.suppress(OSError):
            while True:
                outbox.get().send(connection)

    worker = _Worker(fetcher, info, initialize)
    threading.Thread(target=send, daemon=True).start()
    requests: deque[tuple[str, Any]] = deque()
    while True:
        # All that has come is read first, so that "stop" overtakes the requests before it.
        while ready := multiprocessing.connection.wait(
            [connection, parent.sentinel], 0 if requests else None
        ):
            try:
                requests.append(("stop", None) if parent.sentinel in ready else connection.recv())
            except (EOFError, OSError):
                return
            if requests[-1][0] == "stop":
                return
        kind, argument = requests.popleft()
        if kind == "begin":
            worker.begin_pass(argument)
        else:
            outbox.put(worker.answer(argument))


def _stop(processes: list[Any], connections: list[Any], owner: int) -> None:
    if os.getpid() != owner:  # A later fork has a copy of the pool.
        return
    for connection in connections:
        with contextlib.suppress(OSError):
            connection.send(("stop", None))
    for process in processes:
        process.join(_GRACE_SECONDS)
        if process.is_alive():
            process.kill()
            process.join()
    for connection in connections:
        connection.close()


class Pool:
    """Its processes end at `close`, when it is dropped, or when this process ends."""

    def __init__(
        self,
        fetcher: Fetcher,
        count: int,
        base_seed: int,
        initialize: Callable[[int], None] | None,
        context: Any,
    ) -> None:
        import multiprocessing

        if context is None or isinstance(context, str):
            context = multiprocessing.get_context(context)
        self.passes = 0
        self._unanswered = [0] * count
        self._processes: list[Any] = []
        self._connections: list[Any] = []
        self.close = weakref.finalize(self, _stop, self._processes, self._connections, os.getpid())
        for worker in range(count):
            info = WorkerInfo(worker, count, base_seed + worker, fetcher.dataset)
            ours, theirs = context.Pipe()
            self._connections.append(ours)
            with theirs:
                arguments = theirs, fetcher, info, initialize
                process = context.Process(target=_serve, args=arguments, daemon=True)
                process.start()
            self._processes.append(process)

    def begin_pass(self, states: list[Any], timeout: float) -> None:
        """`states` has those of each worker's generators, or None to leave them as they are."""
        self.passes += 1
        for worker, own in enumerate(states):
            while self._unanswered[worker]:
                self.receive(worker, timeout)
            self._send(worker, "begin", own)

    def request(self, worker: int, key: Any) -> None:
        """Asks a worker for the batch of that key."""
        self._send(worker, "fetch", key)
        self._unanswered[worker] += 1

    def _send(self, worker: int, kind: str, argument: Any) -> None:
        with contextlib.suppress(ConnectionError):  # `receive` will say that it has died.
            self._connections[worker].send((kind, argument))

    def receive(self, worker: int, timeout: float) -> Message:
        """Waits for a worker's next message. A timeout of 0 waits for ever."""
        from multiprocessing.connection import wait

        connection, process = self._connections[worker], self._processes[worker]
        try:
            ready = wait([connection, process.sentinel], timeout or None)
            if not ready:
                process.kill()
                raise RuntimeError(f"DataLoader: worker {worker} timed out after {timeout} seconds")
            if connection in ready:
                with contextlib.suppress(EOFError, OSError):
                    message = Message.receive(connection)
                    self._unanswered[worker] -= 1
                    return message
            process.join(_GRACE_SECONDS)
            raise RuntimeError(
                f"DataLoader: worker {worker} exited unexpectedly, with code {process.exitcode}"
            )
        except BaseException:
            self.close()  # Half a message may have been read.
            raise


class WorkerTraceback(Exception):
    """Shows where in a worker an exception came from."""


class Prefetcher(Iterator[Any]):
    """One pass. The workers take turns, and each has `depth` requests to work on."""

    def __init__(
        self,
        pool: Pool,
        keys: Iterator[Any],
        first_worker: int,
        states: list[Any],
        depth: int,
        timeout: float,
    ) -> None:
        """It keeps `states` at those after the last batch that each worker has handed over."""
        pool.begin_pass(states, timeout)
        self._pool, self._keys, self._states, self._timeout = pool, keys, states, timeout
        self._pass = pool.passes
        self._turns: deque[int] = deque()
        for turn in range(depth * len(states)):
            self._request((first_worker + turn) % len(states))

    def _request(self, worker: int) -> None:
        for key in self._keys:
            self._pool.request(worker, key)
            self._turns.append(worker)
            return

    def __next__(self) -> Any:
        while self._turns:
            if self._pass != self._pool.passes or not self._pool.close.alive:
                raise RuntimeError("DataLoader: the workers have stopped, or begun another pass")
            message = self._pool.receive(self._turns[0], self._timeout)
            worker = self._turns.popleft()
            try:
                batch, states, failure = message.value()
            except Exception:
                self._request(worker)
                raise
            if failure and isinstance(failure[0], StopIteration):
                continue
            self._request(worker)
            if failure:
                raise failure[0] from WorkerTraceback(f"in worker {worker}\n\n{failure[1]}")
            self._states[worker] = states
            return batch
        raise StopIteration
