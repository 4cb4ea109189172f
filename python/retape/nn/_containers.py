"""Modules that hold others."""

from __future__ import annotations

import operator
from collections import OrderedDict
from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from typing import Any, TypeVar, overload

from retape import errors
from retape.nn._module import Module

__all__ = ["ModuleDict", "ModuleList", "Sequential"]

_Self = TypeVar("_Self", bound="_ModuleSequence")


def _fill(sequence: Module, modules: Iterable[Module]) -> None:
    """Replaces its modules with these, named by their positions."""
    for name in list(sequence._retape_modules):
        delattr(sequence, name)
    for position, module in enumerate(modules):
        sequence.add_module(str(position), module)


def _name_at(sequence: _ModuleSequence, index: int) -> str:
    count = len(sequence)
    if not -count <= operator.index(index) < count:
        raise IndexError(f"{type(sequence).__name__}: index {index} with {count} modules")
    return list(sequence._retape_modules)[index]


class _ModuleSequence(Module):
    def _retape_slice(self: _Self, named: list[tuple[str, Module]]) -> _Self:
        raise NotImplementedError

    def __len__(self) -> int:
        return len(self._retape_modules)

    def __iter__(self) -> Iterator[Module]:
        return iter(self._retape_modules.values())

    @overload
    def __getitem__(self, index: int) -> Module: ...
    @overload
    def __getitem__(self: _Self, index: slice) -> _Self: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self._retape_slice(list(self._retape_modules.items())[index])
        return self._retape_modules[_name_at(self, index)]

    def __setitem__(self, index: int, module: Module) -> None:
        setattr(self, _name_at(self, index), module)

    def __delitem__(self, index: int | slice) -> None:
        modules = list(self)
        del modules[index]
        _fill(self, modules)

    def __iadd__(self: _Self, modules: Iterable[Module]) -> _Self:
        return self.extend(modules)

    def append(self: _Self, module: Module) -> _Self:
        """Adds a module at the end, and returns this container."""
        position = len(self)
        while str(position) in self._retape_modules:  # A slice keeps the names that it had.
            position += 1
        self.add_module(str(position), module)
        return self

    def extend(self: _Self, modules: Iterable[Module]) -> _Self:
        """Adds each of the modules at the end, and returns this container."""
        for module in list(modules):
            self.append(module)
        return self

    def insert(self: _Self, index: int, module: Module) -> _Self:
        """Inserts a module before `index`, and renumbers those after it."""
        if not isinstance(module, Module):
            raise TypeError(f"insert: expected a Module, not {type(module).__name__}")
        modules = list(self)
        modules.insert(index, module)
        _fill(self, modules)
        return self

    def pop(self, key: int) -> Module:
        """Removes the module at that position, and returns it."""
        module = self[key]
        del self[key]
        return module


class ModuleList(_ModuleSequence):
    """A list whose modules are registered."""

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        _fill(self, modules or ())

    def _retape_slice(self, named: list[tuple[str, Module]]) -> ModuleList:
        return ModuleList(module for _, module in named)

    def __add__(self, other: Iterable[Module]) -> ModuleList:
        return ModuleList([*self, *other])


class ModuleDict(Module):
    """A dict whose modules are registered, in the order of insertion."""

    _retape_modules: dict[str, Module]

    def __init__(
        self, modules: Mapping[str, Module] | Iterable[tuple[str, Module]] | None = None
    ) -> None:
        super().__init__()
        self.update(modules or ())

    def __len__(self) -> int:
        return len(self._retape_modules)

    def __iter__(self) -> Iterator[str]:
        return iter(self._retape_modules)

    def __contains__(self, key: object) -> bool:
        return key in self._retape_modules

    def __getitem__(self, key: str) -> Module:
        return self._retape_modules[key]

    def __setitem__(self, key: str, module: Module) -> None:
        self.add_module(key, module)

    def __delitem__(self, key: str) -> None:
        self.pop(key)

    def keys(self) -> KeysView[str]:
        """The names of the modules, in the order of insertion."""
        return self._retape_modules.keys()

    def values(self) -> ValuesView[Module]:
        """The modules, in the order of insertion."""
        return self._retape_modules.values()

    def items(self) -> ItemsView[str, Module]:
        """The pairs (name, module), in the order of insertion."""
        return self._retape_modules.items()

    def pop(self, key: str) -> Module:
        """Removes the module of that name, and returns it."""
        module = self[key]
        delattr(self, key)
        return module

    def clear(self) -> None:
        """Removes all modules from this dict."""
        for key in list(self):
            del self[key]

    def update(self, modules: Mapping[str, Module] | Iterable[tuple[str, Module]]) -> None:
        """Adds or replaces modules, from a mapping or from pairs (name, module)."""
        for key, module in dict(modules).items():
            self[key] = module


class Sequential(_ModuleSequence):
    """Calls each module with the result of the one before. An OrderedDict gives them names."""

    def __init__(self, *modules: Module | OrderedDict[str, Module]) -> None:
        super().__init__()
        if len(modules) == 1 and isinstance(modules[0], OrderedDict):
            for name, module in modules[0].items():
                self.add_module(name, module)
        else:
            _fill(self, modules)  # type: ignore[arg-type]

    def _retape_slice(self, named: list[tuple[str, Module]]) -> Sequential:
        return Sequential(OrderedDict(named))

    def __add__(self, other: Sequential) -> Sequential:
        if not isinstance(other, Sequential):
            raise errors.ValueError(f"Sequential: expected another, not {type(other).__name__}")
        return Sequential(*self, *other)

    def forward(self, input: Any) -> Any:
        """Passes the input through each module in turn."""
        for module in self._retape_modules.values():
            input = module(input)
        return input
