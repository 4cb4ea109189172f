"""Finding all that some lines of Python can reach, and taking a snapshot of it."""

from __future__ import annotations

import abc
import builtins
import contextlib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

from retape._C import Snapshot, Tensor
from retape._purity import native
from retape._purity.names import REFLECTION, Names, catches_exceptions, names_on
from retape._purity.tracing import Trace
from retape._types import Stateful
from retape.nn import Module

# Checking a snapshot must cost far less than running the lines that it stands for.
_SLOTS_ALWAYS_ALLOWED = 2000
_SLOTS_FOR_EACH_LINE = 20

_PLAIN = frozenset((type(None), bool, int, float, complex, str, bytes, *native.OWN_FUNCTIONS))


class Obstacle(Exception):
    """The reason why the function is not known to be pure."""


def walk(trace: Trace, function: object, objects: Sequence[object]) -> Walk:
    found = Walk(trace)
    found.reach(function, "self" if type(function) is MethodType else "")
    for value in objects:
        found.reach(value, "self" if value is objects[0] else type(value).__name__)
    found.finish()
    return found


def _join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def _may_catch_errors_of_ops(code: CodeType, module: object) -> bool:
    if str(module).partition(".")[0] in ("contextlib", "enum", "numpy"):
        return False
    return catches_exceptions(code) or code.co_name == "__exit__"


def _code_within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_within(constant)


class Walk:
    """It tests objects by their `type` and reads their dicts, so it runs none of their code."""

    def __init__(self, trace: Trace) -> None:
        self.snapshot = Snapshot()
        self.paths: dict[int, str] = {}
        self.reached_code: set[int] = set()
        self._trace = trace
        self._pending: deque[tuple[Any, str, str | None]] = deque()
        self._visited: dict[tuple[int, str | None], object] = {}
        self._watched_globals: set[tuple[int, str]] = set()
        self._native_bases: dict[type, list[type]] = {}

        self._names_of = {key: names_on(*entry) for key, entry in trace.lines.items()}
        self._names = Names(cells={"__class__"})
        #: The ids of the globals of retape's code that computes the names of attributes.
        self._reflective_files: set[int] = set()
        for key, names in self._names_of.items():
            self._admit(trace.lines[key][0], trace.globals[key], names)

    def _admit(self, code: CodeType, namespace: dict[str, Any], names: Names) -> None:
        module = namespace.get("__name__")
        if native.is_own(module):
            if names.is_reflective:
                self._reflective_files.add(id(namespace))
            names.is_reflective, names.obstacle = False, ""
            names.attributes |= names.strings
            names.passed_on |= names.strings
        elif _may_catch_errors_of_ops(code, module):
            raise Obstacle(f"`{code.co_name}` handles exceptions, which a replay would let through")
        if names.obstacle:
            raise Obstacle(f"`{code.co_name}` {names.obstacle}")
        self._names.update(names)

    def reach(self, value: object, path: str, name: str | None = None) -> None:
        """`name` is that of the variable or attribute that holds it."""
        if type(value) not in _PLAIN:
            self._pending.append((value, path, name))

    def finish(self) -> None:
        self.reach(Tensor, "Tensor")
        if "grad" in self._names.attributes or self._names.is_reflective:
            self.snapshot.note_reads_of_gradients()
        for key, (code, _) in self._trace.lines.items():
            # retape's native code calls some of its Python, whose globals last for ever, and makes
            # named tuples.
            module = self._trace.globals[key].get("__name__")
            if native.is_own(module) or "_tuple_new" in self._trace.globals[key]:
                self.reached_code.add(id(code))
                self._watch_globals(self._trace.globals[key], self._names_of[key].globals)
        limit = _SLOTS_ALWAYS_ALLOWED + _SLOTS_FOR_EACH_LINE * self._trace.length
        while self._pending:
            value, path, name = self._pending.popleft()
            self._visit(value, path or getattr(type(value), "__name__", ""), name)
            if len(self.snapshot) > limit:
                raise Obstacle(f"it reaches too many objects to watch, by way of `{path}`")
        for key, (code, _) in self._trace.lines.items():
            if key not in self.reached_code:
                raise Obstacle(f"it calls `{code.co_name}` in a way that can't be followed")

    def _visit(self, value: Any, path: str, name: str | None) -> None:
        kind = type(value)
        key = id(value), name if kind is ModuleType else None
        if key in self._visited:
            return
        self._visited[key] = value
        self.paths.setdefault(id(value), path)
        if kind is FunctionType:
            self._visit_function(value, path)
        elif kind is ModuleType:
            self._visit_module(value, path, name)
        elif kind is BuiltinFunctionType:
            self._visit_builtin(value, path)
        elif kind in native.NATIVE_METHODS:
            self.reach(value.__objclass__, path)
        elif issubclass(kind, type):
            self._visit_class(value, path)
        elif kind not in native.DESCRIPTORS:
            self._visit_instance(value, path)

    def _visit_function(self, function: FunctionType, path: str) -> None:
        self._watch_attributes(function, path)
        codes = [id(code) for code in _code_within(function.__code__)]
        self.reached_code.update(codes)
        has_run = codes[0] in self._trace.lines
        if has_run or self._names.attributes & {"__name__", "__qualname__", "__doc__"}:
            self.snapshot.watch_referents(function)
        if not has_run:
            return
        for key in self._names_of.keys() & codes:
            self._watch_globals(function.__globals__, self._names_of[key].globals)
        self.reach(function.__defaults__, f"{path}.__defaults__")
        self.reach(function.__kwdefaults__, f"{path}.__kwdefaults__")
        if function.__closure__:
            self.paths[id(function.__closure__)] = path
            self.snapshot.watch_referents(function.__closure__)
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            if name in self._names.cells:
                self.paths[id(cell)] = name
                self.snapshot.watch_referents(cell)
                with contextlib.suppress(ValueError):  # It is empty.
                    self.reach(cell.cell_contents, name, name)

    def _watch_globals(self, namespace: dict[str, Any], names: set[str]) -> None:
        fresh = sorted(name for name in names if (id(namespace), name) not in self._watched_globals)
        if not fresh:
            return
        self._watched_globals.update((id(namespace), name) for name in fresh)
        self._watch_keys(namespace, fresh, "")
        if namespace is not vars(builtins):
            # Under their own names, `Names` has accounted for `getattr` and its like.
            self._watch_globals(vars(builtins), set(fresh) - namespace.keys() - REFLECTION)

    def _watch_keys(self, namespace: dict[str, Any], names: list[str], path: str) -> None:
        self.paths.setdefault(id(namespace), path)
        self.snapshot.watch_keys(namespace, names)
        for name in names:
            self.reach(namespace.get(name), _join(path, name), name)

    def _visit_module(self, module: ModuleType, path: str, name: str | None) -> None:
        """NumPy has a `sum`, but `np.pi * x.sum()` doesn't use it: so go by chains of names."""
        names = {last for first, last in self._names.chains if first == name}
        if name is None or name in self._names.passed_on or self._names.is_reflective:
            names |= self._names.attributes
        if self._names.is_reflective and not (
            native.is_own(module.__name__) or module.__name__ in ("math", "operator")
        ):
            raise Obstacle(f"it computes the names of attributes, and can reach all of `{path}`")
        if "__getattr__" in vars(module) and names - vars(module).keys():
            names.add("__getattr__")
        self.snapshot.watch_referents(module)
        self._watch_keys(vars(module), sorted(names), path)

    def _visit_builtin(self, function: BuiltinFunctionType, path: str) -> None:
        owner = function.__self__
        if function.__name__ in REFLECTION and owner is builtins:
            raise Obstacle(f"it uses `{function.__name__}` under the name `{path}`")
        if native.is_pure_function(function):
            self.snapshot.keep(function)
            if function.__module__ == "_abc":  # `register` changes what `isinstance` says.
                self.paths[id(abc.get_cache_token)] = "abc.get_cache_token()"
                self.snapshot.watch_result(abc.get_cache_token)
        elif owner is None or type(owner) is ModuleType:
            raise Obstacle(f"it calls `{path}`")
        else:
            self.snapshot.watch_identity(function)
            self.reach(owner, path)

    def _natives_among_bases(self, kind: type) -> list[type]:
        if kind not in self._native_bases:
            self._native_bases[kind] = list(filter(native.is_native, kind.__mro__))
        return self._native_bases[kind]

    def _is_engine_class(self, kind: type) -> bool:
        """Whether its instances keep their state in retape's C++, where a recording guards it."""
        return kind is not Tensor and kind.__module__ == "retape._C" and kind not in native.HOLDERS

    def _visit_class(self, kind: type, path: str) -> None:
        if self._is_engine_class(kind):
            return
        natives = self._natives_among_bases(kind)
        if any(not (base is Tensor or native.is_pure_class(base)) for base in natives):
            raise Obstacle(f"it uses `{path}`")
        if kind in (contextlib.suppress, contextlib.ExitStack):
            raise Obstacle(f"`{path}` handles exceptions, which a replay would let through")
        written_in_python = [base for base in kind.__mro__ if base is Tensor or base not in natives]
        if not written_in_python:
            return
        self.snapshot.watch_class(kind)
        self.reach(type(kind), type(kind).__name__)
        for base in written_in_python:
            for name, part in vars(base).items():
                if self._may_use(name, part):
                    self.reach(part, f"{base.__name__}.{name}", name)

    def _may_use(self, name: str, part: object) -> bool:
        """For an attribute of a class."""
        if name.startswith("__") and name not in self._names.attributes:
            if type(part) is FunctionType:
                return id(part.__code__) in self._trace.lines
            return callable(part) or type(part) in (classmethod, property)
        return name in self._names.attributes or (self._names.is_reflective and name != "_abc_impl")

    def _visit_instance(self, value: Any, path: str) -> None:
        kind = type(value)
        if self._is_engine_class(kind):
            self.snapshot.watch_identity(value)
            return
        natives = self._natives_among_bases(kind)
        if any(not (base is Tensor or native.has_visible_state(base)) for base in natives):
            raise Obstacle(f"it can reach `{path}`, whose type is {kind.__name__}")
        if Tensor in natives:
            self.snapshot.watch_identity(value)
        elif issubclass(kind, native.IMMUTABLE) or kind is object:
            self.snapshot.keep(value)
        if dict in natives:
            self._watch_items(value, path)
        if kind.__dictoffset__:
            self._watch_attributes(value, path)
        holders = [base for base in natives if base in native.HOLDERS]
        if holders or not (kind.__dictoffset__ or kind is dict) or hasattr(kind, "__slots__"):
            self.snapshot.watch_referents(value)
        for holder in holders:
            for suffix, part in native.HOLDERS[holder](value):
                self.reach(part, path + suffix)
        for name, part in self._slots_of(value):
            self.reach(part, _join(path, name), name)
        self.reach(kind, kind.__name__)

    def _watch_items(self, mapping: dict[Any, Any], path: str) -> None:
        self.paths[id(mapping)] = path + "[]"
        self.snapshot.watch_items(mapping)
        for key, item in dict.items(mapping):
            self.reach(key, f"a key of {path}")
            self.reach(item, f"{path}[{key!r}]" if type(key) in (str, int) else f"{path}[...]")

    def _attributes_used(self, value: object) -> set[str] | None:
        """None stands for all."""
        kind = type(value)
        # Comparing or printing a namespace reads all its attributes, in C.
        if self._names.is_reflective or issubclass(kind, SimpleNamespace):
            return None
        if not self._reflective_files:
            return self._names.attributes
        # retape computes the names of a module's parts, and of any attribute in its class's file.
        if any(self._is_in_reflective_file(b) for b in kind.__mro__ if b not in Module.__mro__):
            return None
        own = object.__getattribute__(value, "__dict__") if issubclass(kind, Stateful) else {}
        parts = {name for name, part in own.items() if issubclass(type(part), Tensor | Stateful)}
        return self._names.attributes | parts

    def _is_in_reflective_file(self, kind: type) -> bool:
        methods = (part for part in vars(kind).values() if type(part) is FunctionType)
        return any(id(method.__globals__) in self._reflective_files for method in methods)

    def _watch_attributes(self, value: object, path: str) -> None:
        names = self._attributes_used(value)
        for name, part in list(self.snapshot.watch_attributes(value, names).items()):
            if names is None or name in names:
                self.reach(part, _join(path, str(name)), name)

    def _slots_of(self, value: object) -> Iterable[tuple[str, object]]:
        for base in type(value).__mro__:
            for name, part in vars(base).items() if "__slots__" in vars(base) else ():
                if type(part) is MemberDescriptorType and self._may_use(name, part):
                    with contextlib.suppress(AttributeError):  # It is unset.
                        yield name, part.__get__(value)
