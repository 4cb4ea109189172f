"""Hypothesis strategies for programs."""

import ast
import collections
import functools
import inspect

from hypothesis import strategies as st

import retape
from misuse import api, values
from misuse.scope import ROWS
from misuse.values import mixed

MODES = st.sampled_from(mixed((6, ["eagerly"]), (1, ["compiled"]), (1, ["inferred"])))
FIRST_TENSOR = st.sampled_from(mixed((3, values.FRESH_TENSOR.usual), (2, values.FRESH_TENSOR.odd)))
MADE_BY_OTHERS = {
    retape._C.Optimizer: "optimizer()._engine",
    retape._C.RemovableHandle: "x.register_hook(print)",
    retape._C.Vjp: "retape._C.Vjp(lambda xs: [xs[0].sum(), xs[0] * 2], [x])",
}


def program(mode, names, statements, tensors):
    body = "\n    ".join(statements)
    return f"def f({names}):\n    {body}\n{mode}(f, {tensors})"


def on_a_tensor(*statements):
    return st.builds(program, MODES, st.just("x"), st.tuples(*statements), FIRST_TENSOR)


# Calls, from signatures.


@functools.cache
def argument(parameter, rarity):
    """Odd once in `rarity` times, so that a long call still gets past its first checks."""
    kinds = values.kinds_of(parameter.name, parameter.annotation)
    usual = mixed(*[(1, kind.usual) for kind in kinds])
    odd = mixed(*[(4, kind.odd) for kind in kinds], (1, values.WRONG_TYPES))
    if parameter.is_optional:
        usual = mixed((max(2, rarity // 2), [None]), (1, usual))
    elif parameter.is_starred:
        usual = mixed((1, [None]), (1, usual), (1, [f"{text}, {text}" for text in usual]))
        odd = [*odd, *(f"{text}, {text}" for text in odd)]
    return st.sampled_from(mixed((rarity - 1, usual), (1, odd)))


def spelled(parameters, chosen):
    texts, by_name = [], False
    for parameter, text in zip(parameters, chosen, strict=True):
        by_name |= parameter.is_keyword or text is None
        if text is not None and not (by_name and parameter.is_starred):
            texts.append(f"{parameter.name}={text}" if by_name else text)
    return ", ".join(texts)


def call(name, function, skipped=0, least_rarity=2):
    def of(parameters):
        rarity = max(least_rarity, len(parameters))
        chosen = st.tuples(*[argument(parameter, rarity) for parameter in parameters])
        return chosen.map(lambda texts: f"{name}({spelled(parameters, texts)})")

    return st.one_of([of(form[skipped:]) for form in api.overloads(function)])


def access(owner, cls, name, member):
    """A statement that uses one member of the object `owner`."""
    if inspect.isdatadescriptor(member):
        value = argument(api.Parameter(name, "Any"), 2)
        return st.just(f"return {owner}.{name}") | value.map(f"{owner}.{name} = {{}}".format)
    if name in ("__getitem__", "__setitem__") and cls is retape.Tensor:
        index = argument(api.Parameter("index", "Any"), 2)
        value = argument(api.Parameter("value", "Tensor | float"), 4)
        form = "return x[{}]" if name == "__getitem__" else "x = x * 1; x[{}] = {}; return x"
        return st.builds(form.format, index, value)
    is_bound = not isinstance(member, staticmethod | classmethod)
    return call(f"return {owner}.{name}", getattr(cls, name), skipped=is_bound)


def of_functions():
    found = api.callables().items()
    return [on_a_tensor(call(f"return {name}", function)) for name, function in found]


def of_tensor_members():
    # A leaf on the tape refuses to be written, and a copy of it doesn't.
    return [
        on_a_tensor(st.sampled_from(["x = x.clone()", "pass"]), access("x", retape.Tensor, *member))
        for member in api.members(retape.Tensor).items()
    ]


def of_held_tensors():
    """A tensor is changed while a tape, a plan, a view and an optimizer hold it."""
    before = [
        "view, o = x[None], retape.optim.Adam([x])",
        "step = retape.compile(lambda: ((x * x).sum().backward(), o.step()))",
        "step()",
        "y, state = (x * x).sum(), o.state[x]",
        "with retape.no_grad(), contextlib.suppress(Exception):",
    ]
    uses = ["use(y)", "use(view)", "step()", "o.step()"]
    after = [f"with contextlib.suppress(Exception): {statement}" for statement in uses]
    places = values.words("x.data; x.grad; x.grad.data; x[...]; view.data; y.data; state['step']")
    places += values.words("state['step'].data; state['exp_avg']; state['exp_avg'].data")
    odd = st.sampled_from(values.TENSOR.odd)
    return [
        on_a_tensor(
            *map(st.just, before), odd.map(f"    {place} = {{}}".format), *map(st.just, after)
        )
        for place in places * 8
    ]


def of_objects():
    """An object, mostly a sound one, and then one of its members."""
    strategies = collections.defaultdict(list)
    for path, cls in api.callables().items():
        if not isinstance(cls, type) or issubclass(cls, retape.Tensor):
            continue
        if cls in MADE_BY_OTHERS:
            sound = made = st.just(f"o = {MADE_BY_OTHERS[cls]}")
        else:
            sound = call(f"o = {path}", cls, least_rarity=40)
            made = sound | call(f"o = {path}", cls)
        for name, member in api.members(cls).items():
            if name == "forward":
                strategies[path].append(on_a_tensor(made, call("return o", member, 1, 3)))
                continue
            if name == "load_state_dict":
                statement = "o.load_state_dict(with_one_replaced(o.state_dict(), {}, {})); return o"
                part = argument(api.Parameter("part", "Any"), 2)
                loading = st.builds(statement.format, st.integers(0, 20), part)
                strategies[path, name].append(on_a_tensor(sound, loading))
            # The classes that inherit a member share its programs.
            strategies[id(member)].append(on_a_tensor(sound, access("o", cls, name, member)))
    return [st.one_of(alike) for alike in strategies.values()]


def of_missing_objects():
    """A method of the extension's classes, on None or on an object that was never initialised."""
    strategies = []
    for path, cls in api.callables().items():
        if not isinstance(cls, type) or not any("._C" in base.__module__ for base in cls.__mro__):
            continue
        for name, member in api.members(cls).items():
            if inspect.isroutine(member):
                for wrong in (f"{path}.__new__({path})", "None"):
                    method = f"return functools.partial({path}.{name}, {wrong})"
                    strategies.append(on_a_tensor(call(method, getattr(cls, name), 1, 12)))
    return strategies


# Rows of the op table, which are sound, with one thing changed. They reach past the first checks.


def replacements(node, names):
    """What may stand in the place of a part of a row. Nothing for a part that must stay."""
    if isinstance(node, ast.Name) and node.id in names and isinstance(node.ctx, ast.Load):
        return [f"({change.format(node.id)})" for change in values.CHANGES]
    if isinstance(node, ast.Tuple | ast.List) and isinstance(node.ctx, ast.Load):
        return values.INTS.odd if all(isinstance(e, ast.Constant) for e in node.elts) else []
    kinds = {int: values.INT, float: values.FLOAT, str: values.STR}
    if isinstance(node, ast.Constant) and type(node.value) in kinds:
        return [f"({text})" for text in kinds[type(node.value)].odd]
    return []


@functools.cache
def options_of(name):
    """An odd value for each optional parameter of the functions of that name."""
    owners = [retape, retape.Tensor, retape.nn.functional, retape.linalg]
    functions = [getattr(owner, name) for owner in owners if callable(getattr(owner, name, None))]
    parameters = [p for function in functions for form in api.overloads(function) for p in form]
    return [
        f"{p.name}={text}"
        for p in dict.fromkeys(parameters)
        if p.is_optional
        for kind in values.kinds_of(p.name, p.annotation)
        for text in kind.odd or kind.usual
    ]


def of_row(index):
    source, names = ROWS[index].source, list("xyzw"[: len(ROWS[index].inputs)])
    changed = [
        f"{source[: node.col_offset]}{text}{source[node.end_col_offset :]}"
        for node in ast.walk(ast.parse(source))
        for text in replacements(node, names)
    ]
    with_option = [
        source[: node.end_col_offset - 1].rstrip(", ")
        + f"{', ' * bool(node.args or node.keywords)}{option})"
        + source[node.end_col_offset :]
        for node in ast.walk(ast.parse(source))
        if names and isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
        for option in options_of(node.func.attr)
        if not any(option.startswith(f"{given.arg}=") for given in node.keywords)
    ]
    # Operands that are changed alike still fit each other.
    alike = [
        "; ".join([*(f"{name} = {change.format(name)}" for name in names), source])
        for change in values.CHANGES
    ]

    def as_program(mode, text):
        *statements, result = text.split("; ")
        return program(
            mode, ", ".join(names), [*statements, f"return {result}"], f"*inputs({index})"
        )

    return st.builds(
        as_program, MODES, st.sampled_from(mixed((2, changed), (1, with_option), (1, alike)))
    )


def of_rows():
    return [of_row(index) for index in range(len(ROWS))]
