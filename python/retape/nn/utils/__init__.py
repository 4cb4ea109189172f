"""What is done to all parameters or gradients at once, to one weight, and in `rnn` to sequences."""

import warnings
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from retape._C import Tensor, internal
from retape.nn.utils import rnn
from retape.nn.utils._weight_hooks import (
    remove_spectral_norm,
    remove_weight_norm,
    spectral_norm,
    weight_norm,
)

if TYPE_CHECKING:  # Each is imported at its first use.
    from retape.nn.utils import parametrizations, parametrize

__all__ = [
    "clip_grad_norm_",
    "clip_grad_value_",
    "parameters_to_vector",
    "parametrizations",
    "parametrize",
    "remove_spectral_norm",
    "remove_weight_norm",
    "rnn",
    "spectral_norm",
    "vector_to_parameters",
    "weight_norm",
]


def _listed(op: str, parameters: Tensor | Iterable[Tensor]) -> list[Tensor]:
    tensors = [parameters] if isinstance(parameters, Tensor) else list(parameters)
    if not tensors and isinstance(parameters, Iterator):
        warnings.warn(
            f"{op}: nothing is clipped, since the iterator of parameters is empty or used up. Call "
            "parameters() again, or keep a list.",
            stacklevel=3,
        )
    return tensors


def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Scales the gradients so that their joint norm is at most `max_norm`. Returns the old norm."""
    tensors = _listed("clip_grad_norm_", parameters)
    return internal.clip_grad_norm_(tensors, max_norm, float(norm_type), error_if_nonfinite)


def clip_grad_value_(
    parameters: Tensor | Iterable[Tensor], clip_value: float, foreach: bool | None = None
) -> None:
    """Limits each element of the gradients to the range from -`clip_value` to `clip_value`."""
    internal.clip_grad_value_(_listed("clip_grad_value_", parameters), clip_value)


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    """The elements of all parameters, concatenated in one vector."""
    return internal.parameters_to_vector(list(parameters))


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Makes each parameter a view of its part of the vector, undoing `parameters_to_vector`."""
    internal.vector_to_parameters(vec, list(parameters))
