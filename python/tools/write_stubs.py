"""Writes the type stubs of the extension's functions, with their descriptions.

The build target `retape_stubs` runs it.
"""

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from retape import _C, _help

FOLDER = Path(__file__).parents[1] / "retape" / "_C"

HEADER = """\
# Written by python/tools/write_stubs.py.
# mypy: disable-error-code="overload-overlap, overload-cannot-match"

import builtins
from collections.abc import Sequence
from typing import Any, overload

from numpy.typing import NDArray

from retape import _types, return_types, sparse
from retape._C import Generator, Tensor, _Number

"""

# Tensor has attributes with most of these names, which would hide the types.
QUALIFIED = {
    **{name: f"builtins.{name}" for name in ("bool", "float", "int")},
    **{name: f"_types.{name}" for name in ("Size", "device", "dtype", "memory_format")},
    "Number": "_Number",
}
ANNOTATION = re.compile(rf"(?<=[ \[])({'|'.join(QUALIFIED)})\b(?!:)")


def is_bound(member: object) -> bool:
    return type(member).__module__ == "retape._C" and not isinstance(member, type)


def definitions(function: Any, description: str) -> Iterator[str]:
    """The first overload has the description, which editors show for the others too."""
    forms = _help.forms(function)
    for place, form in enumerate(forms):
        if len(forms) > 1:
            yield "@overload"
        head = f"def {function.__name__}{ANNOTATION.sub(lambda name: QUALIFIED[name[0]], form)}:"
        if place > 0 or not description:
            yield f"{head} ..."
        else:
            ending = "\n" if "\n" in description or description.endswith('"') else ""
            yield f"{head}\n" + indented(f'"""{description}{ending}"""')


def indented(text: str) -> str:
    return textwrap.indent(text, "    ")


def module_stub(module: ModuleType) -> str:
    functions = [member for _, member in sorted(vars(module).items()) if is_bound(member)]
    lines = (line for each in functions for line in definitions(each, _help.description(each)))
    return "\n".join(lines) + "\n"


def methods_stub(cls: type) -> str:
    lines: list[str] = []
    aliases: list[str] = []
    for name, member in sorted(vars(cls).items()):
        if is_bound(member) and member.__name__ != name:
            aliases.append(f"{name} = {member.__name__}")
        elif is_bound(member):
            lines += definitions(member, _help.description(member))
        elif isinstance(member, property) and is_bound(member.fget):
            lines += ["@property", *definitions(member.fget, member.__doc__ or "")]
            if member.fset:
                lines += [f"@{name}.setter", *definitions(member.fset, "")]
    return f"class {cls.__name__}Methods:\n" + indented("\n".join(lines + aliases)) + "\n"


def stubs() -> dict[Path, str]:
    modules = {name: part for name, part in vars(_C).items() if isinstance(part, ModuleType)}
    bodies = {name: module_stub(module) for name, module in modules.items()}
    bodies["methods"] = methods_stub(_C.Tensor) + "\n" + methods_stub(_C.Generator)
    return {FOLDER / f"{name}.pyi": HEADER + body for name, body in bodies.items()}


if __name__ == "__main__":
    for path, text in stubs().items():
        path.write_text(text)
