"""A whole training loop in one call. The loop is in C++, and these are the objects it drives."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal

import numpy as np

from retape import _compile, errors
from retape._C import LossWatch, Tensor, functions, internal
from retape._fit_trainee import Trainee
from retape._grad_mode import no_grad
from retape._history import History
from retape._progress import Progress
from retape._tree import map_tensors, tensors_in
from retape.nn import Module
from retape.nn.parallel import DistributedDataParallel
from retape.nn.utils import clip_grad_norm_
from retape.optim import LBFGS, Optimizer
from retape.optim.lr_scheduler import CyclicLR, LRScheduler, OneCycleLR, ReduceLROnPlateau

__all__ = ["Callback", "fit"]

_Metric = Callable[[Any, Any], Tensor]
_END = object()


class Callback:
    """What `fit` calls as it goes, outside the compiled steps. Epochs and batches count from 0.

    A subclass defines the methods that it needs.
    """

    def on_epoch_begin(self, epoch: int) -> None:
        """Called before the epoch's first batch."""

    def on_batch_end(self, epoch: int, batch: int, loss: float) -> None:
        """Called after a training batch's steps of the optimizer and the scheduler."""

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> bool | None:
        """Called after the validation, and before the checkpoint is saved.

        `logs` has the epoch's value of each series of the history. Returning True stops the run.
        """
        return False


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
    restore_best: bool | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_every: int | None = None,
    resume: bool = False,
    progress: bool = True,
    compile: bool = True,
    callbacks: Iterable[Callback] = (),
) -> History:
    """Trains `model` to lower `loss(model(*inputs), target)`, for batches `(*inputs, target)`.

    It raises a ValueError if the loss isn't finite, before that batch has changed the model.
    A submodule that is in eval mode stays in it. If the whole model is in eval mode, only the
    submodules whose parameters aren't trained stay in it.

    Args:
        data: A DataLoader or a list of batches. A Dataset, or a tuple of tensors or arrays, is
            shuffled and cut into batches of `batch_size`, by default 32. For a
            DistributedDataParallel it is first divided among the ranks. Batches are moved to the
            model's device.
        validation: Like `data`. It is evaluated after each epoch, in eval mode, and its loss is
            then the one that `patience` and ReduceLROnPlateau watch.
        metrics: Functions like `loss`, by name. Each gives a mean over the batch.
        scheduler_interval: By default "batch" for OneCycleLR and CyclicLR, and else "epoch".
        patience: Stop after this many epochs in a row have not lowered the loss by more than
            `min_delta`.
        restore_best: End with the weights of the best epoch, also after an error. By default,
            with `patience`.
        checkpoint: A file that gets the whole state after each epoch, and every
            `checkpoint_every` batches.
        resume: Go on from that file if it exists. Without this, a file that exists is an error.
        progress: A tqdm bar in a terminal or a notebook, and at most a line for each epoch.
        compile: Run the steps through `retape.compile`.
        callbacks: `Callback` objects, called in this order for each epoch and training batch.

    Example:
        >>> x = retape.randn(256, 3)
        >>> y = x.sum(1, keepdim=True)
        >>> model = retape.nn.Linear(3, 1)
        >>> optimizer = retape.optim.SGD(model.parameters(), lr=0.1)
        >>> mse = retape.nn.MSELoss()
        >>> history = retape.fit(model, optimizer, mse, (x, y), epochs=10, progress=False)
        >>> len(history["loss"]), history["loss"][-1] < 1e-6
        (10, True)
    """
    if not isinstance(model, Module) or not isinstance(optimizer, Optimizer) or not callable(loss):
        raise TypeError("fit: the arguments are a module, an optimizer, a loss function and data")
    listeners = list(callbacks)
    if not all(isinstance(listener, Callback) for listener in listeners):
        raise TypeError("fit: each callback must be an instance of a subclass of retape.Callback")
    from retape._fit_data import batches_of  # It brings `utils.data`, which is slow to import.

    is_distributed = any(isinstance(part, DistributedDataParallel) for part in model.modules())
    if is_distributed and isinstance(optimizer, LBFGS):
        raise errors.ValueError(
            "fit: LBFGS would search along each rank's own loss, so it can't be used with "
            "DistributedDataParallel"
        )
    sources = {"data": batches_of(data, batch_size, True, is_distributed)}
    if validation is not None:
        sources["validation"] = batches_of(validation, batch_size, False, is_distributed)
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
    try:
        series, *rest = internal.fit(
            task,
            checkpoint,
            listeners,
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
    finally:
        task.close()
        task.restore_modes()
    names = [prefix + name for prefix in ("", "val_") for name in ("loss", *metrics)]
    return History({name: series[name] for name in (*names, "lr") if name in series}, *rest)


def _interval_of(scheduler: LRScheduler | None, given: str | None) -> str | None:
    if given not in (None, "epoch", "batch"):
        raise errors.ValueError(f"fit: scheduler_interval is 'epoch' or 'batch', not {given!r}")
    if isinstance(scheduler, ReduceLROnPlateau) and scheduler.mode != "min":
        raise errors.ValueError("fit: ReduceLROnPlateau is given the loss, so its mode is 'min'")
    if scheduler is None:
        return None
    return given or ("batch" if isinstance(scheduler, OneCycleLR | CyclicLR) else "epoch")


def _stand_in_for_target(batch: Any) -> Tensor:
    """A tensor whose size says how much the batch counts."""
    if within := tensors_in(batch[-1]):
        return within[0]
    if inputs := tensors_in(batch):
        return functions.empty(inputs[0].shape[:1], device="meta")
    raise TypeError("fit: the batch holds no tensor. A DataLoader makes them of arrays.")


class Steps:
    """What is done with one batch. Each step measures its loss and its metrics through `watch`."""

    def __init__(
        self,
        model: Module,
        optimizer: Optimizer,
        loss: _Metric,
        metrics: dict[str, _Metric],
        max_norm: float | None,
    ) -> None:
        self.device = optimizer._parameters()[0].device
        self.model, self.optimizer, self.loss = model, optimizer, loss
        self.watch = LossWatch(self.device, len(metrics))
        self._metrics, self._max_norm = tuple(enumerate(metrics.values(), 1)), max_norm

    def evaluate(self, *batch: Any) -> None:
        self._measure(self.model(*batch[:-1]), batch[-1])

    def train(self, *batch: Any) -> None:
        self._differentiate(batch, self._measure)
        self.optimizer.step()

    def search(self, *batch: Any) -> None:
        """`train` for L-BFGS, whose later calls are trials that may well overshoot."""
        losses = iter([self._measure])
        self.optimizer.step(lambda: self._differentiate(batch, next(losses, self.loss)))

    def _differentiate(self, batch: tuple[Any, ...], loss_of: _Metric) -> Tensor:
        self.optimizer.zero_grad()
        loss = loss_of(self.model(*batch[:-1]), batch[-1])
        loss.backward()
        if self._max_norm is not None:
            clip_grad_norm_(self.optimizer._parameters(), self._max_norm)
        return loss

    def _measure(self, output: Any, target: Any) -> Tensor:
        loss = self.watch(0, self.loss, output, target)
        if self._metrics:
            with no_grad():
                for place, metric in self._metrics:
                    self.watch(place, metric, output, target)
        return loss


class Training(Trainee, Progress):
    """`Task` in src/train/task.h describes the methods."""

    def __init__(
        self,
        steps: Steps,
        scheduler: LRScheduler | None,
        sources: dict[str, Iterable[Any]],
        compile: bool,
    ) -> None:
        Trainee.__init__(self, steps.model, steps.loss, steps.optimizer._parameters())
        Progress.__init__(self)
        self.watch, self._device = steps.watch, steps.device
        self._optimizer, self._scheduler, self._sources = steps.optimizer, scheduler, sources
        train = steps.search if isinstance(self._optimizer, LBFGS) else steps.train
        self._steps: dict[str, Any] = {"data": train, "validation": steps.evaluate}
        if compile:
            self._steps = {name: _compile.compile(step) for name, step in self._steps.items()}
        parts = {"optimizer": self._optimizer, "scheduler": scheduler, **sources}
        self._parts: dict[str, Any] = {k: v for k, v in parts.items() if hasattr(v, "state_dict")}
        self._sampler = getattr(sources["data"], "sampler", None)

    def begin_pass(self, training: bool, epoch: int, done: int) -> int:
        self.close()
        self.set_mode(training)
        name = "data" if training else "validation"
        source: Any = self._sources[name]
        batching = getattr(source, "batch_sampler", None)
        samplers: Any = (
            batching,
            getattr(batching, "sampler", None),
            getattr(source, "sampler", None),
        )
        for each in {id(each): each for each in samplers}.values():
            if hasattr(each, "set_epoch"):
                each.set_epoch(epoch)
        self._step = self._steps[name]
        self._rest: Iterator[Any] = itertools.islice(
            source, 0 if name in self._parts else done, None
        )
        try:
            return len(source)
        except TypeError:
            return -1

    def run_batch(self) -> Tensor | None:
        batch = next(self._rest, _END)
        if batch is _END:
            return None
        if not isinstance(batch, tuple | list) or len(batch) < 2:
            raise errors.ValueError("fit: a batch must hold the inputs and then the target")
        target = batch[-1] if isinstance(batch[-1], Tensor) else _stand_in_for_target(batch)
        if self._device.type != "cpu":
            batch = map_tensors(lambda tensor: tensor.to(self._device), batch)
        self._step(*batch)
        return target

    def rate(self) -> float:
        return float(self._optimizer.param_groups[0].get("lr", "nan"))

    def step_scheduler(self, watched_loss: float) -> None:
        if isinstance(self._scheduler, ReduceLROnPlateau):
            self._scheduler.step(watched_loss)
        elif self._scheduler is not None:
            self._scheduler.step()

    def data_contents(self) -> dict[str, Tensor]:
        from retape._fit_data import contents_of

        found = (contents_of(source, name) for name, source in self._sources.items())
        return {name: tensor for contents in found for name, tensor in contents.items()}

    def state(self) -> dict[str, Any]:
        import random  # Only a checkpoint needs it, and it is slow to import.

        from retape._fit_data import Shuffled

        state = self.weights() | {name: part.state_dict() for name, part in self._parts.items()}
        if self.best is not None:
            state["best"] = self.best
        if isinstance(self._sampler, Shuffled):
            state["shuffle_seed"] = self._sampler.seed
        # A dataset may well augment its examples with Python's or NumPy's random numbers.
        kind, keys, *rest = np.random.get_state()
        return state | {
            "random": functions.get_rng_state(),
            "python_random": random.getstate(),
            "numpy_random": (kind, functions.tensor(np.asarray(keys, np.int64)), *rest),
        }

    def load_state(self, state: dict[str, Any]) -> None:
        import random

        from retape._fit_data import Shuffled

        self.load_weights(state)
        self.best = state.get("best")
        if isinstance(self._sampler, Shuffled):
            self._sampler.seed = state.get("shuffle_seed", 0)
        for name, part in self._parts.items():
            if name in state:
                part.load_state_dict(state[name])
        functions.set_rng_state(state["random"])
        if "python_random" in state:  # A run that began in C++ has neither.
            random.setstate(state["python_random"])
            kind, keys, *rest = state["numpy_random"]
            np.random.set_state((kind, keys.numpy(), *rest))
