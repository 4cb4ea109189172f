"""A model for control loops, with plans and weights of its own."""

from collections.abc import Callable, Sequence
from typing import Any

from retape import _C, errors
from retape._C import Tensor
from retape._restore import module_behind, modules_restored
from retape._tree import Outline, map_tensors, tensors_in

__all__ = ["Frozen", "freeze"]


def _weights_of(model: object) -> dict[str, Tensor]:
    module = module_behind(model)
    return {**dict(module.named_parameters()), **dict(module.named_buffers())}


class Frozen:
    """Plans for a function, with their own arena and their own copy of its weights, packed once.

    One thread at a time may call it, and any other may `publish`.
    """

    def __init__(
        self,
        model: Callable[..., Any],
        *examples: Tensor,
        max_batch: int = 1,
        batch_axes: Sequence[int | None] = (),
        threads: int = 1,
    ) -> None:
        for example in examples:
            if not isinstance(example, Tensor):
                raise TypeError(
                    f"freeze: an example must be a Tensor, not {type(example).__name__}"
                )
        outlines: list[Outline | None] = []
        others: list[Any] = []  # For each batch size, the result without its tensors.

        def on_tensors(inputs: Sequence[Tensor]) -> list[Tensor]:
            result = model(*inputs)
            outlines[:] = [None if isinstance(result, Tensor) else Outline(result)]
            others.append(map_tensors(lambda _: None, result))
            return tensors_in(result)

        with modules_restored(model):
            self._handle = _C.Frozen(on_tensors, examples, max_batch, batch_axes, threads)
        if others.count(others[0]) != len(others):
            raise errors.ValueError(
                "freeze: a result that is no tensor depends on the batch. Return it as a tensor."
            )
        self._model, self._result = model, outlines[0]  # The model keeps the weights alive.
        self._weights = _weights_of(model)

    def __call__(self, *inputs: Tensor) -> Any:
        """What the function returns, in new tensors. The batch is that of the inputs."""
        outputs = self._handle.run(inputs)
        return outputs[0] if self._result is None else self._result.fill(outputs)

    def into(self, out: Tensor | Sequence[Tensor], *inputs: Tensor) -> None:
        """Writes the results into `out`. All are contiguous, and `out` overlaps nothing else."""
        self._handle.into((out,) if isinstance(out, Tensor) else out, inputs)

    def publish(self) -> None:
        """Copies the current weights. A call sees either all old or all new values."""
        present = _weights_of(self._model)
        for name, weight in self._weights.items():
            if present.get(name) is not weight:
                raise errors.ValueError(
                    f"publish: the model has another '{name}' than when it was frozen. Change "
                    "weights in place, as optimizers and load_state_dict do, or freeze it again."
                )
        self._handle.publish()

    def explain(self, batch: int = 1) -> str:
        """The kernels of the plan for that batch."""
        return self._handle.explain(batch)


def freeze(
    model: Callable[..., Any],
    *examples: Tensor,
    max_batch: int = 1,
    batch_axes: Sequence[int | None] = (),
    threads: int = 1,
) -> Frozen:
    """Records a module or a function for tensors such as `examples`. Calls run none of its Python.

    It raises if the function reads values, draws random numbers, or writes to an input or a weight.

    Args:
        model: It takes tensors, and returns one or several.
        examples: One for each input, with any batch.
        max_batch: Calls may have any batch from 1 to this, at most 4,096. Each gets its own plan.
        batch_axes: The axis of each input that is its batch, or None. By default the first of all.
        threads: With 1, a call runs on its caller alone. With more, it borrows retape's threads.
    """
    return Frozen(model, *examples, max_batch=max_batch, batch_axes=batch_axes, threads=threads)
