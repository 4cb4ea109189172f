"""Prints the table of docs/performance.md from several runs of `measure.py --json`, and the targets
that are missed. It also draws the README's chart.

    report.py RUN.json ... [--peak GFLOPS] [--chart docs/speed.svg]

`--peak` is the FMA peak of all cores together, which `gemm` prints.
"""

import argparse
import json
import math
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

import matplotlib.pyplot as plt

Times = dict[str, float]  # For each engine, µs a step.
PEERS = {"torch": "PyTorch", "torch-compile": "`torch.compile`", "jax": "JAX"}


@dataclass
class Aims:
    eager: float
    compiled: float
    goal: float
    mflop: float


def read_aims() -> dict[str, Aims]:
    """The table of targets in the README beside this file."""
    section = (Path(__file__).parent / "README.md").read_text().partition("### Targets")[2]
    rows = [line.split("|")[1:-1] for line in section.splitlines() if line.startswith("|")][2:]
    return {
        name.strip(): Aims(*(float(cell.split()[-1].replace(",", "")) for cell in cells))
        for name, *cells in rows
    }


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def head(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def leads(times: list[Times], ours: str, peer: str) -> list[float]:
    """One for each run in which the peer took part."""
    return [each[peer] / each[ours] for each in times if peer in each]


def over_best_peer(times: list[Times]) -> list[float]:
    return min(filter(None, (leads(times, "retape-compile", peer) for peer in PEERS)), key=median)


def print_table(runs: dict[str, list[Times]]) -> None:
    def cell(ratios: list[float]) -> str:
        return f"{median(ratios):.1f}" if ratios else ""

    head("model", "µs", *PEERS.values(), "the best of them", "eager, over PyTorch")
    for name, times in runs.items():
        time, best = median(each["retape-compile"] for each in times), over_best_peer(times)
        spread = f" ({min(best):.2f} to {max(best):.2f})" if len(best) > 1 else ""
        row(
            name,
            f"{time:,.{int(time < 100)}f}",
            *(cell(leads(times, "retape-compile", peer)) for peer in PEERS),
            f"{median(best):.2f}{spread}",
            cell(leads(times, "retape", "torch")),
        )

    def mean(ours: str, peer: str) -> str:
        found = filter(None, (leads(times, ours, peer) for times in runs.values()))
        medians = list(map(median, found))
        return f"{geometric_mean(medians):.1f}" if medians else ""

    best_mean = geometric_mean(median(over_best_peer(times)) for times in runs.values())
    means = (mean("retape-compile", peer) for peer in PEERS)
    row("geometric mean", "", *means, f"{best_mean:.2f}", mean("retape", "torch"))


def print_misses(runs: dict[str, list[Times]], aims: dict[str, Aims], peak: float | None) -> None:
    head("missed", "lead", "target", "share of peak")
    for name, times in runs.items():
        aim = aims[name]
        for gear, engine, found, target in [
            ("eager", "retape", leads(times, "retape", "torch"), aim.eager),
            ("compiled", "retape-compile", over_best_peer(times), aim.compiled),
        ]:
            if median(found) < target:
                gflops = aim.mflop * 1000 / median(each[engine] for each in times)
                share = f"{gflops / peak:.0%}" if peak else ""
                row(f"{name}, {gear}", f"{median(found):.2f}", f"{target:g}", share)


def draw(runs: dict[str, list[Times]], path: str) -> None:
    """A panel for each model, since the leads differ too much to share an axis."""
    bars = {
        "retape-compile": ("retape, compiled", "#1f5fa8"),
        "retape": ("retape, eager", "#7fb0e0"),
        "torch": ("PyTorch", "#8c8c8c"),
        "torch-compile": ("torch.compile", "#a8a8a8"),
        "jax": ("JAX", "#c4c4c4"),
    }
    labels, colours = zip(*bars.values(), strict=True)
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "retape", "font.size": 9})
    rows = math.ceil(len(runs) / 4)
    figure, panels = plt.subplots(
        rows, 4, figsize=(9, 1.7 * rows), sharey=True, layout="constrained"
    )
    for panel in panels.flat[len(runs) :]:
        panel.set_visible(False)
    for panel, (name, times) in zip(panels.flat, runs.items(), strict=False):
        speeds = [
            median([each["torch"] / each[engine] for each in times if engine in each] or [0])
            for engine in bars
        ]
        texts = [f"{speed:.1f}" if speed else "can't run it" for speed in speeds]
        panel.bar_label(panel.barh(labels, speeds, color=colours), texts, padding=2)
        panel.set(xlim=(0, 1.25 * max(speeds)), ylim=(len(bars) - 0.5, -0.5), xticks=[])
        panel.set_title(name, loc="left", fontweight="bold")
        panel.spines[["top", "right", "bottom"]].set_visible(False)
        panel.tick_params(left=False)
    figure.suptitle("Training steps a second, relative to eager PyTorch")
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--peak", type=float)
    parser.add_argument("--chart")
    options = parser.parse_args()

    runs: dict[str, list[Times]] = {}
    for path in options.runs:
        for name, times in json.loads(path.read_text()).items():
            runs.setdefault(name, []).append(times)
    print_table(runs)
    print_misses(runs, read_aims(), options.peak)
    if options.chart:
        draw(runs, options.chart)


if __name__ == "__main__":
    main()
