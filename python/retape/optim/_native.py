"""The base of the optimizers whose groups and state live in C++."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from retape import _C, _types
from retape._C import Tensor, functions
from retape._grad_mode import enable_grad
from retape.optim._views import FixedList, ParamGroup, State, cell_values
from retape.optim.optimizer import Optimizer

_FLAGS = ("amsgrad", "centered", "decoupled_weight_decay", "maximize", "nesterov")


class NativeOptimizer(Optimizer):
    _engine: _C.Optimizer

    #: Adds a group to the C++ optimizer, which it makes if it is given None, and returns that.
    _add_to_engine: Callable[..., Any]

    def _clear(self) -> None:
        self._groups: FixedList[ParamGroup] = FixedList()

    @property
    def param_groups(self) -> list[ParamGroup]:  # type: ignore[override]
        return self._groups

    @property
    def state(self) -> State:
        return State(self._engine, self._parameters())

    def _add_group(self, group: dict[str, Any], params: list[Tensor]) -> None:
        entries = {"params": None} | self.defaults | group | {"params": FixedList(params)}
        settings = {name: entries[name] for name in self.defaults}
        for name, value in settings.items():
            cell_values(name, value)
            if name in _FLAGS:
                settings[name] = bool(value)
        self._engine = self._add_to_engine(
            self._engine if self._groups else None, params, **settings
        )
        list.append(self._groups, ParamGroup(entries, self._engine.settings(len(self._groups))))

    def zero_grad(self, set_to_none: bool = True) -> None:
        self._engine.zero_grad(set_to_none)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Updates each parameter that has a gradient. It first calls `closure` for the loss."""
        loss = None
        if closure is not None:
            with enable_grad():
                loss = closure()
        self._engine.step()
        return loss

    vars(step)["_knows_compile"] = True

    def _state_of(self, parameter: Tensor) -> dict[str, Any]:
        return self._engine.state(parameter)

    def _load(self, states: dict[int, Mapping[str, Any]], groups: list[dict[str, Any]]) -> None:
        flat = {
            f"state.{position}.{name}": functions.as_tensor(value)
            for position, state in states.items()
            for name, value in state.items()
            if value is not None
        }
        for index, (own, saved) in enumerate(zip(self._groups, groups, strict=True)):
            # Older versions of PyTorch lack some flags. A missing number means another optimizer.
            flags = {name: value for name, value in own.items() if name in _FLAGS}
            flat[f"param_groups.{index}.params"] = functions.arange(len(saved["params"]))
            for name, value in (flags | saved).items():
                for cell, number in (
                    cell_values(name, value).items() if own.is_setting(name) else ()
                ):
                    setting = functions.tensor(number, dtype=_types.float64)
                    flat[f"param_groups.{index}.{cell}"] = setting
        self._engine.load_state_dict(flat)

    def __getstate__(self) -> dict[str, Any]:
        own = {name: value for name, value in vars(self).items() if name != "_engine"}
        return own | {"_saved": self.state_dict()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        saved, groups = state.pop("_saved"), state.pop("_groups")
        vars(self).update(state)
        Optimizer.__init__(self, groups, self.defaults)
        self.load_state_dict(saved)
