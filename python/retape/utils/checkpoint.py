"""Trading time for memory in the backward pass."""

from collections.abc import Callable
from typing import Any

from retape._C import internal
from retape._tree import OverTensors, tensors_in

__all__ = ["checkpoint"]


def checkpoint(
    function: Callable[..., Any],
    *args: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
    **kwargs: Any,
) -> Any:
    """Calls `function(*args, **kwargs)`, but keeps only its inputs, and reruns it in backward.

    The gradients are the same, those of captured parameters included, and so are the default
    generator's random numbers. The two flags are therefore hints that change nothing.
    """
    flat = OverTensors(lambda given, named: function(*given, **named), (args, kwargs))
    outputs = internal.checkpoint(flat, tensors_in((args, kwargs)))
    return flat.result.fill(outputs)
