"""Proving that a Python function does nothing but ops, so that `compile` may skip its code.

A traced call shows which lines run. From the names on those lines, a walk finds all that they can
reach, and takes a snapshot of it. The function is pure if a later call begins in that state,
writes nothing to it, and runs no other line. What the walk can't account for is an obstacle: it
never guesses.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from retape import errors
from retape._C import Snapshot
from retape._purity import undo
from retape._purity.tracing import Lines, Trace
from retape._purity.walk import Obstacle, walk

_MOST_PROOFS = 8
# Each release changes the bytecode. Raise this once the tests of `compile` pass on a newer one.
_NEWEST_PYTHON = (3, 14)
_IS_TRACED = "a debugger or a coverage tool is tracing it"


@dataclass
class Proof:
    """The proof that a function is pure. It keeps none of the user's objects alive."""

    #: The ids of the objects among the arguments, from which the snapshot starts.
    roots: list[int]
    lines: Lines
    snapshot: Snapshot
    #: By id: how the function reaches each object.
    paths: dict[int, str]
    #: The ids of the code of all the functions that it reaches, run or not.
    reached_code: set[int]

    def change(self) -> str | None:
        """What has changed since the proof, if anything."""
        found = self.snapshot.change()
        if found is None:
            return None
        path, key = self.paths[found[0]], found[1]
        if path.endswith("[]"):
            return f"`{path[:-2]}`" if key is None else f"`{path[:-1]}{key!r}]`"
        return f"`{'.'.join(filter(None, (path, key)))}`"

    def repeat(self, function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        """Calls the function to be recorded, and stops it before any line that is not proven.

        It might reach one by what no snapshot holds, such as a training flag. For the same
        reason a proven line might write. That is undone, since the call then starts again.
        """
        if sys.gettrace() is not None:
            raise errors.CompileError(_IS_TRACED)
        saved = undo.save(self.snapshot)
        try:
            result = self.lines.confine(self.reached_code, function, args, kwargs)
        finally:
            if change := self.change():
                for put_back in saved:
                    put_back()
        if change:
            raise errors.CompileError(f"{change} changes in the call")
        return result


class Prover:
    """The proofs of one function."""

    def __init__(self) -> None:
        self._proofs: list[Proof] = []

    def examine(
        self,
        function: Callable[..., Any],
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        objects: Sequence[object],
    ) -> tuple[Any, Proof | str]:
        """Calls the function. Returns its result, and a proof or else any known obstacle.

        `objects` are the arguments other than tensors, plain values and containers.
        """
        if sys.gettrace() is not None:
            return function(*args, **kwargs), _IS_TRACED
        if sys.version_info[:2] > _NEWEST_PYTHON:
            return function(*args, **kwargs), "retape can't follow the bytecode of this Python"
        roots = list(map(id, objects))
        before = [(proof, proof.change()) for proof in self._proofs if proof.roots == roots]
        holding = next((proof for proof, change in before if change is None), None)
        trace = Trace(holding.change if holding else None)
        result = trace.run(function, args, kwargs)

        obstacle = ""
        for proof, earlier_change in before:
            if not trace.lines.are_among(proof.lines):
                continue
            change = earlier_change or proof.change() or trace.passing_change
            if change is None:
                return result, proof
            when = "between calls" if earlier_change else "in the call"
            obstacle = obstacle or f"{change} changes {when}"
        try:
            found = walk(trace, function, objects)
        except Obstacle as error:
            return result, str(error)
        proof = Proof(roots, trace.lines, found.snapshot, found.paths, found.reached_code)
        self._proofs = [proof, *self._proofs[: _MOST_PROOFS - 1]]
        if objects and not before and len(self._proofs) > 2:
            obstacle = "an object among its arguments is another one on each call"
        return result, obstacle
