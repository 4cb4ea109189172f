"""A million steps of the yardstick's `tiny`, eager and compiled: memory and step time stay flat."""

import os
from pathlib import Path

from measure import on_retape, seconds_per_step

import retape

STRETCHES, STEPS = 10, 100_000


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def main() -> None:
    print("| mode | steps | µs a step | resident KiB | bytes in tensors |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for mode in ("eager", "compiled"):
        (run,) = on_retape("tiny", compiled=mode == "compiled")
        for stretch in range(1, STRETCHES + 1):
            microseconds = seconds_per_step(run, STEPS) * 1e6
            memory = f"{resident_bytes() >> 10:,} | {retape.memory_stats().live_bytes:,}"
            print(f"| {mode} | {stretch * STEPS:,} | {microseconds:.1f} | {memory} |", flush=True)


if __name__ == "__main__":
    main()
