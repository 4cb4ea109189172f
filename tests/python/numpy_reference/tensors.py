"""A tensor over an array, PyTorch's rule for dtypes, and the table of functions on arrays."""

import functools
import inspect
import warnings

import numpy as np

FUNCTIONS = {}
DTYPE_OF_NUMBER = {bool: "bool", int: "int64", float: "float32"}
CATEGORY = {"b": 0, "u": 1, "i": 1, "f": 2}


class Unsupported(Exception):
    """The reference lacks this function, or this form of it."""


def define(body):
    FUNCTIONS[body.__name__] = body
    return body


def result_type(*operands):
    """The highest category wins. Within it, tensors with axes beat scalars, which beat numbers."""

    def rank(x):
        if isinstance(x, np.ndarray):
            return CATEGORY[x.dtype.kind], 1 + (x.ndim > 0), x.dtype
        dtype = np.dtype(DTYPE_OF_NUMBER[type(x)])
        return CATEGORY[dtype.kind], 0, dtype

    ranks = [rank(x) for x in operands]
    highest = max(found[:2] for found in ranks)
    return np.result_type(*(found[2] for found in ranks if found[:2] == highest))


def floating(dtype):
    return dtype if dtype.kind == "f" else np.dtype("float32")


def unwrap(value):
    if isinstance(value, tuple | list):
        return type(value)(map(unwrap, value))
    if isinstance(value, np.generic):
        return value.item()
    return value.array if isinstance(value, Tensor) else value


class Results(tuple):
    def __getattr__(self, name):
        if name not in ("values", "indices"):
            raise Unsupported(name)
        return self[name == "indices"]


def wrap(value):
    return Results(map(wrap, value)) if isinstance(value, tuple | list) else Tensor(value)


@functools.cache
def function(name):
    """The function of that name, on tensors."""
    if name not in FUNCTIONS:
        raise Unsupported(name)
    signature = inspect.signature(FUNCTIONS[name])

    def call(*args, **options):
        args, options = unwrap(args), {key: unwrap(value) for key, value in options.items()}
        try:
            signature.bind(*args, **options)
        except TypeError as error:
            raise Unsupported(f"{name}: {error}") from None
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # NaN is an expected result.
            return wrap(FUNCTIONS[name](*args, **options))

    return call


def subscript(index):
    """Unlike NumPy, PyTorch applies integers first. The ellipsis keeps a scalar result a view."""
    parts = unwrap(index if isinstance(index, tuple) else (index,))
    parts = tuple(x.item() if isinstance(x, np.ndarray) and x.ndim == 0 else x for x in parts)
    if any(type(x) is int for x in parts) and any(np.ndim(x) > 0 for x in parts):
        raise Unsupported("integers beside arrays in a subscript")
    return parts if any(x is ... for x in parts) else (*parts, ...)


class Tensor:
    __array_ufunc__ = None  # NumPy's scalars then leave an operator to us.

    def __init__(self, array):
        self.array = np.asarray(array)
        self.shape, self.dtype, self._base = self.array.shape, self.array.dtype, self.array.base

    T = property(lambda self: Tensor(self.array.T))
    mT = property(lambda self: self.transpose(-1, -2))

    def __getattr__(self, name):
        if name.startswith("_"):
            raise Unsupported(name)
        method = functools.partial(function(name.removesuffix("_")), self)
        if name.endswith("_"):
            return lambda *args, **options: self.copy_(method(*args, **options))
        return method

    def __getitem__(self, index):
        return Tensor(self.array[subscript(index)])

    def __setitem__(self, index, value):
        self.array[subscript(index)] = unwrap(value)

    def __iter__(self):
        return iter(self.unbind())

    def copy_(self, source):
        self[...] = source
        return self

    def where(self, condition, other):
        return function("where")(condition, self, other)

    def size(self, dim):
        return self.shape[dim]

    def numpy(self, force=False):
        return self.array

    def detach(self):
        return self

    def requires_grad_(self, _=True):
        return self


def add_operator(symbol, name):
    setattr(Tensor, f"__{symbol}__", lambda *operands: function(name)(*operands))
    setattr(Tensor, f"__r{symbol}__", lambda x, y: function(name)(y, x))
    setattr(Tensor, f"__i{symbol}__", lambda x, y: x.copy_(function(name)(x, y)))


OPERATORS = {"truediv": "div", "floordiv": "floor_divide", "mod": "remainder", "pos": "positive"}
OPERATORS |= {name: name for name in ["add", "sub", "mul", "pow", "matmul", "neg", "abs"]}
OPERATORS |= {name: name for name in ["eq", "ne", "lt", "le", "gt", "ge"]}
OPERATORS |= {name: f"bitwise_{name}" for name in ["and", "or", "xor"]} | {"invert": "bitwise_not"}
for operator in OPERATORS.items():
    add_operator(*operator)
