"""A list and a dict whose parameters are registered. A plain tensor in them becomes a parameter."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, KeysView, Mapping
from typing import Any

from retape._C import Tensor
from retape.nn._module import Module
from retape.nn.parameter import Parameter

__all__ = ["ParameterDict", "ParameterList"]

_Entries = Mapping[str, Any] | Iterable[tuple[str, Any]]


def _adopted(value: Any) -> Any:
    is_plain = isinstance(value, Tensor) and not isinstance(value, Parameter)
    return Parameter(value) if is_plain else value


def _described(entries: Iterable[tuple[Any, Any]]) -> str:
    return "\n".join(
        f"({key}): Parameter containing: [{value.dtype} of size {tuple(value.shape)}]"
        for key, value in entries
        if isinstance(value, Tensor)
    )


class ParameterList(Module):
    """A list whose parameters are registered, under their positions."""

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        super().__init__()
        self._retape_length = 0
        self.extend(() if values is None else values)

    def _retape_name(self, index: int) -> str:
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"ParameterList: index {index} with {len(self)} items")
        return str(operator.index(index) % len(self))

    def __len__(self) -> int:
        return self._retape_length

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return type(self)(list(self)[index])
        return getattr(self, self._retape_name(index))

    def __setitem__(self, index: int, value: Any) -> None:
        setattr(self, self._retape_name(index), _adopted(value))

    def __iadd__(self, values: Iterable[Any]) -> ParameterList:
        return self.extend(values)

    def append(self, value: Any) -> ParameterList:
        """Adds a value at the end. A plain tensor becomes a parameter."""
        setattr(self, str(len(self)), _adopted(value))
        self._retape_length += 1
        return self

    def extend(self, values: Iterable[Any]) -> ParameterList:
        """Adds each of the values at the end. Plain tensors become parameters."""
        if isinstance(values, Tensor):
            raise TypeError("ParameterList: expected an iterable of tensors, not a tensor")
        for value in list(values):
            self.append(value)
        return self

    def extra_repr(self) -> str:
        return _described(enumerate(self))


class ParameterDict(Module):
    """A dict whose parameters are registered. As in PyTorch, a plain dict is added in the order of
    its sorted keys, and anything else in its own."""

    def __init__(self, parameters: _Entries | ParameterDict | None = None) -> None:
        super().__init__()
        self._retape_keys: dict[str, None] = {}
        self.update(() if parameters is None else parameters)

    def __len__(self) -> int:
        return len(self._retape_keys)

    def __iter__(self) -> Iterator[str]:
        return iter(self._retape_keys)

    def __contains__(self, key: object) -> bool:
        return key in self._retape_keys

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise KeyError(key)
        return getattr(self, key)

    def __setitem__(self, key: str, value: Any) -> None:
        if key not in self and (hasattr(self, key) or "." in key):
            raise KeyError(f"ParameterDict: {key!r} has a dot, or is the name of an attribute")
        setattr(self, key, _adopted(value))
        self._retape_keys[key] = None

    def __delitem__(self, key: str) -> None:
        del self._retape_keys[key]
        delattr(self, key)

    def keys(self) -> KeysView[str]:
        """The names of the parameters, in order."""
        return self._retape_keys.keys()

    def values(self) -> Iterator[Any]:
        """The parameters, in the order of their names in `keys`."""
        return (self[key] for key in self)

    def items(self) -> Iterator[tuple[str, Any]]:
        """The pairs (name, parameter), in order."""
        return ((key, self[key]) for key in self)

    def get(self, key: str, default: Any = None) -> Any:
        """The parameter of that name, or `default` if there is none."""
        return getattr(self, key) if key in self else default

    def setdefault(self, key: str, default: Any = None) -> Any:
        """The parameter of that name, which is first set to `default` if it is missing."""
        if key not in self:
            self[key] = default
        return self[key]

    def pop(self, key: str) -> Any:
        """Removes the parameter of that name, and returns it."""
        value = self[key]
        del self[key]
        return value

    def clear(self) -> None:
        """Removes all parameters from this dict."""
        for key in list(self):
            del self[key]

    def copy(self) -> ParameterDict:
        """A new ParameterDict that shares these parameters."""
        return ParameterDict(self)

    def update(self, parameters: _Entries | ParameterDict) -> None:
        """Adds or replaces parameters. Those of a plain dict come in the order of sorted keys."""
        entries = dict(parameters)
        for key in sorted(entries) if type(parameters) is dict else entries:
            self[key] = entries[key]

    def extra_repr(self) -> str:
        return _described(self.items())
