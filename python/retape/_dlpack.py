"""Exchange with other libraries through DLPack, without a copy."""

from typing import Any

from retape._C import Tensor, internal

__all__ = ["from_dlpack"]

_CPU = (1, 0)


def from_dlpack(ext_tensor: Any, *, copy: bool | None = None) -> Tensor:
    """A tensor over the memory of PyTorch's or JAX's array, any with `__dlpack__`, or a capsule.

    It is read-only if the array is. `copy=True` gives a copy.
    """
    capsule = ext_tensor
    if hasattr(ext_tensor, "__dlpack__"):
        try:
            capsule = ext_tensor.__dlpack__(max_version=(1, 0))
        except TypeError:  # The protocol's way to learn that a producer is older.
            capsule = ext_tensor.__dlpack__()
    tensor = internal.from_capsule(capsule)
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
    # The protocol allows them, but PyTorch ends the process when it meets one.
    if any(stride < 0 for stride in tensor.stride()):
        raise BufferError("__dlpack__: the tensor has a negative stride. Export tensor.clone().")
    return internal.to_capsule(tensor, max_version is not None and max_version[0] >= 1)


def _device(self: Tensor) -> tuple[int, int]:
    if self.device.type != "cpu":
        raise BufferError(f"__dlpack_device__: a tensor on {self.device} can't be exported")
    return _CPU


for _name, _member in {"__dlpack__": _export, "__dlpack_device__": _device}.items():
    setattr(Tensor, _name, _member)
