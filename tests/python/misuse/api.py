"""Finds the package's functions and classes, and their parameters."""

import importlib
import inspect
import pkgutil
import re
import sys
from typing import NamedTuple

import retape

# It would start MPI. `tests/python/distributed` has its errors.
LEFT_OUT = {"init_process_group"}
# These would reach the network, start threads, or change what `import torch` means.
MODULES_LEFT_OUT = ("compat", "utils.tensorboard", "vision.datasets", "vision.models")


class Parameter(NamedTuple):
    name: str
    annotation: str
    is_optional: bool = False
    is_keyword: bool = False
    is_starred: bool = False


def public_modules():
    names = [found.name for found in pkgutil.walk_packages(retape.__path__, "retape.")]
    public = [name for name in names if "._" not in name and not name.endswith(MODULES_LEFT_OUT)]
    return [retape, *map(importlib.import_module, public)]


def is_ours(value):
    return (getattr(value, "__module__", None) or "").startswith("retape")


def callables():
    """Each public function and class, and each class of the extension, under its shortest name."""
    found = {}
    for module in [*sorted(public_modules(), key=lambda m: m.__name__.count(".")), retape._C]:
        for name, value in sorted(vars(module).items()):
            if name[0] != "_" and name not in LEFT_OUT and callable(value) and is_ours(value):
                found.setdefault(id(value), (f"{module.__name__}.{name}", value))
    return dict(found.values())


def members(cls):
    """Those that users reach: public ones and operators, except what plain objects have."""
    owners = [owner for owner in reversed(cls.__mro__) if is_ours(owner)]
    found = {name: value for owner in owners for name, value in vars(owner).items()}
    skipped = {"__init__", "__new__", "__dict__", "__weakref__"}
    return {
        name: value
        for name, value in sorted(found.items())
        if re.fullmatch(r"[a-zA-Z]\w*|__\w+__", name)
        and name not in skipped
        and (inspect.isroutine(value) or inspect.isdatadescriptor(value))
    }


def overloads(function):
    """A list of parameters for each way to call it. pybind11 lists its own in the docstring."""
    if hasattr(function, "_forms"):
        return _parsed(function._forms)
    makers = [function.__init__, function.__new__]
    if isinstance(function, type) and not any(map(inspect.isfunction, makers)):
        return [form[1:] or form for form in _documented(function.__init__)]
    try:
        return [_declared(function)]
    except ValueError:
        return _documented(function)


def _declared(function):
    module = vars(sys.modules[getattr(function, "__module__", None) or "builtins"])

    def text(annotation):
        if isinstance(annotation, str):
            annotation = module.get(annotation, annotation)
        plain = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
        return re.sub(r"^Optional\[(.*)\]$", r"\1", plain.replace("builtins.", ""))

    return [
        Parameter(
            p.name,
            "Any" if p.annotation is p.empty else text(p.annotation),
            p.default is not p.empty,
            p.kind is p.KEYWORD_ONLY,
            p.kind is p.VAR_POSITIONAL,
        )
        for p in inspect.signature(function).parameters.values()
        if p.kind is not p.VAR_KEYWORD
    ]


def _documented(function):
    return _parsed((function.__doc__ or "").splitlines())


def _parsed(lines):
    forms = []
    for listed in re.findall(r"^[\w. ]*\((.*)\) -> ", "\n".join(lines), re.MULTILINE):
        forms.append([])
        is_keyword = False
        for text in re.split(r", (?![^\[(]*[\])])", listed):
            declaration, _, default = text.partition(" = ")
            name, _, annotation = declaration.partition(": ")
            if name.strip("*/"):
                forms[-1].append(
                    Parameter(name, annotation or "Any", bool(default), is_keyword, name[0] == "*")
                )
            is_keyword |= name.startswith("*")
    return forms or [[Parameter("self", "Any"), Parameter("arguments", "Any", is_starred=True)]]
