"""The base of the schedulers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from retape import errors
from retape._C import optim
from retape.optim.optimizer import Optimizer

_Value = TypeVar("_Value")

#: All that C++ then saved.
_POSITIONS_OF_FORMAT_1 = (
    {"last_epoch", "base_lrs", "_last_lr"},
    {"best", "num_bad_epochs", "cooldown_counter"},
)


class LRScheduler:
    """The base of schedulers.

    A subclass defines `get_lr`. Making one sets the rates for epoch 0.
    """

    #: Attributes that `state_dict` leaves out.
    _unsaved: tuple[str, ...] = ("optimizer",)

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        self._attach(optimizer)
        for group in optimizer.param_groups:
            if last_epoch == -1:
                group.setdefault("initial_lr", group["lr"])
            elif "initial_lr" not in group:
                raise KeyError(
                    f"{type(self).__name__}: to start from last_epoch, each group needs an "
                    "'initial_lr'. Load the optimizer's state first."
                )
        self.base_lrs: list[float] = [group["initial_lr"] for group in optimizer.param_groups]
        self.last_epoch = last_epoch
        self._step_count = 0
        self.step()

    def _attach(self, optimizer: Optimizer) -> None:
        if not isinstance(optimizer, Optimizer):
            kind = type(optimizer).__name__
            raise TypeError(f"{type(self).__name__}: expected an optimizer, not {kind}")
        self.optimizer = optimizer
        optimizer._note_displaced_settings()

    def get_lr(self) -> list[float]:
        """The rate of each group for the epoch `last_epoch`."""
        raise NotImplementedError(f"{type(self).__name__}: it has no get_lr method")

    def get_last_lr(self) -> list[float]:
        """The rate that this scheduler last gave each group."""
        return self._last_lr

    def step(self) -> None:
        """Goes on to the next epoch. An epoch is whatever lies between two calls."""
        if self._step_count > 0:
            self.optimizer._displaced_settings = None
        self._step_count += 1
        self.last_epoch += 1
        self._set_rates(self.get_lr())

    def _begin(self) -> None:
        """Goes to epoch 0, as if the present rates were the initial ones."""
        self.last_epoch = 0
        self._set_rates(self.get_lr())

    def _restart(self) -> None:
        self._begin()

    def _rates(self) -> list[float]:
        return [group["lr"] for group in self.optimizer.param_groups]

    def _set_rates(self, rates: Iterable[float]) -> None:
        self._last_lr: list[float] = self._for_each_group("the schedule", list(rates))
        for group, rate in zip(self.optimizer.param_groups, self._last_lr, strict=True):
            group["lr"] = rate

    def _for_each_group(self, name: str, given: _Value | Sequence[_Value]) -> list[_Value]:
        count = len(self.optimizer.param_groups)
        values = list(given) if isinstance(given, Sequence) else [given] * count
        if len(values) != count:
            raise errors.ValueError(
                f"{type(self).__name__}: {name} is for {len(values)} parameter groups, but the "
                f"optimizer has {count}"
            )
        return values

    def state_dict(self) -> dict[str, Any]:
        """The settings and the position. The rates themselves are in the optimizer's state."""
        return {name: value for name, value in vars(self).items() if name not in self._unsaved}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Restores settings and position. Another kind of scheduler's state raises an error."""
        state = self._upgraded(state_dict)
        self._check_state(state)
        displaced = self.optimizer._displaced_settings
        if displaced and self._rates() == getattr(self, "_last_lr", None):
            for group, settings in zip(self.optimizer.param_groups, displaced, strict=False):
                group.update(settings)
        self._take(state)

    def _upgraded(self, state: Mapping[str, Any]) -> Mapping[str, Any]:
        if state.keys() not in _POSITIONS_OF_FORMAT_1:
            return state
        return optim.upgraded_schedule(dict(state), self.state_dict())  # type: ignore[no-any-return]

    def _take(self, state: Mapping[str, Any]) -> None:
        vars(self).update({k: v for k, v in state.items() if k not in self._unsaved})

    def _check_state(self, state: Mapping[str, Any]) -> None:
        if missing := [name for name in self.state_dict() if name not in state]:
            raise errors.ValueError(
                f"load_state_dict: {type(self).__name__} needs {missing}. The state is that of "
                "another kind of scheduler."
            )
        for name in {"base_lrs", "_last_lr"} & state.keys():  # A subclass may lack either.
            self._for_each_group("the state", state[name])
