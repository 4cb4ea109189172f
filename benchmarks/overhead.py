"""Sets the cost of small ops in PyTorch beside that in retape from C++, both with the tape.

Run it with an interpreter that has PyTorch: overhead.py build/benchmarks/overhead
"""

import argparse
import statistics
import subprocess
import timeit

import torch

ROUNDS = 3
CALLS = 2_000

# The ops of overhead.cpp. As statements, they run in timeit's loop with no call around them.
STATEMENTS = {
    "add": "a + b",
    "add broadcast": "a + bias",
    "multiply": "a * b",
    "scale": "a * 0.5",
    "relu": "a.relu()",
    "tanh": "a.tanh()",
    "sum": "a.sum()",
    "softmax": "a.softmax(1)",
    "transpose": "a.t()",
    "matmul": "a.matmul(weight)",
    "linear": "linear(a, weight, bias)",
    "with backward": "(a * b).tanh().sum().backward()",
}
SHAPES = {"a": (4, 8), "b": (4, 8), "weight": (8, 8), "bias": (8,)}


def time_retape(program: str) -> dict[str, float]:
    rows = subprocess.check_output([program], text=True).splitlines()
    return {name: float(figure) for name, figure in (row.rsplit(maxsplit=1) for row in rows)}


def time_torch() -> dict[str, float]:
    tensors = {name: torch.randn(shape, requires_grad=True) for name, shape in SHAPES.items()}
    scope = {**tensors, "linear": torch.nn.functional.linear}
    return {
        name: 1e9 * statistics.median(timeit.repeat(statement, globals=scope, number=CALLS)) / CALLS
        for name, statement in STATEMENTS.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="overhead.cpp, built")
    program = parser.parse_args().program
    torch.set_num_threads(1)  # The faster setting for such sizes.

    rounds = [(time_retape(program), time_torch()) for _ in range(ROUNDS)]
    print(f"{'ns':<16}{'retape':>8}{'torch':>8}{'share':>8}")
    for name in STATEMENTS:
        ours = statistics.median(times[name] for times, _ in rounds)
        theirs = statistics.median(times[name] for _, times in rounds)
        print(f"{name:<16}{ours:>8.0f}{theirs:>8.0f}{ours / theirs:>8.0%}")


if __name__ == "__main__":
    main()
