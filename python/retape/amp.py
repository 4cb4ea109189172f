"""Mixed precision: float32 weights, with products in half precision."""

import warnings
from collections.abc import Mapping
from contextlib import ContextDecorator
from typing import Any

from retape import _C, _types, cuda, errors
from retape._C import Tensor, functions, internal
from retape._tree import Outline, tensors_in
from retape.optim import Optimizer
from retape.optim._native import NativeOptimizer

__all__ = ["GradScaler", "autocast", "get_autocast_dtype", "is_autocast_enabled"]


class autocast(ContextDecorator):
    """In this block or function, products of float32 tensors run in `dtype`.

    That is by default bfloat16 for "cpu", and float16 for "cuda". Sums, losses and normalisation
    give float32. Put the forward pass and the loss in it. The backward pass follows them.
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
    return internal.autocast_dtype(device_type) is not None


def get_autocast_dtype(device_type: str) -> _types.dtype:
    default = _types.bfloat16 if device_type == "cpu" else _types.float16
    return internal.autocast_dtype(device_type) or default


class GradScaler(_types.Stateful):
    """Scales a loss up, so that its gradients don't underflow in float16.

        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()

    All of it can be compiled.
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
        self._settings = {
            "growth_factor": growth_factor,
            "backoff_factor": backoff_factor,
            "growth_interval": growth_interval,
        }
        if enabled and _types.device(device).type == "cuda" and not cuda.is_available():
            warnings.warn("GradScaler: there is no GPU, so it is disabled", stacklevel=2)
            enabled = False
        self._enabled = enabled
        place = device if enabled else "cpu"
        self._engine = _C.GradScaler(place, init_scale, *self._settings.values())
        self._unscaled: dict[int, Tensor] = {}

    def scale(self, outputs: Any) -> Any:
        """A tensor, or a tuple or list of them, times the scale."""
        if not self._enabled:
            return outputs
        return Outline(outputs).fill([self._engine.scale(x) for x in tensors_in(outputs)])

    def unscale_(self, optimizer: Optimizer) -> None:
        """Gives the gradients their true size before `step` would, as clipping needs."""
        if id(optimizer) in self._unscaled:
            raise errors.AutogradError(
                "unscale_: it has been called for this optimizer since its last step"
            )
        if self._enabled:
            self._unscaled[id(optimizer)] = self._engine.unscale(optimizer._parameters())

    def step(self, optimizer: Optimizer) -> None:
        """Takes the optimizer's step, unless a gradient holds an infinity or a NaN."""
        if id(optimizer) not in self._unscaled:
            self.unscale_(optimizer)
        overflows = self._unscaled.pop(id(optimizer), None)
        if overflows is None:
            optimizer.step()
        elif (
            isinstance(optimizer, NativeOptimizer) and type(optimizer).step is NativeOptimizer.step
        ):
            optimizer._engine.step_unless(overflows)
        elif not overflows:
            optimizer.step()

    def update(self, new_scale: float | None = None) -> None:
        """Lowers the scale if a step was skipped since the last call. Now and then it grows."""
        self._unscaled.clear()
        if not self._enabled:
            return
        self._engine.update()
        if new_scale is not None:
            self.load_state_dict(self.state_dict() | {"scale": float(new_scale)})

    def get_scale(self) -> float:
        return float(self.state_dict().get("scale", 1.0))

    def is_enabled(self) -> bool:
        return self._enabled

    def state_dict(self) -> dict[str, Any]:
        if not self._enabled:
            return {}
        return {name: x.item() for name, x in self._engine.state_dict().items()} | self._settings

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        if not self._enabled:
            return
        for name, own in self._settings.items():
            if state_dict.get(name, own) != own:
                raise errors.ValueError(
                    f"load_state_dict: {name} is {own}, but {state_dict[name]} in the state"
                )
        names = "scale", "_growth_tracker"
        self._engine.load_state_dict({name: functions.tensor(state_dict[name]) for name in names})
