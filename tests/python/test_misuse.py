"""However the API is called, the call returns or raises.

RETAPE_MISUSE_ROUNDS=30 runs thirty times as long, with new programs each time.
"""

import os
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import retape
from misuse import programs
from misuse.runner import EXCEPTION, RESULT, outcomes

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="It limits memory as Linux does")

ROUNDS = os.environ.get("RETAPE_MISUSE_ROUNDS")


def drawn(strategies, rounds):
    """An example has many programs, since Hypothesis takes longer over one than they do. A round
    has few examples, since later ones would mostly repeat the programs of earlier ones."""
    found = {}
    for start in [*range(0, len(strategies), 40)] * rounds:

        @settings(
            max_examples=8,
            derandomize=not ROUNDS,
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        )
        @given(st.tuples(*strategies[start : start + 40]))
        def collect(some):
            found.update(dict.fromkeys(some))

        collect()
    return list(found)


@pytest.mark.parametrize(
    "area", ["functions", "tensor_members", "held_tensors", "objects", "missing_objects", "rows"]
)
def test_a_wrong_call_never_crashes_or_hangs(area):
    sources = drawn(getattr(programs, f"of_{area}")(), int(ROUNDS or 1))
    ends = outcomes(sources)
    print(f"{len(ends)} programs, of which {ends.count(RESULT)} gave a result")
    faults = [
        f"# {end}\n{source}"
        for source, end in zip(sources, ends, strict=True)
        if end not in (RESULT, EXCEPTION)
    ]
    if faults:
        pytest.fail("\n\n".join(faults), pytrace=False)
    # Programs that all stopped at the first check would show nothing.
    assert area == "missing_objects" or ends.count(RESULT) > len(ends) / 10


def test_a_huge_batch_of_empty_matrices_takes_no_time():
    calls = [
        "retape.linalg.cholesky(x)",
        "F.scaled_dot_product_attention(x, x, x)",
        "F.cosine_similarity(x, tensor(1, 1, 1), dim=0)",
    ]
    sources = [f"x = hollow(2**40, 0, 0); use({call})" for call in calls]
    assert outcomes(sources) == [RESULT] * len(calls)


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (TypeError, "Generator.*__init__", lambda: retape.rand(1, generator=bare_generator())),
        (TypeError, "Generator.*__init__", lambda: bare_generator().initial_seed()),
        (TypeError, "must be Generator", lambda: retape.Generator.initial_seed(None)),
        (IndexError, "no output 1", lambda: retape._C.Vjp(list, [retape.ones(())]).gradient(1)),
    ],
)
def test_a_missing_object_is_named(error, words, call):
    with pytest.raises(error, match=words):
        call()


def bare_generator():
    return retape.Generator.__new__(retape.Generator)


def test_a_compiled_step_refuses_a_meta_gradient():
    x = retape.ones(2, requires_grad=True)
    x.grad = retape.empty(2, device="meta")
    with pytest.raises(ValueError, match="a meta tensor has no values"):
        retape.compile(retape.optim.SGD([x]).step)()


@pytest.mark.parametrize("name", ["SGD", "Adam", "RMSprop"])
def test_an_optimizer_checks_what_was_given_other_data(name):
    x = retape.ones(3, requires_grad=True)
    optimizer = getattr(retape.optim, name)([x])
    for data, error in [
        (retape.ones(2), retape.ShapeError),
        (x.detach().half(), retape.DtypeError),
    ]:
        x.grad = retape.ones(3)
        x.grad.data = data
        with pytest.raises(error, match=f"{name}: a parameter is .*, but its gradient is"):
            optimizer.step()


def test_a_step_that_refuses_a_gradient_changes_nothing():
    x, y = retape.ones(3, requires_grad=True), retape.ones(3, requires_grad=True)
    x.grad, y.grad = retape.ones(3), retape.ones(3)
    y.grad.data = retape.ones(1, 3)
    for optimizer in retape.optim.SGD([{"params": x}, {"params": y}]), retape.optim.LBFGS([x, y]):
        with pytest.raises(retape.ShapeError, match="but its gradient is"):
            optimizer.step(x.sum)
        assert x.tolist() == [1, 1, 1]


def test_adam_checks_the_state_that_was_given_other_data():
    x = retape.zeros(3, requires_grad=True)
    x.grad = retape.zeros(3)
    optimizer = retape.optim.Adam([x], betas=(0.5, 0.5))
    optimizer.step()
    optimizer.state[x]["exp_avg"].data = retape.tensor([8.0, 0.0, 0.0])[:1].expand(3)
    optimizer.step()
    assert optimizer.state[x]["exp_avg"].tolist() == [4, 4, 4]
    optimizer.state[x]["step"].data = retape.ones(0)
    with pytest.raises(retape.ShapeError, match="Adam: a step count"):
        optimizer.step()


def test_more_pieces_than_memory_could_hold_are_a_memory_error():
    with pytest.raises(MemoryError):
        retape.empty(0).chunk(2**61)


def test_the_runner_tells_crashes_and_hangs_from_errors():
    expected = {
        "import os; os.abort()": "SIGABRT",
        "while True: pass": "hang",
        "retape.empty(2**29)": EXCEPTION,
        "retape.empty(3)": RESULT,
    }
    assert outcomes(list(expected), seconds_until_hang=0.5) == list(expected.values())
