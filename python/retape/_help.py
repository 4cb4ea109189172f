"""The docstrings and signatures of native functions, which ask for them here at the first use.

A description is the `///` comment on the same name in the C++ headers. The build collects those
comments with `python/tools/read_headers.py`.
"""

from __future__ import annotations

import ast
import functools
import json
import re
import textwrap
from inspect import Parameter, Signature
from pathlib import Path
from typing import Any, Protocol

from retape import _C

#: The C++ scopes to search for the functions of each native module, and for each class's methods.
#: The others are in the namespace that has the module's name.
_SCOPES = {
    "functions": ["", "::nn", "::linalg", "::autograd", "::Tensor"],
    "functional": ["::nn", ""],
    "init": ["::nn::init"],
    "Tensor": ["::Tensor", "", "::linalg"],
}
_WIDTH = 88


class Native(Protocol):
    __name__: str
    __qualname__: str
    _forms: list[str]  #: The parameters and the result of each overload.
    _note: str  #: What the binding adds to the header's comment.


def docstring(function: Native) -> str:
    """The description, after a line for each overload if `signature` can't show them all."""
    listed = dict.fromkeys(function.__name__ + form for form in forms(function))
    return ("\n".join(listed) + "\n\n" if len(listed) > 1 else "") + description(function)


def signature(function: Native) -> Signature:
    """That of the overload with the most parameters. Those that another lacks default to `...`."""
    overloads = [_parsed(form) for form in forms(function)]
    fullest = max(overloads, key=lambda form: len(form.parameters))
    parameters = list(fullest.parameters.values())
    for place in range(min(map(_count_needed, overloads)), _count_needed(fullest)):
        parameters[place] = parameters[place].replace(default=_Annotation("..."))
    return fullest.replace(parameters=parameters)


def _count_needed(form: Signature) -> int:
    """How many positional parameters have no default."""
    return sum(
        each.kind is each.POSITIONAL_OR_KEYWORD and each.default is each.empty
        for each in form.parameters.values()
    )


def forms(function: Native) -> list[str]:
    """The annotated signature of each overload. A method's first parameter is `self`."""
    if "." not in function.__qualname__:
        return function._forms
    return [re.sub(r"\(\w+: [^,)]*", "(self", form, count=1) for form in function._forms]


def description(function: Native) -> str:
    """The header's comment, the binding's note, and the comments on the options."""
    scope, overloads = _declared(function)
    if not overloads and not function._note:
        return _in_place(function)
    names = [list(_parsed(form).parameters) for form in forms(function)]
    is_member = scope.rpartition("::")[2][:1].isupper()
    paragraphs: list[str] = []
    options: dict[str, str] = {}
    for overload in overloads:
        declared = ["self"] * is_member + [name for _, name in overload["parameters"]]
        renamed = _renamings(declared, names)
        paragraphs += _rename(overload["comment"], renamed).split("\n\n")
        for kind, _ in overload["parameters"]:
            for name, comment in _fields(scope, kind).items():
                if any(name in form for form in names):
                    options[name] = _rename(comment, renamed)

    note, _, example = function._note.partition("\n\n")
    blocks = [textwrap.fill(text, _WIDTH, break_on_hyphens=False) for text in paragraphs]
    listed = [
        textwrap.fill(f"- `{name}`: {text}", _WIDTH, subsequent_indent="  ", break_on_hyphens=False)
        for name, text in options.items()
    ]
    added = [textwrap.fill(note, _WIDTH), example]
    blocks += ["\n".join(listed), *added] if example else [*added, "\n".join(listed)]
    return "\n\n".join(filter(None, blocks))


@functools.cache
def _comments() -> Any:
    return json.loads(Path(_C.__file__).with_name("_comments.json").read_bytes())


def _declared(function: Native) -> tuple[str, list[Any]]:
    """The C++ scope that declares the function, and those of its overloads that have a comment."""
    owner = function.__qualname__.rpartition(".")[0] or function.__module__.rpartition(".")[2]
    for scope in _SCOPES.get(owner, [f"::{owner}"]):
        if overloads := _comments()["functions"].get(f"retape{scope}::{function.__name__}"):
            return f"retape{scope}", overloads
    return "", []


def _fields(scope: str, struct: str) -> Any:
    """The comments on the fields of a struct that is named in that scope."""
    fields = _comments()["fields"]
    return fields.get(f"{scope}::{struct}") or fields.get(f"retape::{struct}", {})


def _in_place(method: Native) -> str:
    """The description of `Tensor.name_`, from that of `Tensor.name`."""
    name = method.__name__.removesuffix("_")
    if method.__qualname__ != f"Tensor.{name}_" or not hasattr(_C.Tensor, name):
        return ""
    opening = f"The in-place form of `{name}`: changes this tensor to the result, and returns it."
    return f"{opening}\n\n{description(getattr(_C.Tensor, name))}"


def _renamings(declared: list[str], forms: list[list[str]]) -> dict[str, str]:
    """Python's name for each C++ parameter, where all overloads have the same name in its place."""
    renamed = {}
    for place, name in enumerate(declared):
        found = {form[place] for form in forms if place < len(form)}
        if len(found) == 1 and not any(name in form for form in forms):
            renamed[name] = found.pop()
    return {old: new for old, new in renamed.items() if new not in declared}


def _rename(comment: str, renamed: dict[str, str]) -> str:
    """Only the words between backticks change."""
    parts = comment.split("`")
    for place in range(1, len(parts), 2):
        parts[place] = re.sub(r"\w+", lambda word: renamed.get(word[0], word[0]), parts[place])
    return "`".join(parts)


class _Annotation(str):
    """A type's name, which a signature shows without quotes."""

    def __repr__(self) -> str:
        return str(self)


@functools.cache
def _parsed(form: str) -> Signature:
    definition = ast.parse(f"def function{form}: ...").body[0]
    assert isinstance(definition, ast.FunctionDef)
    given = definition.args

    def annotation(node: ast.expr | None) -> object:
        return _Annotation(ast.unparse(node)) if node else Parameter.empty

    def parameter(node: ast.arg, kind: Any, default: ast.expr | None = None) -> Parameter:
        value = ast.literal_eval(default) if default else Parameter.empty
        return Parameter(node.arg, kind, default=value, annotation=annotation(node.annotation))

    defaults = [None] * (len(given.args) - len(given.defaults)) + given.defaults
    parameters = [
        parameter(node, Parameter.POSITIONAL_OR_KEYWORD, default)
        for node, default in zip(given.args, defaults, strict=True)
    ]
    if given.vararg:
        parameters.append(parameter(given.vararg, Parameter.VAR_POSITIONAL))
    parameters += [
        parameter(node, Parameter.KEYWORD_ONLY, default)
        for node, default in zip(given.kwonlyargs, given.kw_defaults, strict=True)
    ]
    return Signature(parameters, return_annotation=annotation(definition.returns))
