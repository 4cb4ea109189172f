"""The NCCL plugin, on the mock's NCCL."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import retape

MOCK = Path(retape.__file__).parents[2] / "tests" / "cuda_mock"
ALL_REDUCE = """
import retape
retape.distributed.init_process_group()
retape.distributed.all_reduce(retape.ones(2, device="cuda"))
"""

pytestmark = [
    pytest.mark.usefixtures("mock"),
    pytest.mark.skipif(not (MOCK / "one_rank").exists(), reason="the bundle has a stage for it"),
]


def run(*command, plugins=MOCK / "with_nccl", **settings):
    env = {**os.environ, "RETAPE_MODULE_PATH": str(plugins), **settings}
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    return done.returncode, done.stdout + done.stderr


def on_two_ranks(plugins):
    if not (shutil.which("mpirun") and retape.distributed.is_available()):
        pytest.skip("MPI is not installed")
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2"]
    return run(*launcher, sys.executable, "-c", ALL_REDUCE, plugins=plugins)


def test_the_collectives_of_one_rank_keep_their_values():
    assert run(MOCK / "one_rank") == (0, "the values came through\n")


def test_an_exchange_that_never_ends_ends_the_process():
    status, output = run(MOCK / "one_rank", "stall")
    assert status == 1
    assert "has not ended in 0.5 s" in output


def test_a_failure_aborts_the_communicator_once():
    status, output = run(MOCK / "one_rank", CUDA_MOCK_LACKS="network")
    assert (status, output.count("is aborted")) == (1, 1)
    assert "NCCL failed: unhandled system error" in output


def test_ranks_that_share_a_gpu_are_told_to_choose():
    status, output = on_two_ranks(MOCK / "with_nccl")
    assert status != 0
    assert "ranks 0 and 1 use the same GPU" in output


def test_a_plugin_that_cannot_be_loaded_is_named(tmp_path):
    for name in ("libretape_cuda.so", "libretape_mpi.so"):
        (tmp_path / name).symlink_to(MOCK / name)
    (tmp_path / "libretape_nccl.so").touch()
    status, output = on_two_ranks(tmp_path)
    assert status == 0
    assert "through the host, which is slow: libretape_nccl.so can't be loaded" in output
