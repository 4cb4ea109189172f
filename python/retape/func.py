"""Derivatives of functions, as functions. They nest, and change no `.grad`.

Arguments and results may be tensors, or tuples, lists and dicts of them. With `has_aux`, the
function returns a pair, whose second part is handed back and not differentiated.
"""

from collections.abc import Callable
from typing import Any

from retape import errors
from retape._C import Vjp
from retape._C.functions import zeros_like
from retape._tree import Outline, OverTensors, tensors_in

__all__ = ["grad", "grad_and_value", "hessian", "jacrev", "jvp", "value_and_grad", "vjp"]

_Function = Callable[..., Any]
_Argnums = int | tuple[int, ...]


class _Linearization:
    """A function's value at `primals`, with its derivative there."""

    def __init__(self, function: _Function, primals: tuple[Any, ...], has_aux: bool) -> None:
        if not all(map(tensors_in, primals)):
            raise errors.ValueError("func: an argument to differentiate by holds no tensor")
        flat = OverTensors(function, primals)
        self.derivative = Vjp(flat, tensors_in(primals))
        self.primals = flat.arguments
        result = flat.result.fill(self.derivative.outputs())
        if has_aux and not (isinstance(result, tuple | list) and len(result) == 2):
            raise errors.ValueError("func: with has_aux, the function must return (output, aux)")
        parts: list[Any] = list(result) if has_aux else [result]
        self.value, self.aux = parts[0], parts[1:]

    def with_aux(self, result: Any) -> Any:
        return (result, *self.aux) if self.aux else result


def _linearize(
    function: _Function, argnums: _Argnums, has_aux: bool, *args: Any, **kwargs: Any
) -> _Linearization:
    places = (argnums,) if isinstance(argnums, int) else argnums
    if not all(-len(args) <= place < len(args) for place in places):
        raise errors.ValueError(f"func: argnums is {argnums}, but there are {len(args)} arguments")
    if len({place % len(args) for place in places}) < len(places):
        raise errors.ValueError(f"func: argnums {argnums} names an argument twice")

    def of_chosen(*chosen: Any) -> Any:
        arguments = list(args)
        for place, value in zip(places, chosen, strict=True):
            arguments[place] = value
        return function(*arguments, **kwargs)

    point = _Linearization(of_chosen, tuple(args[place] for place in places), has_aux)
    if isinstance(argnums, int):
        point.primals = Outline(args[argnums])
    return point


def _gradient_at(point: _Linearization) -> Any:
    if len(tensors_in(point.value)) != 1:
        raise errors.ValueError("grad: the function must return one scalar. Did you mean has_aux?")
    return point.primals.fill(point.derivative.gradient(0))


def grad(func: _Function, argnums: _Argnums = 0, has_aux: bool = False) -> _Function:
    """The function that gives the gradient of a scalar function by the arguments `argnums`."""

    def gradient(*args: Any, **kwargs: Any) -> Any:
        point = _linearize(func, argnums, has_aux, *args, **kwargs)
        return point.with_aux(_gradient_at(point))

    return gradient


def value_and_grad(func: _Function, argnums: _Argnums = 0, has_aux: bool = False) -> _Function:
    """Like `grad`, but the function gives (value, gradient), as in JAX."""

    def both(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        point = _linearize(func, argnums, has_aux, *args, **kwargs)
        return point.with_aux(point.value), _gradient_at(point)

    return both


def grad_and_value(func: _Function, argnums: _Argnums = 0, has_aux: bool = False) -> _Function:
    """`value_and_grad` in PyTorch's order."""
    both = value_and_grad(func, argnums, has_aux)
    return lambda *args, **kwargs: both(*args, **kwargs)[::-1]


def vjp(func: _Function, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """The value, and the function that takes its gradient to those of the primals."""
    point = _Linearization(func, primals, has_aux)

    def pull_back(cotangents: Any) -> Any:
        silent = [zeros_like(tensor) for tensor in tensors_in(point.aux)]
        return point.primals.fill(point.derivative.backward(tensors_in(cotangents) + silent))

    return (point.value, pull_back, *point.aux)


def jvp(
    func: _Function, primals: tuple[Any, ...], tangents: tuple[Any, ...], *, has_aux: bool = False
) -> tuple[Any, ...]:
    """The value, and its change along the tangents. It takes two reverse passes."""
    point = _Linearization(func, primals, has_aux)
    change = Outline(point.value).fill(point.derivative.forward(tensors_in(tangents)))
    return (point.value, change, *point.aux)


def jacrev(func: _Function, argnums: _Argnums = 0, *, has_aux: bool = False) -> _Function:
    """The function that gives the Jacobian. It takes a reverse pass for each output element."""

    def jacobian(*args: Any, **kwargs: Any) -> Any:
        point = _linearize(func, argnums, has_aux, *args, **kwargs)
        outputs = range(len(tensors_in(point.value)))
        blocks = (point.primals.fill(point.derivative.jacobian(output)) for output in outputs)
        return point.with_aux(Outline(point.value).fill(blocks))

    return jacobian


def hessian(func: _Function, argnums: _Argnums = 0) -> _Function:
    """The function that gives the second derivatives."""
    return jacrev(jacrev(func, argnums), argnums)
