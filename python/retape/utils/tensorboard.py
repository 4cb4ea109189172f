"""Logs for TensorBoard, through tensorboardX, which the extra `tensorboard` installs."""

import functools
import os
from collections.abc import Callable
from typing import Any

from retape._C import Tensor
from retape._tree import map_tensors

try:
    import tensorboardX
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "retape.utils.tensorboard needs tensorboardX: pip install 'retape[tensorboard]'",
        name=error.name,
    ) from error

__all__ = ["SummaryWriter"]


def _as_array(tensor: Tensor) -> Any:
    is_half = tensor.is_floating_point() and tensor.element_size() < 4
    array = (tensor.float() if is_half else tensor).numpy(force=True)
    return array.item() if array.ndim == 0 else array


def _taking_tensors(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def with_arrays(self: Any, *args: Any, **kwargs: Any) -> Any:
        return method(self, *map_tensors(_as_array, args), **map_tensors(_as_array, kwargs))

    return with_arrays


class SummaryWriter(tensorboardX.SummaryWriter):  # type: ignore[misc]
    """Writes events into `log_dir`. Its `add_scalar`, `add_image` and the rest take tensors.

    Those methods are tensorboardX's, and its documentation describes their arguments.
    """

    def __init__(
        self,
        log_dir: str | os.PathLike[str] | None = None,
        comment: str = "",
        purge_step: int | None = None,
        max_queue: int = 10,
        flush_secs: int = 120,
        filename_suffix: str = "",
    ) -> None:
        folder = None if log_dir is None else os.fspath(log_dir)
        super().__init__(folder, comment, purge_step, max_queue, flush_secs, filename_suffix)
        self.log_dir = self.logdir

    def get_logdir(self) -> Any:
        """The folder into which the events are written."""
        return self.log_dir

    def add_graph(self, *args: object, **kwargs: object) -> None:
        """Not supported, since it needs TorchScript. Use `retape.draw` or `retape.summary`."""
        raise NotImplementedError("add_graph: it needs TorchScript. Use retape.draw or summary.")


for _name, _method in vars(tensorboardX.SummaryWriter).items():
    if _name.startswith("add_") and _name not in vars(SummaryWriter):
        setattr(SummaryWriter, _name, _taking_tensors(_method))
