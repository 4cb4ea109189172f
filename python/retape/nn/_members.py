"""How a module keeps track of its parts.

A subclass may take any private name that PyTorch leaves free. So what a module keeps for itself
begins with `_retape_`, and what could be private methods are functions.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import TYPE_CHECKING, Any

from retape import errors
from retape._C import Tensor
from retape._types import Stateful
from retape.nn.parameter import Buffer, Parameter

_REGISTRIES = ("_retape_parameters", "_retape_buffers", "_retape_modules")


def join(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


class RemovableHandle:
    """A hook on a module. It stays until `remove`, or until the end of a `with` block."""

    def __init__(
        self, module: Members, place: str, kind: str, hook: Callable[..., Any], first: bool = False
    ) -> None:
        """It joins the tuple that is the module's attribute `place`."""
        self.kind, self.hook = kind, hook
        self._module, self._place = module, place
        others = getattr(module, place)
        setattr(module, place, (self, *others) if first else (*others, self))

    def remove(self) -> None:
        """Unregisters the hook. A second call does nothing."""
        others = (other for other in getattr(self._module, self._place) if other is not self)
        setattr(self._module, self._place, tuple(others))

    def __enter__(self) -> RemovableHandle:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


class Parts(MutableMapping[str, Any]):
    """PyTorch's `_parameters`, `_buffers` or `_modules`. A write changes the attribute too."""

    def __init__(self, module: Members, registry: str) -> None:
        self._module, self._registry = module, registry
        self._parts: dict[str, Any] = getattr(module, registry)

    def _is_current(self) -> bool:
        """Once the module has been given another dict, this is a plain one."""
        return self._parts is getattr(self._module, self._registry)

    def __setitem__(self, name: str, part: Any) -> None:
        if self._is_current():
            kind = Members if self._registry == "_retape_modules" else Tensor
            _assign(self._module, name, part, self._parts, kind)
        self._parts[name] = part

    def __delitem__(self, name: str) -> None:
        del self._parts[name]
        if self._is_current():
            _remove(self._module, name)

    def __getitem__(self, name: str) -> Any:
        return self._parts[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __reversed__(self) -> Iterator[str]:
        return reversed(self._parts)

    def __len__(self) -> int:
        return len(self._parts)

    def popitem(self) -> tuple[str, Any]:
        name, _ = self.copy().popitem()
        return name, self.pop(name)

    def copy(self) -> dict[str, Any]:
        return self._parts.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self._parts,)

    def __repr__(self) -> str:
        return repr(self._parts)


def _parts_property(registry: str) -> Any:
    def replace(module: Members, parts: Mapping[str, Any]) -> None:
        vars(module)[registry] = getattr(module, registry).copy()
        own = Parts(module, registry)
        own.clear()
        own.update(parts)

    return property(lambda module: Parts(module, registry), replace)


class Members(Stateful):
    """Attribute registration.

    A part is an ordinary attribute, so reading it is fast, and is listed in one of three dicts as
    well.
    """

    _retape_parameters: dict[str, Parameter | None]
    _retape_buffers: dict[str, Tensor | None]
    _retape_modules: dict[str, Any]
    _non_persistent_buffers_set: set[str]

    _parameters, _buffers, _modules = map(_parts_property, _REGISTRIES)

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        self = super().__new__(cls)
        vars(self).update({registry: {} for registry in _REGISTRIES})
        vars(self)["_non_persistent_buffers_set"] = set()
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A shallow copy has attributes of its own, so it must have its own lists of them."""
        vars(self).update(state)
        for name in (*_REGISTRIES, "_non_persistent_buffers_set"):
            vars(self)[name] = vars(self)[name].copy()

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(getattr(type(self), name, None), property):
            object.__setattr__(self, name, value)
        elif isinstance(value, Parameter) or name in self._retape_parameters:
            _assign(self, name, value, self._retape_parameters, Parameter)
        elif isinstance(value, Members) or name in self._retape_modules:
            _assign(self, name, value, self._retape_modules, Members)
        elif isinstance(value, Buffer):
            self.register_buffer(name, value, value.persistent)
        elif name in self._retape_buffers:
            _assign(self, name, value, self._retape_buffers, Tensor)
        else:
            _assign(self, name, value, None, object)

    def __delattr__(self, name: str) -> None:
        _remove(self, name)
        self._non_persistent_buffers_set.discard(name)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Adds a parameter under that name, as assigning it would. None reserves the name."""
        _register(self, name, param, self._retape_parameters, Parameter)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Adds a tensor that isn't trained. If `persistent`, it is in the `state_dict`."""
        _register(self, name, tensor, self._retape_buffers, Tensor)
        if persistent:
            self._non_persistent_buffers_set.discard(name)
        else:
            self._non_persistent_buffers_set.add(name)

    def add_module(self, name: str, module: Members | None) -> None:
        """Adds a submodule under that name, as assigning it would."""
        _register(self, name, module, self._retape_modules, Members)

    register_module = add_module

    def _retape_walk(self, prefix: str, seen: set[int] | None) -> Iterator[tuple[str, Any]]:
        """This module and all below it, with dotted names. With `seen`, each comes once."""
        if seen is not None:
            if id(self) in seen:
                return
            seen.add(id(self))
        yield prefix, self
        for name, child in self._retape_modules.items():
            if child is not None:
                yield from child._retape_walk(join(prefix, name), seen)


def _register(
    module: Members, name: str, value: object, registry: dict[str, Any], kind: type
) -> None:
    if not isinstance(name, str):
        raise TypeError(f"{type(module).__name__}: a part's name must be a str, not {name!r}")
    if not name or "." in name:
        raise KeyError(f"{type(module).__name__}: {name!r} is empty or has a dot")
    if hasattr(module, name) and name not in registry:
        raise KeyError(f"{type(module).__name__}: the attribute {name!r} already exists")
    _assign(module, name, value, registry, kind)


def _assign(
    module: Members, name: str, value: object, registry: dict[str, Any] | None, kind: type
) -> None:
    if value is not None and not isinstance(value, kind):
        expected = "Module" if kind is Members else kind.__name__
        raise TypeError(
            f"{type(module).__name__}: {name!r} must be a {expected} or None, "
            f"not {errors._type_of(value)}"
        )
    object.__setattr__(module, name, value)
    _unlist(module, name, registry)
    if registry is not None:
        registry[name] = value


def _remove(module: Members, name: str) -> None:
    object.__delattr__(module, name)
    _unlist(module, name, None)


def _unlist(module: Members, name: str, kept_in: dict[str, Any] | None) -> None:
    for registry in (module._retape_parameters, module._retape_buffers, module._retape_modules):
        if registry is not kept_in:
            registry.pop(name, None)
