"""An optimizer's groups and state, which live in C++, as the dicts and lists that PyTorch has."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import ItemsView, Iterator, Mapping, MutableMapping, ValuesView
from typing import Any, NoReturn, TypeVar

from retape import _C, errors
from retape._C import Cell, Tensor, functions, internal

_Item = TypeVar("_Item")


class FixedList(list[_Item]):
    """A list that refuses the changes that the optimizer would never see."""

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("param_groups: the lists can't be changed. Use add_param_group.")

    append = extend = insert = pop = remove = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def cell_values(name: str, value: Any) -> dict[str, float]:
    """A setting, as the numbers of the cells that hold it."""
    if name == "line_search_fn":
        if value not in (None, "strong_wolfe"):
            raise errors.ValueError(f"LBFGS: {name} is None or 'strong_wolfe', not {value!r}")
        return {name: float(value is not None)}
    numbers = (
        dict(zip(("beta1", "beta2"), value, strict=True)) if name == "betas" else {name: value}
    )
    for number in numbers.values():
        # A tensor could be changed in place, unseen.
        if isinstance(number, Tensor) or not hasattr(number, "__float__"):
            raise TypeError(f"param_groups: {name!r} takes a number, not {type(number).__name__}")
    return {cell: float(number) for cell, number in numbers.items()}


class ParamGroup(dict[str, Any]):
    """Parameters and their settings. A change takes effect at the next step, compiled or not."""

    def __init__(self, entries: Mapping[str, Any], cells: dict[str, Cell]) -> None:
        super().__init__(entries)
        self._cells = cells
        # The kernels follow the cells by themselves. These are for Python code that reads an entry.
        self._revisions: dict[str, Cell] = defaultdict(lambda: Cell(0))

    def is_setting(self, name: str) -> bool:
        return ("beta1" if name == "betas" else name) in self._cells

    def __getitem__(self, name: str) -> Any:
        if internal.is_recording():
            self._revisions[name].read()
        return super().__getitem__(name)

    def __setitem__(self, name: str, value: Any) -> None:
        internal.refuse_to_record(
            "a change to param_groups, such as a scheduler's step,",
            "Make it between the calls of the compiled step.",
        )
        if name == "params":
            raise TypeError("param_groups: 'params' can't be replaced. Use add_param_group.")
        if self.is_setting(name):
            for cell, number in cell_values(name, value).items():
                self._cells[cell].write(number)
        if not self.is_setting(name) or repr(super().get(name)) != repr(value):
            self._revisions[name].advance()
        super().__setitem__(name, value)

    def __delitem__(self, name: str) -> None:
        if name == "params" or self.is_setting(name):
            raise TypeError(f"param_groups: {name!r} can't be removed")
        super().__delitem__(name)
        self._revisions[name].advance()

    # The methods of dict itself would bypass the three above.

    def __iter__(self) -> Iterator[str]:
        return super().__iter__()  # With this, dict(group) and **group call __getitem__.

    def items(self) -> ItemsView[str, Any]:  # type: ignore[override]
        return ItemsView(self)

    def values(self) -> ValuesView[Any]:  # type: ignore[override]
        return ValuesView(self)

    def setdefault(self, name: str, default: Any = None) -> Any:
        return MutableMapping.setdefault(self, name, default)

    def get(self, name: str, default: Any = None) -> Any:
        return Mapping.get(self, name, default)

    def pop(self, name: str, *default: Any) -> Any:
        if name not in self:
            return super().pop(name, *default)
        value = self[name]
        del self[name]
        return value

    def update(self, *args: Any, **kwargs: Any) -> None:
        for name, value in dict(*args, **kwargs).items():
            self[name] = value

    def __ior__(self, other: Any) -> ParamGroup:  # type: ignore[misc,override]
        self.update(other)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class ParameterState(MutableMapping[str, Tensor]):
    """What is kept for one parameter, such as "exp_avg" and "step"."""

    def __init__(self, engine: _C.Optimizer, parameter: Tensor) -> None:
        self._engine = engine
        self._parameter = parameter

    def _read(self) -> dict[str, Tensor]:
        return self._engine.state(self._parameter)

    def __getitem__(self, name: str) -> Tensor:
        return self._read()[name]

    def __setitem__(self, name: str, value: Tensor) -> None:
        self._engine.set_state(self._parameter, self._read() | {name: functions.as_tensor(value)})

    def __delitem__(self, name: str) -> None:
        state = self._read()
        del state[name]
        self._engine.set_state(self._parameter, state)

    def __iter__(self) -> Iterator[str]:
        return iter(self._read())

    def __len__(self) -> int:
        return len(self._read())

    def __repr__(self) -> str:
        return repr(self._read())


class State(MutableMapping[Tensor, MutableMapping[str, Tensor]]):
    """It lists the parameters that have been updated, and is empty for the others."""

    def __init__(self, engine: _C.Optimizer, parameters: list[Tensor]) -> None:
        self._engine = engine
        self._parameters = parameters

    def __getitem__(self, parameter: Tensor) -> ParameterState:
        if not any(parameter is own for own in self._parameters):
            raise KeyError("state: the tensor is not one of this optimizer's parameters")
        return ParameterState(self._engine, parameter)

    def __setitem__(self, parameter: Tensor, state: Mapping[str, Tensor]) -> None:
        if not isinstance(state, Mapping):
            raise errors.ValueError(f"state: expected a dict, not {type(state).__name__}")
        self._engine.set_state(parameter, {k: functions.as_tensor(v) for k, v in state.items()})

    def __delitem__(self, parameter: Tensor) -> None:
        self[parameter] = {}

    def __contains__(self, parameter: object) -> bool:
        return any(parameter is updated for updated in self)

    def __iter__(self) -> Iterator[Tensor]:
        return (parameter for parameter in self._parameters if self._engine.state(parameter))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return repr(dict(self))
