# Written by python/tools/write_stubs.py.
# mypy: disable-error-code="overload-overlap, overload-cannot-match"

import builtins
from collections.abc import Sequence
from typing import Any, overload

from numpy.typing import NDArray

from retape import _types, return_types, sparse
from retape._C import Generator, Tensor, _Number

def calculate_gain(nonlinearity: str, param: builtins.float | None = None) -> builtins.float:
    """The factor that preserves the variance through "relu", "tanh" and so on. `param` is that
    of "leaky_relu".
    """
def constant_(tensor: Tensor, val: _Number) -> Tensor:
    """Fills the tensor with `val`, in place and off the tape."""
def dirac_(tensor: Tensor, groups: builtins.int = 1) -> Tensor:
    """Fills a convolution's weight with unit impulses, so that each of its `groups` passes its
    input on.
    """
def eye_(tensor: Tensor) -> Tensor:
    """Fills a matrix with the identity, so that a Linear with this weight passes its input on."""
def kaiming_normal_(tensor: Tensor, a: builtins.float = 0, mode: str = 'fan_in', nonlinearity: str = 'leaky_relu') -> Tensor:
    """Fills a weight (outputs, inputs, ...) with normal draws of variance `gain^2 / fan`,
    where the gain is that of the nonlinearity.

    - `a`: The slope of leaky_relu.
    - `mode`: Which fan counts: "fan_in" or "fan_out".
    """
def kaiming_uniform_(tensor: Tensor, a: builtins.float = 0, mode: str = 'fan_in', nonlinearity: str = 'leaky_relu') -> Tensor:
    """Fills a weight (outputs, inputs, ...) with uniform draws of variance `gain^2 / fan`,
    where the gain is that of the nonlinearity.

    - `a`: The slope of leaky_relu.
    - `mode`: Which fan counts: "fan_in" or "fan_out".
    """
def normal_(tensor: Tensor, mean: builtins.float = 0.0, std: builtins.float = 1.0) -> Tensor:
    """Fills the tensor with normal draws of this mean and standard deviation, off the tape."""
def ones_(tensor: Tensor) -> Tensor:
    """Fills the tensor with ones, in place and off the tape."""
def orthogonal_(tensor: Tensor, gain: builtins.float = 1) -> Tensor:
    """Fills the tensor, as a matrix (first axis, all others), with random orthonormal rows or
    columns, times `gain`.
    """
def sparse_(tensor: Tensor, sparsity: builtins.float, std: builtins.float = 0.01) -> Tensor:
    """Fills a matrix with normal draws, and zeroes the fraction `sparsity` of each column,
    rounded up.
    """
def trunc_normal_(tensor: Tensor, mean: builtins.float = 0.0, std: builtins.float = 1.0, a: builtins.float = -2.0, b: builtins.float = 2.0) -> Tensor:
    """Fills the tensor with normal draws, on the condition that they lie in [a, b].

    - `a`: The bounds are values, not multiples of `std`.
    """
def uniform_(tensor: Tensor, a: builtins.float = 0.0, b: builtins.float = 1.0) -> Tensor:
    """Fills the tensor with uniform draws from [a, b), in place and off the tape."""
def xavier_normal_(tensor: Tensor, gain: builtins.float = 1.0) -> Tensor:
    """Fills a weight (outputs, inputs, ...) with normal draws of variance `gain^2 * 2 /
    (fan_in + fan_out)`.
    """
def xavier_uniform_(tensor: Tensor, gain: builtins.float = 1.0) -> Tensor:
    """Fills a weight (outputs, inputs, ...) with uniform draws of variance `gain^2 * 2 /
    (fan_in + fan_out)`.
    """
def zeros_(tensor: Tensor) -> Tensor:
    """Fills the tensor with zeros, in place and off the tape."""
