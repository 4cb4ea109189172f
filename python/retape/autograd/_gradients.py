"""Gradients as values, and checks of them against finite differences."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from retape import errors
from retape._C import Tensor, internal
from retape.func import vmap

__all__ = ["backward", "grad", "gradcheck", "gradgradcheck"]

_Tensors = Tensor | Iterable[Tensor]
_Gradients = Tensor | Iterable[Tensor | None] | None


def _as_tuple(tensors: _Gradients) -> tuple[Any, ...]:
    if tensors is None:
        return ()
    return (tensors,) if isinstance(tensors, Tensor) else tuple(tensors)


def backward(
    tensors: _Tensors,
    grad_tensors: _Gradients = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    inputs: _Tensors | None = None,
) -> None:
    """Adds the gradients of several tensors to the leaves' `.grad`, in a single pass."""
    leaves = _as_tuple(inputs)
    if inputs is not None and not leaves:
        raise errors.ValueError("backward: argument 'inputs' is empty")
    internal.backward(
        _as_tuple(tensors), _as_tuple(grad_tensors), retain_graph, create_graph, leaves
    )


def grad(
    outputs: _Tensors,
    inputs: _Tensors,
    grad_outputs: _Gradients = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    is_grads_batched: bool = False,
    materialize_grads: bool = False,
) -> tuple[Tensor, ...]:
    """The gradient of the outputs' sum for each input. It changes no leaf's `.grad`.

    An input that no output depends on is an error, unless `allow_unused` gives it None or
    `materialize_grads` gives it zeros. With `is_grads_batched`, the first axis of `grad_outputs`
    lists several, and so does that of the results.
    """
    if not only_inputs:
        raise errors.ValueError("grad: only_inputs=False is not supported. Use backward.")
    outputs, inputs = _as_tuple(outputs), _as_tuple(inputs)
    options = (retain_graph, create_graph, bool(allow_unused), materialize_grads)
    if is_grads_batched:
        batched = vmap(lambda seeds: internal.grad(outputs, inputs, seeds, *options))
        return tuple(batched(_as_tuple(grad_outputs)))
    return internal.grad(outputs, inputs, _as_tuple(grad_outputs), *options)


def _check(
    order: int, function: Callable[..., Any], inputs: Tensor | Sequence[Any], *options: Any
) -> bool:
    arguments = _as_tuple(inputs)

    def on_tensors(tensors: Sequence[Tensor]) -> list[Tensor]:
        given = iter(tensors)
        result = function(*(next(given) if isinstance(a, Tensor) else a for a in arguments))
        return [output for output in _as_tuple(result) if isinstance(output, Tensor)]

    tensors = [argument for argument in arguments if isinstance(argument, Tensor)]
    return internal.gradcheck(on_tensors, tensors, order, *options)


def gradcheck(
    func: Callable[..., Any],
    inputs: Tensor | Sequence[Any],
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    fast_mode: bool = False,
    check_forward_ad: bool | None = None,
    check_batched_grad: bool | None = None,
) -> bool:
    """Compares the Jacobian with central differences, for each input that requires a gradient.

    The inputs should be float64. A GradcheckError names the input, the element and both values.
    The backward pass must also be linear in the incoming gradient, and accept a strided or
    broadcast gradient. Forward mode, and a backward pass under `vmap`, must agree with it. By
    default each of those two is left out if it raises, as it does for a function that uses NumPy.

    `fast_mode` tests the Jacobian along random directions. That takes a few calls for each input,
    or about a hundred to find the element at fault.

    Example:
        >>> a = retape.randn(4, 3, dtype=retape.float64, requires_grad=True)
        >>> b = retape.randn(5, 3, dtype=retape.float64, requires_grad=True)
        >>> retape.gradcheck(lambda a, b: retape.matmul(a, b, transpose_b=True), (a, b))
        True
        >>> retape.gradcheck(lambda a: a * a.detach(), a, raise_exception=False)
        False
    """
    options = (eps, atol, rtol, raise_exception, fast_mode, check_forward_ad, check_batched_grad)
    return _check(1, func, inputs, *options)


def gradgradcheck(
    func: Callable[..., Any],
    inputs: Tensor | Sequence[Any],
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    fast_mode: bool = False,
    check_fwd_over_rev: bool | None = None,
    check_batched_grad: bool | None = None,
) -> bool:
    """Checks second derivatives: `gradcheck` of the backward pass, from random gradients."""
    options = (eps, atol, rtol, raise_exception, fast_mode, check_fwd_over_rev, check_batched_grad)
    return _check(2, func, inputs, *options)
