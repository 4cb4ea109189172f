"""The results of ops that give several tensors."""

from typing import NamedTuple

from retape._C import Tensor


class ValuesAndIndices(NamedTuple):
    """Elements that an op chose along an axis, and their int64 places on it."""

    values: Tensor
    indices: Tensor
