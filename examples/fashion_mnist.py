"""Trains a perceptron or a convolutional network on Fashion-MNIST, or on any other folder of IDX
files with the same names."""

import argparse
import sys
import time
from collections.abc import Callable
from pathlib import Path

import retape
import retape.nn.functional as F
from retape import Tensor, nn

DEFAULT_FOLDER = Path("/usr/share/datasets/fashion-mnist")
BATCH_SIZE = 128
LEARNING_RATE = 2e-3


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=DEFAULT_FOLDER)
    parser.add_argument("--model", choices=["mlp", "cnn"], default="mlp")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--eager", action="store_true", help="don't compile the step")
    options = parser.parse_args()
    if options.epochs < 1:
        parser.error(f"--epochs must be at least 1, not {options.epochs}")
    return options


def read(folder: Path, name: str) -> Tensor:
    for path in (folder / name, folder / f"{name}.gz"):
        if path.exists():
            return retape.data.read_idx(path)
    raise FileNotFoundError(
        f"{folder} has no {name} or {name}.gz. "
        "Install dataset-fashion-mnist, or name the folder with the data."
    )


def load(folder: Path, split: str) -> tuple[Tensor, Tensor]:
    """Images of shape (count, 1, 28, 28), from 0 to 1, and their labels."""
    images = read(folder, f"{split}-images-idx3-ubyte")
    labels = read(folder, f"{split}-labels-idx1-ubyte")
    return images.reshape(len(labels), 1, 28, 28) / 255, labels.long()


def make_model(name: str) -> nn.Module:
    if name == "mlp":
        return nn.Sequential(
            nn.Flatten(), nn.Linear(784, 256), nn.ReLU(),
            nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10),
        )  # fmt: skip
    return nn.Sequential(
        nn.Conv2d(1, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(32, 64, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(), nn.Linear(64 * 7 * 7, 128), nn.ReLU(), nn.Linear(128, 10),
    )  # fmt: skip


def train_epoch(step: Callable[[Tensor, Tensor], Tensor], images: Tensor, labels: Tensor) -> float:
    """One pass over the data in random order. Returns the mean loss."""
    order = retape.randperm(len(labels))
    total = 0.0
    for start in range(0, len(order), BATCH_SIZE):
        batch = order[start : start + BATCH_SIZE]
        loss = step(images.index_select(0, batch), labels.index_select(0, batch))
        total += loss.item() * len(batch)
    return total / len(order)


@retape.no_grad()
def accuracy(model: nn.Module, images: Tensor, labels: Tensor) -> float:
    guesses = retape.cat([model(batch).argmax(1) for batch in images.split(BATCH_SIZE)])
    return (guesses == labels).float().mean().item()


def main() -> None:
    options = parse_options()
    try:
        images, labels = load(options.folder, "train")
        test_images, test_labels = load(options.folder, "t10k")
    except (OSError, RuntimeError) as error:
        sys.exit(str(error))

    retape.manual_seed(options.seed)
    model = make_model(options.model)
    optimizer = retape.optim.Adam(model.parameters(), lr=LEARNING_RATE)

    def step(x: Tensor, y: Tensor) -> Tensor:
        optimizer.zero_grad()
        loss = F.cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
        return loss

    compiled_step = retape.compile(step)

    start = time.perf_counter()
    for epoch in range(options.epochs):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - epoch / options.epochs)
        loss = train_epoch(step if options.eager else compiled_step, images, labels)
        print(f"epoch {epoch + 1}/{options.epochs}  loss {loss:.4f}", flush=True)
    seconds = time.perf_counter() - start

    speed = options.epochs * len(labels) / seconds
    print(f"test accuracy {accuracy(model, test_images, test_labels):.2%}")
    print(f"trained in {seconds:.2f} s, at {speed:.0f} images a second")


if __name__ == "__main__":
    main()
