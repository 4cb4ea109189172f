"""The parts of Tensor that speak Python's and NumPy's protocols, and compute nothing."""

from __future__ import annotations

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeGuard

from retape import _types, errors
from retape._C import Tensor, functions, internal

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

__all__ = ["Tensor", "is_tensor"]


def is_tensor(obj: object) -> TypeGuard[Tensor]:
    """Whether the object is a `Tensor`, or an instance of a subclass such as `Parameter`."""
    return isinstance(obj, Tensor)


@dataclass(frozen=True, eq=False, repr=False)
class GradFn:
    """The op that made a tensor."""

    _name: str

    def name(self) -> str:
        """The op's name with its flags, such as "matmul(transpose_b)"."""
        return self._name

    def __repr__(self) -> str:
        return f"<{self._name}>"


def _grad_fn(self: Tensor) -> GradFn | None:
    """The op that made this tensor, or None for a leaf."""
    name = internal.grad_fn_name(self)
    return GradFn(name) if name else None


def _iterate(self: Tensor) -> Iterator[Tensor]:
    if self.ndim == 0:
        raise TypeError("iter: the tensor has no axes")
    return iter(self.unbind())


def _reversed(self: Tensor) -> Tensor:
    return self.flip(0) if self.ndim else self


def _contains(self: Tensor, element: Any) -> bool:
    matches = self == element
    if not isinstance(matches, Tensor):
        raise errors.DtypeError(
            f"in: expected a tensor or a number, not {errors._type_of(element)}"
        )
    return bool(matches.any())


def _format(self: Tensor, spec: str) -> str:
    return format(self.item(), spec) if self.ndim == 0 else object.__format__(self, spec)


def _to_array(
    self: Tensor, dtype: DTypeLike | None = None, copy: bool | None = None
) -> NDArray[Any]:
    array = self.numpy()
    if dtype is not None and array.dtype != dtype and copy is False:
        raise errors.ValueError(f"asarray: {self.dtype} can't become {dtype} without a copy")
    return array.astype(array.dtype if dtype is None else dtype, copy=bool(copy))


def _wrap_array(
    self: Tensor, array: NDArray[Any], context: object = None, return_scalar: bool = False
) -> Tensor:
    return functions.from_numpy(array)


def copy_with_storage(tensor: Tensor, memo: dict[Any, Any], device: _types.device) -> Tensor:
    """The same view of a copy of the tensor's storage. `memo` has the copies made so far."""
    if tensor.device.type == "meta" or tensor.numel() == 0:
        return tensor.detach().to(device, copy=True)
    key, storage = (internal.storage_id(tensor), tensor.dtype), internal.whole_storage(tensor)
    if key not in memo:
        # With the original alive, no other storage can get its id.
        memo[key] = storage.to(device, copy=True), storage
    copy: Tensor = memo[key][0]
    return copy.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


def _deep_copy(self: Tensor, memo: dict[int, Any]) -> Tensor:
    if not self.is_leaf:
        raise errors.AutogradError("deepcopy: the tensor is not a leaf. Copy tensor.detach().")
    data = copy_with_storage(self, memo, self.device)
    copy = internal.make_subclass(type(self), data, self.requires_grad)
    memo[id(self)] = copy
    vars(copy).update(deepcopy(vars(self), memo))
    # As in PyTorch, a parameter leaves its gradient behind.
    if type(self) is Tensor:
        copy.grad = deepcopy(self.grad, memo)
    return copy  # type: ignore[no-any-return]


def _shallow_copy(self: Tensor) -> Tensor:
    copy = internal.make_subclass(type(self), self, self.requires_grad)
    vars(copy).update(vars(self))
    return copy  # type: ignore[no-any-return]


def _rebuild(
    cls: type[Tensor],
    values: NDArray[Any],
    requires_grad: bool,
    dtype: _types.dtype | None = None,
    device: str = "cpu",
) -> Any:
    return internal.make_subclass(
        cls, functions.tensor(values, dtype=dtype, device=device), requires_grad
    )


def _reduce(self: Tensor) -> tuple[Any, ...]:
    values = (self.detach().float() if self.dtype is _types.bfloat16 else self).numpy(force=True)
    parts = type(self), values, self.requires_grad, self.dtype, self.device.type
    return _rebuild, parts, vars(self) or None


for _name, _member in {
    "grad_fn": property(_grad_fn),
    "__iter__": _iterate,
    "__reversed__": _reversed,
    "__contains__": _contains,
    "__format__": _format,
    "__array__": _to_array,
    "__array_wrap__": _wrap_array,
    "__array_priority__": 1000,  # So `np.float32(2) * tensor` is our product, and on the tape.
    "__copy__": _shallow_copy,
    "__deepcopy__": _deep_copy,
    "__reduce__": _reduce,
}.items():
    setattr(Tensor, _name, _member)
