"""Putting modules back as they were, after their code has run on tensors without values."""

from __future__ import annotations

import contextlib
import functools
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from retape._C import Compiled, Tensor
from retape.nn import Module

CONTAINERS = (OrderedDict, dict, list, set, deque)

Undo = Callable[[], object]


def _contents(value: Any) -> Iterator[Any]:
    kind = type(value)
    if issubclass(kind, Compiled):
        yield value._function
    elif issubclass(kind, (tuple, *CONTAINERS)):
        yield from value.values() if issubclass(kind, dict) else value
    elif not issubclass(kind, type | ModuleType | FunctionType | MethodType | Tensor):
        with contextlib.suppress(AttributeError):
            yield object.__getattribute__(value, "__dict__")


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _contents_and_variables(value: Any) -> Iterator[Any]:
    yield from _contents(value)
    if type(value) is MethodType:
        yield from (value.__self__, value.__func__)
    elif type(value) is functools.partial:
        yield from (value.func, value.args, value.keywords)
    elif type(value) is FunctionType:
        yield from map(value.__globals__.get, _names_in(value.__code__))
        yield from (value.__defaults__, value.__kwdefaults__)
        for cell in value.__closure__ or ():
            with contextlib.suppress(ValueError):  # It is empty.
                yield cell.cell_contents


def _reached(roots: Iterable[Any], parts_of: Callable[[Any], Iterable[Any]]) -> list[Any]:
    found: dict[int, Any] = {}
    pending = list(roots)
    while pending:
        value = pending.pop()
        if id(value) not in found:
            found[id(value)] = value
            pending.extend(parts_of(value))
    return list(found.values())


def save_container(container: Any) -> Undo:
    """A function that gives it its present contents back. Neither runs the code of a subclass."""
    kind: Any = next(each for each in CONTAINERS if issubclass(type(container), each))

    def contents() -> list[Any]:
        if issubclass(kind, dict):
            return [part for item in kind.items(container) for part in item]
        return list(kind.__iter__(container))

    before = contents()

    def undo() -> None:
        if list(map(id, contents())) == list(map(id, before)):
            return
        kind.clear(container)
        if issubclass(kind, dict):
            for key, value in zip(before[::2], before[1::2], strict=True):
                kind.__setitem__(container, key, value)
        else:
            (set.update if kind is set else kind.extend)(container, before)

    return undo


def module_behind(function: object) -> Module:
    """The function if it is a module, the module whose method it is, or else an empty one."""
    owner = function if isinstance(function, Module) else getattr(function, "__self__", None)
    return owner if isinstance(owner, Module) else Module()


@contextlib.contextmanager
def modules_restored(function: object) -> Iterator[None]:
    """Undoes what the block does to the attributes of the modules that `function` can reach, and
    to the containers and objects within those.
    """
    reached = _reached([function], _contents_and_variables)
    within = _reached((each for each in reached if issubclass(type(each), Module)), _contents)
    saved = [save_container(each) for each in within if issubclass(type(each), CONTAINERS)]
    try:
        yield
    finally:
        for undo in saved:
            undo()
