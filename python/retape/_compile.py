"""Recording a function once, and replaying its kernels."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from types import MethodType
from typing import Any, TypeVar, overload

from retape._C import Compiled
from retape._types import Stateful
from retape.nn import Module

__all__ = ["compile"]

_Result = TypeVar("_Result")


def _chained(name: str) -> Any:
    """For a method that returns its module, since `model = model.eval()` must keep the plans."""

    def method(self: CompiledModule, *args: Any, **kwargs: Any) -> CompiledModule:
        getattr(self._function, name)(*args, **kwargs)
        return self

    def find(self: CompiledModule) -> Any:
        found = getattr(self._function, name)  # The module may have a `half` of its own.
        return MethodType(method, self) if isinstance(found, MethodType) else found

    return property(find)


class CompiledModule(Compiled[Any], Stateful):
    """A module whose calls are replayed. In every other way it stands for the module itself."""

    @property  # type: ignore[misc]
    def __class__(self) -> type[Any]:
        """So it can be a part of another module."""
        return type(self._function)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._function, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._function, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self._function, name)

    def __getitem__(self, index: object) -> Any:
        return self._function[index]

    def __setitem__(self, index: object, value: object) -> None:
        self._function[index] = value

    def __delitem__(self, index: object) -> None:
        del self._function[index]

    def __iter__(self) -> Iterator[Any]:
        yield from self._function

    def __repr__(self) -> str:
        return f"compile({self._function!r})"

    def __len__(self) -> int:
        return len(self._function)

    def __bool__(self) -> bool:
        return bool(self._function)

    train, eval, requires_grad_, apply = map(_chained, ("train", "eval", "requires_grad_", "apply"))
    to, cpu, cuda = map(_chained, ("to", "cpu", "cuda"))
    half, bfloat16, float, double = map(_chained, ("half", "bfloat16", "float", "double"))


@overload
def compile(function: Module, *, check: bool = False) -> CompiledModule: ...
@overload
def compile(function: Callable[..., _Result], *, check: bool = False) -> Compiled[_Result]: ...
@overload
def compile(*, check: bool = False) -> Callable[[Callable[..., _Result]], Compiled[_Result]]: ...
def compile(function: Callable[..., Any] | None = None, *, check: bool = False) -> Any:
    """A function with the effect of the given one, sooner: a training step, a method or a module.

    The first call records its ops, and later calls replay them. It is recorded again when shapes,
    numbers among the arguments, the variables that it names, training flags, a module's attributes
    or its parameters change. Other Python code in it runs only while it is recorded, and what can't
    be replayed, such as `item()`, raises a CompileError. `explain()` shows the latest kernels.

    Arguments and results are tensors, numbers, strings, None, dtypes, devices, modules,
    optimizers, and tuples, lists or dicts of them.

    With `check`, every call runs both ways, and raises a CompileError if they differ. That finds
    what no guard can see, such as an entry of a dict that changes.
    """
    if function is None:
        return functools.partial(compile, check=check)
    if isinstance(function, Module):
        return CompiledModule(function, check)
    if not callable(function):
        raise TypeError(f"compile: expected a function or a module, not {type(function).__name__}")
    return functools.update_wrapper(Compiled(function, check), function, updated=())
