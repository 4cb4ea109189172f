"""Plain values that the extension takes and returns. It imports this module as it loads."""

from __future__ import annotations

import builtins
import math
from dataclasses import dataclass
from typing import Any, NoReturn, cast

from retape import errors

__all__ = [
    "Size",
    "bfloat16",
    "bool",
    "cdouble",
    "cfloat",
    "channels_last",
    "complex64",
    "complex128",
    "contiguous_format",
    "device",
    "double",
    "dtype",
    "finfo",
    "float",
    "float16",
    "float32",
    "float64",
    "half",
    "iinfo",
    "int",
    "int8",
    "int16",
    "int32",
    "int64",
    "long",
    "memory_format",
    "preserve_format",
    "short",
    "uint8",
    "uint16",
]


@dataclass(frozen=True, eq=False, repr=False)
class dtype:
    """The type of a tensor's elements, such as `retape.float32`. Each type has a single object."""

    _name: str
    itemsize: builtins.int
    is_floating_point: builtins.bool = False
    is_signed: builtins.bool = True
    is_complex: builtins.bool = False

    def __repr__(self) -> str:
        return f"retape.{self._name}"

    def __reduce__(self) -> str:
        return self._name


bool = dtype("bool", 1, is_signed=False)
uint8 = dtype("uint8", 1, is_signed=False)
int8 = dtype("int8", 1)
uint16 = dtype("uint16", 2, is_signed=False)
int16 = short = dtype("int16", 2)
int32 = int = dtype("int32", 4)
int64 = long = dtype("int64", 8)
float16 = half = dtype("float16", 2, is_floating_point=True)
bfloat16 = dtype("bfloat16", 2, is_floating_point=True)
float32 = float = dtype("float32", 4, is_floating_point=True)
float64 = double = dtype("float64", 8, is_floating_point=True)
complex64 = cfloat = dtype("complex64", 8, is_complex=True)
complex128 = cdouble = dtype("complex128", 16, is_complex=True)


class finfo:
    """The limits of a floating dtype, or of a complex dtype's parts, such as `eps` and `max`."""

    def __init__(self, type: dtype = float32) -> None:
        type = float64 if cast(object, type) is builtins.float else type
        type = {complex64: float32, complex128: float64}.get(type, type)
        formats = {float16: (10, 15), bfloat16: (7, 127), float32: (23, 127), float64: (52, 1023)}
        if type not in formats:
            raise TypeError(f"finfo: expected a floating dtype, not {type!r}")
        fraction_bits, largest_exponent = formats[type]
        self.bits = 8 * type.itemsize
        self.eps = 2.0**-fraction_bits
        self.max = (2 - self.eps) * 2.0**largest_exponent
        self.min = -self.max
        self.tiny = self.smallest_normal = 2.0 ** (1 - largest_exponent)


class iinfo:
    """The limits of an integer dtype: `min`, `max` and `bits`."""

    def __init__(self, type: dtype) -> None:
        if type not in (uint8, int8, uint16, int16, int32, int64):
            raise TypeError(f"iinfo: expected an integer dtype, not {type!r}")
        self.bits = 8 * type.itemsize
        self.min = -(1 << (self.bits - 1)) if type.is_signed else 0
        self.max = self.min + (1 << self.bits) - 1


@dataclass(frozen=True, repr=False)
class memory_format:
    """How the elements of images (N, C, H, W) lie in memory: in that order, or as (N, H, W, C)."""

    _name: str

    def __repr__(self) -> str:
        return f"retape.{self._name}"


contiguous_format = memory_format("contiguous_format")
channels_last = memory_format("channels_last")
#: It asks for no format, so it gives what the op gives by default.
preserve_format = memory_format("preserve_format")


@dataclass(frozen=True, init=False, repr=False)
class device:
    """Where a tensor's data lives: "cpu", "cuda", or "meta" for a tensor that has only a shape."""

    type: str
    index: builtins.int | None

    def __init__(
        self, type: str | device | builtins.int, index: builtins.int | None = None
    ) -> None:
        if isinstance(type, builtins.int):
            type = f"cuda:{type}"
        if not isinstance(type, str | device):
            raise TypeError(f"device: expected a name such as 'cpu', not {type!r}")
        name, _, number = str(type).partition(":")
        object.__setattr__(self, "type", name)
        object.__setattr__(self, "index", builtins.int(number) if number else index)

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        index = "" if self.index is None else f", index={self.index}"
        return f"device(type={self.type!r}{index})"


class Size(tuple[builtins.int, ...]):
    """The shape of a tensor: a tuple with the size of each axis."""

    __slots__ = ()

    def numel(self) -> builtins.int:
        """The number of elements: the product of the sizes."""
        return math.prod(self)

    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return Size(part) if isinstance(index, slice) else part

    def __add__(self, other: tuple[Any, ...]) -> Size:
        return Size(super().__add__(other))

    def __repr__(self) -> str:
        return f"retape.Size({list(self)})"


def _operators(operation: str) -> tuple[Any, Any]:
    """An operator of unknown sizes, and its reflection."""

    def derive(a: Any, b: Any) -> Any:
        from retape._C.internal import derived_size

        if all(isinstance(size, builtins.int | UnknownSize) for size in (a, b)):
            return derived_size(operation, a, b)
        return NotImplemented

    return derive, lambda self, other: derive(other, self)


class UnknownSize:
    """A size that `infer` doesn't know. It can be passed on as a size, but not looked at."""

    __slots__ = ("_name", "_symbol")

    def __init__(self, symbol: builtins.int, name: str) -> None:
        self._symbol = symbol
        self._name = name

    def __repr__(self) -> str:
        return self._name

    def __neg__(self) -> Any:
        return 0 - self

    def _refuse(self, other: object = None) -> NoReturn:
        raise errors.ShapeError(
            f"infer: the size {self._name} is unknown. It can be passed on as a size, "
            "but not compared or converted."
        )

    __add__, __radd__ = _operators("+")
    __sub__, __rsub__ = _operators("-")
    __mul__, __rmul__ = _operators("*")
    __floordiv__, __rfloordiv__ = _operators("//")
    __mod__, __rmod__ = _operators("%")
    __pow__, __rpow__ = _operators("**")
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __bool__ = __int__ = __index__ = __float__ = _refuse


class Stateful:
    """The base of modules and optimizers, which a compiled function takes by their identity."""
