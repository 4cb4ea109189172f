"""Ops with a gradient rule of the user's own."""

import functools
import itertools
import operator
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from retape import errors
from retape._C import Tensor, internal
from retape._C.functions import is_grad_enabled
from retape._grad_mode import no_grad

__all__ = ["Function", "FunctionCtx", "once_differentiable"]


class FunctionCtx:
    """What `forward` leaves for `backward`. Anything but a tensor can be an attribute."""

    saved_tensors: tuple[Any, ...]

    def __init__(self, needs_input_grad: tuple[bool, ...]) -> None:
        self.needs_input_grad = needs_input_grad
        self._marked: dict[str, tuple[Tensor | None, ...]] = {}
        self._materializes_grads = True

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keeps tensors as `saved_tensors`. A write to one makes the backward pass raise."""
        self._marked["saved"] = tensors

    def save_for_forward(self, *tensors: Tensor | None) -> None:
        """Keeps tensors that `jvp` then finds as `saved_tensors`."""
        self._marked["saved for jvp"] = tensors

    def mark_dirty(self, *inputs: Tensor) -> None:
        """Names the inputs that `forward` has written to. It must return them."""
        self._marked["dirty"] = inputs

    def mark_non_differentiable(self, *outputs: Tensor) -> None:
        """Keeps these outputs off the tape, so that they require no gradient."""
        self._marked["off the tape"] = outputs

    def set_materialize_grads(self, value: bool) -> None:
        """With False, an output that no gradient reached gets None, and not zeros."""
        self._materializes_grads = value


def _places_of_tensors(values: Sequence[Any]) -> list[int]:
    return [place for place, value in enumerate(values) if isinstance(value, Tensor)]


def _tensors_in(argument: Any) -> list[Tensor]:
    """The argument if it is a tensor, or the tensors that it lists."""
    items = argument if isinstance(argument, list | tuple) else (argument,)
    return [item for item in items if isinstance(item, Tensor)]


def _refilled(argument: Any, values: Iterator[Any], otherwise: Callable[[Any], Any]) -> Any:
    """The argument with the next of `values` in the place of each of its tensors."""
    if isinstance(argument, Tensor):
        return next(values)
    if not _tensors_in(argument):
        return otherwise(argument)
    items = [next(values) if isinstance(item, Tensor) else otherwise(item) for item in argument]
    return getattr(argument, "_make", type(argument))(items)


class VmapInfo(NamedTuple):
    """What a `Function.vmap` rule is told: the size of the batch, and the mode of randomness."""

    batch_size: int
    randomness: str


class _Use:
    """A Function with its arguments. A transform may call it often, on other tensors."""

    def __init__(self, function: type["Function"], args: tuple[Any, ...]) -> None:
        self._function = function
        self._args = args
        self._inputs = [tensor for arg in args for tensor in _tensors_in(arg)]

    def run(self) -> Any:
        function = self._function
        tensors = internal.apply_function(
            function.__name__,
            self._inputs,
            self,
            function.jvp is not Function.jvp,
            function.vmap is not Function.vmap,
            function.generate_vmap_rule,
        )
        results = self._results.copy()
        for place, tensor in zip(self._outputs, tensors, strict=True):
            results[place] = tensor
        return tuple(results) if self._gives_tuple else results[0]

    def _args_with(self, inputs: list[Tensor]) -> tuple[Any, ...]:
        if all(map(operator.is_, inputs, self._inputs)):
            return self._args
        rest = iter(inputs)
        return tuple(_refilled(arg, rest, lambda other: other) for arg in self._args)

    def _note(self, result: Any) -> tuple[Any, ...]:
        self._gives_tuple = isinstance(result, tuple)
        results = result if self._gives_tuple else (result,)
        self._outputs = _places_of_tensors(results)
        self._results = [None if isinstance(value, Tensor) else value for value in results]
        return tuple(results)

    def forward(self, inputs: list[Tensor], needs_grad: list[bool]) -> tuple[Any, ...]:
        function, args, needs = self._function, self._args_with(inputs), iter(needs_grad)
        ctx = FunctionCtx(tuple(True in [next(needs) for _ in _tensors_in(arg)] for arg in args))
        if function.setup_context is Function.setup_context:
            result = function.forward(ctx, *args)
        else:
            result = function.forward(*args)
            function.setup_context(ctx, args, result)
        results = self._note(result)
        kinds = "saved", "saved for jvp", "dirty", "off the tape"
        marked = [ctx._marked.pop(kind, ()) for kind in kinds]
        call = _Call(function, ctx, args, results, marked[0])
        return (call, [results[place] for place in self._outputs], *marked, ctx._materializes_grads)

    def vmap(
        self, size: int, randomness: str, is_batched: list[bool], inputs: list[Tensor]
    ) -> list[Tensor]:
        axes = iter([0 if is_batch else None for is_batch in is_batched])
        in_dims = tuple(_refilled(arg, axes, lambda _: None) for arg in self._args)
        info = VmapInfo(size, randomness)
        result, out_dims = self._function.vmap(info, in_dims, *self._args_with(inputs))
        results = self._note(result)
        dims = out_dims if isinstance(out_dims, tuple | list) else [out_dims] * len(results)
        return [
            x.expand(size, *x.shape) if dim is None else x.movedim(dim, 0)
            for x, dim in zip(results, dims, strict=True)
            if isinstance(x, Tensor)
        ]


class _Call:
    """One run of a Function's forward. The tape keeps it, so it must not keep the tensors."""

    def __init__(
        self,
        function: type["Function"],
        ctx: FunctionCtx,
        args: tuple[Any, ...],
        results: tuple[Any, ...],
        saved: tuple[Tensor | None, ...],
    ) -> None:
        self._function = function
        self._ctx = ctx
        # For each argument: whether it is a tensor, or which of its items are.
        self._layout = [
            [isinstance(item, Tensor) for item in arg]
            if isinstance(arg, list | tuple)
            else isinstance(arg, Tensor)
            for arg in args
        ]
        self._outputs = _places_of_tensors(results)
        self._result_count = len(results)
        # The caller gets new handles on the results, with a history that these lack.
        replaced = set(map(id, results)) - {id(x) for arg in args for x in _tensors_in(arg)}
        self._originals = {
            place: weakref.ref(tensor)
            for place, tensor in enumerate(saved)
            if tensor is not None and id(tensor) not in replaced
        }

    def _context(self) -> FunctionCtx:
        ctx = FunctionCtx(())  # A copy, since the results of a compiled function share one call.
        ctx.__dict__.update(self._ctx.__dict__)
        return ctx

    def jvp(self, saved: tuple[Any, ...], tangents: Sequence[Tensor | None]) -> list[Any]:
        ctx = self._context()
        ctx.saved_tensors = tuple(saved)
        rest = iter(tangents)
        by_argument = [
            [next(rest) if is_tensor else None for is_tensor in layout]
            if isinstance(layout, list) and any(layout)
            else (next(rest) if layout is True else None)
            for layout in self._layout
        ]
        given = self._function.jvp(ctx, *by_argument)
        given = given if isinstance(given, tuple | list) else (given,)
        if len(given) != self._result_count:
            raise errors.AutogradError(
                f"{self._function.__name__}: jvp gave {len(given)} tangents for "
                f"{self._result_count} outputs"
            )
        return [given[place] for place in self._outputs]

    def backward(self, saved: tuple[Any, ...], grads: Sequence[Tensor | None]) -> list[Any]:
        ctx = self._context()
        ctx.saved_tensors = tuple(map(self._as_saved, range(len(saved)), saved))
        by_place = dict(zip(self._outputs, grads, strict=True))
        given = self._function.backward(ctx, *map(by_place.get, range(self._result_count)))
        given = given if isinstance(given, tuple | list) else (given,)
        count = len(ctx.needs_input_grad)
        if len(given) < count or any(extra is not None for extra in given[count:]):
            name = self._function.__name__
            raise errors.AutogradError(
                f"{name}: backward gave {len(given)} gradients for {count} arguments"
            )
        return [grad for place in range(count) for grad in self._spread(place, given[place])]

    def _as_saved(self, place: int, value: Any) -> Any:
        """The saved tensor itself, with its class and attributes, while it has this value."""
        original = self._originals[place]() if place in self._originals else None
        return original if original is not None and original.is_set_to(value) else value

    def _spread(self, place: int, given: Any) -> list[Any]:
        """A gradient for each tensor in an argument, from what backward gave for the argument."""
        layout = self._layout[place]
        is_list = isinstance(layout, list)
        are_tensors = layout if isinstance(layout, list) else [layout]
        if given is None:
            return [None] * sum(are_tensors)
        grads = given if is_list and isinstance(given, list | tuple) else [given]
        if len(grads) != len(are_tensors) or not any(are_tensors):
            rest = f", or a list of {len(are_tensors)}" if any(are_tensors) else ": it is no tensor"
            raise errors.AutogradError(
                f"{self._function.__name__}: the gradient of argument {place} must be None{rest}"
            )
        return list(itertools.compress(grads, are_tensors))


class Function:
    """The base of an op with static methods `forward` and `backward`. Call it with `apply`."""

    #: The rules use nothing but ops, so vmap can run them on whole batches.
    generate_vmap_rule = False

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        """Computes the outputs, off the tape.

        It takes `ctx` first, unless `setup_context` exists.
        """
        raise NotImplementedError("an autograd.Function needs a forward")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        """Fills `ctx` after a `forward` that doesn't take it."""

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        """Gives a gradient or None for each argument, and a list of them for a list of tensors.

        If it uses ops, it is differentiable too. If it uses NumPy, a second derivative raises.
        """
        raise NotImplementedError("an autograd.Function needs a backward to be differentiated")

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        """Gives a tangent for each output, from one for each argument.

        Without it, forward mode transposes `backward`.
        """

    @staticmethod
    def vmap(info: VmapInfo, in_dims: tuple[Any, ...], *args: Any) -> Any:
        """Gives `(output, out_dims)` for a whole batch. Without it, vmap loops."""

    @classmethod
    def apply(cls, *args: Any) -> Any:
        """Runs `forward` with the arguments, and records the call for `backward`."""
        return _Use(cls, args).run()


def once_differentiable(backward: Callable[..., Any]) -> Callable[..., Any]:
    """Marks a `backward` that leaves the tape, so that a derivative of its gradients raises."""

    @functools.wraps(backward)
    def checked(ctx: FunctionCtx, *grads: Any) -> Any:
        if is_grad_enabled():
            internal.note_untaped_rule()
        with no_grad():
            return backward(ctx, *grads)

    return checked
