"""Calling a module that has hooks."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

from retape import errors
from retape._C import Tensor, functions
from retape.autograd.function import Function

_Values = tuple[Any, ...]
_Callback = Callable[[_Values], _Values]


class _Tap(Function):
    """Passes tensors on, and shows their gradients to a callback, which may replace them."""

    @staticmethod
    def forward(ctx: Any, callback: _Callback, zeros: bool, *tensors: Tensor) -> Any:
        ctx.callback = callback
        ctx.set_materialize_grads(zeros)
        ctx.mark_non_differentiable(*(x for x in tensors if not x.requires_grad))
        return tensors

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        return None, None, *ctx.callback(grads)


def _is_on_tape(values: _Values) -> bool:
    return any(isinstance(value, Tensor) and value.requires_grad for value in values)


def _with(values: _Values, places: list[int], replacements: _Values) -> _Values:
    replaced = dict(zip(places, replacements, strict=True))
    return tuple(replaced.get(place, value) for place, value in enumerate(values))


def _tapped(values: _Values, callback: _Callback, zeros: bool = False) -> _Values:
    """The callback gets and gives an item for each value. A tensor that no gradient has reached has
    None, or with `zeros` zeros."""
    places = [place for place, value in enumerate(values) if isinstance(value, Tensor)]
    blanks = (None,) * len(values)

    def among_all(grads: _Values) -> _Values:
        changed = callback(_with(blanks, places, grads))
        return tuple(changed[place] for place in places)

    tensors = [values[place] for place in places]
    return (
        _with(values, places, _Tap.apply(among_all, zeros, *tensors))
        if _is_on_tape(values)
        else values
    )


class _BackwardHooks:
    """The backward hooks of one call. The tape keeps this, so it must not keep the module."""

    def __init__(self, module: Any, handles: list[Any]) -> None:
        self._module = weakref.ref(module)
        self._hooks = [(handle.kind, handle.hook) for handle in handles]
        self._grad_output: _Values | None = None

    def tap_arguments(self, args: _Values) -> _Values:
        self._blanks = None if _is_on_tape(args) else (None,) * len(args)
        return _tapped(args, self._at_arguments, zeros=True)

    def tap_output(self, output: Any) -> Any:
        if not isinstance(output, tuple):
            return _tapped((output,), self._at_output)[0]
        return getattr(output, "_make", type(output))(_tapped(output, self._at_output))

    def _at_output(self, grads: _Values) -> _Values:
        self._grad_output = grads = self._through("backward_pre", grads)
        if self._blanks is not None:  # No gradient will reach the arguments.
            self._at_arguments(self._blanks)
        return grads

    def _at_arguments(self, grads: _Values) -> _Values:
        grad_output, self._grad_output = self._grad_output, None
        # A pass of second order may reach the arguments without the output.
        return grads if grad_output is None else self._through("backward", grads, grad_output)

    def _through(self, kind: str, grads: _Values, *more: _Values) -> _Values:
        for hook in [hook for own, hook in self._hooks if own == kind]:
            if (changed := hook(self._module(), grads, *more)) is None:
                continue
            if len(changed) != len(grads):
                raise errors.AutogradError(
                    f"backward: a module's hook gave {len(changed)} gradients for {len(grads)}"
                )
            grads = tuple(changed)
        return grads


def call_with_hooks(module: Any, args: _Values, kwargs: dict[str, Any]) -> Any:
    """What `Module.__call__` does once there is a hook."""
    handles = module._retape_hooks
    for handle in handles:
        if handle.kind == "pre" and (changed := handle.hook(module, args)) is not None:
            args = changed if isinstance(changed, tuple) else (changed,)
        elif handle.kind == "pre_with_kwargs":
            args, kwargs = handle.hook(module, args, kwargs) or (args, kwargs)

    backward = None
    of_backward = [handle for handle in handles if handle.kind in ("backward_pre", "backward")]
    if of_backward and functions.is_grad_enabled():
        backward = _BackwardHooks(module, of_backward)
        args = backward.tap_arguments(args)

    output = module.forward(*args, **kwargs)
    for handle in handles:
        if handle.kind in ("post", "post_with_kwargs"):
            given = (args,) if handle.kind == "post" else (args, kwargs)
            if (changed := handle.hook(module, *given, output)) is not None:
                output = changed
    return backward.tap_output(output) if backward else output
