import collections
import importlib.util
import os
import sys

import pytest

import retape

NO_TORCH = "PyTorch is not installed"


@pytest.fixture(autouse=True)
def _seeded():
    retape.manual_seed(0)


class MissingTorch:
    """It is false, and skips a test at its first use. All that comes before that still runs."""

    def __bool__(self):
        return False

    def __getattr__(self, name):
        pytest.skip(NO_TORCH)


@pytest.fixture(scope="session")
def torch():
    """PyTorch, for the tests that compare with it. Let them do their own part first."""
    if os.environ.get("RETAPE_REQUIRE_TORCH") != "1" and not importlib.util.find_spec("torch"):
        return MissingTorch()
    return importlib.import_module("torch")


@pytest.fixture
def needs_torch(torch):
    """For a test that reaches PyTorch in another way, such as through a second process."""
    if not torch:
        pytest.skip(NO_TORCH)


def pytest_terminal_summary(terminalreporter):
    skipped = terminalreporter.stats.get("skipped", [])
    reasons = collections.Counter(test.longrepr[2].removeprefix("Skipped: ") for test in skipped)
    if not reasons:
        return
    terminalreporter.section("what was skipped")
    for reason, count in reasons.most_common():
        terminalreporter.line(f"{count:6}  {reason}")
    if NO_TORCH in reasons:
        terminalreporter.line(
            "\nThe tests that need PyTorch ran only as far as their comparison with it. The op"
            "\ntable was checked against NumPy and finite differences. To run them all:"
            f"\n    {sys.executable} -m pip install 'torch==2.10.*'"
        )
