"""The base of the optimizers whose arithmetic is in C++."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from retape import _C
from retape._C import Tensor
from retape._grad_mode import enable_grad
from retape.optim.optimizer import Optimizer, Params

_FLAGS = ("amsgrad", "centered", "decoupled_weight_decay", "maximize", "nesterov")


class NativeOptimizer(Optimizer):
    """The base of the optimizers in C++, which read `param_groups` and `state` at each step."""

    _engine: _C.Optimizer

    #: From the optimizer and its settings to an engine. It checks the settings.
    _make_engine: Callable[..., Any]
    #: The entries of a parameter's state that are the algorithm's. Others are left alone.
    _kept: tuple[str, ...]

    def __init__(self, params: Params, defaults: dict[str, Any]) -> None:
        self._settings = tuple(defaults)
        super().__init__(params, defaults)

    def _engine_for(self, group: Mapping[str, Any]) -> Any:
        settings = {name: group[name] for name in self._settings}
        for name, value in settings.items():
            if name in _FLAGS:
                settings[name] = bool(value)
            elif isinstance(value, Tensor):
                raise TypeError(f"{self._name}: {name!r} takes a number, not a tensor")
        return self._make_engine(self, **settings)

    def _add_group(self, group: dict[str, Any], params: list[Tensor]) -> None:
        engine = self._engine_for(self.defaults | group)
        super()._add_group(group, params)
        vars(self).setdefault("_engine", engine)

    def _parameters(self) -> list[Tensor]:
        return list(self._engine.parameters())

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

    def _load(self, states: dict[int, Mapping[str, Any]], groups: list[dict[str, Any]]) -> None:
        def part(entries: Mapping[str, Any], is_ours: bool) -> dict[str, Any]:
            # In format 1, L-BFGS had "ro.0" and so on in place of lists.
            return {k: v for k, v in entries.items() if (k.split(".")[0] in self._kept) == is_ours}

        others = self._copies({i: part(state, False) for i, state in states.items()})
        # An earlier state_dict has the present dicts, which the engine must not write to.
        self.state.update({parameter: dict(state) for parameter, state in self.state.items()})
        names = ("params", *self._settings)
        self._engine.load_state_dict(
            {
                "state": {i: part(state, True) for i, state in states.items()},
                "param_groups": [{k: g[k] for k in names if k in g} for g in groups],
            }
        )
        for parameter in self._parameters():
            if entries := part(self.state.pop(parameter, {}), True) | others.get(parameter, {}):
                self.state[parameter] = entries

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_engine"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_engine" not in vars(self):
            self._engine = self._engine_for(self.param_groups[0])
