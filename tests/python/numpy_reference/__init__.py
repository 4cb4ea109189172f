"""PyTorch's commoner functions, written with NumPy, as a `lib` for the rows of the op table.

It checks values and dtypes where PyTorch isn't installed, and has no gradients. A name or an
argument that it lacks raises `Unsupported`, so a new row needs nothing here.
"""

import numpy as np

from numpy_reference import arithmetic, arrangement, matrices, networks, tensors
from numpy_reference.tensors import FUNCTIONS, Unsupported, function

# The modules fill FUNCTIONS.
__all__ = ["Unsupported", "arithmetic", "arrangement", "matrices", "networks"]

DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float32", "float64"]


class Functions:
    def __init__(self, prefix=""):
        self.prefix = prefix

    def __getattr__(self, name):
        return function(self.prefix + name)


class Layers:
    """A layer without weights is its function, with the layer's arguments after the inputs."""

    functional = Functions()

    def __getattr__(self, name):
        known = {key.replace("_", ""): key for key in FUNCTIONS}
        forward = function(known.get(name.lower(), name))
        return lambda *args, **options: lambda *inputs: forward(*inputs, *args, **options)


linalg, nn = Functions("linalg."), Layers()


def from_numpy(array):
    if array.dtype.name not in DTYPES:
        raise Unsupported(array.dtype)
    return tensors.Tensor(array)


def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
    return np.dtype(name) if name in DTYPES else function(name)
