"""Samples a second of the yardstick's `gpt` on one rank and on two, of one thread each.

Two ranks take turns between three ways: rank 0 alone, both without any exchange, which is all that
the machine allows, and both under DistributedDataParallel. With TORCH_PYTHON set, PyTorch's on Gloo
follows.
"""

import importlib
import os
import statistics
import subprocess
import sys
import tempfile
import time

from measure import PEER_ENVIRONMENT, runner, seconds_per_step, tensors, train_step, workload

ROUNDS, STEPS = 15, 5


def serve(engine: str, rendezvous: str) -> None:
    lib = importlib.import_module(engine.partition("-")[0])
    dist = importlib.import_module(f"{lib.__name__}.distributed")
    rank = int(os.environ["OMPI_COMM_WORLD_RANK"])
    lib.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{rendezvous}", rank=rank, world_size=2)
    batches = tensors(lib.from_numpy, "gpt")

    def make(wrap):
        work = workload(lib, "gpt")
        model = wrap(work.model)
        fused = {"fused": True} if engine == "torch" else {}
        step = train_step(model, work.loss, lib.optim.Adam(model.parameters(), lr=1e-4, **fused))
        run = runner(lib.compile(step) if engine == "retape-compile" else step, batches)
        run(3)
        return run, sum(parameter.numel() for parameter in model.parameters())

    (apart, size), (together, _) = make(lambda m: m), make(lib.nn.parallel.DistributedDataParallel)
    gradients = lib.zeros(size)

    def exchange(steps: int) -> None:
        for _ in range(steps):
            dist.all_reduce(gradients)

    def slowest(run) -> float:
        dist.barrier()
        seconds = lib.tensor(seconds_per_step(run, STEPS))
        dist.all_reduce(seconds, dist.ReduceOp.MAX)
        return seconds.item()

    ways = [apart if rank == 0 else lambda _: time.sleep(0.1), apart, together, exchange]
    rounds = [[slowest(run) for run in ways] for _ in range(ROUNDS)]
    if rank == 0:
        alone, _, _, exchanging = (statistics.median(times) for times in zip(*rounds, strict=True))
        gains = [statistics.median(2 * times[0] / times[way] for times in rounds) for way in (1, 2)]
        print(
            f"{engine:<16}{len(batches[0][0]) / alone:>16.0f}{gains[0]:>15.2f}x{gains[1]:>15.2f}x"
            f"{exchanging * 1e3:>10.2f} ms for {4 * size / 1e6:.1f} MB"
        )
    dist.destroy_process_group()


def main() -> None:
    if len(sys.argv) > 1:
        return serve(*sys.argv[1:])
    print(f"{'':<16}{'samples/s alone':>16}{'two, apart':>16}{'two, together':>16}  all_reduce")
    engines = dict.fromkeys(["retape", "retape-compile"], sys.executable)
    if "TORCH_PYTHON" in os.environ:
        engines["torch"] = os.environ["TORCH_PYTHON"]
    for engine, python in engines.items():
        with tempfile.TemporaryDirectory() as folder:
            launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2"]
            command = [*launcher, "--bind-to", "hwthread", python, __file__, engine, f"{folder}/x"]
            sys.stdout.flush()
            subprocess.run(command, check=True, env=PEER_ENVIRONMENT if engine == "torch" else None)
    return None


if __name__ == "__main__":
    main()
