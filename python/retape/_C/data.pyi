# Written by python/tools/write_stubs.py.
# mypy: disable-error-code="overload-overlap, overload-cannot-match"

import builtins
from collections.abc import Sequence
from typing import Any, overload

from numpy.typing import NDArray

from retape import _types, return_types, sparse
from retape._C import Generator, Tensor, _Number

def read_idx(path: Any) -> Tensor:
    """Reads an IDX file, gzipped or not, in its own shape and dtype. A file that is missing,
    truncated or damaged is a FileError that names the cause.
    """
def read_npy(path: Any) -> Tensor:
    """Reads a .npy file of bools, integers or reals, in either byte order and either axis
    order. A dtype that retape lacks is widened without loss. A file that is missing,
    truncated or damaged is a FileError that names the cause.
    """
