"""The yardstick in other sizes, in float64, on one thread and on AVX2, beside eager PyTorch.

    generality.py [WORKLOAD ...] [--cases CASE ...]

A cell says how many times as fast as PyTorch the step is, eagerly / compiled. A step that does not
learn as PyTorch's does is an error. TORCH_PYTHON names an interpreter that has PyTorch.
"""

import argparse
import math
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, field

from measure import PEER_ENVIRONMENT, Run, on_retape, on_torch, seconds_per_step
from workloads import USUAL, WORKLOADS, Form

ENGINES = ["torch", "retape", "retape-compile"]
BURST_SECONDS = 0.05


@dataclass
class Case:
    form: Form = USUAL
    cores: int | None = None
    environment: dict[str, str] = field(default_factory=dict)


AVX2 = {
    "RETAPE_SIMD": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}
CASES = {
    **{f"width={width}": Case(Form(width=width)) for width in (50, 100)},
    **{f"batch={batch}": Case(Form(batch=batch)) for batch in (1, 7, 100)},
    "30x30": Case(Form(image=30)),
    "float64": Case(Form(dtype="float64")),
    "thread": Case(cores=1),
    "avx2": Case(environment=AVX2),
}


def burst(run: Run) -> float:
    return seconds_per_step(run, math.ceil(BURST_SECONDS / seconds_per_step(run, 1)))


def serve(engine: str, case: Case) -> None:
    """Answers a name with how far its loss fell in a pass, and an empty line with a timing."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: case.cores])
    make = on_torch if engine == "torch" else on_retape
    for line in sys.stdin:
        if name := line.strip():
            variants = make(name, engine.endswith("compile"), case.form)
            print(variants[0](1) - variants[0](8), flush=True)
            run = min(variants, key=lambda run: min(burst(run), burst(run)) if variants[1:] else 0)
        else:
            print(burst(run), flush=True)


def start(engine: str, label: str) -> subprocess.Popen[str]:
    is_peer = engine == "torch"
    python = os.environ.get("TORCH_PYTHON", sys.executable) if is_peer else sys.executable
    return subprocess.Popen(
        [python, __file__, "--serve", engine, "--cases", label],
        env=(PEER_ENVIRONMENT if is_peer else dict(os.environ)) | CASES[label].environment,
        text=True,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )


def ask(worker: subprocess.Popen[str], line: str = "") -> float:
    print(line, file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def leads(workers: list[subprocess.Popen[str]], name: str, rounds: int) -> str:
    expected, *falls = (ask(worker, name) for worker in workers)
    if not all(math.isclose(fall, expected, rel_tol=0.05) for fall in falls):
        sys.exit(f"{name}: the loss fell by {falls}, not {expected}")
    ratios = []
    for _ in range(rounds):
        peer = ask(workers[0])
        time.sleep(0.2)  # Lets its threads stop spinning.
        ratios.append([peer / ask(worker) for worker in workers[1:]])
    return " / ".join(f"{statistics.median(each):.2f}" for each in zip(*ratios, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--cases", nargs="+", default=list(CASES), choices=CASES)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        serve(options.serve, CASES[options.cases[0]])
        return

    print(" " * 10, *(f"{name:>15}" for name in options.workloads))
    for label in options.cases:
        workers = [start(engine, label) for engine in ENGINES]
        print(f"{label:<10}", end="")
        for name in options.workloads:
            applies = name in ("cnn", "resnet") or not CASES[label].form.image
            print(f"{leads(workers, name, options.rounds) if applies else '':>16}", end="")
        print(flush=True)
        for worker in workers:
            worker.communicate()


if __name__ == "__main__":
    main()
