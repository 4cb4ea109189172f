"""Layers that add margins. `padding` is one number, or a pair for each axis from the last."""

from collections.abc import Sequence

from retape._C import Tensor
from retape._C.functional import pad
from retape.nn._module import Module

__all__ = [
    "CircularPad1d",
    "CircularPad2d",
    "CircularPad3d",
    "ConstantPad1d",
    "ConstantPad2d",
    "ConstantPad3d",
    "ReflectionPad1d",
    "ReflectionPad2d",
    "ReflectionPad3d",
    "ReplicationPad1d",
    "ReplicationPad2d",
    "ReplicationPad3d",
    "ZeroPad1d",
    "ZeroPad2d",
    "ZeroPad3d",
]


class _Pad(Module):
    _axes: int
    _mode = "constant"
    value = 0.0

    def __init__(self, padding: int | Sequence[int]) -> None:
        super().__init__()
        self.padding = (
            tuple(padding) if isinstance(padding, Sequence) else (padding,) * (2 * self._axes)
        )

    def forward(self, input: Tensor) -> Tensor:
        return pad(input, self.padding, self._mode, self.value)

    def extra_repr(self) -> str:
        return str(self.padding)


class _ConstantPad(_Pad):
    def __init__(self, padding: int | Sequence[int], value: float) -> None:
        super().__init__(padding)
        self.value = value

    def extra_repr(self) -> str:
        return f"padding={self.padding}, value={self.value}"


class ConstantPad1d(_ConstantPad):
    """Pads the last axis with `value`.

    `padding` is a number, or (left, right).
    """

    _axes = 1


class ConstantPad2d(_ConstantPad):
    """Pads the last two axes with `value`.

    `padding` is a number, or (left, right, top, bottom).
    """

    _axes = 2


class ConstantPad3d(_ConstantPad):
    """Pads the last three axes with `value`.

    `padding` is a number, or (left, right, top, bottom, front, back).
    """

    _axes = 3


class ZeroPad1d(_Pad):
    """Pads the last axis with zeros.

    `padding` is a number, or (left, right).
    """

    _axes = 1


class ZeroPad2d(_Pad):
    """Pads the last two axes with zeros.

    `padding` is a number, or (left, right, top, bottom).
    """

    _axes = 2


class ZeroPad3d(_Pad):
    """Pads the last three axes with zeros.

    `padding` is a number, or (left, right, top, bottom, front, back).
    """

    _axes = 3


class ReflectionPad1d(_Pad):
    """Pads the last axis with a mirror image that doesn't repeat the edge.

    `padding` is a number, or (left, right).
    """

    _axes, _mode = 1, "reflect"


class ReflectionPad2d(_Pad):
    """Pads the last two axes with a mirror image that doesn't repeat the edge.

    `padding` is a number, or (left, right, top, bottom).
    """

    _axes, _mode = 2, "reflect"


class ReflectionPad3d(_Pad):
    """Pads the last three axes with a mirror image that doesn't repeat the edge.

    `padding` is a number, or (left, right, top, bottom, front, back).
    """

    _axes, _mode = 3, "reflect"


class ReplicationPad1d(_Pad):
    """Pads the last axis by repeating the edge.

    `padding` is a number, or (left, right).
    """

    _axes, _mode = 1, "replicate"


class ReplicationPad2d(_Pad):
    """Pads the last two axes by repeating the edge.

    `padding` is a number, or (left, right, top, bottom).
    """

    _axes, _mode = 2, "replicate"


class ReplicationPad3d(_Pad):
    """Pads the last three axes by repeating the edge.

    `padding` is a number, or (left, right, top, bottom, front, back).
    """

    _axes, _mode = 3, "replicate"


class CircularPad1d(_Pad):
    """Pads the last axis with the elements from the opposite end.

    `padding` is a number, or (left, right).
    """

    _axes, _mode = 1, "circular"


class CircularPad2d(_Pad):
    """Pads the last two axes with the elements from the opposite end.

    `padding` is a number, or (left, right, top, bottom).
    """

    _axes, _mode = 2, "circular"


class CircularPad3d(_Pad):
    """Pads the last three axes with the elements from the opposite end.

    `padding` is a number, or (left, right, top, bottom, front, back).
    """

    _axes, _mode = 3, "circular"
