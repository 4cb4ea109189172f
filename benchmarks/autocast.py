"""Times a step of the yardstick in float32 and under bfloat16 autocast, beside PyTorch's.

autocast.py [WORKLOAD]

Each figure is the median of its steps, in milliseconds. The two precisions take turns.
"""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from measure import train_step, workload
from workloads import batch

import retape

TURNS = 40


def step_of(lib: Any, name: str, wrap: Any, enabled: bool) -> Callable[[], Any]:
    work = workload(lib, name)
    loss = lib.autocast("cpu", lib.bfloat16, enabled)(work.loss)
    step = wrap(train_step(work.model, loss, lib.optim.Adam(work.model.parameters())))
    x, y = map(lib.tensor, batch(name))
    step(x, y)
    return lambda: step(x, y)


def milliseconds(step: Callable[[], Any]) -> float:
    step()  # The other precision has had the caches.
    start = time.perf_counter()
    step()
    return (time.perf_counter() - start) * 1e3


def main(name: str = "gpt") -> None:
    print(f"{name:<16}{'float32':>10}{'autocast':>10}{'gain':>8}")
    for label, lib, wrap in [
        ("retape-compile", retape, retape.compile),
        ("retape", retape, lambda step: step),
        ("torch", torch, lambda step: step),
    ]:
        steps = [step_of(lib, name, wrap, enabled) for enabled in (False, True)]
        turns = [[milliseconds(step) for step in steps] for _ in range(TURNS)]
        plain, mixed = map(statistics.median, zip(*turns, strict=True))
        print(f"{label:<16}{plain:>10.2f}{mixed:>10.2f}{plain / mixed:>7.2f}x", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
