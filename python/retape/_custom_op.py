"""A kernel of the user's own, as an op."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from retape import errors
from retape._C import Tensor, internal
from retape._tree import tensors_in

__all__ = ["CustomOp"]

_Function = Callable[..., Any]


def _required(function: _Function | None) -> frozenset[str] | None:
    """The function's positional parameters without a default, or None if it takes any number."""
    try:
        parameters = inspect.signature(function).parameters.values() if function else None
    except ValueError:  # It is written in C.
        return None
    if parameters is None or any(each.kind is each.VAR_POSITIONAL for each in parameters):
        return None
    positional = (each for each in parameters if each.kind < each.VAR_POSITIONAL)
    return frozenset(each.name for each in positional if each.default is each.empty)


def _arity(required: frozenset[str] | None, settings: Mapping[str, Any]) -> int | None:
    """How many tensors a function takes beside these keywords."""
    return None if required is None else len(required.difference(settings))


def _call_rule(rule: _Function, settings: Mapping[str, Any], tensors: Sequence[Tensor]) -> Any:
    result = rule(*tensors, **settings)
    return result if isinstance(result, tuple | list) else (result,)


class CustomOp:
    """An op that is computed by a function on NumPy arrays.

    `shape(*inputs)` gives tensors with the shapes and dtypes of the results, such as
    `empty_like(x)`. Its inputs are on the meta device, so ops on them cost no work.

    `kernel(*inputs, *results)` fills the results. All are contiguous arrays, with float32 in place
    of 16-bit floats. It must touch no tensor. It runs on every call, also in a replayed plan.

    `gradient(*grads, *inputs, *results)` gives a gradient or None for each input, from one for each
    result. It is written with ops, which may be custom ones. It may leave out the results, or the
    inputs too, and the tape saves only what it takes.

    The op takes tensors, and gives a tensor or a tuple of them. Keywords go to all three functions.
    """

    def __init__(
        self, name: str, shape: _Function, kernel: _Function, gradient: _Function | None = None
    ) -> None:
        from retape._purity.tracing import opaque  # It is slow to import.

        if not isinstance(name, str):
            raise TypeError(f"CustomOp: the name must be a str, not {type(name).__name__}")

        @opaque
        def run_kernel(settings: Mapping[str, Any], arrays: Sequence[Any]) -> None:
            result = kernel(*arrays, **settings)
            if result is not None and not any(result is array for array in arrays):
                raise errors.ValueError(
                    f"{name}: the kernel must write into its last arguments, as in `y[...] = x`, "
                    "and return nothing"
                )

        self.name = name
        self._shape, self._shape_takes = shape, _required(shape)
        self._kernel, self._kernel_takes = run_kernel, _required(kernel)
        self._gradient, self._gradient_takes = gradient, _required(gradient)

    def __call__(self, *inputs: Tensor, **settings: Any) -> Any:
        for value in inputs:
            if not isinstance(value, Tensor):
                raise TypeError(
                    f"{self.name}: an input must be a tensor, not {errors._type_of(value)}. "
                    "Pass any other argument by keyword."
                )
        for key, value in settings.items():
            if tensors_in(value):
                raise TypeError(f"{self.name}: {key!r} holds a tensor. Pass tensors by position.")
        results = internal.apply_custom_op(
            self.name,
            inputs,
            functools.partial(_call_rule, self._shape, settings),
            _arity(self._shape_takes, settings),
            functools.partial(self._kernel, settings),
            _arity(self._kernel_takes, settings),
            self._gradient and functools.partial(_call_rule, self._gradient, settings),
            _arity(self._gradient_takes, settings),
        )
        return results[0] if len(results) == 1 else results

    def __repr__(self) -> str:
        return f"CustomOp({self.name!r})"
