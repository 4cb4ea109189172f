"""A compiled function's Python is skipped only while it is proven pure."""

import functools
import gc
import sys
import textwrap
import weakref

import numpy as np
import pytest

import retape
from retape import nn, optim
from retape._purity.tracing import Trace
from support import assert_same, gear_of

CALLS = 5  # Enough to reach the replayed gear, and to stay there for a call.


def scaler(factor):
    layer = nn.Linear(1, 1, bias=False)
    nn.init.constant_(layer.weight, factor)
    return layer


def run(source, **variables):
    """The globals of a script."""
    scope = {"__name__": "script", "retape": retape, "nn": nn, "functools": functools, **variables}
    exec(textwrap.dedent(source), scope)
    return scope


@pytest.mark.parametrize(
    "source",
    [
        "f = lambda x: model(x)",
        "f = lambda x: (lambda: [model(part) for part in [x]][0])()",
        "f = retape.no_grad()(lambda x: model(x))",
        "f = functools.partial(lambda n, x: model(x), 1)",
        "helper = lambda x: model(x); f = lambda x: helper(x)",
        "helper = retape.compile(retape.no_grad()(lambda x: model(x))); f = lambda x: helper(x)",
        "f = type('Agent', (), {'act': lambda self, x: model(x)})().act",
        "f = type('Agent', (), {'__call__': lambda self, x: model(x)})()",
        "f = type('Net', (nn.Module,), {'forward': lambda self, x: model(x)})()",
    ],
)
def test_a_global_is_followed_while_its_old_value_lives(source):
    scope, models = run(source), [scaler(factor) for factor in (2, 3)]
    compiled = retape.compile(scope["f"])
    for scope["model"], factor in zip(models * 2, (2, 3, 2, 3), strict=True):
        assert [compiled(retape.ones(1)).item() for _ in range(CALLS)] == [factor] * CALLS
        assert gear_of(compiled) == "replayed"


# A script that defines `f`, which multiplies by 2, and a change that makes it multiply by 3.
PLACES = {
    "a dict's item": ("d = {'k': 2}; f = lambda x: x * d['k']", "d['k'] = 3"),
    "a key that is added": ("d = {}; f = lambda x: x * d.get('k', 2)", "d['k'] = 3"),
    "a nested list": ("d = ([[2]],); f = lambda x: x * d[0][0][0]", "d[0][0][0] = 3"),
    "a list's length": ("d = [0, 0]; f = lambda x: x * len(d)", "d.append(0)"),
    "a set": ("s = {1}; f = lambda x: x * (3 if 7 in s else 2)", "s.add(7)"),
    "a default argument": ("f = lambda x, k=2: x * k", "f.__defaults__ = (3,)"),
    "a function's attribute": ("f = lambda x: x * f.k; f.k = 2", "f.k = 3"),
    "replaced code": ("g = lambda: 2; f = lambda x: x * g()", "g.__code__ = (lambda: 3).__code__"),
    "a shadowed built-in": ("f = lambda x: x * abs(-2)", "abs = lambda _: 3"),
    "a global called `vars`": ("vars = [2]; f = lambda x: x * vars[0]", "vars[0] = 3"),
    "a shadowed `getattr`": ("f = lambda x: x * getattr(2, 'real')", "getattr = lambda *_: 3"),
    "a function's name": (
        "def ab(): pass\nf = lambda x: x * len(ab.__name__)",
        "ab.__name__ = 'abc'",
    ),
    "a class's attribute": ("class A: k = 2\na = A(); f = lambda x: x * a.k", "A.k = 3"),
    "an attribute that hides one": ("class A: k = 2\na = A(); f = lambda x: x * a.k", "a.k = 3"),
    "another class": (
        "class A: k = 2\nclass B: k = 3\na = A(); f = lambda x: x * a.k",
        "a.__class__ = B",
    ),
    "a slot": ("class A: __slots__ = ('k',)\na = A(); a.k = 2; f = lambda x: x * a.k", "a.k = 3"),
    "a property": (
        "class A: k = property(lambda s: s.n)\na = A(); a.n = 2; f = lambda x: x * a.k",
        "a.n = 3",
    ),
    "a computed name": (
        "class A: pass\na = A(); a.k1 = 2; f = lambda x: x * getattr(a, 'k' + str(1))",
        "a.k1 = 3",
    ),
    "a name in a variable": (
        "class A: pass\na = A(); a.k = 2; get = lambda o, name: getattr(o, name, None)\n"
        "f = lambda x: x * get(a, 'k')",
        "a.k = 3",
    ),
    "a name beside a call with a literal": (
        "class A: pass\na = A(); a.k = 2; name = 'k'; find = lambda key: a\n"
        "f = lambda x: x * getattr(find('a'), name)",
        "a.k = 3",
    ),
    "a name with a string as its default": (
        "class A: pass\na = A(); a.k = 2; get = lambda o, name: getattr(o, name, 'none')\n"
        "f = lambda x: x * get(a, 'k')",
        "a.k = 3",
    ),
    "the names that `map` gives to `getattr`": (
        "class A: pass\na = A(); a.j = a.k = 1; both = [a, a]\n"
        "f = lambda x: x * sum(map(getattr, both, 'jk'))",
        "a.k = 2",
    ),
    "a Python module": (
        "import types; m = types.ModuleType('m'); m.k = 2; f = lambda x: x * m.k",
        "m.k = 3",
    ),
    "a replaced method": (
        "class A:\n def k(self): return 2\na = A(); f = lambda x: x * a.k()",
        "A.k = lambda self: 3",
    ),
    "a module's hook": (
        "m = nn.Identity(); f = lambda x: m(x) * 2",
        "m.register_forward_hook(lambda m, x, y: y * 1.5)",
    ),
    "a format string": (
        "class A: k = 2\na = A(); f = lambda x: x * int('{0.k}'.format(a))",
        "a.k = 3",
    ),
    "a namespace that is compared": (
        "from types import SimpleNamespace as N; a, b = N(k=1), N(k=1)\n"
        "f = lambda x: x * (3 - (a == b))",
        "a.k = 2",
    ),
    "a literal name": ("class A: pass\na = A(); f = lambda x: x * getattr(a, 'k', 2)", "a.k = 3"),
    "a layer's setting": (
        "m = nn.Upsample(scale_factor=2); f = lambda x: m(x[None, None]).sum()",
        "m.scale_factor = 3",
    ),
    "a layer's list of sizes": (
        "m = nn.AdaptiveAvgPool1d([2]); f = lambda x: m(x[None]).sum()",
        "m.output_size[0] = 3",
    ),
    "a number among parameters": (
        "m = nn.ParameterDict({'k': 2.0}); f = lambda x: x * m['k']",
        "m['k'] = 3.0",
    ),
    "a parameter that was None": (
        "m = nn.ParameterList([None]); f = lambda x: x * (m[0] is not None) + 2",
        "m[0] = nn.Parameter(retape.ones(1))",
    ),
    "a scheduler's state": (
        "o = retape.optim.SGD([nn.Parameter(retape.ones(1))], lr=1)\n"
        "s = retape.optim.lr_scheduler.StepLR(o, 2); f = lambda x: x * s.state_dict()['step_size']",
        "s.step_size = 3",
    ),
    "the dtype of a tensor that no op takes": (
        "m = nn.Linear(1, 1); f = lambda x: x * (1 + m.weight.element_size() // 4)",
        "m.double()",
    ),
    "its shape": ("w = retape.ones(2); f = lambda x: x * len(w)", "w.data = retape.ones(3)"),
    "its axes": ("w = retape.ones(1, 1); f = lambda x: x * w.dim()", "w.unsqueeze_(0)"),
    "an abstract class's registry": (
        "import abc\nclass B(abc.ABC): pass\nf = lambda x: x * (2 + isinstance(1, B))",
        "B.register(int)",
    ),
    "a training flag": (
        "m = nn.Identity(); k = [3]; f = lambda x: x * 2 if m.training else x * k[0]",
        "m.eval()",
    ),
}


@pytest.mark.parametrize(("source", "change"), PLACES.values(), ids=PLACES)
def test_a_replay_notices_a_change_to(source, change):
    scope = run(source)
    compiled = retape.compile(scope["f"])
    assert [compiled(retape.ones(1)).item() for _ in range(CALLS)] == [2] * CALLS
    assert gear_of(compiled) == "replayed"
    exec(change, scope)
    assert [compiled(retape.ones(1)).item() for _ in range(CALLS)] == [3] * CALLS


@pytest.mark.parametrize(
    "source",
    [
        "f = lambda x: x.max(0).values",
        "m = nn.Sequential(scaler(2)); f = lambda x: m(x) * getattr(m[0], 'scale', 1)",
        "m = scaler(2); m.loss = iter([]); f = lambda x: {'loss': m(x)}",
        "m = scaler(2); m.log = iter([]); f = lambda x, m=m: m(x) * getattr(m, 'scale', 1)",
        "import enum; Mode = enum.Enum('Mode', 'a b'); f = lambda x: x * Mode.b.value",
        "import numpy as np; f = lambda x: x * np.sqrt(2) * np.pi",
        "m = scaler(2); f = lambda x: retape.utils.checkpoint.checkpoint(m, x).backward()",
        "m = scaler(2); f = lambda x: nn.utils.clip_grad_norm_(m.parameters(), 1)",
        "f = lambda x: retape.distributions.Normal(x, 1.0).log_prob(x)",
        "f = retape.func.grad(lambda x: x.sin().sum())",
        "m = scaler(2); f = lambda x: retape.autograd.grad(m(x), list(m.parameters()))",
        "f = lambda x: retape.autograd.functional.jacobian(retape.sin, x)",
        """
        class Square(retape.autograd.Function):
            forward = staticmethod(lambda ctx, x: ctx.save_for_backward(x) or x * x)
            backward = staticmethod(lambda ctx, grad: 2 * grad * ctx.saved_tensors[0])
        m = scaler(2); f = lambda x: Square.apply(m(x)).backward()
        """,
    ],
)
def test_ordinary_code_is_proven_pure(source):
    compiled = retape.compile(run(source, scaler=scaler)["f"])
    for _ in range(CALLS + 1):
        compiled(retape.ones(1))
    assert gear_of(compiled) == "replayed"


OBSTACLES = {
    "`count` changes": "count = 0\ndef f(x): global count; count += 1; return x * count",
    "`m.calls` changes": "m = nn.Module(); m.calls = 0\ndef f(x): m.calls += 1; return x * m.calls",
    "`log`": "log = []\ndef f(x): log.append(0); return x * len(log)",
    "`numbers`": "numbers = iter(range(99)); f = lambda x: x * next(numbers)",
    "generator": "numbers = (n for n in range(99)); f = lambda x: x * next(numbers)",
    "random.random": "import random; random.seed(1); f = lambda x: x * random.random()",
    "np.random": "import numpy as np; np.random.seed(1); f = lambda x: x * np.random.rand()",
    "time.time": "import time; f = lambda x: x * (time.time() > 0)",
    "print": "f = lambda x: print(end='') or x",
    "ndarray": "import numpy as np; a = np.zeros(1)\ndef f(x): a[0] += 1; return x * float(a[0])",
    "`m.on` changes in": "m = nn.ReLU(); m.on = 1\ndef f(x): m.on = 0; m(x); m.on = 1",
    "`stack` changes in": "stack = []\ndef f(x): stack.append(x); return stack.pop() * 2",
    "`id`": "f = lambda x: x * (id(x) > 0)",
    "`__defaults__`": "g = lambda k=2: k; f = lambda x: x * g.__defaults__[0]",
    "item()": "f = lambda x: x * x.item()",
    "exceptions": "def f(x):\n try: return x * 2\n except IndexError: return x",
    "`m.loss` changes": "m = nn.Module()\ndef f(x): m.loss = x * 2; return m.loss",
}


@pytest.mark.parametrize(("words", "source"), OBSTACLES.items(), ids=OBSTACLES)
def test_explain_names_what_keeps_a_function_deferred(words, source):
    def results(function):
        return [function(retape.ones(1)) for _ in range(CALLS)]

    expected = results(run(source)["f"])
    compiled = retape.compile(run(source)["f"])
    assert_same(results(compiled), expected)
    assert gear_of(compiled) == "deferred"
    assert words in compiled.explain().splitlines()[0]


@pytest.mark.parametrize(
    "values",
    [
        [1, 2, 2**70, 2.0, True, 0.0, -0.0, np.float32(2), np.float32(3), "a", "b", None],
        [retape.int8, retape.uint8, None, len, min, scaler, run, np.ones(1), np.zeros(1), [1]],
        [retape.tanh, nn.functional.gelu, nn.functional.silu, retape.Tensor.exp, retape.Tensor.log],
        [np.float64(0), np.float64(-0.0), np.int64(1), np.int64(2), np.True_, np.False_],
    ],
)
def test_a_closure_cell_is_followed(values):
    describe = retape.compile(lambda: repr(value))
    for value in values:
        assert [describe() for _ in range(CALLS)] == [repr(value)] * CALLS


def test_an_equal_number_and_a_global_named_like_an_attribute_keep_the_replay():
    scope = run("f = lambda x: x.sum() * rate")
    compiled = retape.compile(scope["f"])
    for i in range(CALLS):
        scope.update(rate=float("0.5"), sum=i, x=i)
        assert compiled(retape.ones(3)).item() == 1.5
    assert gear_of(compiled) == "replayed"


def test_a_dead_proxy_that_is_never_read_does_no_harm():
    proxy = weakref.proxy(scaler(1))
    gc.collect()
    double = retape.compile(lambda x: proxy if x is None else x * 2)
    assert [double(retape.ones(1)).item() for _ in range(CALLS)] == [2] * CALLS


def test_another_optimizer_and_another_tensor_are_followed():
    weight, kept = retape.zeros(1, requires_grad=True), []

    @retape.compile
    def step():
        optimizer.zero_grad()
        (weight * slope).sum().backward()
        optimizer.step()

    optimizer, slope = optim.SGD([weight], lr=1), retape.ones(1)
    for _ in range(CALLS):
        step()
    kept += optimizer, slope
    optimizer = optim.SGD([weight], lr=10)
    step()
    slope = retape.full((1,), 10.0)
    step()
    assert weight.item() == -110 - CALLS


def test_a_rate_that_the_step_sets_and_puts_back_counts():
    weight = retape.zeros(1, requires_grad=True)
    optimizer = optim.SGD([weight], lr=1)
    group = optimizer.param_groups[0]

    @retape.compile
    def step():
        optimizer.zero_grad()
        weight.sum().backward()
        group["lr"] = 10
        optimizer.step()
        group["lr"] = 1

    for _ in range(CALLS):
        step()
    assert weight.item() == -10 * CALLS


def test_a_branch_that_a_mode_opens_runs_once():
    source = "m = nn.Identity(); n = 0\ndef f(x):\n global n\n if not m.training: n += 1; x.item()"
    scope = run(source)
    compiled = retape.compile(scope["f"])
    for _ in range(CALLS):
        compiled(retape.ones(1))
    scope["m"].eval()
    compiled(retape.ones(1))
    assert scope["n"] == 1


def test_one_list_passed_twice_is_told_from_two_equal_ones():
    compiled = retape.compile(lambda a, b: a[0] * (2 if a is b else 3))
    one = [retape.ones(1)]
    assert [compiled(one, one.copy()).item() for _ in range(CALLS)] == [3] * CALLS
    assert compiled(one, one).item() == 2


def test_a_list_that_is_passed_is_told_from_an_equal_one_that_is_reached():
    default = [1]
    compiled = retape.compile(lambda x, sizes: x * (2 if sizes is default else 3))
    assert [compiled(retape.ones(1), [1]).item() for _ in range(CALLS)] == [3] * CALLS
    assert {compiled(retape.ones(1), default).item() for _ in range(40)} == {2}


def test_a_dict_that_is_passed_and_kept_is_the_callers_own():
    holder, settings = nn.Module(), {"k": 1}
    compiled = retape.compile(lambda x, given: setattr(holder, "given", given) or x * 2)
    for _ in range(CALLS):
        compiled(retape.ones(1), settings)
        assert holder.given is settings


@pytest.mark.parametrize("pure", [False, True])
def test_a_write_to_an_argument_counts_though_it_changed_nothing_at_first(pure):
    def difference(state, x):
        previous, state["previous"] = state["previous"], x
        return x - previous

    compiled, zero = retape.compile(difference, pure=pure), retape.zeros(1)
    state = {"previous": zero}
    assert [compiled(state, zero).item() for _ in range(CALLS)] == [0] * CALLS
    assert [compiled(state, zero + i + 1).item() for i in range(CALLS)] == [1] * CALLS


def test_a_branch_within_a_line_is_seen_after_calls_that_were_not_traced():
    def choose(flag):
        return 1 if flag else 2

    def places(flag):
        choose(flag)
        trace = Trace(None)
        trace.run(choose, [flag], {})
        return trace.lines

    assert places(True).are_among(places(True))
    assert not places(True).are_among(places(False))


def test_each_call_of_a_custom_function_has_a_context_of_its_own():
    class Chain(retape.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.scales = [6.0]
            return x * 6

        @staticmethod
        def backward(ctx, grad):
            return grad * ctx.scales.pop()

    x, compiled = retape.ones(1, requires_grad=True), retape.compile(lambda x: Chain.apply(x))
    for _ in range(CALLS):
        compiled(x).backward()
    assert x.grad.item() == 6 * CALLS


def test_a_function_that_swaps_two_variables_runs_each_time():
    a, b = retape.ones(1), retape.zeros(1)

    @retape.compile
    def swap():
        nonlocal a, b
        a, b = b, a
        return a + 0

    assert [swap().item() for _ in range(12)] == [0, 1] * 6


def test_a_variable_that_only_the_first_call_assigns_is_no_obstacle():
    is_first, total = True, retape.full((1,), 7.0)

    @retape.compile
    def accumulate():
        nonlocal is_first, total
        if is_first:
            total.zero_()
        is_first = False
        total += 1

    for _ in range(CALLS):
        accumulate()
    assert (total.item(), gear_of(accumulate)) == (CALLS, "replayed")


def test_a_deleted_variable_raises_as_it_does_eagerly():
    scope = run("f = retape.compile(lambda x: x * factor)", factor=2)
    for _ in range(CALLS):
        scope["f"](retape.ones(1))
    del scope["factor"]
    with pytest.raises(NameError):
        scope["f"](retape.ones(1))


def test_a_proof_keeps_neither_an_old_value_nor_the_function_alive():
    scope = run("f = retape.compile(lambda x: model(x))", model=scaler(2))
    for _ in range(CALLS):
        scope["f"](retape.ones(1))
    old, function = weakref.ref(scope["model"]), weakref.ref(scope["f"])
    scope["model"] = None
    assert old() is None
    with pytest.raises(TypeError, match="NoneType"):
        scope["f"](retape.ones(1))
    del scope
    gc.collect()
    assert function() is None


def test_a_debugger_sees_each_call():
    def double(x):
        return x * 2

    compiled, entered = retape.compile(double), []
    sys.settrace(lambda frame, *_: entered.append(frame.f_code))
    try:
        for _ in range(CALLS):
            compiled(retape.ones(1))
    finally:
        sys.settrace(None)
    assert entered.count(double.__code__) == CALLS
