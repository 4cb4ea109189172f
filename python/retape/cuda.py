"""The GPU, through the optional CUDA plugin. A process has one, by default the first."""

from retape import _types
from retape._C import Generator, Tensor, functions
from retape._C import cuda as _native
from retape.errors import OutOfMemoryError

__all__ = [
    "OutOfMemoryError",
    "current_device",
    "device_count",
    "empty_cache",
    "get_device_name",
    "is_available",
    "manual_seed",
    "manual_seed_all",
    "memory_allocated",
    "memory_reserved",
    "set_device",
    "synchronize",
]

_Device = _types.device | str | int | None


def _named(device: _Device) -> _types.device:
    named = _types.device("cuda" if device is None else device)
    if named.type != "cuda":
        raise ValueError(f"cuda: expected a GPU, not {named}")
    return named


def _check(device: _Device) -> None:
    if device is not None:
        functions.empty(0, device=_named(device))


def is_available() -> bool:
    """Whether the CUDA plugin, a driver and a GPU are present. If not, using "cuda" says why."""
    return device_count() > 0


def device_count() -> int:
    """The number of GPUs that the driver sees, or 0 without the plugin."""
    return _native.device_count()


def current_device() -> int:
    """The index of this process's GPU."""
    return _native.current_device()


def set_device(device: _Device) -> None:
    """Chooses the GPU of this process. The choice is fixed once the GPU has been used."""
    index = _named(device).index
    _native.set_device(current_device() if index is None else index)


def get_device_name(device: _Device = None) -> str:
    """The model name of this process's GPU."""
    _check(device)
    return _native.get_device_name()


def synchronize(device: _Device = None) -> None:
    """Waits for all kernels, and raises any error that they found in the data meanwhile."""
    _check(device)
    _native.synchronize()


def memory_allocated(device: _Device = None) -> int:
    """The bytes of GPU memory that are in use."""
    _check(device)
    return _native.memory_allocated()


def memory_reserved(device: _Device = None) -> int:
    """The bytes in use, together with the freed blocks that are kept for reuse."""
    _check(device)
    return _native.memory_reserved()


def empty_cache() -> None:
    """Gives the freed blocks back to the driver, and what DLPack has released to its owners."""
    _native.release_shared()
    _native.empty_cache()


def manual_seed(seed: int) -> None:
    """Seeds the draws on the GPU, and leaves those on the CPU alone."""
    _native.manual_seed(Generator().manual_seed(seed).get_state()[0].item())


manual_seed_all = manual_seed


def _to_gpu(self: Tensor, device: _Device = None, non_blocking: bool = False) -> Tensor:
    """This tensor if it is on the GPU, and otherwise a copy there, through which gradients flow."""
    return self.to(_named(device))


for _name, _member in {
    "cuda": _to_gpu,
    "is_cuda": property(
        lambda self: self.device.type == "cuda", doc="Whether the tensor is on the GPU."
    ),
}.items():
    setattr(Tensor, _name, _member)
