"""What all optimizers share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from retape import _C, _types, errors
from retape._C import Tensor, functions
from retape._grad_mode import enable_grad
from retape.optim._views import FixedList, ParamGroup, State, cell_values

__all__ = ["Optimizer"]

Params = Iterable[Tensor] | Iterable[dict[str, Any]]


class Optimizer(_types.Stateful):
    """The base of optimizers. `params` holds tensors, or dicts of "params" and their settings."""

    _engine: _C.Optimizer

    def __init__(self, params: Params, defaults: dict[str, Any]) -> None:
        if isinstance(params, Tensor):
            raise TypeError(f"{self._name}: params must be an iterable of tensors, not a tensor")
        given: list[Any] = list(params)
        if not given:
            raise errors.ValueError(f"{self._name}: the list of parameters is empty")
        self.defaults = defaults
        self._groups: FixedList[ParamGroup] = FixedList()
        for group in given if isinstance(given[0], dict) else [{"params": given}]:
            self.add_param_group(group)

    @staticmethod
    def _add_to_engine(engine: _C.Optimizer | None, params: list[Tensor], **settings: Any) -> Any:
        """Adds a group to the C++ optimizer, which it makes if there is none, and returns that."""
        raise NotImplementedError("Optimizer: only retape's own optimizers can be constructed")

    @property
    def _name(self) -> str:
        return type(self).__name__

    @property
    def param_groups(self) -> list[ParamGroup]:
        return self._groups

    @property
    def state(self) -> State:
        return State(self._engine, self._parameters())

    def _parameters(self) -> list[Tensor]:
        return [parameter for group in self._groups for parameter in group["params"]]

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Settings that the group doesn't give are those of the constructor."""
        if not isinstance(param_group, dict):
            raise TypeError(f"{self._name}: a group is a dict, not {type(param_group).__name__}")
        given = param_group["params"]
        if isinstance(given, set):
            raise TypeError(f"{self._name}: params must have an order, which a set doesn't")
        params = FixedList([given] if isinstance(given, Tensor) else given)
        entries = {"params": params} | self.defaults | param_group | {"params": params}
        settings = {name: entries[name] for name in self.defaults}
        for name, value in settings.items():
            cell_values(name, value)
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

    def state_dict(self) -> dict[str, Any]:
        """The state, which is not copied, and the groups. Parameters appear as their positions."""
        states = enumerate(map(self._engine.state, self._parameters()))
        groups, first = [], 0
        for group in self._groups:
            end = first + len(group["params"])
            groups.append(dict(group) | {"params": list(range(first, end))})
            first = end
        return {"state": {i: state for i, state in states if state}, "param_groups": groups}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Copies state and settings in. If anything doesn't fit, it changes nothing."""
        saved_groups = state_dict["param_groups"]
        sizes = [[len(group["params"]) for group in side] for side in (saved_groups, self._groups)]
        if sizes[0] != sizes[1]:
            raise errors.ValueError(
                f"load_state_dict: the groups have {sizes[0]} parameters, but ours have {sizes[1]}"
            )
        self._engine.load_state_dict(
            self._flat_settings(saved_groups) | _flat_state(state_dict["state"], saved_groups)
        )
        for group, saved in zip(self._groups, saved_groups, strict=True):
            group.update({name: value for name, value in saved.items() if name != "params"})

    def _flat_settings(self, saved_groups: list[dict[str, Any]]) -> dict[str, Tensor]:
        flat = {k: v for k, v in self._engine.state_dict().items() if k.startswith("param_groups.")}
        for index, (group, saved) in enumerate(zip(self._groups, saved_groups, strict=True)):
            for name in filter(group.is_setting, saved):
                for cell, number in cell_values(name, saved[name]).items():
                    value = functions.tensor(number, dtype=_types.float64)
                    flat[f"param_groups.{index}.{cell}"] = value
        return flat

    def __getstate__(self) -> dict[str, Any]:
        own = {name: value for name, value in vars(self).items() if name != "_engine"}
        return own | {"_saved": self.state_dict()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        saved, groups = state.pop("_saved"), state.pop("_groups")
        vars(self).update(state)
        Optimizer.__init__(self, groups, self.defaults)
        self.load_state_dict(saved)

    def __repr__(self) -> str:
        lines = [f"{self._name} ("]
        for index, group in enumerate(self._groups):
            lines.append(f"Parameter Group {index}")
            lines += [f"    {name}: {group[name]}" for name in sorted(group) if name != "params"]
        return "\n".join([*lines, ")"])


def _flat_state(
    states: Mapping[int, Mapping[str, Any]], groups: list[dict[str, Any]]
) -> dict[str, Tensor]:
    positions = {key: i for i, key in enumerate(key for g in groups for key in g["params"])}
    if strays := states.keys() - positions.keys():
        raise errors.ValueError(f"load_state_dict: no group has the parameters {sorted(strays)}")
    return {
        f"state.{positions[key]}.{name}": functions.as_tensor(value)
        for key, state in states.items()
        for name, value in state.items()
        if value is not None
    }
