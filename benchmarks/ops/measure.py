"""Times single ops on retape and on PyTorch, side by side in one process.

    measure.py [AREA ...] [--match TEXT]

An area is a file of this folder with a function `cases(lib, size)`. Each figure is the best of
several bursts, in microseconds a call. PyTorch keeps the better of one thread and all.
"""

import argparse
import importlib
import math
import os
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import torch

import retape

ROUNDS = 5  # They lie seconds apart, since a shared host has slow spells.
BURST_SECONDS = 0.004
CORES = len(os.sched_getaffinity(0))

Case = Callable[[], object]


def microseconds(case: Case) -> float:
    timer = timeit.Timer(case)
    timer.timeit(2)
    calls = math.ceil(BURST_SECONDS / (timer.timeit(2) / 2))
    return timer.timeit(calls) / calls * 1e6


def time_all(cases: dict[str, Case]) -> dict[str, float]:
    time.sleep(0.25)  # lets the other library's threads stop spinning
    return {name: microseconds(case) for name, case in cases.items()}


def compare(area: str, size: str, match: str) -> dict[str, tuple[float, float]]:
    def cases_of(lib: object) -> dict[str, Case]:
        cases = importlib.import_module(area).cases(lib, size)
        return {name: case for name, case in cases.items() if match in name}

    ours, theirs = [], []
    for _ in range(ROUNDS):
        ours.append(time_all(cases_of(retape)))
        for threads in {1, CORES} if size == "large" else {1}:
            torch.set_num_threads(threads)
            theirs.append(time_all(cases_of(torch)))

    def best(rounds: list[dict[str, float]], name: str) -> float:
        return min(times[name] for times in rounds)

    return {name: (best(ours, name), best(theirs, name)) for name in ours[0]}


def main() -> None:
    here = Path(__file__)
    areas = sorted(path.stem for path in here.parent.glob("*.py") if path != here)
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("areas", nargs="*", default=areas)
    parser.add_argument("--match", default="", help="only the cases whose name holds this")
    args = parser.parse_args()

    print(f"{'us/call':<44}{'retape':>10}{'torch':>10}{'lead':>8}")
    leads = {}
    for area in args.areas:
        for size in ("small", "large"):
            for name, (ours, theirs) in compare(area, size, args.match).items():
                label = f"{name}, {size}"
                leads[label] = theirs / ours
                print(f"{label:<44}{ours:>10.2f}{theirs:>10.2f}{leads[label]:>7.2f}x", flush=True)
    slower = [f"{label} ({lead:.2f}x)" for label, lead in leads.items() if lead < 1]
    print(f"\n{len(slower)} of {len(leads)} are slower than PyTorch:", *slower, sep="\n  ")


if __name__ == "__main__":
    main()
