"""Functions of functions: derivatives, and vmap. They nest in any order, and change no `.grad`.

Arguments and results may be tensors, or tuples, lists and dicts of them. With `has_aux`, the
function returns a pair, whose second part is handed back and not differentiated.
"""

from collections.abc import Callable
from typing import Any

from retape import _C, errors
from retape._C import internal
from retape._C.functions import zeros_like
from retape._functional_call import functional_call, stack_module_state
from retape._tree import Outline, OverTensors, for_each_tensor, tensors_in

__all__ = [
    "functional_call",
    "grad",
    "grad_and_value",
    "hessian",
    "jacfwd",
    "jacrev",
    "jvp",
    "stack_module_state",
    "value_and_grad",
    "vjp",
    "vmap",
]

_Function = Callable[..., Any]
_Argnums = int | tuple[int, ...]


def _without_aux(result: Any, has_aux: bool) -> tuple[Any, list[Any]]:
    if has_aux and not (isinstance(result, tuple | list) and len(result) == 2):
        raise errors.ValueError("func: with has_aux, the function must return (output, aux)")
    return (result[0], [result[1]]) if has_aux else (result, [])


def _over_primals(function: _Function, primals: tuple[Any, ...]) -> OverTensors:
    if not all(map(tensors_in, primals)):
        raise errors.ValueError("func: an argument to differentiate by holds no tensor")
    return OverTensors(function, primals)


def _of_chosen(
    function: _Function, argnums: _Argnums, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[_Function, tuple[Any, ...]]:
    """The function of the arguments `argnums` alone, and those arguments."""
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

    return of_chosen, tuple(args[place] for place in places)


class _Linearization:
    """A function's value at `primals`, with its derivative there."""

    def __init__(self, function: _Function, primals: tuple[Any, ...], has_aux: bool) -> None:
        flat = _over_primals(function, primals)
        self.derivative = _C.Vjp(flat, tensors_in(primals))
        self.primals = flat.arguments
        self.value, self.aux = _without_aux(flat.result.fill(self.derivative.outputs()), has_aux)

    def with_aux(self, result: Any) -> Any:
        return (result, *self.aux) if self.aux else result


def _linearize(
    function: _Function, argnums: _Argnums, has_aux: bool, /, *args: Any, **kwargs: Any
) -> _Linearization:
    point = _Linearization(*_of_chosen(function, argnums, args, kwargs), has_aux)
    if isinstance(argnums, int):
        point.primals = Outline(args[argnums])
    return point


def _gradient_at(point: _Linearization) -> Any:
    if len(tensors_in(point.value)) != 1:
        raise errors.ValueError("grad: the function must return one scalar. Did you mean has_aux?")
    return point.primals.fill(point.derivative.gradient(0))


def grad(func: _Function, argnums: _Argnums = 0, has_aux: bool = False) -> _Function:
    """Returns a function for the gradient of a scalar function by the arguments `argnums`."""

    def gradient(*args: Any, **kwargs: Any) -> Any:
        point = _linearize(func, argnums, has_aux, *args, **kwargs)
        return point.with_aux(_gradient_at(point))

    return gradient


def value_and_grad(func: _Function, argnums: _Argnums = 0, has_aux: bool = False) -> _Function:
    """Like `grad`, but the new function returns (value, gradient), as in JAX."""

    def both(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        point = _linearize(func, argnums, has_aux, *args, **kwargs)
        return point.with_aux(point.value), _gradient_at(point)

    return both


def grad_and_value(func: _Function, argnums: _Argnums = 0, has_aux: bool = False) -> _Function:
    """Like `grad`, but the new function returns (gradient, value), as in PyTorch."""
    both = value_and_grad(func, argnums, has_aux)
    return lambda *args, **kwargs: both(*args, **kwargs)[::-1]


def vjp(func: _Function, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """The function's value, and a function from its gradient to those of the primals."""
    point = _Linearization(func, primals, has_aux)

    def pull_back(cotangents: Any) -> Any:
        given = tensors_in(_like(point.value, cotangents))
        silent = [zeros_like(tensor) for tensor in tensors_in(point.aux)]
        return point.primals.fill(point.derivative.backward(given + silent))

    return (point.value, pull_back, *point.aux)


def jvp(
    func: _Function, primals: tuple[Any, ...], tangents: tuple[Any, ...], *, has_aux: bool = False
) -> tuple[Any, ...]:
    """The function's value, and its derivative along the tangents, in one pass of forward mode."""
    if not isinstance(primals, tuple | list):
        raise TypeError(f"jvp: the primals must be a tuple, not {type(primals).__name__}")
    flat = _over_primals(func, primals)
    outputs, changes = internal.jvp(flat, tensors_in(primals), tensors_in(_like(primals, tangents)))
    value, aux = _without_aux(flat.result.fill(outputs), has_aux)
    return (value, Outline(value).fill(changes), *aux)


def _like(model: Any, tree: Any) -> Any:
    """The tree with its dicts in the model's order."""
    if isinstance(model, dict) and isinstance(tree, dict) and model.keys() == tree.keys():
        return [_like(model[key], tree[key]) for key in model]
    if (
        isinstance(model, tuple | list)
        and isinstance(tree, tuple | list)
        and len(model) == len(tree)
    ):
        return list(map(_like, model, tree))
    return tree


def jacrev(
    func: _Function, argnums: _Argnums = 0, *, has_aux: bool = False, chunk_size: int | None = None
) -> _Function:
    """The function that gives the Jacobian by reverse mode, which suits few outputs.

    One pass gives `chunk_size` rows, by default all of an output of up to 4,096 elements.
    """

    def jacobian(*args: Any, **kwargs: Any) -> Any:
        point = _linearize(func, argnums, has_aux, *args, **kwargs)
        outputs = range(len(tensors_in(point.value)))
        blocks = [point.primals.fill(point.derivative.jacobian(i, chunk_size)) for i in outputs]
        return point.with_aux(Outline(point.value).fill(blocks))

    return jacobian


def jacfwd(
    func: _Function, argnums: _Argnums = 0, has_aux: bool = False, *, randomness: str = "error"
) -> _Function:
    """The function that gives the Jacobian by forward mode, which suits few inputs."""

    def jacobian(*args: Any, **kwargs: Any) -> Any:
        function, primals = _of_chosen(func, argnums, args, kwargs)
        flat = _over_primals(function, primals)
        outputs, blocks = internal.jacfwd(flat, tensors_in(primals), randomness)
        value, aux = _without_aux(flat.result.fill(outputs), has_aux)
        outline, rest = Outline(primals[0] if isinstance(argnums, int) else primals), iter(blocks)
        result = Outline(value).fill([outline.fill(rest) for _ in tensors_in(value)])
        return (result, *aux) if has_aux else result

    return jacobian


def hessian(func: _Function, argnums: _Argnums = 0) -> _Function:
    """Returns a function that gives the second derivatives by the arguments `argnums`."""
    return jacfwd(jacrev(func, argnums), argnums)


def _axes(dims: Any, tree: Any, option: str) -> list[int | None]:
    axes = for_each_tensor(dims, tree, f"vmap: {option}")
    if not all(axis is None or isinstance(axis, int) for axis in axes):
        raise errors.ValueError(f"vmap: {option} must hold integers and None, but it is {dims!r}")
    return axes


def vmap(
    func: _Function,
    in_dims: Any = 0,
    out_dims: Any = 0,
    randomness: str = "error",
    *,
    chunk_size: int | None = None,
) -> _Function:
    """Maps a function of one example over a batch.

    Args:
        in_dims: The axis along which the arguments list the examples, or None for one that they all
            share. A tuple gives one for each argument, and may nest as the argument does. Keyword
            arguments are shared.
        out_dims: The same for the result.
        randomness: Whether the examples draw the "same" random numbers or "different" ones. By
            default, a draw is an error.
        chunk_size: Map this many examples at a time, to save memory.
    """

    def batched(*args: Any, **kwargs: Any) -> Any:
        arguments, outlines = Outline(args), []

        def of_tensors(examples: list[Any]) -> tuple[list[Any], list[int | None]]:
            result = func(*arguments.fill(examples), **kwargs)
            outlines.append(Outline(result))
            has_one = isinstance(out_dims, tuple) and not isinstance(result, tuple | list)
            return tensors_in(result), _axes(out_dims, (result,) if has_one else result, "out_dims")

        axes = _axes(in_dims, args, "in_dims")
        outputs = internal.vmap(of_tensors, tensors_in(args), axes, randomness, chunk_size)
        return outlines[-1].fill(outputs)

    return batched
