"""Exchange with other libraries through DLPack, without a copy. NumPy speaks the protocol."""

from typing import Any

import numpy as np

from retape._C import Tensor, functions

__all__ = ["from_dlpack"]

_CPU = (1, 0)


def from_dlpack(ext_tensor: Any, *, copy: bool | None = None) -> Tensor:
    """A tensor over the memory of an array on the CPU: PyTorch's, JAX's, or any with `__dlpack__`.

    It is read-only if the array is, and before NumPy 2.2.5 always. `copy=True` gives a copy.
    """
    if not hasattr(ext_tensor, "__dlpack__"):
        raise TypeError(
            f"from_dlpack: expected an array with __dlpack__, not {type(ext_tensor).__name__}"
        )
    tensor = functions.from_numpy(np.from_dlpack(ext_tensor))
    return tensor.clone() if copy else tensor


def _export(self: Tensor, **options: Any) -> Any:
    if self.requires_grad:
        raise BufferError("__dlpack__: the tensor requires grad. Export tensor.detach().")
    # The protocol allows them, but PyTorch ends the process when it meets one.
    if any(stride < 0 for stride in self.stride()) and not options.get("copy"):
        raise BufferError("__dlpack__: the tensor has a negative stride. Export tensor.clone().")
    return self.numpy().__dlpack__(**options)


def _device(self: Tensor) -> tuple[int, int]:
    if self.device.type != "cpu":
        raise BufferError(f"__dlpack_device__: a tensor on {self.device} can't be exported")
    return _CPU


for _name, _member in {"__dlpack__": _export, "__dlpack_device__": _device}.items():
    setattr(Tensor, _name, _member)
