"""What all optimizers share, and the base for one that is written in Python."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from typing import Any

from retape import _types, errors
from retape._C import Tensor, internal, optim

__all__ = ["Optimizer"]

Params = Iterable[Tensor] | Iterable[tuple[str, Tensor]] | Iterable[dict[str, Any]]

_MEMBERS = ("params", "param_names")

#: The default of a setting that each group must give.
required: Any = type("Required", (), {"__repr__": lambda _: "<required>"})()


def _numbered(groups: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Copies of the groups, with positions in place of the parameters."""
    positions = itertools.count()
    return [dict(g) | {"params": [next(positions) for _ in g["params"]]} for g in groups]


def _settings_in(group: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in group.items() if name not in _MEMBERS}


def _outline(groups: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """What matching needs to know of the groups. The rest may be objects that C++ can't take."""
    keys = (*_MEMBERS, "initial_lr")
    parts = [{k: g[k] for k in keys if k in g} | {"index": i} for i, g in enumerate(groups)]
    return {"param_groups": parts}


def _adopt(name: str, value: Any, parameter: Tensor) -> Any:
    if not isinstance(value, Tensor) or name == "step":
        return deepcopy(value)
    # Moments that were kept wider than a float16 or bfloat16 parameter would underflow in it.
    stays = not value.is_floating_point() or parameter.element_size() < 4 <= value.element_size()
    return value.detach().to(parameter.device, value.dtype if stays else parameter.dtype).clone()


class Optimizer(_types.Stateful):
    """The base of optimizers. `params` holds tensors, named or not, or dicts of "params" and their
    settings.

    A subclass defines `step`, reads its settings from `param_groups`, and keeps what it likes in
    `state[parameter]`.
    """

    defaults: dict[str, Any]
    param_groups: list[dict[str, Any]]
    state: Any

    #: Set by a load, until a scheduler steps. A scheduler that is made meanwhile overwrites the
    #: loaded settings, so it puts them here, and they return when its own state is loaded.
    _displaced_settings: list[dict[str, Any]] | None = None

    def __init__(self, params: Params, defaults: dict[str, Any]) -> None:
        if isinstance(params, Tensor):
            raise TypeError(f"{self._name}: params must be an iterable of tensors, not a tensor")
        given: list[Any] = list(params)
        if not given:
            raise errors.ValueError(f"{self._name}: the list of parameters is empty")
        self.defaults = defaults
        self.param_groups = []
        self.state = defaultdict(dict)
        for group in given if isinstance(given[0], dict) else [{"params": given}]:
            self.add_param_group(group)

    @property
    def _name(self) -> str:
        return type(self).__name__

    def _parameters(self) -> list[Tensor]:
        return [parameter for group in self.param_groups for parameter in group["params"]]

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Adds a dict of "params" and settings. Missing settings are those of the constructor."""
        if not isinstance(param_group, dict):
            raise TypeError(f"{self._name}: a group is a dict, not {type(param_group).__name__}")
        given = param_group["params"]
        if isinstance(given, set):
            raise TypeError(f"{self._name}: params must have an order, which a set doesn't")
        params: list[Any] = [given] if isinstance(given, Tensor) else list(given)
        if params and all(isinstance(pair, tuple) for pair in params):
            param_group["param_names"] = [name for name, _ in params]
            params = [parameter for _, parameter in params]
        if self.param_groups and ("param_names" in self.param_groups[0]) != (
            "param_names" in param_group
        ):
            raise errors.ValueError(f"{self._name}: all groups must have names, or none")
        for name, default in self.defaults.items():
            if param_group.get(name, default) is required:
                raise errors.ValueError(f"{self._name}: a group has no {name!r}")
        self._add_group(param_group, params)

    def _add_group(self, group: dict[str, Any], params: list[Tensor]) -> None:
        seen = {id(parameter) for parameter in Optimizer._parameters(self)}
        for parameter in params:
            if not isinstance(parameter, Tensor):
                raise TypeError(
                    f"{self._name}: expected a tensor, not {errors._type_of(parameter)}"
                )
            if not parameter.is_leaf or id(parameter) in seen:
                raise errors.ValueError(
                    f"{self._name}: the tensor {tuple(parameter.shape)} is listed twice, or is no "
                    "leaf"
                )
            seen.add(id(parameter))
        group.update({**self.defaults, **group, "params": params})
        self.param_groups.append(group)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Sets the gradients of all parameters to None, or with False fills them with zeros."""
        internal.zero_grad(self._parameters(), set_to_none)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Updates each parameter that has a gradient. It first calls `closure` for the loss."""
        raise NotImplementedError(f"{self._name}: it has no step method")

    def state_dict(self) -> dict[str, Any]:
        """The state, which is not copied, and the groups. Parameters appear as their positions."""
        states = enumerate(self.state.get(parameter) for parameter in self._parameters())
        return {
            "state": {i: state for i, state in states if state},
            "param_groups": _numbered(self.param_groups),
        }

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Copies state and settings in, by name if both sides have the same names, and else by
        position. If anything doesn't fit, it changes nothing.
        """
        if is_flat := "param_groups" not in state_dict:
            state_dict = optim.upgraded(dict(state_dict))
        saved = state_dict["param_groups"]
        order = optim.lined_up(_outline(saved), _outline(_numbered(self.param_groups)))
        groups = [saved[g["index"]] | {"params": g["params"]} for g in order["param_groups"]]
        positions = {key: i for i, key in enumerate(key for g in groups for key in g["params"])}
        if strays := state_dict["state"].keys() - positions.keys():
            raise errors.ValueError(f"load_state_dict: no group has the parameters {list(strays)}")
        states = {positions[key]: state for key, state in state_dict["state"].items()}
        settings = deepcopy([_settings_in(group) for group in groups])
        self._load(states, _numbered(groups))
        for group, loaded in zip(self.param_groups, settings, strict=True):
            # Otherwise the next scheduler would start from the rate of a past one.
            if not is_flat and "initial_lr" not in loaded:
                group.pop("initial_lr", None)
            group.update(loaded)
        self._displaced_settings = []

    def _load(self, states: dict[int, Mapping[str, Any]], groups: list[dict[str, Any]]) -> None:
        copies = self._copies(states)
        self.state.clear()  # A wrapper may share it.
        self.state.update(copies)

    def _copies(self, states: Mapping[int, Mapping[str, Any]]) -> dict[Tensor, dict[str, Any]]:
        parameters = self._parameters()
        return {
            parameters[i]: {name: _adopt(name, v, parameters[i]) for name, v in state.items()}
            for i, state in states.items()
        }

    def _note_displaced_settings(self) -> None:
        if self._displaced_settings == []:
            self._displaced_settings = [_settings_in(group) for group in self.param_groups]

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def __repr__(self) -> str:
        lines = [f"{self._name} ("]
        for index, group in enumerate(self.param_groups):
            lines.append(f"Parameter Group {index}")
            lines += [f"    {name}: {group[name]}" for name in sorted(group) if name != "params"]
        return "\n".join([*lines, ")"])
