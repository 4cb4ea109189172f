"""How much of its speed a training process keeps when a second one shares its two cores.

Threads that spin while they wait would leave each process far less than half.
"""

import argparse
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from threading import Barrier

from measure import on_retape

STEPS_PER_READING = 10


def steps_per_second(name: str, compiled: bool, seconds: float, ready: Barrier) -> float:
    [run] = on_retape(name, compiled)
    run(STEPS_PER_READING)
    ready.wait(timeout=60)
    steps, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        run(STEPS_PER_READING)
        steps += STEPS_PER_READING
    return steps / elapsed


def speeds(processes: int, name: str, compiled: bool, seconds: float) -> list[float]:
    """The speed of each of that many new processes, which all train at once."""
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(processes, context) as pool:
        task = (name, compiled, seconds, manager.Barrier(processes))
        futures = [pool.submit(steps_per_second, *task) for _ in range(processes)]
        return [future.result() for future in futures]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["policy", "mlp"])
    parser.add_argument("--seconds", type=float, default=1, help="for each measurement")
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])

    print(f"{'':<16}{'steps/s alone':>14}{'first keeps':>14}{'second keeps':>14}")
    for name in options.workloads:
        for mode, compiled in (("eager", False), ("compiled", True)):
            [alone] = speeds(1, name, compiled, options.seconds)
            first, second = speeds(2, name, compiled, options.seconds)
            print(f"{name:<7}{mode:<9}{alone:>14.0f}{first / alone:>14.0%}{second / alone:>14.0%}")


if __name__ == "__main__":
    main()
