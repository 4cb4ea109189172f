"""Batches of sequences that differ in length."""

from collections.abc import Iterable

from retape import errors
from retape._C import Tensor, functional, functions

__all__ = ["pad_sequence"]


def pad_sequence(
    sequences: Iterable[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Stacks tensors (length, ...) into (longest, batch, ...), or (batch, longest, ...).

    The result has the dtype of the first.
    """
    if padding_side not in ("left", "right"):
        raise errors.ValueError(
            f"pad_sequence: padding_side is 'left' or 'right', not {padding_side!r}"
        )
    tensors = list(sequences)
    if not tensors:
        raise errors.ValueError("pad_sequence: the list of sequences is empty")
    if not all(isinstance(x, Tensor) for x in tensors):
        raise TypeError("pad_sequence: each sequence must be a tensor")
    longest = max(x.size(0) for x in tensors)

    def padded(x: Tensor) -> Tensor:
        gap = longest - x.size(0)
        margins = [0, 0] * (x.ndim - 1) + ([gap, 0] if padding_side == "left" else [0, gap])
        return functional.pad(x.to(tensors[0].dtype), margins, value=padding_value)

    return functions.stack([padded(x) for x in tensors], 0 if batch_first else 1)
