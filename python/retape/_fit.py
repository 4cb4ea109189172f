"""A whole training loop in one call. The loop is in C++, and these are the objects it drives."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from typing import Any, Literal

import numpy as np

from retape import _compile, errors
from retape._C import LossWatch, Tensor, functions, internal
from retape._grad_mode import no_grad
from retape._history import History
from retape._progress import Progress
from retape._tree import map_tensors, tensors_in
from retape.nn import Module
from retape.nn.parallel import DistributedDataParallel
from retape.nn.utils import clip_grad_norm_
from retape.optim import LBFGS, Optimizer
from retape.optim._native import NativeOptimizer
from retape.optim.lr_scheduler import LRScheduler, OneCycleLR, ReduceLROnPlateau
from retape.utils.data import (
    DataLoader,
    Dataset,
    DistributedSampler,
    IterableDataset,
    TensorDataset,
)

__all__ = ["fit"]

_Metric = Callable[[Any, Any], Tensor]
_END = object()


def fit(
    model: Module,
    optimizer: Optimizer,
    loss: _Metric,
    data: Any,
    *,
    epochs: int = 1,
    batch_size: int | None = None,
    validation: Any = None,
    metrics: Mapping[str, _Metric] | None = None,
    scheduler: LRScheduler | None = None,
    scheduler_interval: Literal["epoch", "batch"] | None = None,
    clip_grad_norm: float | None = None,
    patience: int | None = None,
    min_delta: float = 0.0,
    restore_best: bool = True,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_every: int | None = None,
    resume: bool = False,
    progress: bool = True,
    compile: bool = True,
) -> History:
    """Trains `model` to lower `loss(model(*inputs), target)`, for batches `(*inputs, target)`.

    It raises a ValueError if the loss isn't finite, before that batch has changed the parameters.

    Args:
        data: A DataLoader or a list of batches. A Dataset, or a tuple of tensors or arrays, is
            shuffled and cut into batches of `batch_size`, by default 32. For a
            DistributedDataParallel it is first dealt out to the ranks. Batches are moved to the
            model's device.
        validation: The same. It is gone through after each epoch, in eval mode, and its loss is
            then the one that `patience` and ReduceLROnPlateau watch.
        metrics: Functions like `loss`, by name. Each gives a mean over the batch.
        scheduler_interval: By default "batch" for OneCycleLR, and "epoch" for the others.
        patience: Stop after this many epochs in a row have not lowered the loss by more than
            `min_delta`. With `restore_best`, end with the weights of the best epoch.
        checkpoint: A file that gets the whole state after each epoch, and every
            `checkpoint_every` batches.
        resume: Go on from that file if it exists. Without this, a file that exists is an error.
        progress: A tqdm bar in a terminal or a notebook, and at most a line for each epoch.
        compile: Replay the steps. Turn it off for a model that branches on values.
    """
    if not isinstance(model, Module) or not isinstance(optimizer, Optimizer) or not callable(loss):
        raise TypeError("fit: the arguments are a module, an optimizer, a loss function and data")
    is_distributed = any(isinstance(part, DistributedDataParallel) for part in model.modules())
    if is_distributed and isinstance(optimizer, LBFGS):
        raise errors.ValueError(
            "fit: LBFGS would search along each rank's own loss, so it can't be used with "
            "DistributedDataParallel"
        )
    sources = {"data": _batches_of(data, batch_size, True, is_distributed)}
    if validation is not None:
        sources["validation"] = _batches_of(validation, batch_size, False, is_distributed)
    if (
        batch_size is not None
        and sources["data"] is data
        and sources.get("validation") is validation
    ):
        raise errors.ValueError("fit: batch_size has no effect, since the data comes in batches")
    interval = _interval_of(scheduler, scheduler_interval)
    metrics = dict(metrics or {})

    steps = Steps(model, optimizer, loss, metrics, clip_grad_norm)
    task = Training(steps, scheduler, sources, compile)
    modes = [(module, module.training) for module in model.modules()]
    try:
        series, *rest = internal.fit(
            task,
            checkpoint,
            epochs=epochs,
            validates=validation is not None,
            metrics=list(metrics),
            scheduler_interval=interval,
            patience=patience,
            min_delta=min_delta,
            restore_best=restore_best,
            checkpoint_every=checkpoint_every,
            resume=resume,
            progress=progress,
            is_distributed=is_distributed,
        )
    except errors.CompileError as error:
        raise errors.CompileError(f"{error} Or pass compile=False to fit.") from error
    finally:
        task.close()
        for module, mode in modes:
            module.training = mode
    names = [prefix + name for prefix in ("", "val_") for name in ("loss", *metrics)]
    return History({name: series[name] for name in (*names, "lr") if name in series}, *rest)


def _batches_of(data: Any, batch_size: int | None, shuffle: bool, deals: bool) -> Iterable[Any]:
    if isinstance(data, tuple | list) and data and isinstance(data[0], Tensor | np.ndarray):
        data = TensorDataset(*map(functions.as_tensor, data))
    if isinstance(data, Dataset):
        size = 32 if batch_size is None else batch_size
        if isinstance(data, IterableDataset) or not isinstance(data, Sized):
            return DataLoader(data, size)
        if not deals:
            return DataLoader(data, size, shuffle)
        share = DistributedSampler(data, shuffle=shuffle)
        if shuffle or len(data) < share.num_replicas:
            return DataLoader(data, size, sampler=share)
        # Validation needs no equal shares, so no example counts twice.
        return DataLoader(data, size, sampler=range(share.rank, len(data), share.num_replicas))
    if not isinstance(data, Iterable) or isinstance(data, Tensor | np.ndarray):
        raise TypeError(
            "fit: data is a DataLoader, a Dataset, a tuple of tensors or a list of batches, not "
            + type(data).__name__
        )
    return data


def _interval_of(scheduler: LRScheduler | None, given: str | None) -> str | None:
    if given not in (None, "epoch", "batch"):
        raise errors.ValueError(f"fit: scheduler_interval is 'epoch' or 'batch', not {given!r}")
    if isinstance(scheduler, ReduceLROnPlateau) and scheduler.mode != "min":
        raise errors.ValueError("fit: ReduceLROnPlateau is given the loss, so its mode is 'min'")
    if scheduler is None:
        return None
    return given or ("batch" if isinstance(scheduler, OneCycleLR) else "epoch")


class Steps:
    """What is done with one batch. Each step shows its loss to `watch`, and returns the metrics."""

    def __init__(
        self,
        model: Module,
        optimizer: Optimizer,
        loss: _Metric,
        metrics: dict[str, _Metric],
        max_norm: float | None,
    ) -> None:
        self.device = optimizer._parameters()[0].device
        self.model, self.optimizer, self.watch = model, optimizer, LossWatch(self.device)
        self._loss, self._metrics, self._max_norm = loss, metrics, max_norm

    def evaluate(self, *batch: Any) -> list[Tensor]:
        output = self.model(*batch[:-1])
        return self._measure(output, batch[-1], self._loss(output, batch[-1]))

    def train(self, *batch: Any) -> list[Tensor]:
        measured: list[list[Tensor]] = []

        def closure() -> Tensor:
            self.optimizer.zero_grad()
            output = self.model(*batch[:-1])
            loss = self._loss(output, batch[-1])
            # Later calls are a line search's trials, which may well overshoot.
            if not measured:
                measured.append(self._measure(output, batch[-1], loss))
            loss.backward()
            if self._max_norm is not None:
                clip_grad_norm_(self.optimizer._parameters(), self._max_norm)
            return loss

        if isinstance(self.optimizer, LBFGS):
            self.optimizer.step(closure)
        else:
            closure()
            self.optimizer.step()
        return measured[0]

    def _measure(self, output: Any, target: Any, loss: Tensor) -> list[Tensor]:
        self.watch(loss)
        if not self._metrics:
            return []
        with no_grad():
            return [metric(output, target) for metric in self._metrics.values()]


class Training(Progress):
    """`Task` in src/train/loop.h describes the methods."""

    def __init__(
        self,
        steps: Steps,
        scheduler: LRScheduler | None,
        sources: dict[str, Iterable[Any]],
        compile: bool,
    ) -> None:
        super().__init__()
        self.watch, self._device = steps.watch, steps.device
        self._model, self._optimizer, self._scheduler = steps.model, steps.optimizer, scheduler
        self._sources = sources
        self._steps: dict[str, Any] = {"data": steps.train, "validation": steps.evaluate}
        # Any other step runs Python code of its own, which no replay would.
        if compile and type(self._optimizer).step is NativeOptimizer.step:
            self._steps = {name: _compile.compile(step) for name, step in self._steps.items()}
        parts = {"optimizer": self._optimizer, "scheduler": scheduler, **sources}
        self._parts: dict[str, Any] = {k: v for k, v in parts.items() if hasattr(v, "state_dict")}

    def begin_pass(self, training: bool, epoch: int, done: int) -> int:
        self.close()
        self._model.train(training)
        name = "data" if training else "validation"
        source: Any = self._sources[name]
        sampler = getattr(getattr(source, "batch_sampler", None), "sampler", None)
        for each in (sampler, getattr(source, "sampler", None)):
            if isinstance(each, DistributedSampler):
                each.set_epoch(epoch)
        self._step = self._steps[name]
        self._rest: Iterator[Any] = itertools.islice(
            source, 0 if name in self._parts else done, None
        )
        try:
            return len(source)
        except TypeError:
            return -1

    def run_batch(self) -> list[float] | None:
        batch = next(self._rest, _END)
        if batch is _END:
            return None
        if not isinstance(batch, tuple | list) or len(batch) < 2:
            raise errors.ValueError("fit: a batch must hold the inputs and then the target")
        target = batch[-1] if isinstance(batch[-1], Tensor) else next(iter(tensors_in(batch)), None)
        if target is None:
            raise TypeError("fit: the batch holds no tensor. A DataLoader makes them of arrays.")
        if self._device.type != "cpu":
            batch = map_tensors(lambda tensor: tensor.to(self._device), batch)
        return [len(target) if target.ndim else 1, *map(float, self._step(*batch))]

    def rate(self) -> float:
        return float(self._optimizer.param_groups[0].get("lr", "nan"))

    def step_scheduler(self, watched_loss: float) -> None:
        if isinstance(self._scheduler, ReduceLROnPlateau):
            self._scheduler.step(watched_loss)
        elif self._scheduler is not None:
            self._scheduler.step()

    def weights(self) -> dict[str, Tensor]:
        return dict(self._model.state_dict())

    def load_weights(self, weights: dict[str, Tensor]) -> None:
        self._model.load_state_dict(weights)

    def state(self) -> dict[str, Any]:
        import random  # Only a checkpoint needs it, and it is slow to import.

        # A dataset may well augment its examples with Python's or NumPy's random numbers.
        kind, keys, *rest = np.random.get_state()
        return {name: part.state_dict() for name, part in self._parts.items()} | {
            "random": functions.get_rng_state(),
            "python_random": random.getstate(),
            "numpy_random": (kind, functions.tensor(np.asarray(keys, np.int64)), *rest),
        }

    def load_state(self, state: dict[str, Any]) -> None:
        import random

        if "python_random" not in state:
            raise errors.ValueError('fit: C++ wrote the checkpoint, so only its ["model"] fits')
        for name in ("scheduler", "data", "validation"):
            if (name in state) != (name in self._parts):
                raise errors.ValueError(
                    f"fit: either this run or its checkpoint has no {name} state"
                )
        for name, part in self._parts.items():
            part.load_state_dict(state[name])
        functions.set_rng_state(state["random"])
        random.setstate(state["python_random"])
        kind, keys, *rest = state["numpy_random"]
        np.random.set_state((kind, keys.numpy(), *rest))
