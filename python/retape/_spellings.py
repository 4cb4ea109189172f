"""Other names for what exists, as NumPy and older PyTorch spell it, and facts about tensors."""

from __future__ import annotations

from collections.abc import Sequence

from retape import _types
from retape._C import Tensor, functions, linalg
from retape.return_types import SignAndLog

absolute = functions.abs
arccos = functions.acos
arccosh = functions.acosh
arcsin = functions.asin
arcsinh = functions.asinh
arctan = functions.atan
arctan2 = functions.atan2
arctanh = functions.atanh
divide = functions.div
fix = functions.trunc
ger = functions.outer
greater = functions.gt
greater_equal = functions.ge
less = functions.lt
less_equal = functions.le
moveaxis = functions.movedim
multiply = functions.mul
negative = functions.neg
not_equal = functions.ne
row_stack = functions.vstack
subtract = functions.sub
swapaxes = functions.transpose
swapdims = functions.transpose
true_divide = functions.div

det = linalg.det
inverse = linalg.inv
slogdet = linalg.slogdet


def broadcast_shapes(*shapes: int | Sequence[int]) -> _types.Size:
    """The shape that tensors of these shapes broadcast to."""
    result = functions.empty((), device="meta")
    for shape in shapes:
        result = result + functions.empty(shape, device="meta")
    return result.shape


def _det(self: Tensor) -> Tensor:
    """The determinant of each square matrix, as `linalg.det` gives it."""
    return det(self)


def _inverse(self: Tensor) -> Tensor:
    """The inverse of each square matrix, as `linalg.inv` gives it."""
    return inverse(self)


def _slogdet(self: Tensor) -> SignAndLog:
    """The sign and the log-magnitude of each determinant, as `linalg.slogdet` gives them."""
    return slogdet(self)


__all__ = [
    "absolute",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "broadcast_shapes",
    "det",
    "divide",
    "fix",
    "ger",
    "greater",
    "greater_equal",
    "inverse",
    "less",
    "less_equal",
    "moveaxis",
    "multiply",
    "negative",
    "not_equal",
    "row_stack",
    "slogdet",
    "subtract",
    "swapaxes",
    "swapdims",
    "true_divide",
]

for _name in __all__:
    # A method gets the same second name as its function, and so does its form in place.
    _function = globals()[_name]
    for _suffix in ("", "_"):
        if _method := vars(Tensor).get(_function.__name__ + _suffix):
            setattr(Tensor, _name + _suffix, _method)

for _name, _member in {
    "det": _det,
    "inverse": _inverse,
    "slogdet": _slogdet,
    "ndimension": Tensor.dim,
    "itemsize": property(lambda self: self.dtype.itemsize, doc="The bytes of one element."),
    "nbytes": property(lambda self: self.numel() * self.itemsize, doc="The bytes of all elements."),
    "is_cpu": property(
        lambda self: self.device.type == "cpu", doc="Whether the tensor is on the CPU."
    ),
    "is_meta": property(
        lambda self: self.device.type == "meta", doc="Whether the tensor has a shape but no data."
    ),
}.items():
    setattr(Tensor, _name, _member)
