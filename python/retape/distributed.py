"""The processes that `mpirun` starts, and tensors between them.

Every rank must make the same calls in the same order. A mismatch is a DistributedError.
There is one group, the world. A call with `async_op=True` has ended when it returns.
"""

import enum
from collections.abc import Sequence
from datetime import timedelta

from retape import errors
from retape._C import Tensor
from retape._C import distributed as _native
from retape._grad_mode import no_grad

__all__ = [
    "ReduceOp",
    "Work",
    "all_gather",
    "all_reduce",
    "barrier",
    "broadcast",
    "destroy_process_group",
    "get_local_rank",
    "get_rank",
    "get_world_size",
    "init_process_group",
    "is_available",
    "is_initialized",
]


class ReduceOp(enum.Enum):
    """How `all_reduce` combines the tensors of the ranks."""

    SUM, AVG, PRODUCT, MIN, MAX = range(5)


class Work:
    """What a call with `async_op=True` returns."""

    def wait(self, timeout: timedelta | None = None) -> bool:
        """Returns True at once, since the operation has already finished."""
        return True

    def is_completed(self) -> bool:
        """Always True, since every operation finishes before its call returns."""
        return True


def _check_world(op: str, group: None) -> None:
    if group is not None:
        raise errors.ValueError(f"{op}: the only group is the world, so group must be None")


def is_available() -> bool:
    """Whether the MPI plugin can be loaded. A single rank doesn't need it."""
    return _native.is_available()


def is_initialized() -> bool:
    """Whether `init_process_group` has been called, and the group not destroyed."""
    return _native.is_initialized()


def init_process_group(
    backend: str | None = None,
    init_method: str | None = None,
    timeout: timedelta | None = None,
    world_size: int = -1,
    rank: int = -1,
) -> None:
    """Joins the other ranks. Without a launcher, there is a single rank.

    Unless the number of threads has been set, it becomes this rank's share of the host's cores.

    Args:
        backend, init_method: Hints that change nothing. MPI finds the ranks and carries the data.
        timeout: How long a rank waits for the others to come to a call; by default 30 minutes.
        world_size, rank: If given, they must be what the launcher says.
    """
    if backend is not None and backend.lower() not in ("mpi", "gloo", "nccl"):
        raise errors.ValueError(f"init_process_group: there is no backend {backend!r}")
    patience = timedelta(minutes=30) if timeout is None else timeout
    _native.init_process_group(patience // timedelta(milliseconds=1))
    actual = get_rank(), get_world_size()
    if rank not in (-1, actual[0]) or world_size not in (-1, actual[1]):
        destroy_process_group()
        raise errors.ValueError(
            f"init_process_group: it was given rank={rank} and world_size={world_size}, but this "
            f"is rank {actual[0]} of {actual[1]}. Start the program with mpirun."
        )


def destroy_process_group(group: None = None) -> None:
    """Leaves the group of ranks. A program may end without calling this."""
    _check_world("destroy_process_group", group)
    _native.destroy_process_group()


def get_rank(group: None = None) -> int:
    """The index of this process among all ranks, from 0."""
    _check_world("get_rank", group)
    return _native.get_rank()


def get_world_size(group: None = None) -> int:
    """The number of ranks in the group."""
    _check_world("get_world_size", group)
    return _native.get_world_size()


def get_local_rank() -> int:
    """The place of this rank among those of its host."""
    return _native.get_local_rank()


def all_reduce(
    tensor: Tensor, op: ReduceOp = ReduceOp.SUM, group: None = None, async_op: bool = False
) -> Work | None:
    """Combines the tensors of all ranks, in place. The tape doesn't see it."""
    _check_world("all_reduce", group)
    if not isinstance(op, ReduceOp):
        raise TypeError(f"all_reduce: op must be a ReduceOp, not {op!r}")
    _native.all_reduce(tensor, op.value)
    return Work() if async_op else None


def broadcast(tensor: Tensor, src: int, group: None = None, async_op: bool = False) -> Work | None:
    """Gives every rank the values of rank `src`, in place."""
    _check_world("broadcast", group)
    _native.broadcast(tensor, src)
    return Work() if async_op else None


def all_gather(
    tensor_list: Sequence[Tensor], tensor: Tensor, group: None = None, async_op: bool = False
) -> Work | None:
    """Copies the tensor of each rank into its place in the list. Shapes and dtypes must match."""
    _check_world("all_gather", group)
    wanted = [(tensor.shape, tensor.dtype)] * get_world_size()
    if [(target.shape, target.dtype) for target in tensor_list] != wanted:
        raise errors.ValueError(
            f"all_gather: the list must hold {len(wanted)} tensors, each {tensor.dtype} "
            f"{tuple(tensor.shape)}"
        )
    with no_grad():
        for target, part in zip(tensor_list, _native.all_gather(tensor), strict=True):
            target.copy_(part)
    return Work() if async_op else None


def barrier(group: None = None, async_op: bool = False, device_ids: object = None) -> Work | None:
    """Waits until all ranks have reached this call."""
    _check_world("barrier", group)
    _native.barrier()
    return Work() if async_op else None
