"""A recording runs no kernel, and sees stand-ins for its inputs. A program can't tell."""

import copy
import warnings

import pytest

import retape
from retape import errors, nn
from support import gear_of

CALLS = 6


@pytest.fixture(params=[retape.compile, lambda function: function], ids=["compiled", "eager"])
def wrap(request):
    return request.param


def ones():
    return retape.ones(1)


def test_what_comes_before_an_error_takes_effect(wrap):
    count, weight = retape.zeros(1), nn.Parameter(ones())

    @wrap
    def step(x):
        count.add_(1)
        (x * weight).backward()

    for _ in range(CALLS):
        step(ones())
    weight.requires_grad_(False)
    for _ in range(CALLS):
        with pytest.raises(errors.AutogradError):
            step(ones())
    assert count.item() == 2 * CALLS


def test_an_interrupt_during_a_recording_is_not_lost():
    interrupts = [KeyboardInterrupt, None]

    def step(x):
        if interrupts and (interrupt := interrupts.pop()):
            raise interrupt
        return x * 2

    compiled = retape.compile(step, pure=True)
    compiled(ones())
    with pytest.raises(KeyboardInterrupt):
        compiled(ones())


def test_an_argument_shows_the_gradient_that_it_retains(wrap):
    gradient_of = wrap(lambda h: h.grad)
    for retains in [False] * CALLS + [True] * CALLS:
        hidden = nn.Parameter(ones()) * 2
        if retains:
            hidden.retain_grad()
        (hidden * 3).backward()
        assert gradient_of(hidden) == (3 if retains else None)


def test_a_captured_tensor_begins_to_retain_its_gradient(wrap):
    hidden = nn.Parameter(ones()) * 2
    retains = wrap(lambda: hidden.retains_grad)
    assert not any(retains() for _ in range(CALLS))
    hidden.retain_grad()
    assert retains()


@pytest.mark.parametrize("changed", [0, 1])
def test_an_assignment_to_data_counts_though_it_changed_nothing_at_first(wrap, changed):
    target, source = pair = [nn.Parameter(ones()), nn.Parameter(ones())]

    @wrap
    def tie():
        target.data = source

    for _ in range(CALLS):
        tie()
    pair[changed].data = retape.full((1,), 5.0)
    tie()
    assert target.item() == source.item() == [1, 5][changed]


def test_a_write_to_a_view_that_was_made_under_no_grad_is_refused(wrap):
    double = wrap(lambda x: x.mul_(2))
    for _ in range(CALLS):
        double(retape.ones(2)[:1])
    base = nn.Parameter(retape.ones(2)) * 1
    with retape.no_grad():
        view = base[:1]
    with pytest.raises(errors.AutogradError, match="made under no_grad"):
        double(view)


def test_a_gradient_is_the_tensor_that_it_was_set_to(wrap):
    weight, buffer = nn.Parameter(ones()), ones()
    is_buffer = wrap(lambda: weight.grad is buffer)
    for weight.grad in (ones(), buffer):
        assert {is_buffer() for _ in range(CALLS)} == {weight.grad is buffer}


def test_an_argument_names_the_op_that_made_it(wrap):
    name_of, weight = wrap(lambda h: h.grad_fn.name()), nn.Parameter(ones())
    assert {name_of(weight.exp()) for _ in range(CALLS)} == {"exp"}


def test_arguments_that_share_their_storage_say_so(wrap):
    is_set_to, x = wrap(lambda a, b: a.is_set_to(b)), ones()
    assert all(is_set_to(x, x.detach()) for _ in range(CALLS))


def test_the_place_of_a_captured_tensor_is_followed(wrap):
    memory, first, second = retape.ones(3), ones(), ones()
    place = wrap(lambda: (first.storage_offset(), first.is_set_to(second)))
    assert {place() for _ in range(CALLS)} == {(0, False)}
    first.data = memory[2:]
    assert {place() for _ in range(CALLS)} == {(2, False)}
    second.data = first
    assert place() == (2, True)


# What defines a count, and how the step names it.
COUNTS = {
    "an item": ("d = {'n': 0}", "d['n']"),
    "an item of a subclass": (
        "class D(dict): __getattr__ = dict.__getitem__\nd = D(n=0)",
        "d['n']",
    ),
    "an element": ("d = [0]", "d[0]"),
    "a global": ("n = 0", "n"),
    "an attribute": ("a = nn.Identity(); a.n = 0", "a.n"),
    "a slot": ("class A: __slots__ = ('n', 'unset')\na = A(); a.n = 0", "a.n"),
}


@pytest.mark.parametrize("then", ["pass", "if m.training: x = x * 2"])
@pytest.mark.parametrize(("definition", "count"), COUNTS.values(), ids=COUNTS)
def test_a_write_that_a_mode_turns_on_happens_once(definition, count, then):
    scope = {"nn": nn, "m": nn.Identity().eval()}
    exec(f"{definition}\ndef f(x):\n global n\n {count} += m.training\n {then}", scope)
    compiled = retape.compile(scope["f"])
    for _ in range(CALLS):
        compiled(ones())
    assert gear_of(compiled) == "replayed"
    scope["m"].train()
    compiled(ones())
    assert eval(count, scope) == 1


def test_a_write_before_an_error_happens_once(wrap):
    norm, count = nn.BatchNorm1d(1).eval(), 0

    @wrap
    def step(x):
        nonlocal count
        count += norm.training
        return norm(x)

    for _ in range(CALLS):
        step(retape.ones(1, 1))
    norm.train()
    with pytest.raises(ValueError, match="batch_norm"):
        step(retape.ones(1, 1))
    assert count == 1


def test_a_cache_that_a_mode_fills_has_values(wrap):
    layer, sums = nn.Identity(), {}

    @wrap
    def step(x):
        sums.setdefault(layer.training, retape.zeros(1)).add_(x)
        return x * 2 if layer.training else x

    for mode in (True, False):
        layer.train(mode)
        for _ in range(CALLS):
            step(ones())
    assert sums == {True: CALLS, False: CALLS}


def test_a_new_parameter_in_a_result_is_one(wrap):
    make = wrap(lambda x: [nn.Parameter(x * 2)])
    assert {type(make(ones())[0]) for _ in range(CALLS)} == {nn.Parameter}


def test_each_call_gives_its_warning(wrap):
    loss = wrap(lambda x: nn.functional.mse_loss(x, retape.ones(2, 1)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for _ in range(CALLS):
            loss(retape.ones(2, 2))
    with pytest.warns(UserWarning, match="mse_loss"):
        loss(retape.ones(2, 2))


def test_a_shallow_copy_of_a_compiled_module_has_its_own_attributes(wrap):
    layer = wrap(nn.Linear(1, 1))
    other = copy.copy(layer).eval()
    other.bias = None
    assert layer.training
    assert layer.bias is not None
    assert other.weight is layer.weight
