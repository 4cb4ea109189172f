"""How a module keeps track of its parts, for itself and for compiled steps."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from retape._C import Cell, Tensor
from retape._C.internal import is_recording, note_replaced
from retape._types import Stateful
from retape.nn.parameter import Parameter

_ABSENT = object()


def _is_same(old: object, new: object) -> bool:
    plain = type(old) is type(new) and isinstance(new, int | float | str)
    return old is new or (plain and repr(old) == repr(new))


def join(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


class Members(Stateful):
    """Attribute registration.

    A part is an ordinary attribute, so reading it is fast, and is listed in one of three dicts as
    well. Replay runs no Python, so a plan can't look at attributes. It depends on `_revision`
    instead, which every change to one advances.
    """

    _parameters: dict[str, Parameter | None]
    _buffers: dict[str, Tensor | None]
    _modules: dict[str, Any]
    _transient_buffers: set[str]
    _revision: Cell

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        self = super().__new__(cls)
        vars(self).update(
            _parameters={}, _buffers={}, _modules={}, _transient_buffers=set(), _revision=Cell(0)
        )
        return self

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(getattr(type(self), name, None), property):
            object.__setattr__(self, name, value)
        elif isinstance(value, Parameter) or name in self._parameters:
            self._assign(name, value, self._parameters, Parameter)
        elif isinstance(value, Members) or name in self._modules:
            self._assign(name, value, self._modules, Members)
        elif name in self._buffers:
            self._assign(name, value, self._buffers, Tensor)
        else:
            self._assign(name, value, None, object)

    def __delattr__(self, name: str) -> None:
        self._watch()
        old = vars(self).get(name)
        object.__delattr__(self, name)
        self._retire(name, old, None)
        self._transient_buffers.discard(name)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        self._register(name, param, self._parameters, Parameter)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Adds a tensor that isn't trained. If `persistent`, it is in the `state_dict`."""
        self._register(name, tensor, self._buffers, Tensor)
        if persistent:
            self._transient_buffers.discard(name)
        else:
            self._transient_buffers.add(name)

    def add_module(self, name: str, module: Members | None) -> None:
        self._register(name, module, self._modules, Members)

    register_module = add_module

    def _watch(self) -> None:
        if is_recording():
            self._revision.read()

    def _walk(self, prefix: str, seen: set[int] | None) -> Iterator[tuple[str, Any]]:
        """This module and all below it, with dotted names. With `seen`, each comes once."""
        if seen is not None:
            if id(self) in seen:
                return
            seen.add(id(self))
        self._watch()
        yield prefix, self
        for name, child in self._modules.items():
            if child is not None:
                yield from child._walk(join(prefix, name), seen)

    def _register(self, name: str, value: object, registry: dict[str, Any], kind: type) -> None:
        if not isinstance(name, str):
            raise TypeError(f"{type(self).__name__}: a part's name must be a str, not {name!r}")
        if not name or "." in name:
            raise KeyError(f"{type(self).__name__}: {name!r} is empty or has a dot")
        if hasattr(self, name) and name not in registry:
            raise KeyError(f"{type(self).__name__}: the attribute {name!r} already exists")
        self._assign(name, value, registry, kind)

    def _assign(
        self, name: str, value: object, registry: dict[str, Any] | None, kind: type
    ) -> None:
        if value is not None and not isinstance(value, kind):
            expected = "Module" if kind is Members else kind.__name__
            raise TypeError(
                f"{type(self).__name__}: {name!r} must be a {expected} or None, "
                f"not {type(value).__name__}"
            )
        old = vars(self).get(name, getattr(type(self), name, _ABSENT))
        # A step that changes an attribute outdates its own plan, and so runs its Python each time.
        # One that adds an attribute, as a constructor does, need not.
        if old is not _ABSENT:
            self._watch()
        object.__setattr__(self, name, value)
        if not _is_same(old, value) or (registry is not None and name not in registry):
            self._retire(name, old, registry)
        if registry is not None:
            registry[name] = value

    def _retire(self, name: str, old: object, kept_in: dict[str, Any] | None) -> None:
        """Outdates the plans that used the attribute's old value."""
        for registry in (self._parameters, self._buffers, self._modules):
            if registry is not kept_in:
                registry.pop(name, None)
        self._revision.advance()
        # A step may have reached the old value without calling this module.
        if isinstance(old, Tensor):
            note_replaced(old)
        elif isinstance(old, Members):
            for _, module in old._walk("", set()):
                module._revision.advance()
                for tensor in (*module._parameters.values(), *module._buffers.values()):
                    if tensor is not None:
                        note_replaced(tensor)
