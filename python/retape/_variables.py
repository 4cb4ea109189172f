"""The globals and closure cells that a compiled function names, for `bindings/watch.cpp`."""

from __future__ import annotations

import contextlib
import dis
import functools
import weakref
from collections.abc import Iterator
from types import CodeType, FunctionType, MethodType, ModuleType, NoneType
from typing import Any

import numpy as np

from retape._C import Compiled, Tensor, functions
from retape.nn import Module

#: The name of a global, or the position of a cell in the closure.
_Place = str | int


#: Values that are held strongly. Our own functions allow no weak reference, and never die.
_PLAIN = (NoneType, int, float, str, np.generic, type(functions.tanh), type(Tensor.tanh))


def _function_behind(value: Any) -> FunctionType | None:
    kind = type(value)  # `isinstance` would ask a proxy for its class, which can raise.
    if issubclass(kind, Compiled):
        return _function_behind(value._function)
    if kind is MethodType:
        return _function_behind(value.__func__)
    if issubclass(kind, functools.partial):
        return _function_behind(value.func)
    return value if kind is FunctionType else None


@functools.lru_cache
def _global_names(code: CodeType) -> frozenset[str]:
    """`co_names` won't do, since it has the names of attributes too."""
    own = frozenset(op.argval for op in dis.get_instructions(code) if op.opname.endswith("_GLOBAL"))
    return own.union(*(_global_names(c) for c in code.co_consts if isinstance(c, CodeType)))


def _named_by(function: FunctionType) -> Iterator[tuple[_Place, object]]:
    for name in _global_names(function.__code__):
        if name in function.__globals__:
            yield name, function.__globals__[name]
    for position, cell in enumerate(function.__closure__ or ()):
        with contextlib.suppress(ValueError):  # It is empty.
            yield position, cell.cell_contents


def variables(root: Any) -> list[tuple[weakref.ref[FunctionType], _Place, object]]:
    """For each, its function, its place, and its value. All but plain values are held weakly."""
    first = _function_behind(root.forward if isinstance(root, Module) else root)
    first = first or _function_behind(type(root).__call__)
    followed = [first] if first else []
    found = []
    for function in followed:
        for place, value in _named_by(function):
            if issubclass(type(value), _PLAIN):
                found.append((weakref.ref(function), place, value))
            elif type(value).__weakrefoffset__ and not issubclass(type(value), ModuleType):
                found.append((weakref.ref(function), place, weakref.ref(value)))
            helper = _function_behind(value)
            if helper is None or helper in followed:
                continue
            # A decorator has its function in a cell. Libraries would only make the guard slow.
            if isinstance(place, int) or helper.__module__ == function.__module__:
                followed.append(helper)
    return found
