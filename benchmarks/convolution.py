"""Times each pass of convolution layers: our algorithms, and PyTorch in its better memory format.

    convolution.py [--match TEXT] [--contiguous]

Each figure is the best of several bursts, in microseconds. Our tensors are channels-last, as they
are inside a compiled step, unless --contiguous is given.
"""

import argparse
import math
import time
import timeit
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

import retape

ROUNDS = 3
BURST_SECONDS = 0.01


class Layer(NamedTuple):
    batch: int
    channels: int
    filters: int
    side: int
    taps: int = 3
    stride: int = 1
    groups: int = 1

    def __str__(self) -> str:
        return (
            f"{self.batch}x{self.channels}x{self.side}x{self.side} to {self.filters}, "
            f"{self.taps}x{self.taps}"
            + (f"/{self.stride}" if self.stride > 1 else "")
            + (" depthwise" if self.groups > 1 else "")
        )


LAYERS = [
    Layer(64, 1, 32, 28),
    Layer(32, 3, 32, 32),
    Layer(32, 8, 8, 32),
    Layer(32, 16, 16, 32),
    Layer(32, 32, 32, 32),
    Layer(64, 32, 64, 14),
    Layer(32, 64, 64, 16),
    Layer(8, 64, 64, 56),
    Layer(16, 128, 128, 16),
    Layer(8, 256, 256, 16),
    Layer(32, 128, 128, 8),
    Layer(16, 256, 256, 4),
    Layer(1, 64, 64, 16),
    Layer(32, 32, 32, 16, taps=5),
    Layer(32, 32, 64, 32, stride=2),
    Layer(32, 64, 128, 16, stride=2),
    Layer(32, 32, 64, 32, taps=1, stride=2),
    Layer(32, 64, 128, 16, taps=1),
    Layer(32, 96, 96, 16, groups=96),
]
ALGORITHMS: dict[str, dict[str, Any]] = {
    "gemm": {"algorithm": "gemm"},
    "F(2,r)": {"algorithm": "winograd", "tile": 2},
    "F(4,3)": {"algorithm": "winograd", "tile": 4},
    "auto": {},
}


def passes(lib: Any, layer: Layer, memory_format: Any, **options: Any) -> list[Callable[[], Any]]:
    """Forward, the input's gradient and the weight's."""

    def draw(*shape: int) -> Any:
        return lib.randn(*shape).contiguous(memory_format=memory_format)

    def convolve(x: Any, weight: Any) -> Any:
        steps = layer.stride, layer.taps // 2, 1, layer.groups
        return lib.nn.functional.conv2d(x, weight, None, *steps, **options)

    x = draw(layer.batch, layer.channels, layer.side, layer.side)
    weight = draw(layer.filters, layer.channels // layer.groups, layer.taps, layer.taps)
    weight = weight if lib is torch else weight.contiguous()
    x_leaf, weight_leaf = x.detach().requires_grad_(), weight.detach().requires_grad_()
    from_x, from_weight = convolve(x_leaf, weight), convolve(x, weight_leaf)
    grad = draw(*from_x.shape)
    return [
        lambda: convolve(x, weight),
        lambda: lib.autograd.grad(from_x, x_leaf, grad, retain_graph=True),
        lambda: lib.autograd.grad(from_weight, weight_leaf, grad, retain_graph=True),
    ]


def best_times(variants: dict[str, list[Callable[[], Any]]]) -> dict[str, list[float]]:
    """The variants take turns, so that a slow moment of the host meets them all."""
    time.sleep(0.05)  # lets the other library's threads stop spinning
    best = {name: [math.inf] * 3 for name in variants}
    for _ in range(ROUNDS):
        for name, calls in variants.items():
            for index, call in enumerate(calls):
                count = math.ceil(BURST_SECONDS / timeit.timeit(call, number=1))
                seconds = timeit.timeit(call, number=count) / count
                best[name][index] = min(best[name][index], seconds * 1e6)
    return best


def measure(layer: Layer, memory_format: Any) -> dict[str, list[float]]:
    ours = {}
    for name, options in ALGORITHMS.items():
        try:
            if layer.groups == 1 or "tile" not in options:
                ours[name] = passes(retape, layer, memory_format, **options)
        except retape.ValueError:
            continue  # Winograd doesn't apply.
    formats = torch.contiguous_format, torch.channels_last
    theirs = best_times({str(each): passes(torch, layer, each) for each in formats})
    return best_times(ours) | {"torch": min(theirs.values(), key=sum)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--match", default="", help="only the layers whose name holds this")
    parser.add_argument("--contiguous", action="store_true")
    args = parser.parse_args()
    memory_format = retape.contiguous_format if args.contiguous else retape.channels_last

    print(f"{'us':<38}{'':<8}{'forward':>9}{'input':>9}{'weight':>9}{'all':>9}{'to gemm':>9}")
    for layer in (layer for layer in LAYERS if args.match in str(layer)):
        times = measure(layer, memory_format)
        for name, each in times.items():
            label = str(layer) if name == "gemm" else ""
            cells = "".join(f"{figure:>9.0f}" for figure in (*each, sum(each)))
            print(f"{label:<38}{name:<8}{cells}{sum(times['gemm']) / sum(each):>8.2f}x", flush=True)


if __name__ == "__main__":
    main()
