"""A module's `state_dict`, and the overrides and hooks through which it is made and loaded."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from retape import errors
from retape._C import Tensor, functions, internal
from retape.nn._members import Members, RemovableHandle

_EXTRA = "_extra_state"
_Hook = Callable[..., Any]


class IncompatibleKeys(NamedTuple):
    """The keys that `load_state_dict` missed, and those that it didn't expect."""

    missing_keys: list[str]
    unexpected_keys: list[str]


class Saveable(Members):
    """The part of `Module` that saves and loads."""

    #: `_load_from_state_dict` finds the saved one in `local_metadata`.
    _version: int = 1
    _retape_state_hooks: tuple[RemovableHandle, ...] = ()

    def state_dict(self, destination: Any = None, prefix: str = "", keep_vars: bool = False) -> Any:
        """Parameters and buffers under all their names, and extra state, in an OrderedDict.

        The tensors share the module's data. Each submodule's own `state_dict` adds its part.
        """
        if destination is None:
            destination = OrderedDict()
            destination._metadata = OrderedDict()
        metadata = {"version": self._version}
        if hasattr(destination, "_metadata"):
            destination._metadata[prefix[:-1]] = metadata
        for hook in _hooks(self, "before_save"):
            hook(self, prefix, keep_vars)
        self._save_to_state_dict(destination, prefix, keep_vars)
        for name, child in self._retape_modules.items():
            if child is not None:
                below = f"{prefix}{name}."
                child.state_dict(destination=destination, prefix=below, keep_vars=keep_vars)
        for hook in _hooks(self, "after_save"):
            if (replacement := hook(self, destination, prefix, metadata)) is not None:
                destination = replacement
        return destination

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> IncompatibleKeys:
        """Copies the values of a `state_dict` into the parameters and buffers.

        If anything doesn't fit, the error lists every mismatch, and nothing changes.
        """
        if assign:
            raise errors.ValueError("load_state_dict: assign=True is not supported")
        if not isinstance(state_dict, Mapping):
            raise TypeError(f"load_state_dict: expected a dict, not {type(state_dict).__name__}")
        modules = list(self._retape_walk("", None))
        own: dict[str, Tensor] = {}
        for path, module in modules:
            own |= _own_tensors(module, path and path + ".")

        # Where no code of the user's runs, all is checked first and no copy is needed for undoing.
        if not any(_customises_loading(module) for _, module in modules):
            unshaped = [tensor for _, module in modules for tensor in module._retape_unshaped()]
            found = internal.load_state(own, _tensors_for(own, state_dict), strict, unshaped)
            return IncompatibleKeys(*map(list, found))

        keys = IncompatibleKeys([], [])

        def load() -> None:
            faults: list[str] = []
            _load(self, dict(state_dict), "", getattr(state_dict, "_metadata", {}), keys, faults)
            internal.refuse_mismatches(*keys, faults, strict)

        internal.undo_on_error(list(own.values()), load)
        return keys

    # What a subclass may override.

    def get_extra_state(self) -> Any:
        """Override this and `set_extra_state` to save values other than parameters and buffers."""
        raise NotImplementedError(f"{type(self).__name__}: it has no get_extra_state")

    def set_extra_state(self, state: Any) -> None:
        """Override this to restore the value that `get_extra_state` gave."""
        raise NotImplementedError(f"{type(self).__name__}: it has no set_extra_state")

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        """Adds this module's own entries, without those of its children."""
        for key, tensor in _own_tensors(self, prefix).items():
            destination[key] = tensor if keep_vars else tensor.detach()
        if _overrides(self, "get_extra_state"):
            destination[prefix + _EXTRA] = self.get_extra_state()

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        """Takes this module's own entries, and adds to the lists what doesn't fit. An override may
        edit `state_dict`, and the children then see the edits."""
        lists = missing_keys, unexpected_keys, error_msgs
        for handle in self._retape_state_hooks:
            if handle.kind in ("before_load", "before_load_without_module"):
                module = (self,) if handle.kind == "before_load" else ()
                handle.hook(*module, state_dict, prefix, local_metadata, strict, *lists)

        own = _own_tensors(self, prefix)
        given = _tensors_for(own, {key: state_dict[key] for key in own if key in state_dict})
        missing, faults = map(list, internal.load_part(own, given, self._retape_unshaped()))
        error_msgs += faults
        taken = set(own)
        if _overrides(self, "set_extra_state"):
            taken.add(prefix + _EXTRA)
            if prefix + _EXTRA in state_dict:
                self.set_extra_state(state_dict[prefix + _EXTRA])
            else:
                missing.append(prefix + _EXTRA)
        if strict:
            children = [name for name, child in self._retape_modules.items() if child is not None]
            below = tuple(f"{prefix}{name}." for name in children)
            rest = (key for key in state_dict if key.startswith(prefix) and key not in taken)
            missing_keys += missing
            unexpected_keys += [key for key in rest if not key.startswith(below)]

    def _retape_unshaped(self) -> list[Tensor]:
        """Those of a lazy layer that still wait for their size."""
        return []

    # Hooks.

    def register_state_dict_pre_hook(self, hook: _Hook) -> RemovableHandle:
        """Calls `hook(module, prefix, keep_vars)` before the module adds its entries."""
        return _add_hook(self, "before_save", hook)

    def register_state_dict_post_hook(self, hook: _Hook) -> RemovableHandle:
        """Calls `hook(module, state_dict, prefix, local_metadata)`, which may edit the entries."""
        return _add_hook(self, "after_save", hook)

    _register_state_dict_hook = register_state_dict_post_hook

    def register_load_state_dict_pre_hook(self, hook: _Hook) -> RemovableHandle:
        """Calls `hook` with the module and the arguments of `_load_from_state_dict`."""
        return _add_hook(self, "before_load", hook)

    def _register_load_state_dict_pre_hook(
        self, hook: _Hook, with_module: bool = False
    ) -> RemovableHandle:
        return _add_hook(self, "before_load" if with_module else "before_load_without_module", hook)

    def register_load_state_dict_post_hook(self, hook: _Hook) -> RemovableHandle:
        """Calls `hook(module, incompatible_keys)` once the module and its children are loaded. It
        may take keys out of the two lists."""
        return _add_hook(self, "after_load", hook)


def _add_hook(module: Saveable, kind: str, hook: _Hook) -> RemovableHandle:
    return RemovableHandle(module, "_retape_state_hooks", kind, hook)


def _hooks(module: Saveable, kind: str) -> list[_Hook]:
    return [handle.hook for handle in module._retape_state_hooks if handle.kind == kind]


def _overrides(module: Saveable, name: str) -> bool:
    return getattr(getattr(module, name), "__func__", None) is not getattr(Saveable, name)


def _customises_loading(module: Saveable) -> bool:
    overrides = (_overrides(module, name) for name in ("_load_from_state_dict", "set_extra_state"))
    return bool(module._retape_state_hooks) or any(overrides)


def _own_tensors(module: Saveable, prefix: str) -> dict[str, Tensor]:
    parts = *module._retape_parameters.items(), *module._retape_buffers.items()
    withheld = module._non_persistent_buffers_set
    return {prefix + name: x for name, x in parts if x is not None and name not in withheld}


def _tensors_for(own: dict[str, Tensor], state: Mapping[str, Any]) -> dict[str, Any]:
    """`state`, with a blank for each key that `own` lacks, whose value may be anything."""
    for key, value in state.items():
        if key in own and not isinstance(value, Tensor):
            kind = errors._type_of(value)
            raise errors.DtypeError(f"load_state_dict: {key!r} must be Tensor, not {kind}")
    blank = functions.empty(0)
    return {key: value if key in own else blank for key, value in state.items()}


def _load(
    module: Saveable,
    state: dict[str, Any],
    prefix: str,
    metadata: Mapping[str, Any],
    keys: IncompatibleKeys,
    faults: list[str],
) -> None:
    local = dict(metadata.get(prefix[:-1], {}))
    module._load_from_state_dict(state, prefix, local, True, *keys, faults)
    for name, child in module._retape_modules.items():
        if child is not None:
            below = f"{prefix}{name}."
            part = {key: value for key, value in state.items() if key.startswith(below)}
            _load(child, part, below, metadata, keys, faults)
    for hook in _hooks(module, "after_load"):
        hook(module, keys)
