"""PyTorch's older way to name a dtype and a device: `FloatTensor([1, 2])`, `x.type(LongTensor)`."""

from __future__ import annotations

from typing import Any

import numpy as np

from retape import _types, errors
from retape._C import Tensor, functions

__all__ = [
    "BoolTensor",
    "ByteTensor",
    "DoubleTensor",
    "FloatTensor",
    "IntTensor",
    "LongTensor",
    "ShortTensor",
]

_DTYPES = {
    "BoolTensor": _types.bool,
    "ByteTensor": _types.uint8,
    "CharTensor": _types.int8,
    "UInt16Tensor": _types.uint16,
    "ShortTensor": _types.int16,
    "IntTensor": _types.int32,
    "LongTensor": _types.int64,
    "HalfTensor": _types.float16,
    "BFloat16Tensor": _types.bfloat16,
    "FloatTensor": _types.float32,
    "DoubleTensor": _types.float64,
    "ComplexFloatTensor": _types.complex64,
    "ComplexDoubleTensor": _types.complex128,
}


class _TensorType:
    """Makes CPU tensors of a fixed dtype, from data or from sizes.

    It also works in `isinstance`.
    """

    def __init__(self, name: str) -> None:
        self._name, self.dtype = name, _DTYPES[name]
        self.__doc__ = (
            f"Makes a CPU tensor of `{self.dtype}`, from data, or from sizes with unset values.\n\n"
            "It also works in `isinstance`."
        )

    def __call__(self, *data_or_sizes: Any) -> Tensor:
        first = data_or_sizes[0] if data_or_sizes else 0
        if len(data_or_sizes) > 1:
            return functions.empty(data_or_sizes, dtype=self.dtype)
        if isinstance(first, int | float | np.generic | _types.Size):
            return functions.empty(first, dtype=self.dtype)  # type: ignore[arg-type]
        if not isinstance(first, Tensor):
            return functions.as_tensor(first, dtype=self.dtype)
        if not self.__instancecheck__(first):
            raise TypeError(f"{self._name}: the tensor is a {first.type()}. Convert it with .to().")
        return Tensor(first)

    def __instancecheck__(self, instance: object) -> bool:
        return isinstance(instance, Tensor) and str(_type(instance)) == repr(self)

    def __repr__(self) -> str:
        return f"retape.{self._name}"


BoolTensor = _TensorType("BoolTensor")
ByteTensor = _TensorType("ByteTensor")
ShortTensor = _TensorType("ShortTensor")
IntTensor = _TensorType("IntTensor")
LongTensor = _TensorType("LongTensor")
FloatTensor = _TensorType("FloatTensor")
DoubleTensor = _TensorType("DoubleTensor")


def _type(self: Tensor, dtype: object = None, non_blocking: bool = False) -> Tensor | str:
    """The name of the tensor's type. Given a dtype, a type or such a name, it converts to that."""
    if dtype is None:
        name = next(name for name, own in _DTYPES.items() if own is self.dtype)
        return f"retape.{self.device.type}.{name}".replace(".cpu.", ".")
    if isinstance(dtype, _types.dtype):
        return self.to(dtype)
    if dtype is Tensor:
        return self.to("cpu", functions.get_default_dtype())
    if isinstance(dtype, str | _TensorType):
        prefix, _, name = str(dtype).rpartition(".")
        library, _, device = prefix.partition(".")
        if library in ("retape", "torch") and name in _DTYPES:
            return self.to(device or "cpu", _DTYPES[name])
    raise errors.ValueError(f"type: expected a dtype or a type such as FloatTensor, not {dtype!r}")


Tensor.type = _type  # type: ignore[method-assign,assignment]
