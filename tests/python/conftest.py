import importlib.util
import os

import pytest

import retape


@pytest.fixture(autouse=True)
def _seeded():
    retape.manual_seed(0)


@pytest.fixture(scope="session")
def torch():
    """PyTorch, for the tests that compare with it."""
    if os.environ.get("RETAPE_REQUIRE_TORCH") != "1" and not importlib.util.find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    return importlib.import_module("torch")
