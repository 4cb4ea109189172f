# Written by python/tools/write_stubs.py.
# mypy: disable-error-code="overload-overlap, overload-cannot-match"

import builtins
from collections.abc import Sequence
from typing import Any, overload

from numpy.typing import NDArray

from retape import _types, return_types, sparse
from retape._C import Generator, Tensor, _Number

def allow_tf32() -> builtins.bool:
    """Whether float32 products may use TF32."""
def current_device() -> builtins.int:
    """The index of this process's GPU."""
def device_count() -> builtins.int:
    """The number of GPUs that the driver sees."""
def drain() -> None: ...
def empty_cache() -> None:
    """Gives the freed blocks back to the driver."""
def get_device_name() -> str:
    """The model name of this process's GPU."""
def lead(stream: builtins.int) -> None: ...
def manual_seed(seed: builtins.int) -> None:
    """Gives the default generator a second stream, for draws on the GPU, and leaves the CPU's
    alone. `retape::manual_seed` joins them again. Without a GPU it does nothing.
    """
def memory_allocated() -> builtins.int:
    """The bytes of GPU memory in use."""
def memory_reserved() -> builtins.int:
    """The bytes of GPU memory in use, and those of freed blocks that are kept for reuse."""
def release_shared() -> None: ...
def set_allow_tf32(allowed: builtins.bool) -> None:
    """Lets float32 products round their operands to 10 bits of fraction. It is off by default."""
def set_device(index: builtins.int) -> None:
    """Chooses the GPU of this process, by default the first. The choice is fixed once the GPU
    is used.
    """
def stream() -> builtins.int: ...
def synchronize() -> None:
    """Waits for all kernels, and throws any error that they have found in the data since the
    last wait.
    """
