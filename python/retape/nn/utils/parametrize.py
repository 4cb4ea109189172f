"""A module's tensor as a function of others, which are trained in its place."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from retape import errors
from retape._C import Tensor
from retape._grad_mode import no_grad
from retape.nn._containers import ModuleDict, ModuleList
from retape.nn._module import Module
from retape.nn.parameter import Parameter

__all__ = [
    "ParametrizationList",
    "cached",
    "is_parametrized",
    "register_parametrization",
    "remove_parametrizations",
    "type_before_parametrizations",
]

#: Inside `cached`, the value of each parametrization that has been computed.
_cache: dict[ParametrizationList, Tensor] | None = None


@contextlib.contextmanager
def cached() -> Iterator[None]:
    """In this block, each parametrized tensor is computed once."""
    global _cache
    outer, _cache = _cache, {} if _cache is None else _cache
    try:
        yield
    finally:
        _cache = outer


def _inverse(parametrization: Module, value: Any) -> Any:
    """Without a `right_inverse`, the value stands for itself."""
    if not hasattr(parametrization, "right_inverse"):
        return value
    with no_grad(), contextlib.suppress(NotImplementedError):
        return parametrization.right_inverse(value)
    return value


def _check_like(result: object, model: Tensor, parametrization: Module) -> None:
    if isinstance(result, Tensor) and (result.shape, result.dtype) == (model.shape, model.dtype):
        return
    found = f"{result.dtype} {tuple(result.shape)}" if isinstance(result, Tensor) else "no tensor"
    raise errors.ValueError(
        f"register_parametrization: {type(parametrization).__name__} gives {found} for "
        f"{model.dtype} {tuple(model.shape)}. Pass unsafe=True if that is meant."
    )


def _register(module: Module, name: str, tensor: Tensor) -> None:
    if isinstance(tensor, Parameter):
        module.register_parameter(name, tensor)
    else:
        module.register_buffer(name, tensor)


class ParametrizationList(ModuleList):
    """The parametrizations of one tensor, and what they start from.

    That is `original`, or `original0`, `original1` and so on if the first one takes several.
    """

    def __init__(self, modules: Sequence[Module], original: Tensor, unsafe: bool = False) -> None:
        super().__init__(modules)
        model = start = original.detach()
        for parametrization in reversed(modules):
            start = _inverse(parametrization, start)
        self.is_tensor = isinstance(start, Tensor)
        self.ntensors = 1 if self.is_tensor else len(start)
        parts = [start] if self.is_tensor else list(start)
        if not unsafe:
            _check_like(self._retape_apply(parts), model, modules[-1])
        if self.is_tensor:
            original.data = start  # It stays the object that an optimizer may have.
            parts = [original]
        elif isinstance(original, Parameter):
            parts = [Parameter(part, original.requires_grad) for part in parts]
        for name, part in zip(self._retape_names(), parts, strict=True):
            _register(self, name, part)

    def _retape_names(self) -> list[str]:
        return ["original"] if self.is_tensor else [f"original{i}" for i in range(self.ntensors)]

    def _retape_apply(self, values: list[Any]) -> Any:
        for parametrization in self:
            values = [parametrization(*values)]
        return values[0]

    def forward(self) -> Any:
        """The parametrized tensor: each parametrization in turn, applied to the originals."""
        return self._retape_apply([getattr(self, name) for name in self._retape_names()])

    def right_inverse(self, value: Any) -> None:
        """Sets the originals so that the result is `value`."""
        for parametrization in reversed(list(self)):
            if not hasattr(parametrization, "right_inverse"):
                raise errors.Error(
                    f"{type(parametrization).__name__}: to be assigned to, it needs a right_inverse"
                )
            with no_grad():
                value = parametrization.right_inverse(value)
        parts = [value] if self.is_tensor else value
        for name, part in zip(self._retape_names(), parts, strict=True):
            getattr(self, name).data = part


def _computed(name: str) -> property:
    def read(module: Module) -> Any:
        chain = module.parametrizations[name]
        if _cache is None:
            return chain()
        if chain not in _cache:
            _cache[chain] = chain()
        return _cache[chain]

    return property(read, lambda module, value: module.parametrizations[name].right_inverse(value))


def _update_class(module: Module, base: type[Module]) -> None:
    """A new class each time, since a copy of the module shares the old one."""
    if not module.parametrizations:
        del module.parametrizations
        module.__class__ = base
        return
    properties = {name: _computed(name) for name in module.parametrizations}
    module.__class__ = type(f"Parametrized{base.__name__}", (base,), properties)


def is_parametrized(module: Module, tensor_name: str | None = None) -> bool:
    """Whether the named tensor is parametrized, or without a name any tensor of the module."""
    chains = getattr(module, "parametrizations", None)
    if not isinstance(chains, ModuleDict):
        return False
    return len(chains) > 0 if tensor_name is None else tensor_name in chains


def type_before_parametrizations(module: Module) -> type[Module]:
    """The class that the module was made with."""
    return type(module).__bases__[0] if is_parametrized(module) else type(module)


def register_parametrization(
    module: Module, tensor_name: str, parametrization: Module, *, unsafe: bool = False
) -> Module:
    """From now on, reading the tensor gives `parametrization` of what was there before.

    If that has a `right_inverse`, the tensor keeps its value for now, and can be assigned to.
    Unless `unsafe`, shape and dtype must stay.
    """
    parametrization.train(module.training)
    if is_parametrized(module, tensor_name):
        if not unsafe:
            before = getattr(module, tensor_name)
            _check_like(parametrization(before), before, parametrization)
        module.parametrizations[tensor_name].append(parametrization)
        return module
    original = {**module._retape_parameters, **module._retape_buffers}.get(tensor_name)
    if original is None:
        raise errors.ValueError(
            f"register_parametrization: {type(module).__name__} has no parameter or buffer "
            f"{tensor_name!r}"
        )
    chain = ParametrizationList([parametrization], original, unsafe)
    base = type_before_parametrizations(module)
    delattr(module, tensor_name)
    if not is_parametrized(module):
        module.parametrizations = ModuleDict()
    module.parametrizations[tensor_name] = chain
    _update_class(module, base)
    return module


def remove_parametrizations(
    module: Module, tensor_name: str, leave_parametrized: bool = True
) -> Module:
    """Makes the tensor a plain parameter again, with its present value or else the original."""
    if not is_parametrized(module, tensor_name):
        raise errors.ValueError(f"remove_parametrizations: {tensor_name!r} is not parametrized")
    chain, base = module.parametrizations[tensor_name], type_before_parametrizations(module)
    if chain.is_tensor:
        tensor = chain.original
        if leave_parametrized:
            tensor.data = chain().detach()
    elif leave_parametrized:
        value = chain().detach()
        first = chain.original0
        tensor = Parameter(value, first.requires_grad) if isinstance(first, Parameter) else value
    else:
        raise errors.ValueError(
            f"remove_parametrizations: {tensor_name!r} has several originals, so it must be left "
            "parametrized"
        )
    del module.parametrizations[tensor_name]
    _update_class(module, base)
    _register(module, tensor_name, tensor)
    return module
