"""These tests run on the mock that `make test` builds, or with RETAPE_REQUIRE_GPU=1 on a GPU."""

import ctypes
import os
from pathlib import Path

import pytest

import retape

MOCK = Path(retape.__file__).parents[2] / "tests" / "cuda_mock"
IS_REAL = os.environ.get("RETAPE_REQUIRE_GPU") == "1"
if not IS_REAL:
    os.environ["RETAPE_MODULE_PATH"] = str(MOCK)


@pytest.fixture(autouse=True)
def _gpu():
    if not IS_REAL and not MOCK.exists():
        pytest.skip("there is no mock of CUDA beside an installed package")
    yield
    retape.cuda.synchronize()
    retape.cuda.empty_cache()


class Counts(ctypes.Structure):
    _fields_ = [
        (name, ctypes.c_int64)
        for name in ("launches", "graphs", "waits", "allocations", "graph_nodes")
    ]


@pytest.fixture
def mock():
    """Calling it gives what the mock has been asked to do since the last call."""
    if IS_REAL:
        pytest.skip("only the mock can show this")
    counts = Counts.in_dll(ctypes.CDLL(MOCK / "libretape_cuda.so"), "cuda_mock_counts")

    def take():
        taken = {name: getattr(counts, name) for name, _ in Counts._fields_}
        ctypes.memset(ctypes.byref(counts), 0, ctypes.sizeof(counts))
        return taken

    return take
