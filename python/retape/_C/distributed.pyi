# Written by python/tools/write_stubs.py.
# mypy: disable-error-code="overload-overlap, overload-cannot-match"

import builtins
from collections.abc import Sequence
from typing import Any, overload

from numpy.typing import NDArray

from retape import _types, return_types, sparse
from retape._C import Generator, Tensor, _Number

def all_gather(tensor: Tensor) -> tuple[Tensor, ...]:
    """The tensor of each rank. They must have one shape and dtype."""
def all_reduce(tensor: Tensor, op: builtins.int) -> None:
    """Combines the tensors of all ranks by `op`, in place and off the tape."""
def barrier() -> None:
    """Waits until all ranks have reached this call."""
def broadcast(tensor: Tensor, src: builtins.int) -> None:
    """Overwrites the tensor with that of rank `src`, in place and off the tape."""
def destroy_process_group() -> None:
    """Leaves the group of ranks. A program may end without calling this."""
def get_local_rank() -> builtins.int:
    """The place of this rank among those of its host."""
def get_rank() -> builtins.int:
    """The index of this process among all ranks, from 0."""
def get_world_size() -> builtins.int:
    """The number of ranks in the group."""
def init_process_group(milliseconds: builtins.int) -> None:
    """Joins the other ranks. Without a launcher, there is a single rank. Unless the number of
    threads has been set, it becomes this rank's share of the host's cores.
    """
def is_available() -> builtins.bool:
    """Whether the MPI plugin can be loaded. A single rank doesn't need it."""
def is_initialized() -> builtins.bool:
    """Whether `init_process_group` has been called, and the group not destroyed."""
def share(examples: builtins.int, ranks: builtins.int, rank: builtins.int, shuffle: builtins.bool, seed: builtins.int, drop_last: builtins.bool) -> Tensor: ...
