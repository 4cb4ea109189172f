"""Exchange with other libraries through DLPack, without a copy."""

from typing import Any

import numpy as np

from retape._C import Tensor, cuda, internal

__all__ = ["from_dlpack"]

_CPU, _CUDA = 1, 2
_LEGACY_STREAM, _NO_STREAM = 1, -1


def is_foreign_tensor(value: object) -> bool:
    """Whether the object is a tensor of another library, such as PyTorch or JAX."""
    return hasattr(type(value), "__dlpack__") and not isinstance(value, Tensor | np.ndarray)


def from_dlpack(ext_tensor: Any, *, copy: bool | None = None) -> Tensor:
    """A tensor that shares the memory of a PyTorch tensor, a JAX array or a DLPack capsule.

    Any object with `__dlpack__` will do. The tensor is read-only if the array is. `copy=True` gives
    a copy.
    """
    capsule = ext_tensor
    if hasattr(ext_tensor, "__dlpack__"):
        # The producer makes our stream wait for its own.
        is_on_gpu = ext_tensor.__dlpack_device__()[0] == _CUDA
        stream = {"stream": cuda.stream()} if is_on_gpu else {}
        try:
            capsule = ext_tensor.__dlpack__(max_version=(1, 0), **stream)
        except TypeError:  # The protocol's way to learn that a producer is older.
            capsule = ext_tensor.__dlpack__(**stream)
    tensor = internal.from_capsule(capsule)
    if capsule is ext_tensor and tensor.is_cuda:
        cuda.drain()  # A bare capsule doesn't say which stream is still writing it.
    return tensor.clone() if copy else tensor


def _export(
    self: Tensor,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    if self.requires_grad:
        raise BufferError("__dlpack__: the tensor requires grad. Export tensor.detach().")
    if dl_device not in (None, _device(self)):
        raise BufferError(f"__dlpack__: the tensor is on {self.device}. Move it first.")
    tensor = self.clone() if copy else self
    # The protocol allows negative strides, but PyTorch ends the process on them.
    if any(stride < 0 for stride in tensor.stride()):
        raise BufferError("__dlpack__: the tensor has a negative stride. Export tensor.clone().")
    if self.is_cuda and stream != _NO_STREAM:
        if stream is not None and stream < _LEGACY_STREAM:
            raise BufferError(f"__dlpack__: {stream} names no stream of CUDA. The default is 1.")
        cuda.lead(stream or _LEGACY_STREAM)
    is_versioned = max_version is not None and max_version[0] >= 1
    return internal.to_capsule(tensor, is_versioned, bool(copy))


def _device(self: Tensor) -> tuple[int, int]:
    if self.device.type == "meta":
        raise BufferError(f"__dlpack_device__: a tensor on {self.device} can't be exported")
    return (_CUDA, cuda.current_device()) if self.is_cuda else (_CPU, 0)


for _name, _member in {"__dlpack__": _export, "__dlpack_device__": _device}.items():
    setattr(Tensor, _name, _member)
