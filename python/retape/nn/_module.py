"""The base of layers and models."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from retape import _types, errors
from retape._C import Cell, Tensor, functions, internal
from retape.nn._hooks import call_with_hooks
from retape.nn._members import RemovableHandle, join
from retape.nn._state import Saveable
from retape.nn.parameter import Parameter

__all__ = ["Module"]

_Self = TypeVar("_Self", bound="Module")


def _missing_forward(module: Module, *args: Any, **kwargs: Any) -> Any:
    """Computes what the class describes. Call the module, not this method, so that hooks run."""
    raise NotImplementedError(f"{type(module).__name__}: it has no forward method")


def _part_at(root: Module, registry: str, kind: str, target: str) -> Any:
    path, _, name = target.rpartition(".")
    part = getattr(root.get_submodule(path), registry).get(name)
    if part is None:
        raise AttributeError(f"get_{kind}: {target!r} is no {kind} of {type(root).__name__}")
    return part


def _named(
    root: Module, registry: str, prefix: str, recurse: bool, remove_duplicate: bool
) -> Iterator[tuple[str, Any]]:
    seen = set()
    for path, module in root.named_modules(prefix=prefix, remove_duplicate=remove_duplicate):
        for name, part in getattr(module, registry).items():
            if part is not None and not (remove_duplicate and id(part) in seen):
                seen.add(id(part))
                yield join(path, name), part
        if not recurse:
            return


class Module(Saveable):
    """A module registers the parameters and modules assigned to it, and computes in `forward`."""

    _retape_training: Cell
    _retape_hooks: tuple[RemovableHandle, ...] = ()
    forward: Callable[..., Any] = _missing_forward

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        self = super().__new__(cls)
        vars(self)["_retape_training"] = Cell(True)
        return self

    def __init__(self) -> None:
        super().__init__()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        vars(self)["_retape_training"] = Cell(self.training)  # A shallow copy has its own mode.

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._retape_hooks:
            return call_with_hooks(self, args, kwargs)
        return self.forward(*args, **kwargs)

    # Hooks.

    def register_forward_pre_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        """Calls `hook(module, args)` before `forward`. It may return other arguments.

        With `with_kwargs`, it also gets the keyword arguments, and may return both.
        """
        kind = "pre_with_kwargs" if with_kwargs else "pre"
        return RemovableHandle(self, "_retape_hooks", kind, hook, prepend)

    def register_forward_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        """Calls `hook(module, args, output)` after `forward`. It may return another output.

        With `with_kwargs`, the keyword arguments come before the output.
        """
        kind = "post_with_kwargs" if with_kwargs else "post"
        return RemovableHandle(self, "_retape_hooks", kind, hook, prepend)

    def register_full_backward_pre_hook(
        self, hook: Callable[..., Any], prepend: bool = False
    ) -> RemovableHandle:
        """Calls `hook(module, grad_output)` in the backward pass. It may return other gradients."""
        return RemovableHandle(self, "_retape_hooks", "backward_pre", hook, prepend)

    def register_full_backward_hook(
        self, hook: Callable[..., Any], prepend: bool = False
    ) -> RemovableHandle:
        """Calls `hook(module, grad_input, grad_output)` once the positional arguments have their
        gradients. It may return other gradients for those."""
        return RemovableHandle(self, "_retape_hooks", "backward", hook, prepend)

    # Parts.

    def named_modules(
        self, *, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Module]]:
        """This module and all below it, under dotted names."""
        return self._retape_walk(prefix, set() if remove_duplicate else None)

    def modules(self) -> Iterator[Module]:
        """This module and all below it, parents first. A shared module is listed once."""
        return (module for _, module in self.named_modules())

    def named_children(self) -> Iterator[tuple[str, Module]]:
        """The pairs (name, module) of the direct submodules."""
        return _named(self, "_retape_modules", "", recurse=False, remove_duplicate=True)

    def get_submodule(self, target: str) -> Module:
        """The module under a dotted name."""
        module = self
        for name in target.split(".") if target else ():
            if module._retape_modules.get(name) is None:
                raise AttributeError(f"get_submodule: {target!r} leads to no module at {name!r}")
            module = module._retape_modules[name]
        return module

    def set_submodule(self, target: str, module: Module, strict: bool = False) -> None:
        """Puts a module under a dotted name. With `strict`, that name must exist already."""
        path, _, name = target.rpartition(".")
        if strict:
            self.get_submodule(target)
        self.get_submodule(path).add_module(name, module)

    def get_parameter(self, target: str) -> Parameter:
        """The parameter under a dotted name."""
        return cast(Parameter, _part_at(self, "_retape_parameters", "parameter", target))

    def get_buffer(self, target: str) -> Tensor:
        """The buffer under a dotted name."""
        return cast(Tensor, _part_at(self, "_retape_buffers", "buffer", target))

    def children(self) -> Iterator[Module]:
        """The direct submodules, in the order of their registration."""
        return (child for _, child in self.named_children())

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """The parameters of this module and all below it, under dotted names. Ties appear once."""
        return _named(self, "_retape_parameters", prefix, recurse, remove_duplicate)

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """The parameters of this module and all below it. A tied parameter is listed once."""
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """The buffers of this module and all below it, under dotted names."""
        return _named(self, "_retape_buffers", prefix, recurse, remove_duplicate)

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        """The buffers of this module and all below it."""
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def apply(self: _Self, fn: Callable[[Module], object]) -> _Self:
        """Calls `fn` with every module, children before their parent."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    # Modes.

    @property
    def training(self) -> bool:
        """Whether the module is in training mode, which dropout and batch norm look at."""
        return self._retape_training.read() != 0

    @training.setter
    def training(self, mode: bool) -> None:
        self._retape_training.write(bool(mode))

    def train(self: _Self, mode: bool = True) -> _Self:
        """Sets the training mode of this module and all below it, and returns the module."""
        if not isinstance(mode, bool):
            raise errors.ValueError(f"train: the mode must be a bool, not {mode!r}")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self: _Self) -> _Self:
        """Puts this module and all below it in evaluation mode, and returns the module."""
        return self.train(False)

    def requires_grad_(self: _Self, requires_grad: bool = True) -> _Self:
        """Sets whether all parameters collect gradients, and returns the module."""
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Sets the gradients of all parameters to None, or with False fills them with zeros."""
        internal.zero_grad(list(self.parameters()), set_to_none)

    # Conversion.

    def to(self: _Self, *args: Any, **kwargs: Any) -> _Self:
        """Converts or moves the parameters and buffers in place, with the arguments of `Tensor.to`.

        Integers keep their dtype, and complex tensors never become real.
        """
        kwargs.pop("memory_format", None)  # A layer follows the format of its input.
        for tensor in (*self.parameters(), *self.buffers()):
            target = tensor.new_empty(0).real.to(*args, **kwargs)
            if tensor.is_floating_point() or tensor.is_complex():
                if not (target.is_floating_point() or target.is_complex()):
                    raise TypeError(f"to: a module takes floating dtypes, not {target.dtype}")
                internal.convert(tensor, target.dtype)
            internal.move(tensor, target.device)
        functions.empty(0).to(*args, **kwargs)  # Wrong arguments raise without parameters too.
        return self

    def cpu(self: _Self) -> _Self:
        """Moves the parameters and buffers to the CPU, in place."""
        return self.to("cpu")

    def cuda(self: _Self, device: _types.device | str | int | None = None) -> _Self:
        """Moves the parameters and buffers to the GPU, in place."""
        return self.to(functions.empty(0).cuda(device).device)

    def half(self: _Self) -> _Self:
        """Converts the floating parameters and buffers to float16, in place."""
        return self.to(_types.float16)

    def bfloat16(self: _Self) -> _Self:
        """Converts the floating parameters and buffers to bfloat16, in place."""
        return self.to(_types.bfloat16)

    def float(self: _Self) -> _Self:
        """Converts the floating parameters and buffers to float32, in place."""
        return self.to(_types.float32)

    def double(self: _Self) -> _Self:
        """Converts the floating parameters and buffers to float64, in place."""
        return self.to(_types.float64)

    def extra_repr(self) -> str:
        """The settings that `repr` shows between the parentheses."""
        return ""

    def __repr__(self) -> str:
        lines = self.extra_repr().splitlines()
        if self._retape_modules or len(lines) > 1:
            lines += [f"({name}): {child!r}" for name, child in self._retape_modules.items()]
            lines = ["", textwrap.indent("\n".join(lines), "  "), ""]
        return type(self).__name__ + "(" + "\n".join(lines) + ")"
