"""Taking back what Python code has written to the objects of a snapshot."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from types import CellType, MemberDescriptorType
from typing import Any

from retape._C import Snapshot
from retape._restore import CONTAINERS, Undo, save_container

_ABSENT = object()


def save(snapshot: Snapshot) -> list[Undo]:
    """Functions that put everything back as it is now. They keep it alive."""
    return [undo for value, keys in snapshot.watched() for undo in _save(value, keys)]


def _save(value: Any, keys: list[str] | None) -> Iterator[Undo]:
    """A class needs nothing: any assignment to it counts as a change, so no proven line has one."""
    kind = type(value)
    if keys is not None:
        yield from (_save_item(value, key) for key in keys)
    elif issubclass(kind, CONTAINERS):
        yield save_container(value)
    elif kind is CellType:
        yield _save_field(value, vars(CellType)["cell_contents"])
    for base in kind.__mro__:
        for part in vars(base).values() if "__slots__" in vars(base) else ():
            if type(part) is MemberDescriptorType:
                yield _save_field(value, part)


def _save_item(namespace: dict[str, Any], key: str) -> Undo:
    before = namespace.get(key, _ABSENT)
    if before is _ABSENT:
        return lambda: namespace.pop(key, None)
    return lambda: namespace.update({key: before})


def _save_field(value: object, field: Any) -> Undo:
    def empty() -> None:
        with contextlib.suppress(AttributeError):
            field.__delete__(value)

    try:
        before = field.__get__(value)
    except (AttributeError, ValueError):
        return empty
    return lambda: field.__set__(value, before)
