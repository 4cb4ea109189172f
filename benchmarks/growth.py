"""How a training step's time and memory grow with ten times the batch, depth or sequence.

    growth.py [WORKLOAD ...]

A cell has the factor for the eager step / for the compiled one. Memory is the peak of tensors.
"""

import gc
import statistics
import sys

from generality import burst
from measure import Run, on_retape
from workloads import USUAL, WORKLOADS, Form, batch

import retape

ROUNDS = 3


def larger_forms(name: str) -> dict[str, Form]:
    forms = {"batch": Form(batch=10 * len(batch(name)[0]))}
    if name != "cnn":
        forms["depth"] = Form(depth=10)
    if name in ("gpt", "lstm"):
        forms["sequence"] = Form(length=10 * USUAL.length)
    return forms


def warmed(name: str, compiled: bool, form: Form) -> tuple[Run, int]:
    """A step that has run, and the most bytes that it took."""
    gc.collect()
    retape.reset_peak_memory_stats()
    before = retape.memory_stats().live_bytes
    [run] = on_retape(name, compiled, form)
    run(3)
    return run, retape.memory_stats().peak_bytes - before


def growth(name: str, compiled: bool, form: Form) -> tuple[float, float]:
    small, small_bytes = warmed(name, compiled, USUAL)
    large, large_bytes = warmed(name, compiled, form)
    times = [burst(large) / burst(small) for _ in range(ROUNDS)]
    return statistics.median(times), large_bytes / small_bytes


def main() -> None:
    print(f"{'':<18}{'time':>14}{'memory':>14}")
    for name in sys.argv[1:] or WORKLOADS:
        for label, form in larger_forms(name).items():
            factors = zip(growth(name, False, form), growth(name, True, form), strict=True)
            cells = (f"{eager:.1f} / {compiled:.1f}" for eager, compiled in factors)
            print(f"{name:<8}{label:<10}" + "".join(f"{cell:>14}" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
