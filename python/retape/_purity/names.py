"""The names that lines of bytecode use."""

from __future__ import annotations

import dis
import functools
import re
from collections import defaultdict
from dataclasses import dataclass, field
from types import CodeType

#: Built-in functions that take an attribute's name as a value, and attributes that lead to all.
REFLECTION = frozenset(("getattr", "hasattr", "setattr", "delattr", "vars"))
_REFLECTIVE_ATTRIBUTES = (
    "__dict__",
    "__getattribute__",
    "__setattr__",
    "__delattr__",
    "format",
    "format_map",
)

#: Attributes and instructions that lead to what the walk doesn't follow.
_INTROSPECTION = re.compile(
    r"__(globals|closure|builtins|code|defaults|kwdefaults|annotations|subclasses|traceback"
    r"|reduce|reduce_ex|getstate)__|(gi|cr|ag)_frame"
)
_OBSTACLES = {"IMPORT_NAME": "has an import", "LOAD_BUILD_CLASS": "defines a class"}

#: Instructions that push a value for each `LOAD` in their names, and pop none.
_PLAIN_LOAD = re.compile(r"LOAD_(FAST\w*|DEREF|GLOBAL|SMALL_INT)")


@dataclass
class Names:
    globals: set[str] = field(default_factory=set)
    cells: set[str] = field(default_factory=set)
    #: Of any object.
    attributes: set[str] = field(default_factory=set)
    #: String constants that could be the names of attributes.
    strings: set[str] = field(default_factory=set)
    #: Each `(a, b)` for which the code has `a.b`, and the names whose values go anywhere else.
    chains: set[tuple[str, str]] = field(default_factory=set)
    passed_on: set[str] = field(default_factory=set)
    #: It may use attributes that it doesn't name.
    is_reflective: bool = False
    obstacle: str = ""

    def update(self, other: Names) -> None:
        self.globals |= other.globals
        self.cells |= other.cells
        self.attributes |= other.attributes
        self.strings |= other.strings
        self.chains |= other.chains
        self.passed_on |= other.passed_on
        self.is_reflective |= other.is_reflective
        self.obstacle = self.obstacle or other.obstacle


def names_on(code: CodeType, lines: set[int]) -> Names:
    by_line = _names_by_line(code, code.co_linetable)
    names = Names()
    for line in by_line.keys() & {None, *lines}:
        names.update(by_line[line])
    return names


@functools.lru_cache(1024)
def catches_exceptions(code: CodeType) -> bool:
    """Whether the code has an `except` or a `finally`. A `with` depends on its `__exit__`."""
    listing = " ".join(instruction.opname for instruction in dis.get_instructions(code))
    return re.search(r"SETUP_FINALLY|PUSH_EXC_INFO (?!WITH_EXCEPT_START)", listing) is not None


@functools.lru_cache(1024)
def possible_writes(code: CodeType) -> frozenset[int]:
    """The offsets of the instructions that might change an object or a variable from outside."""
    writes = re.compile(
        r"(STORE|DELETE)_(?!FAST)|(PRE)?CALL|INPLACE_|BINARY_OP|EXTENDED_ARG|.*WITH"
    )
    return frozenset(op.offset for op in dis.get_instructions(code) if writes.match(op.opname))


def _is_attribute(instruction: dis.Instruction) -> bool:
    return instruction.opname.endswith(("_ATTR", "_METHOD")) and instruction.opcode in dis.hasname


@functools.lru_cache(1024)
def _names_by_line(code: CodeType, _line_table: bytes) -> dict[int | None, Names]:
    """Code objects can be equal though their lines differ, so the cache needs the table too."""
    line_at = {at: line for start, end, line in code.co_lines() for at in range(start, end, 2)}
    listing = [op for op in dis.get_instructions(code) if op.opname != "EXTENDED_ARG"]
    by_line: dict[int | None, Names] = defaultdict(Names)
    for place, instruction in enumerate(listing):
        _note(
            by_line[line_at.get(instruction.offset)], instruction, listing[place + 1 : place + 12]
        )
    return dict(by_line)


def _note(names: Names, instruction: dis.Instruction, following: list[dis.Instruction]) -> None:
    name, opname = instruction.argval, instruction.opname
    if opname in _OBSTACLES:
        names.obstacle = _OBSTACLES[opname]
        return
    if opname == "MATCH_CLASS":
        names.is_reflective = True
        return
    if opname == "LOAD_CONST":
        constants = name if isinstance(name, tuple) else (name,)
        names.strings.update(x for x in constants if isinstance(x, str) and x.isidentifier())
        return

    if _is_attribute(instruction):
        _note_attribute(names, name)
    elif opname.endswith(("DEREF", "_CLOSURE")):
        names.cells.add(name)
    elif instruction.opcode in dis.hasname:
        _note_global(names, name, following)
    else:
        return

    if following and _is_attribute(following[0]):
        names.chains.add((name, following[0].argval))
    elif opname.startswith("LOAD_") and opname != "LOAD_CLOSURE":
        names.passed_on.add(name)


def _note_global(names: Names, name: str, following: list[dis.Instruction]) -> None:
    names.globals.add(name)
    if name in ("id", "hash"):
        names.obstacle = f"uses `{name}`"  # A recording sees stand-ins for the arguments.
    elif name in REFLECTION:
        if literal := _literal_name(following):
            _note_attribute(names, literal)
            names.passed_on.add(literal)
        else:
            names.is_reflective = True


def _literal_name(following: list[dis.Instruction]) -> str | None:
    """The "c" of `getattr(a.b, "c")` or `getattr(a.b, "c", None)`, from what follows `getattr`."""
    arguments: list[object] = []  # None for any that is not a constant.
    for op in following:
        if op.opname in ("PRECALL", "CALL", "CALL_FUNCTION"):
            # A call among the arguments takes fewer, and one that is given `getattr` takes more.
            name = arguments[1] if op.arg == len(arguments) >= 2 else None
            return name if isinstance(name, str) else None
        if op.opname == "LOAD_CONST":
            arguments.append(op.argval)
        elif op.opname == "LOAD_ATTR" and arguments:
            arguments[-1] = None
        elif _PLAIN_LOAD.fullmatch(op.opname):
            arguments += [None] * op.opname.count("LOAD")
        elif op.opname != "PUSH_NULL":
            break
    return None


def _note_attribute(names: Names, name: str) -> None:
    names.attributes.add(name)
    names.is_reflective |= name in _REFLECTIVE_ATTRIBUTES
    if _INTROSPECTION.fullmatch(name):
        names.obstacle = f"uses `{name}`"
