"""Models in ONNX files: reading a file as a module, and exporting any function of tensors."""

import builtins
import contextlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from retape import _C, errors
from retape._C import Tensor, internal
from retape._infer import Spec
from retape._restore import module_behind, modules_restored
from retape._tree import Outline, tensors_in
from retape.nn import Module, Parameter

__all__ = ["Model", "export", "load"]

_Path = str | os.PathLike[str]
_Axes = Mapping[int, str] | Sequence[int]
_DEEPEST_NAME = 32


class _Scope(Module):
    """The weights of a file whose names begin alike."""


def _place(root: Module, name: str) -> tuple[Module, tuple[str, ...], str]:
    """The module that is to hold a weight, the path to it, and the rest of the name."""
    owner, path = root, list[str]()
    while len(path) < _DEEPEST_NAME:
        first, dot, rest = name.partition(".")
        if not (first and dot and rest):
            break
        if first not in owner._retape_modules:
            if hasattr(owner, first):
                break
            owner.add_module(first, _Scope())
        owner, name = owner._retape_modules[first], rest
        path.append(first)
    return owner, tuple(path), name


class Model(Module):
    """The graph of a file. Its floating weights are parameters under the file's names.

    It is called with the graph's inputs, and returns a tensor or a tuple.
    """

    def __init__(self, path: _Path) -> None:
        super().__init__()
        self._retape_program: _C.OnnxProgram
        self._retape_program, tensors = internal.load_onnx(path)
        places = []
        for (name, is_trained), tensor in zip(self._retape_program.weights(), tensors, strict=True):
            owner, owners, rest = _place(self, name)
            places.append((owners, rest))
            weight = Parameter(tensor) if is_trained else tensor
            # A file's name need not be free for an attribute.
            if not hasattr(owner, rest):
                vars(owner)[rest] = weight
            registry: dict[str, Any] = (
                owner._retape_parameters if is_trained else owner._retape_buffers
            )
            registry[rest] = weight
        self._retape_places = tuple(places)

    @property
    def inputs(self) -> dict[str, Spec]:
        """The graph's inputs, in order."""
        return {name: Spec(*pair) for name, pair in self._retape_program.inputs()}

    @property
    def outputs(self) -> dict[str, Spec]:
        """The graph's outputs, in order."""
        return {name: Spec(*pair) for name, pair in self._retape_program.outputs()}

    def forward(self, *args: Tensor, **kwargs: Tensor) -> Any:
        """Runs the graph on its inputs, which are given in order or by their names."""
        if kwargs:
            names = list(self.inputs)[len(args) :]
            if kwargs.keys() != set(names):
                raise TypeError(f"onnx: expected the inputs {names}, but got {list(kwargs)}")
            args = (*args, *(kwargs[name] for name in names))
        for given in args:
            if not isinstance(given, Tensor):
                raise TypeError(f"onnx: an input must be a Tensor, not {type(given).__name__}")
        weights = []
        for owners, name in self._retape_places:
            owner: Any = self
            for part in owners:
                owner = owner._retape_modules[part]
            trained = owner._retape_parameters
            weights.append(trained[name] if name in trained else owner._retape_buffers[name])
        outputs = self._retape_program.run(args, weights)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def __repr__(self) -> str:
        return f"onnx.Model({', '.join(self.inputs)} -> {', '.join(self.outputs)})"


def load(path: _Path) -> Model:
    """Reads an ONNX file as a module that can be trained.

    It raises a FileError if the file is damaged, or has operators or attributes that retape lacks,
    all of which the error lists.
    """
    return Model(path)


@contextlib.contextmanager
def _evaluating(model: Module) -> Iterator[None]:
    modes = [(module, module.training) for module in model.modules()]
    try:
        model.eval()
        yield
    finally:
        for module, mode in modes:
            module.training = mode


@contextlib.contextmanager
def _free_lengths() -> Iterator[None]:
    """Lets `len(x)` give a size that is free, where Python's own demands an int."""
    own = builtins.len

    def length(value: Any, /) -> Any:
        return value.shape[0] if isinstance(value, Tensor) and value.dim() > 0 else own(value)

    builtins.len = length
    try:
        yield
    finally:
        builtins.len = own


def _tensors_held(model: Module) -> dict[tuple[str, int], Tensor]:
    """Those in the attributes of its modules, alone or in a tuple or a list."""
    return {
        (f"{path}.{name}".lstrip("."), place): item
        for path, module in model.named_modules()
        for name, value in vars(module).items()
        for place, item in enumerate(value if isinstance(value, tuple | list) else [value])
        if isinstance(item, Tensor)
    }


@contextlib.contextmanager
def _refusing_state(model: Module) -> Iterator[None]:
    before = _tensors_held(model)
    yield
    for key, after in _tensors_held(model).items():
        if key in before and internal.carries_state(before[key], after):
            raise errors.ValueError(
                f"onnx.export: the model replaces '{key[0]}' for its next call, and an ONNX graph "
                "has no state. Pass it in, and return its new value."
            )


def export(
    model: Callable[..., Any],
    args: Any,
    f: _Path,
    *,
    kwargs: Mapping[str, Any] | None = None,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    dynamic_axes: Mapping[str, _Axes] | None = None,
    opset_version: int | None = None,
    external_data: bool = False,
    export_params: bool = True,
    do_constant_folding: bool = True,
    verbose: bool | None = None,
    dynamo: bool = True,
) -> None:
    """Writes what a module or a function does to tensors such as those in `args` and `kwargs`.

    A module is written as it runs after `eval()`. If the function reads values or an op has no ONNX
    form, this raises and leaves the path as it was.

    Args:
        model: It returns a tensor, or several in tuples, lists and dicts.
        args: A tuple of arguments, or a single one. Those other than tensors are fixed.
        f: The path.
        kwargs: More arguments, whose tensors come after those of `args`.
        input_names: By default "input_0" and so on.
        output_names: By default "output_0" and so on.
        dynamic_axes: For the name of an input or an output, the axes whose sizes stay free: a list
            of them, or a dict with a name for each.
        opset_version: From 17 on, and by default 20.
        external_data: Put the weights in a second file, as happens anyway past 1.5 GiB.
        export_params: It must be true.
        do_constant_folding: As in PyTorch. Weights keep their names and shapes whatever it is.
        verbose: As in PyTorch. Nothing is printed.
        dynamo: As in PyTorch. There is one exporter.
    """
    if not export_params:
        raise errors.ValueError("onnx.export: the file always holds the weights")
    if isinstance(input_names, str) or isinstance(output_names, str):
        raise TypeError("onnx.export: input_names and output_names must be lists of names")
    arguments = (args if isinstance(args, tuple) else (args,)), dict(kwargs or {})
    outline, module = Outline(arguments), module_behind(model)

    def on_tensors(tensors: Sequence[Tensor]) -> list[Tensor]:
        positional, named = outline.fill(tensors)
        with _refusing_state(module):
            return tensors_in(model(*positional, **named))

    free_axes = {
        name: dict(axes) if isinstance(axes, Mapping) else dict.fromkeys(axes, "")
        for name, axes in dict(dynamic_axes or {}).items()
    }
    lengths = _free_lengths() if free_axes else contextlib.nullcontext()
    with _evaluating(module), modules_restored(model), lengths:
        internal.export_onnx(
            on_tensors,
            tensors_in(arguments),
            f,
            input_names or (),
            output_names or (),
            free_axes,
            20 if opset_version is None else opset_version,
            external_data,
            dict(module.named_parameters()),
            dict(module.named_buffers()),
        )
