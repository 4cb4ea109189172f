"""The switches that keep ops off the tape. Each is a context manager and a decorator."""

import functools
import inspect
from collections.abc import Callable, Generator
from typing import Any, TypeVar, cast

from retape._C import internal
from retape._C.functions import is_grad_enabled

__all__ = ["enable_grad", "inference_mode", "no_grad", "set_grad_enabled"]

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _GradMode:
    def __init__(self, mode: bool) -> None:
        self._mode = mode
        self._before: list[bool] = []

    def __enter__(self) -> None:
        self._before.append(is_grad_enabled())
        internal.set_grad_enabled(self._mode)

    def __exit__(self, *exception: object) -> None:
        internal.set_grad_enabled(self._before.pop())

    def __call__(self, function: _Function) -> _Function:
        mode = self._mode

        def call(*args: Any, **kwargs: Any) -> Any:
            with _GradMode(mode):
                return function(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            return (yield from _resume_in(mode, function(*args, **kwargs)))

        wrapper = generate if inspect.isgeneratorfunction(function) else call
        return cast(_Function, functools.wraps(function)(wrapper))


def _resume_in(mode: bool, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    """The generator's own code runs in that mode, and its caller's doesn't."""
    resume: Callable[[Any], Any] = generator.send
    sent: Any = None
    while True:
        try:
            with _GradMode(mode):
                value = resume(sent)
        except StopIteration as stop:
            return stop.value
        try:
            resume, sent = generator.send, (yield value)
        except BaseException as error:
            resume, sent = generator.throw, error


class _FixedMode(_GradMode):
    def __new__(cls, function: Callable[..., Any] | None = None) -> Any:
        """As a decorator, it needs no parentheses."""
        return super().__new__(cls) if function is None else cls()(function)


class no_grad(_FixedMode):
    """A context manager and decorator under which ops on this thread are not recorded."""

    def __init__(self) -> None:
        super().__init__(False)


class enable_grad(_FixedMode):
    """A context manager and decorator under which ops are recorded, even inside `no_grad`."""

    def __init__(self) -> None:
        super().__init__(True)


class inference_mode(_GradMode):
    """Acts as `no_grad`, or as `enable_grad` if `mode` is false."""

    def __new__(cls, mode: bool | Callable[..., Any] = True) -> Any:
        """As a decorator, it needs no parentheses."""
        return no_grad()(mode) if callable(mode) else super().__new__(cls)

    def __init__(self, mode: bool | Callable[..., Any] = True) -> None:
        super().__init__(not mode)


class set_grad_enabled(_GradMode):
    """Turns recording on or off for this thread: at once, or for a `with` block or function."""

    def __init__(self, mode: bool) -> None:
        super().__init__(mode)
        super().__enter__()

    def __enter__(self) -> None:
        if not self._before:
            super().__enter__()

    def __call__(self, function: _Function) -> _Function:
        if self._before:
            self.__exit__()
        return super().__call__(function)
