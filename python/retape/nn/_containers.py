"""Modules that hold others."""

from __future__ import annotations

import operator
from collections import OrderedDict
from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from typing import Any, TypeVar, overload

from retape.nn._module import Module

__all__ = ["ModuleDict", "ModuleList", "Sequential"]

_Self = TypeVar("_Self", bound="_ModuleSequence")


class _ModuleSequence(Module):
    def _slice(self: _Self, named: list[tuple[str, Module]]) -> _Self:
        raise NotImplementedError

    def _fill(self, modules: Iterable[Module]) -> None:
        """Names the modules by their positions. There must be none yet."""
        for position, module in enumerate(modules):
            self.add_module(str(position), module)

    def _replace(self, modules: list[Module]) -> None:
        for name in list(self._modules):
            delattr(self, name)
        self._fill(modules)

    def _name_at(self, index: int) -> str:
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"{type(self).__name__}: index {index} with {len(self)} modules")
        return list(self._modules)[index]

    def __len__(self) -> int:
        self._watch()
        return len(self._modules)

    def __iter__(self) -> Iterator[Module]:
        self._watch()
        return iter(self._modules.values())

    @overload
    def __getitem__(self, index: int) -> Module: ...
    @overload
    def __getitem__(self: _Self, index: slice) -> _Self: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            self._watch()
            return self._slice(list(self._modules.items())[index])
        return self._modules[self._name_at(index)]

    def __setitem__(self, index: int, module: Module) -> None:
        setattr(self, self._name_at(index), module)

    def __delitem__(self, index: int | slice) -> None:
        modules = list(self)
        del modules[index]
        self._replace(modules)

    def __iadd__(self: _Self, modules: Iterable[Module]) -> _Self:
        return self.extend(modules)

    def append(self: _Self, module: Module) -> _Self:
        position = len(self)
        while str(position) in self._modules:  # A slice keeps the names that it had.
            position += 1
        self.add_module(str(position), module)
        return self

    def extend(self: _Self, modules: Iterable[Module]) -> _Self:
        for module in list(modules):
            self.append(module)
        return self

    def insert(self: _Self, index: int, module: Module) -> _Self:
        if not isinstance(module, Module):
            raise TypeError(f"insert: expected a Module, not {type(module).__name__}")
        modules = list(self)
        modules.insert(index, module)
        self._replace(modules)
        return self

    def pop(self, key: int) -> Module:
        module = self[key]
        del self[key]
        return module


class ModuleList(_ModuleSequence):
    """A list whose modules are registered."""

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        self._fill(modules or ())

    def _slice(self, named: list[tuple[str, Module]]) -> ModuleList:
        return ModuleList(module for _, module in named)


class ModuleDict(Module):
    """A dict whose modules are registered, in the order of insertion."""

    def __init__(
        self, modules: Mapping[str, Module] | Iterable[tuple[str, Module]] | None = None
    ) -> None:
        super().__init__()
        self.update(modules or ())

    def _watched(self) -> dict[str, Module]:
        self._watch()
        return self._modules

    def __len__(self) -> int:
        return len(self._watched())

    def __iter__(self) -> Iterator[str]:
        return iter(self._watched())

    def __contains__(self, key: object) -> bool:
        return key in self._watched()

    def __getitem__(self, key: str) -> Module:
        return self._watched()[key]

    def __setitem__(self, key: str, module: Module) -> None:
        self.add_module(key, module)

    def __delitem__(self, key: str) -> None:
        self.pop(key)

    def keys(self) -> KeysView[str]:
        return self._watched().keys()

    def values(self) -> ValuesView[Module]:
        return self._watched().values()

    def items(self) -> ItemsView[str, Module]:
        return self._watched().items()

    def pop(self, key: str) -> Module:
        module = self[key]
        delattr(self, key)
        return module

    def clear(self) -> None:
        for key in list(self):
            del self[key]

    def update(self, modules: Mapping[str, Module] | Iterable[tuple[str, Module]]) -> None:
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
            self._fill(modules)  # type: ignore[arg-type]

    def _slice(self, named: list[tuple[str, Module]]) -> Sequential:
        return Sequential(OrderedDict(named))

    def forward(self, input: Any) -> Any:
        for module in self._modules.values():
            input = module(input)
        return input
