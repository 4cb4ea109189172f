import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import retape

HERE = Path(__file__).parent
# As root in a container, and with more ranks than cores.
LAUNCHER = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]


@pytest.fixture
def mpirun():
    """Runs a function of `ranks.py`, or a program, on several ranks. A hang fails the test."""
    if not (shutil.which("mpirun") and retape.distributed.is_available()):
        assert os.environ.get("RETAPE_REQUIRE_MPI") != "1"
        pytest.skip("MPI is not installed")

    def run(ranks, *arguments, fails=False, program=(sys.executable, HERE / "ranks.py")):
        command = [*LAUNCHER, "-n", ranks, *program, *arguments]
        done = subprocess.run(
            list(map(str, command)), capture_output=True, text=True, timeout=60, check=False
        )
        assert (done.returncode != 0) == fails, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run
