"""Running a function's kernels as plans."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterator
from types import MethodType
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, cast, overload

from retape import errors
from retape._C import Compiled
from retape._types import Stateful
from retape.nn import Module

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["compile"]

_MODES = (None, "default", "reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs")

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
    """A module whose calls are compiled. Every other use is passed on to the module itself."""

    @property  # type: ignore[misc]
    def __class__(self) -> type[Any]:
        """Poses as the module's class, so that it can be a submodule."""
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

    def __copy__(self) -> CompiledModule:
        module, *options = cast("tuple[Any, ...]", self.__reduce__()[1])
        copied: CompiledModule = CompiledModule(copy.copy(module), *options)
        return copied

    def __repr__(self) -> str:
        return f"compile({self._function!r})"

    def __len__(self) -> int:
        return len(self._function)

    def __bool__(self) -> bool:
        return bool(self._function)

    train, eval, requires_grad_, apply = map(_chained, ("train", "eval", "requires_grad_", "apply"))
    to, cpu, cuda = map(_chained, ("to", "cpu", "cuda"))
    half, bfloat16, float, double = map(_chained, ("half", "bfloat16", "float", "double"))


class _Options(TypedDict, total=False):
    pure: bool
    fullgraph: bool
    check: bool
    mode: str | None
    dynamic: bool | None


@overload
def compile(function: Module, **options: Unpack[_Options]) -> CompiledModule: ...
@overload
def compile(function: Callable[..., _Result], **options: Unpack[_Options]) -> Compiled[_Result]: ...
@overload
def compile(
    **options: Unpack[_Options],
) -> Callable[[Callable[..., _Result]], Compiled[_Result]]: ...
def compile(
    function: Callable[..., Any] | None = None,
    *,
    pure: bool = False,
    fullgraph: bool = False,
    check: bool = False,
    mode: str | None = None,
    dynamic: bool | None = None,
) -> Any:
    """Makes a function faster, without changing what it computes beyond rounding.

    It may be a training step, a method or a module, with any Python in it. Its kernels are queued
    and run as cached plans, and its Python is skipped too once that is proven to be pure.
    `explain()` says which is happening, and why.

    Args:
        pure: A promise that the Python does the same on each call, and nothing but ops. It is then
            skipped without a proof.
        fullgraph: Raise a CompileError where the function reads a tensor's values, and so isn't
            one plan.
        check: Make each replayed call eagerly too, and raise a CompileError if the two differ.
        mode: One of PyTorch's modes. All mean the same here.
        dynamic: Accepted for PyTorch's sake. Sizes may always vary.

    Example:
        >>> model = retape.nn.Linear(3, 1)
        >>> optimizer = retape.optim.SGD(model.parameters(), lr=0.1)
        >>> @retape.compile
        ... def step(x, y):
        ...     optimizer.zero_grad()
        ...     loss = retape.nn.functional.mse_loss(model(x), y)
        ...     loss.backward()
        ...     optimizer.step()
        ...     return loss
        >>> x = retape.randn(64, 3)
        >>> for _ in range(200):
        ...     loss = step(x, x.sum(1, keepdim=True))
        >>> loss.item() < 1e-6
        True
    """
    if mode not in _MODES:
        raise errors.ValueError(f"compile: the mode must be one of {_MODES}, not {mode!r}")
    if function is None:
        return functools.partial(compile, pure=pure, fullgraph=fullgraph, check=check)
    if isinstance(function, Module):
        return CompiledModule(function, check, pure, fullgraph)
    if not callable(function):
        raise TypeError(f"compile: expected a function or a module, not {type(function).__name__}")
    return functools.update_wrapper(
        Compiled(function, check, pure, fullgraph), function, updated=()
    )
