"""The schedulers whose rates rise as well as fall."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from retape import errors
from retape._C import optim
from retape.optim._scheduler import LRScheduler
from retape.optim.optimizer import Optimizer


def _check_momentum(scheduler: LRScheduler) -> None:
    if not {"momentum", "betas"} & scheduler.optimizer.defaults.keys():
        raise errors.ValueError(
            f"{type(scheduler).__name__}: the optimizer has no momentum. Pass cycle_momentum=False."
        )


def _set_momentum(optimizer: Optimizer, group: dict[str, Any], momentum: float) -> None:
    if "betas" in optimizer.defaults:
        group["betas"] = (momentum, *group["betas"][1:])
    else:
        group["momentum"] = momentum


class OneCycleLR(LRScheduler):
    """Raises the rates to `max_lr` and lowers them far below where they began.

    Step it after every batch. With `cycle_momentum`, the momentum or beta1 moves against the rate.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: float | Sequence[float],
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: float | Sequence[float] = 0.85,
        max_momentum: float | Sequence[float] = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        self._attach(optimizer)
        if total_steps is None:
            if epochs is None or steps_per_epoch is None:
                raise errors.ValueError(
                    "OneCycleLR: it needs total_steps, or epochs and steps_per_epoch"
                )
            total_steps = epochs * steps_per_epoch
        if cycle_momentum:
            _check_momentum(self)
        self.total_steps, self.cycle_momentum = total_steps, cycle_momentum
        self._shape = (pct_start, anneal_strategy, three_phase)
        peaks = self._for_each_group("max_lr", max_lr)
        lows = self._for_each_group("base_momentum", base_momentum)
        highs = self._for_each_group("max_momentum", max_momentum)
        for group, peak, low, high in zip(optimizer.param_groups, peaks, lows, highs, strict=True):
            if last_epoch == -1:
                first = peak / div_factor
                group.update(initial_lr=first, max_lr=peak, min_lr=first / final_div_factor)
            if last_epoch == -1 and cycle_momentum:
                group.update(max_momentum=high, base_momentum=low)
        super().__init__(optimizer, last_epoch)

    def _check_state(self, state: Mapping[str, Any]) -> None:
        super()._check_state({"_shape": self._shape, **state})  # PyTorch's state lacks it.

    def _value(self, start: float, peak: float, end: float) -> float:
        return optim.cycle_value(self.last_epoch, start, peak, end, self.total_steps, *self._shape)

    def get_lr(self) -> list[float]:
        groups = self.optimizer.param_groups
        for group in groups if self.cycle_momentum else ():
            high = group["max_momentum"]
            _set_momentum(self.optimizer, group, self._value(high, group["base_momentum"], high))
        return [self._value(g["initial_lr"], g["max_lr"], g["min_lr"]) for g in groups]


class CyclicLR(LRScheduler):
    """Moves the rates from `base_lr` to `max_lr` and back, again and again.

    Step it after every batch. The mode "triangular2" halves the height with each cycle, and
    "exp_range" scales it by gamma^step. In their place, `scale_fn` gives the height from the number
    of the "cycle" or of the "iterations". With `cycle_momentum`, the momentum moves the other way.
    """

    _unsaved = ("optimizer", "_scale_fn", "scale_mode")

    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: float | Sequence[float],
        max_lr: float | Sequence[float],
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: str = "triangular",
        gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        cycle_momentum: bool = True,
        base_momentum: float | Sequence[float] = 0.8,
        max_momentum: float | Sequence[float] = 0.9,
        last_epoch: int = -1,
    ) -> None:
        self._attach(optimizer)
        if cycle_momentum:
            _check_momentum(self)
        self.max_lrs: list[float] = self._for_each_group("max_lr", max_lr)
        down = step_size_up if step_size_down is None else step_size_down
        self.total_size = float(step_size_up + down)
        self.step_ratio = step_size_up / (self.total_size or 1)
        self.mode, self.gamma, self.cycle_momentum = mode, gamma, cycle_momentum
        self._scale_fn, self.scale_mode = scale_fn, scale_mode
        bases: list[float] = self._for_each_group("base_lr", base_lr)
        lows: list[float] = self._for_each_group("base_momentum", base_momentum)
        highs: list[float] = self._for_each_group("max_momentum", max_momentum)
        for group, base, low, high in zip(optimizer.param_groups, bases, lows, highs, strict=True):
            group["initial_lr"] = base
            if cycle_momentum:
                group.update(max_momentum=high, base_momentum=low)
        super().__init__(optimizer, last_epoch)

    def _height(self) -> float:
        place = self.last_epoch, self.total_size, self.step_ratio
        if self._scale_fn is None:
            return optim.triangle_height(*place, self.mode, self.gamma)
        height = optim.triangle_height(*place, "triangular", 1)
        cycle = 1 + int(self.last_epoch / self.total_size)
        return height * self._scale_fn(cycle if self.scale_mode == "cycle" else self.last_epoch)

    def get_lr(self) -> list[float]:
        height = self._height()
        for group in self.optimizer.param_groups if self.cycle_momentum else ():
            high = group["max_momentum"]
            _set_momentum(self.optimizer, group, high - (high - group["base_momentum"]) * height)
        pairs = zip(self.base_lrs, self.max_lrs, strict=True)
        return [base + (peak - base) * height for base, peak in pairs]


class CosineAnnealingWarmRestarts(LRScheduler):
    """Lowers the rates along half a cosine wave of `T_0` epochs, and then starts again.

    Each period is `T_mult` times as long as the one before.
    """

    _unsaved = ("optimizer", "_fraction", "T_cur", "T_i")

    def __init__(
        self,
        optimizer: Optimizer,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0.0,
        last_epoch: int = -1,
    ) -> None:
        self.T_0, self.T_mult, self.eta_min = T_0, T_mult, eta_min
        self._fraction = 0.0
        super().__init__(optimizer, last_epoch)

    @property
    def T_cur(self) -> float:
        """The number of epochs since the last restart."""
        return optim.restart_position(self.last_epoch + self._fraction, self.T_0, self.T_mult)[0]

    @property
    def T_i(self) -> float:
        """The length of this period."""
        return optim.restart_position(self.last_epoch, self.T_0, self.T_mult)[1]

    def get_lr(self) -> list[float]:
        return [optim.restart_rate(lr, self.T_cur, self.T_i, self.eta_min) for lr in self.base_lrs]

    def step(self, epoch: float | None = None) -> None:
        """Goes on to the next epoch, or to the given one, which may have a fraction."""
        if epoch is not None:
            optim.restart_position(epoch, self.T_0, self.T_mult)  # It refuses a negative one.
            self.last_epoch, self._fraction = math.floor(epoch) - 1, epoch % 1
        super().step()
