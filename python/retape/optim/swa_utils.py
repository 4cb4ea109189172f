"""Averaging a model's weights over training: equally (SWA), or with a decay (EMA)."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from typing import Any

from retape import _types, errors
from retape._C import Tensor, functions
from retape._grad_mode import no_grad
from retape.nn import Module
from retape.nn._batch_norm import _BatchNorm
from retape.optim.lr_scheduler import LRScheduler
from retape.optim.optimizer import Optimizer

__all__ = [
    "SWALR",
    "AveragedModel",
    "get_ema_avg_fn",
    "get_ema_multi_avg_fn",
    "get_swa_avg_fn",
    "get_swa_multi_avg_fn",
    "update_bn",
]

#: From an average, a new value and the count of those before it, the next average.
_Average = Callable[[Tensor, Tensor, Tensor], Tensor]
#: The same for lists, in place.
_Averages = Callable[[Sequence[Tensor], Sequence[Tensor], Tensor], None]


def _towards(average: Tensor, value: Tensor, share: Tensor | float) -> Tensor:
    if average.is_floating_point():
        return average.lerp(value, share)
    return average + (value - average) * share


def _for_lists(average_of: _Average) -> _Averages:
    @no_grad()
    def update(averages: Sequence[Tensor], values: Sequence[Tensor], count: Tensor) -> None:
        for average, value in zip(averages, values, strict=True):
            average.copy_(average_of(average, value, count))

    return update


def get_swa_avg_fn() -> _Average:
    """An `avg_fn` for the plain mean."""
    return lambda average, value, count: average + (value - average) / (count + 1)


def get_ema_avg_fn(decay: float = 0.999) -> _Average:
    """An `avg_fn` that keeps the share `decay` of the average."""
    if not 0 <= decay <= 1:
        raise errors.ValueError(f"get_ema_avg_fn: decay must be between 0 and 1, not {decay}")
    return lambda average, value, count: _towards(average, value, 1 - decay)


def get_swa_multi_avg_fn() -> _Averages:
    """A `multi_avg_fn` for the plain mean, which updates lists of tensors."""
    return _for_lists(get_swa_avg_fn())


def get_ema_multi_avg_fn(decay: float = 0.999) -> _Averages:
    """A `multi_avg_fn` that keeps the share `decay` of the average, for lists of tensors."""
    return _for_lists(get_ema_avg_fn(decay))


class AveragedModel(Module):
    """A copy of a model, whose parameters are the average of those that it has been shown.

    With `use_buffers` it averages the buffers too, and otherwise copies the latest.
    """

    n_averaged: Tensor

    def __init__(
        self,
        model: Module,
        device: _types.device | str | int | None = None,
        avg_fn: _Average | None = None,
        multi_avg_fn: _Averages | None = None,
        use_buffers: bool = False,
    ) -> None:
        super().__init__()
        if avg_fn and multi_avg_fn:
            raise errors.ValueError("AveragedModel: pass avg_fn or multi_avg_fn, and not both")
        self.module = deepcopy(model)
        self.register_buffer("n_averaged", functions.tensor(0))
        self.avg_fn, self.multi_avg_fn, self.use_buffers = avg_fn, multi_avg_fn, use_buffers
        if device is not None:
            self.to(device)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Calls the copy of the model that has the averaged parameters."""
        return self.module(*args, **kwargs)

    @no_grad()
    def update_parameters(self, model: Module) -> None:
        """Takes the model's present values into the average."""
        averaged: list[tuple[Tensor, Tensor]]
        averaged = list(zip(self.module.parameters(), model.parameters(), strict=True))
        copied = list(zip(self.module.buffers(), model.buffers(), strict=True))
        if self.n_averaged == 0:
            averaged, copied = [], averaged + copied
        elif self.use_buffers:
            averaged, copied = averaged + copied, []
        if averaged:
            update = self.multi_avg_fn or _for_lists(self.avg_fn or get_swa_avg_fn())
            values = [value.detach().to(own.device) for own, value in averaged]
            update([own.detach() for own, _ in averaged], values, self.n_averaged)
        for own, value in copied:
            own.copy_(value)
        self.n_averaged += 1


@no_grad()
def update_bn(
    loader: Iterable[Any], model: Module, device: _types.device | str | None = None
) -> None:
    """Gives each batch norm the statistics of one pass over the loader's inputs."""
    momenta = {norm: norm.momentum for norm in model.modules() if isinstance(norm, _BatchNorm)}
    if not momenta:
        return
    was_training = model.training
    try:
        model.train()
        for norm in momenta:
            norm.reset_running_stats()
            norm.momentum = None
        for batch in loader:
            inputs = batch[0] if isinstance(batch, list | tuple) else batch
            model(inputs if device is None else inputs.to(device))
    finally:
        for norm, momentum in momenta.items():
            norm.momentum = momentum
        model.train(was_training)


class SWALR(LRScheduler):
    """Moves the rates to `swa_lr` in `anneal_epochs`, along a cosine or a line, and keeps them."""

    def __init__(
        self,
        optimizer: Optimizer,
        swa_lr: float | Sequence[float],
        anneal_epochs: int = 10,
        anneal_strategy: str = "cos",
        last_epoch: int = -1,
    ) -> None:
        self._attach(optimizer)
        if anneal_strategy not in ("cos", "linear") or anneal_epochs < 0:
            raise errors.ValueError(
                "SWALR: expected 'cos' or 'linear' and a count of epochs, not "
                f"{anneal_strategy!r} and {anneal_epochs}"
            )
        rates: list[float] = self._for_each_group("swa_lr", swa_lr)
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["swa_lr"] = rate
        self.anneal_epochs, self._anneal_strategy = anneal_epochs, anneal_strategy
        super().__init__(optimizer, last_epoch)

    def _remaining(self, step: int) -> float:
        """The share of the way that is left after so many steps."""
        done = min(max(step / self.anneal_epochs, 0), 1) if self.anneal_epochs else 1
        return 1 - done if self._anneal_strategy == "linear" else (1 + math.cos(math.pi * done)) / 2

    def get_lr(self) -> list[float]:
        step = self._step_count - 1
        before, now = self._remaining(step - 1), self._remaining(step)
        kept = now / before if before else 0
        groups = self.optimizer.param_groups
        return [group["swa_lr"] + (group["lr"] - group["swa_lr"]) * kept for group in groups]
