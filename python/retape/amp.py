"""Mixed precision: float32 weights, with products in float16 or bfloat16."""

import warnings
from collections.abc import Iterable, Mapping
from contextlib import ContextDecorator
from typing import Any, cast

from retape import _C, _types, cuda, errors
from retape._C import Tensor, internal
from retape._tree import map_tensors
from retape.optim import Optimizer
from retape.optim._native import NativeOptimizer

__all__ = ["GradScaler", "autocast", "get_autocast_dtype", "is_autocast_enabled"]


class autocast(ContextDecorator):
    """In this block or function, products of float32 tensors run in `dtype`.

    That is by default bfloat16 for "cpu", and float16 for "cuda". Sums, losses and normalisation
    give float32. Put the forward pass and the loss in it. The backward pass uses the same dtypes.
    """

    def __init__(
        self,
        device_type: str,
        dtype: _types.dtype | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        self._settings = device_type, dtype, bool(enabled)
        self._open: list[_C.Autocast] = []

    def _recreate_cm(self) -> "autocast":
        """Each call of a decorated function has its own, so that threads can share the function."""
        return autocast(*self._settings)

    def __enter__(self) -> "autocast":
        self._open.append(_C.Autocast(*self._settings))
        return self

    def __exit__(self, *exception: object) -> None:
        self._open.pop().leave()


def is_autocast_enabled(device_type: str = "cuda") -> bool:
    """Whether this thread is inside an enabled `autocast` for that kind of device."""
    return internal.autocast_dtype(device_type) is not None


def get_autocast_dtype(device_type: str) -> _types.dtype:
    """The dtype of products under `autocast` on that kind of device, or its default dtype."""
    default = _types.bfloat16 if device_type == "cpu" else _types.float16
    return internal.autocast_dtype(device_type) or default


class GradScaler(_types.Stateful):
    """Scales a loss up, so that its gradients don't underflow in float16.

    A training step goes::

        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()

    All of it can be compiled. A call that is out of this order raises.
    """

    def __init__(
        self,
        device: str = "cpu",
        init_scale: float = 2.0**16,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        if enabled and _types.device(device).type == "cuda" and not cuda.is_available():
            warnings.warn("GradScaler: there is no GPU, so it is disabled", stacklevel=2)
            enabled = False
        self._enabled, self._device = enabled, device if enabled else "cpu"
        self._engine = _C.GradScaler(
            self._device, init_scale, growth_factor, backoff_factor, growth_interval
        )

    def scale(self, outputs: Any) -> Any:
        """Multiplies a loss, or each of a tuple or list of them, by the current scale."""
        if not self._enabled:
            return outputs
        if isinstance(outputs, Tensor):
            return self._engine.scale(outputs)
        if not isinstance(outputs, Iterable) or isinstance(outputs, str):
            raise errors.ValueError(f"scale: expected tensors, not {type(outputs).__name__}")
        if isinstance(outputs, tuple | list | dict):
            return map_tensors(self._engine.scale, outputs)
        return map(self.scale, outputs)

    def unscale_(self, optimizer: Optimizer) -> None:
        """Divides the gradients by the scale before `step` would, as clipping needs."""
        if self._enabled:
            self._engine.unscale_(optimizer, _parameters_of(optimizer))

    def step(self, optimizer: Optimizer, *args: Any, **kwargs: Any) -> Any:
        """Takes the optimizer's step, unless a gradient holds an infinity or a NaN."""
        if not self._enabled:
            return optimizer.step(*args, **kwargs)
        if "closure" in kwargs or any(map(callable, args)):
            raise errors.AutogradError("step: a closure's gradients would not be unscaled")
        overflows = self._engine.begin_step(optimizer, _parameters_of(optimizer))
        if getattr(optimizer.step, "__func__", None) is NativeOptimizer.step:
            return cast(NativeOptimizer, optimizer)._engine.step_unless(overflows)
        return None if overflows else optimizer.step(*args, **kwargs)

    def update(self, new_scale: float | Tensor | None = None) -> None:
        """Lowers the scale after a skipped step, and raises it after enough good steps."""
        if self._enabled and new_scale is None:
            self._engine.update()
        elif self._enabled and new_scale is not None:
            self._engine.update_to(float(new_scale))

    def get_scale(self) -> float:
        """The current scale, or 1.0 if the scaler is disabled."""
        return float(self.state_dict().get("scale", 1.0))

    def is_enabled(self) -> bool:
        """Whether the scaler scales. A disabled scaler passes losses and steps through."""
        return self._enabled

    def state_dict(self) -> dict[str, Any]:
        """The scale, the settings and the count of good steps. It is empty if disabled."""
        return self._engine.state_dict() if self._enabled else {}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Restores the scale and the settings.

        A state that doesn't fit raises and changes nothing.
        """
        if self._enabled:
            self._engine.load_state_dict(dict(state_dict))

    def __getstate__(self) -> dict[str, Any]:
        """A copy is at the start of an iteration."""
        return vars(self) | {"_engine": self._engine.state_dict()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _engine=_C.GradScaler(state["_device"], 1, 2, 0.5, 1))
        self._engine.load_state_dict(state["_engine"])


def _parameters_of(optimizer: Optimizer) -> list[Tensor]:
    """A wrapper need have no more than `param_groups`."""
    if isinstance(optimizer, NativeOptimizer):
        return optimizer._parameters()
    return Optimizer._parameters(optimizer)
