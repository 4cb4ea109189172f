"""Batches of sequences that differ in length."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from retape import errors
from retape._C import Tensor, functional, functions, internal

__all__ = [
    "PackedSequence",
    "pack_padded_sequence",
    "pack_sequence",
    "pad_packed_sequence",
    "pad_sequence",
    "unpack_sequence",
    "unpad_sequence",
]


class _Fields(NamedTuple):
    data: Tensor
    batch_sizes: Tensor
    sorted_indices: Tensor | None
    unsorted_indices: Tensor | None


class PackedSequence(_Fields):
    """Sequences without their padding, which recurrent layers take in place of a tensor.

    `data` has step 0 of all of them, the longest first, then step 1 of those that have one, and so
    on. `batch_sizes` says how many have each step, and `sorted_indices` their places in the batch.
    """

    __slots__ = ()

    def __new__(
        cls,
        data: Tensor,
        batch_sizes: Tensor,
        sorted_indices: Tensor | None = None,
        unsorted_indices: Tensor | None = None,
    ) -> PackedSequence:
        if unsorted_indices is None and sorted_indices is not None:
            unsorted_indices = sorted_indices.argsort()
        return super().__new__(cls, data, batch_sizes, sorted_indices, unsorted_indices)

    def to(self, *args: Any, **kwargs: Any) -> PackedSequence:
        """Converts or moves the data. `batch_sizes` stays on the CPU."""
        data = self.data.to(*args, **kwargs)
        orders = (order if order is None else order.to(data.device) for order in self[2:])
        return PackedSequence(data, self.batch_sizes, *orders)

    def cpu(self) -> PackedSequence:
        """The same sequences, with their data on the CPU."""
        return self.to("cpu")

    def cuda(self) -> PackedSequence:
        """The same sequences, with their data on the GPU."""
        return self.to("cuda")


def pack_padded_sequence(
    input: Tensor,
    lengths: Tensor | Sequence[int],
    batch_first: bool = False,
    enforce_sorted: bool = True,
) -> PackedSequence:
    """Drops the padding of (steps, batch, ...). With `enforce_sorted`, lengths must descend."""
    counts = functions.as_tensor(lengths).long().tolist()
    fields: Any = internal.pack_padded_sequence(input, counts, batch_first, enforce_sorted)
    return PackedSequence(*fields)


def pad_packed_sequence(
    sequence: PackedSequence,
    batch_first: bool = False,
    padding_value: float = 0.0,
    total_length: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The reverse of `pack_padded_sequence`: the padded sequences, and their lengths."""
    data, lengths = internal.pad_packed_sequence(sequence, batch_first, padding_value, total_length)
    return data, lengths


def pack_sequence(sequences: Sequence[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    """Packs a list of tensors (length, ...) of different lengths into a PackedSequence."""
    lengths = [len(sequence) for sequence in sequences]
    return pack_padded_sequence(pad_sequence(sequences), lengths, enforce_sorted=enforce_sorted)


def unpack_sequence(packed_sequences: PackedSequence) -> list[Tensor]:
    """The list of tensors (length, ...) that a PackedSequence holds."""
    return unpad_sequence(*pad_packed_sequence(packed_sequences, True), True)


def unpad_sequence(
    padded_sequences: Tensor, lengths: Tensor, batch_first: bool = False
) -> list[Tensor]:
    """Splits a padded batch into a list of tensors with the given lengths."""
    sequences = padded_sequences.unbind(0 if batch_first else 1)
    return [x[:length] for x, length in zip(sequences, lengths.tolist(), strict=True)]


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
