"""The yardstick on a GPU, beside PyTorch's eager steps and its CUDA graphs; and large products.

gpu.py [WORKLOAD ...]
"""

import importlib.util
import statistics
import sys

from measure import Run, burst_length, runner, seconds_per_step, tensors, train_step, workload
from workloads import WORKLOADS

import retape

ROUNDS = 5


def as_graph(torch, step, batch):
    inputs = [tensor.clone() for tensor in batch]
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        for _ in range(3):
            step(*inputs)
        torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = step(*inputs)

    def replay(*batch):
        for target, source in zip(inputs, batch, strict=True):
            target.copy_(source)
        graph.replay()
        return loss

    return replay


def training(lib, name: str, replays: bool) -> Run:
    work = workload(lib, name)
    model = work.model.cuda()
    batches = tensors(lambda array: lib.from_numpy(array).cuda(), name)
    options = {} if lib is retape else {"fused": True, "capturable": replays}
    step = train_step(model, work.loss, lib.optim.Adam(model.parameters(), lr=1e-4, **options))
    if replays:
        step = retape.compile(step) if lib is retape else as_graph(lib, step, batches[0])
    return runner(step, batches)


def product(lib, dtype: str) -> Run:
    """PyTorch's product of large matrices is one call of cuBLAS."""
    a = lib.randn(4096, 4096, device="cuda").to(getattr(lib, dtype))
    return runner(lambda: (a @ a)[0, 0], [()])


def report(name: str, runs: list[Run]) -> None:
    lengths = [burst_length(run) for run in runs]
    rounds = [list(map(seconds_per_step, runs, lengths)) for _ in range(ROUNDS)]
    times = [statistics.median(each) * 1e6 for each in zip(*rounds, strict=True)]
    print(f"{name:<16}", *(f"{time:>15.1f}" for time in times), flush=True)


def main() -> None:
    libs = [retape]
    if importlib.util.find_spec("torch") and importlib.import_module("torch").cuda.is_available():
        libs.append(sys.modules["torch"])
        libs[1].backends.cudnn.allow_tf32 = False
    print(retape.cuda.get_device_name(), *(f"{lib.__name__} {lib.__version__}" for lib in libs))
    titles = [f"{lib.__name__} {way}" for lib in libs for way in ("eager", "graph")]
    print(f"{'us/step':<16}", *(f"{title:>15}" for title in titles))
    for name in sys.argv[1:] or WORKLOADS:
        report(name, [training(lib, name, replays) for lib in libs for replays in (False, True)])
    if len(sys.argv) == 1:
        print(f"{'us/4096^3':<16}", *(f"{lib.__name__:>15}" for lib in libs))
        for dtype in ("float32", "bfloat16"):
            report(dtype, [product(lib, dtype) for lib in libs])


if __name__ == "__main__":
    main()
