"""Training one model on several ranks, each with a part of every batch."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from retape import _C, errors
from retape._tree import map_tensors
from retape.nn._module import Module

__all__ = ["DistributedDataParallel"]


class DistributedDataParallel(Module):
    """Wraps a module, to train it on several ranks.

    All ranks start with the weights of rank 0. While the wrapper lives, a backward pass that
    reaches the module's parameters ends with their gradients averaged over the ranks.

    Args:
        device_ids: If given, the inputs are moved to the module's GPU.
        broadcast_buffers: Give all ranks the buffers of rank 0, at the start, and before and after
            each training pass.
        bucket_cap_mb: A bucket of gradients is full at this many MiB: by default 1, or 25 if all
            ranks share a host.
        find_unused_parameters, gradient_as_bucket_view, static_graph: Hints that change nothing.
            Parameters that get no gradient are always found.
    """

    def __init__(
        self,
        module: Module,
        device_ids: Sequence[object] | None = None,
        output_device: object = None,
        *,
        broadcast_buffers: bool = True,
        process_group: None = None,
        bucket_cap_mb: float | None = None,
        find_unused_parameters: bool = False,
        gradient_as_bucket_view: bool = False,
        static_graph: bool = False,
    ) -> None:
        super().__init__()
        if not isinstance(module, Module):
            raise TypeError(f"DistributedDataParallel: expected a module, not {module!r}")
        if process_group is not None:
            raise errors.ValueError("DistributedDataParallel: the only group is the world")
        if output_device is not None and [output_device] != list(device_ids or ()):
            raise errors.ValueError("DistributedDataParallel: outputs stay on the module's device")
        self.module, self.device_ids = module, device_ids
        buffers = dict(module.named_buffers())
        self._follows_buffers = broadcast_buffers and bool(buffers)
        parameters = dict(module.named_parameters())
        self._reducer = _C.Reducer(parameters, buffers, broadcast_buffers, bucket_cap_mb)

    def forward(self, *inputs: Any, **keywords: Any) -> Any:
        """Calls the wrapped module, and prepares to average its gradients over the ranks."""
        if self.device_ids:
            device = next(self.module.parameters()).device
            inputs, keywords = map_tensors(lambda tensor: tensor.to(device), (inputs, keywords))
        if self._follows_buffers and self.module.training:
            self._reducer.prepare_forward(list(self.module.buffers()))
        output = self.module(*inputs, **keywords)
        self._reducer.note_forward(list(self.module.buffers()) if self._follows_buffers else [])
        return output

    @contextlib.contextmanager
    def no_sync(self) -> Iterator[None]:
        """In this block, forward and backward passes only add to this rank's gradients. The next
        pass after it averages the sums."""
        was_paused = self._reducer.pause(True)
        try:
            yield
        finally:
            self._reducer.pause(was_paused)

    def __getstate__(self) -> Any:
        raise TypeError("DistributedDataParallel: it can't be copied or pickled. Copy its .module.")
