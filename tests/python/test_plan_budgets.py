"""Speed, guarded without a clock: no plan of the yardstick may outgrow its budget."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

# On two threads with AVX2: kernels, kernels outside loops, and bytes of arena. When a change gains,
# lower the budget to what benchmarks/plan_sizes.py prints.
BUDGETS = {
    "tiny": (16, 16, 12_416),
    "policy": (23, 9, 248_640),
    "mlp": (25, 25, 327_680),
    "cnn": (54, 31, 9_658_240),
    "resnet": (216, 155, 45_227_392),
    "gpt": (207, 105, 26_649_600),
    "lstm": (33, 33, 12_173_312),
    "pinn": (117, 17, 1_093_440),
    "llama": (233, 12, 9_911_360),
    "attention": (89, 18, 8_027_904),
    "unet": (398, 121, 9_547_520),
    "mobilenet": (203, 108, 23_311_040),
    "dcgan": (67, 52, 4_198_912),
    "tcn": (207, 85, 3_170_880),
    "vae": (29, 22, 926_016),
    "gnn": (94, 29, 5_373_952),
    "recsys": (36, 13, 773_440),
    "grucell": (865, 11, 2_523_072),
    "ode": (1188, 12, 1_459_904),
    "ppo": (70, 23, 176_000),
    "ensemble": (17, 3, 198_848),
    "lmhead": (29, 17, 9_311_424),
    "siren": (44, 9, 1_240_384),
}


@pytest.fixture(scope="module")
def plans():
    """The row of each step. The kernels' costs go by the SIMD target, and so do the loops."""
    script = Path(__file__).parents[2] / "benchmarks" / "plan_sizes.py"
    settings = {"RETAPE_SIMD": "avx2", "RETAPE_GEMM": "auto"}
    run = subprocess.run(
        [sys.executable, script], env=os.environ | settings, capture_output=True, text=True
    )
    if "is not a SIMD target of this processor" in run.stderr:
        pytest.skip("the budgets are for AVX2")
    assert run.returncode == 0, run.stderr
    return {name: cells for name, *cells in map(str.split, run.stdout.splitlines()[1:])}


def test_each_step_has_a_budget(plans):
    assert plans.keys() == BUDGETS.keys()


@pytest.mark.parametrize("name", BUDGETS)
def test_a_step_is_replayed_within_its_budget(plans, name):
    gear, kernels, outside_loops, _, arena = plans[name]
    most_kernels, most_outside_loops, largest_arena = BUDGETS[name]
    assert gear == "replayed"
    assert int(kernels) <= most_kernels
    assert int(outside_loops) <= most_outside_loops
    assert int(arena) <= largest_arena
