"""Which lines of Python a call runs, and which instructions of those that are not retape's."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from types import CodeType, FrameType
from typing import Any

from retape import errors
from retape._purity import native
from retape._purity.names import possible_writes

_Tracer = Callable[[FrameType, str, Any], Any]


def _traced(tracer: _Tracer, function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    sys._getframe().f_trace_opcodes = True  # Python 3.12 looks for this when tracing begins.
    sys.settrace(tracer)
    try:
        return function(*args, **kwargs)
    finally:
        if sys.gettrace() is tracer:  # Else the function has started a debugger.
            sys.settrace(None)


def _place(frame: FrameType, event: str) -> int:
    """The number of a line, or the complement of an instruction's offset."""
    return ~frame.f_lasti if event == "opcode" else frame.f_lineno


def _follow(frame: FrameType, tracer: _Tracer) -> None:
    frame.f_trace = tracer  # From Python 3.13 on, a frame without one ignores the next line.
    frame.f_trace_opcodes = not native.is_own(frame.f_globals.get("__name__"))


def opaque(function: Callable[..., None]) -> Callable[..., None]:
    """For a function that a replay calls too, and that therefore needs no proof."""

    def run(*args: Any) -> None:
        function(*args)

    return run


_OPAQUE_CODE = opaque(print).__code__


class Lines(dict[int, tuple[CodeType, set[int]]]):
    """By the id of each code object: that object, and the places in it that ran."""

    def are_among(self, others: Lines) -> bool:
        return all(key in others and run <= others[key][1] for key, (_, run) in self.items())

    def confine(
        self, watched: set[int], function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Any:
        """Calls the function, and raises before it runs any other place of the `watched` code.

        Code beyond that is not the function's: a signal handler, say.
        """

        def check(frame: FrameType, event: str, _: Any) -> _Tracer | None:
            key = id(frame.f_code)
            if key not in self and key not in watched:
                return None
            if event == "call":
                _follow(frame, check)
            if key not in self or (
                event in ("line", "opcode") and _place(frame, event) not in self[key][1]
            ):
                raise errors.CompileError("it takes another path from one call to the next")
            return check

        return _traced(check, function, args, kwargs)


class Trace:
    """It asks `change` around the first run of each instruction that might write, and so finds a
    write that the call puts back. An exception would show that, or a recording that is given up.
    """

    def __init__(self, change: Callable[[], str | None] | None) -> None:
        self.lines = Lines()
        #: By the id of each code object.
        self.globals: dict[int, dict[str, Any]] = {}
        #: How many lines ran, with repeats.
        self.length = 0
        self.passing_change: str | None = None
        self._change = change
        self._is_in_opaque_call = False

    def run(self, function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        return _traced(self._enter, function, args, kwargs)

    def _enter(self, frame: FrameType, event: str, _: Any) -> _Tracer | None:
        code, change = frame.f_code, self._change
        if self._is_in_opaque_call:
            return None
        if code is _OPAQUE_CODE:
            self._is_in_opaque_call = True
            return self._await_return
        places = self.lines.setdefault(id(code), (code, set()))[1]
        self.globals[id(code)] = frame.f_globals
        may_have_written = False

        def note(frame: FrameType, event: str, _: Any) -> None:
            nonlocal may_have_written
            self.length += event == "line"
            if change and may_have_written:
                self.passing_change = self.passing_change or change()
                may_have_written = False
            place = _place(frame, event)
            if place not in places:
                places.add(place)
                if change and ~place in possible_writes(code):
                    may_have_written = change() is None

        _follow(frame, note)
        return note

    def _await_return(self, frame: FrameType, event: str, _: Any) -> None:
        self._is_in_opaque_call = event != "return"
