"""Schedules for learning rates.

A compiled step follows them without a new recording. Call a scheduler's `step` between its calls.
"""

from __future__ import annotations

import bisect
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import FunctionType, MethodType
from typing import Any, SupportsFloat

from retape import errors
from retape._C import optim
from retape.optim._cycles import CosineAnnealingWarmRestarts, CyclicLR, OneCycleLR
from retape.optim._scheduler import LRScheduler
from retape.optim.optimizer import Optimizer

__all__ = [
    "ChainedScheduler",
    "ConstantLR",
    "CosineAnnealingLR",
    "CosineAnnealingWarmRestarts",
    "CyclicLR",
    "ExponentialLR",
    "LRScheduler",
    "LambdaLR",
    "LinearLR",
    "MultiStepLR",
    "OneCycleLR",
    "PolynomialLR",
    "ReduceLROnPlateau",
    "SequentialLR",
    "StepLR",
]

_LRScheduler = LRScheduler


class _Relative(LRScheduler):
    """It derives each rate from the last, so it composes with other schedulers."""

    #: Whether, made with a `last_epoch`, it takes the optimizer's rates for those of its epoch.
    _resumes_in_place = False

    def _next(self, lr: float, base_lr: float) -> float:
        raise NotImplementedError

    def get_lr(self) -> list[float]:
        bases = self.base_lrs
        if self._resumes_in_place and self._step_count == 1 and self.last_epoch > 0:
            return self._rates()
        return [
            self._next(lr, bases[i] if i < len(bases) else lr) for i, lr in enumerate(self._rates())
        ]

    def _restart(self) -> None:
        self._set_rates(self.base_lrs)
        self._begin()


class StepLR(_Relative):
    """Multiplies the rates by `gamma` every `step_size` epochs."""

    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer, last_epoch)

    def _next(self, lr: float, base_lr: float) -> float:
        return optim.step_rate(lr, self.last_epoch, self.step_size, self.gamma)


def _epochs_in(milestones: Iterable[float]) -> list[int]:
    # PyTorch saves a Counter. A fractional milestone, such as 0.75 * epochs, is never reached.
    return [int(epoch) for epoch in Counter(milestones).elements() if epoch == int(epoch)]


class MultiStepLR(_Relative):
    """Multiplies the rates by `gamma` at each of the milestones."""

    def __init__(
        self,
        optimizer: Optimizer,
        milestones: Iterable[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
    ) -> None:
        self.milestones, self.gamma = _epochs_in(milestones), gamma
        super().__init__(optimizer, last_epoch)

    def _next(self, lr: float, base_lr: float) -> float:
        return optim.multi_step_rate(lr, self.last_epoch, self.milestones, self.gamma)

    def _take(self, state: Mapping[str, Any]) -> None:
        super()._take(state)
        self.milestones = _epochs_in(self.milestones)


class ExponentialLR(_Relative):
    """Multiplies the rates by `gamma` every epoch."""

    _resumes_in_place = True

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _next(self, lr: float, base_lr: float) -> float:
        return optim.step_rate(lr, self.last_epoch, 1, self.gamma)


class ConstantLR(_Relative):
    """Scales the rates by `factor` for the first `total_iters` epochs."""

    def __init__(
        self,
        optimizer: Optimizer,
        factor: float = 1 / 3,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        self.factor, self.total_iters = factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _next(self, lr: float, base_lr: float) -> float:
        return optim.constant_rate(lr, self.last_epoch, self.factor, self.total_iters)


class LinearLR(_Relative):
    """Scales the rates by a factor that moves in a line for `total_iters` epochs, then stays."""

    _resumes_in_place = True

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        self.start_factor, self.end_factor, self.total_iters = start_factor, end_factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _next(self, lr: float, base_lr: float) -> float:
        return optim.linear_rate(
            lr, self.last_epoch, self.start_factor, self.end_factor, self.total_iters
        )


class CosineAnnealingLR(_Relative):
    """Lowers the rates to `eta_min` in `T_max` epochs, along half a cosine wave."""

    _resumes_in_place = True

    def __init__(
        self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer, last_epoch)

    def _next(self, lr: float, base_lr: float) -> float:
        return optim.cosine_rate(lr, self.last_epoch, base_lr, self.T_max, self.eta_min)


class PolynomialLR(_Relative):
    """Scales the rates by (1 - epoch / total_iters)^power, until they are zero."""

    _resumes_in_place = True

    def __init__(
        self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1
    ) -> None:
        self.total_iters, self.power = total_iters, power
        super().__init__(optimizer, last_epoch)

    def _next(self, lr: float, base_lr: float) -> float:
        return optim.polynomial_rate(lr, self.last_epoch, self.total_iters, self.power)


class LambdaLR(LRScheduler):
    """The initial rates times a function of the epoch: one for all groups, or one for each."""

    _unsaved = ("optimizer", "lr_lambdas")

    def __init__(
        self,
        optimizer: Optimizer,
        lr_lambda: Callable[[int], float] | Sequence[Callable[[int], float]],
        last_epoch: int = -1,
    ) -> None:
        self._attach(optimizer)
        self.lr_lambdas: list[Any] = self._for_each_group("lr_lambda", lr_lambda)
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        pairs = zip(self.base_lrs, self.lr_lambdas, strict=True)
        return [base_lr * factor(self.last_epoch) for base_lr, factor in pairs]

    def state_dict(self) -> dict[str, Any]:
        """The position, with the attributes of callable objects, and None for plain functions."""
        attributes = [
            None if isinstance(f, FunctionType | MethodType) else dict(getattr(f, "__dict__", {}))
            for f in self.lr_lambdas
        ]
        return super().state_dict() | {"lr_lambdas": attributes}

    def _take(self, state: Mapping[str, Any]) -> None:
        super()._take(state)
        for factor, attributes in zip(self.lr_lambdas, state["lr_lambdas"], strict=False):
            if attributes:
                vars(factor).update(attributes)


class _Composite(LRScheduler):
    _unsaved = ("optimizer", "_schedulers")

    def __init__(self, optimizer: Optimizer, schedulers: Sequence[LRScheduler]) -> None:
        self._attach(optimizer)
        self._schedulers = list(schedulers)
        if any(
            s.optimizer is not optimizer or isinstance(s, ReduceLROnPlateau) for s in schedulers
        ):
            raise errors.ValueError(
                f"{type(self).__name__}: all schedulers must belong to the optimizer that it is "
                "given, and none may need a metric"
            )

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"_schedulers": [s.state_dict() for s in self._schedulers]}

    def _check_state(self, state: Mapping[str, Any]) -> None:
        super()._check_state(state)
        for stage, saved in zip(self._schedulers, state["_schedulers"], strict=True):
            stage._check_state(saved)

    def _take(self, state: Mapping[str, Any]) -> None:
        super()._take(state)
        for stage, saved in zip(self._schedulers, state["_schedulers"], strict=True):
            stage.load_state_dict(saved)


class ChainedScheduler(_Composite):
    """Steps all its schedulers, one after the other."""

    def __init__(
        self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None = None
    ) -> None:
        if not schedulers:
            raise errors.ValueError("ChainedScheduler: it needs at least one scheduler")
        super().__init__(optimizer or schedulers[0].optimizer, schedulers)
        self.last_epoch, self._last_lr = 0, self._rates()

    def _begin(self) -> None:
        for stage in self._schedulers:
            stage._begin()
        self.last_epoch, self._last_lr = 0, self._rates()

    def _restart(self) -> None:
        self._set_rates(group["initial_lr"] for group in self.optimizer.param_groups)
        self._begin()

    def step(self) -> None:
        for stage in self._schedulers:
            stage.step()
        self.last_epoch += 1
        self._last_lr = self._rates()

    def _check_state(self, state: Mapping[str, Any]) -> None:
        super()._check_state({"last_epoch": 0, **state})  # PyTorch's state lacks it.


class SequentialLR(_Composite):
    """Hands over from one scheduler to the next at each milestone."""

    def __init__(
        self,
        optimizer: Optimizer,
        schedulers: Sequence[LRScheduler],
        milestones: Sequence[int],
        last_epoch: int = -1,
    ) -> None:
        super().__init__(optimizer, schedulers)
        self._milestones = list(milestones)
        if len(milestones) + 1 != len(schedulers) or sorted(milestones) != self._milestones:
            raise errors.ValueError(
                "SequentialLR: it needs a milestone between each two schedulers, in rising order, "
                f"but has {self._milestones} for {len(schedulers)}"
            )
        self._begin()
        for _ in range(last_epoch + 1):
            self.step()

    def _begin(self) -> None:
        self._set_rates(group["initial_lr"] for group in self.optimizer.param_groups)
        self.last_epoch = -1
        SequentialLR.step(self)

    def step(self) -> None:
        self.last_epoch += 1
        if self.last_epoch > 0:
            self.optimizer._displaced_settings = None
        stage = self._schedulers[bisect.bisect_right(self._milestones, self.last_epoch)]
        if self.last_epoch in self._milestones:
            stage._restart()
        elif self.last_epoch == 0:
            stage._begin()
        else:
            stage.step()
        self._last_lr = stage.get_last_lr()


class ReduceLROnPlateau(LRScheduler):
    """Multiplies the rates by `factor` when a metric has stopped improving.

    That is after more than `patience` epochs in a row that haven't beaten the best value by
    `threshold`, which is a share of it ("rel") or an amount ("abs"). `mode` is "min" or "max".
    """

    def __init__(
        self,
        optimizer: Optimizer,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float | Sequence[float] = 0,
        eps: float = 1e-8,
    ) -> None:
        self._attach(optimizer)
        self.mode, self.factor, self.patience, self.cooldown = mode, factor, patience, cooldown
        self.threshold, self.threshold_mode, self.eps = threshold, threshold_mode, eps
        self.min_lrs: list[float] = self._for_each_group("min_lr", min_lr)
        self.default_min_lr = None if isinstance(min_lr, Sequence) else min_lr
        self.best = math.inf if mode == "min" else -math.inf
        self.last_epoch = self.num_bad_epochs = self.cooldown_counter = 0
        self._last_lr = self._rates()
        # A trial, so that a bad setting fails now and not after the first epochs.
        self._observe(optim.reduced_rate(1, factor, 0, eps))

    def _observe(self, metric: float) -> tuple[Any, ...]:
        settings = (self.mode, self.patience, self.threshold, self.threshold_mode, self.cooldown)
        state = (self.best, self.num_bad_epochs, self.cooldown_counter)
        return optim.observe(metric, *settings, *state)

    def step(self, metrics: SupportsFloat) -> None:  # type: ignore[override]
        """Takes the epoch's metric, and lowers the rates if `patience` has run out."""
        outcome = self._observe(float(metrics))
        is_stuck, self.best, self.num_bad_epochs, self.cooldown_counter = outcome
        self.last_epoch += 1
        self._last_lr = self._rates()
        self.optimizer._displaced_settings = None
        if not is_stuck:
            return
        if self.default_min_lr is not None and len(self.min_lrs) != len(self._last_lr):
            self.min_lrs = self._for_each_group("min_lr", self.default_min_lr)
        lows: list[float] = self._for_each_group("min_lr", self.min_lrs)
        pairs = zip(self._last_lr, lows, strict=True)
        self._set_rates(optim.reduced_rate(lr, self.factor, low, self.eps) for lr, low in pairs)
