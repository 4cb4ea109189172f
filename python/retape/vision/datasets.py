"""Data sets of labelled images. An example is a Pillow image and its class, after the transforms.

The files lie where torchvision puts them. Nothing is fetched without `download=True`.
"""

from __future__ import annotations

import os
import shutil
import tarfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from retape import _types, errors
from retape._C import Generator, Tensor, functions
from retape._C.data import read_idx
from retape._files.unpickler import Unpickler, reading
from retape.utils.data import Dataset
from retape.vision._download import fetch, new_file
from retape.vision.transforms.functional import to_pil_image

__all__ = [
    "CIFAR10",
    "CIFAR100",
    "MNIST",
    "FakeData",
    "FashionMNIST",
    "ImageFolder",
    "VisionDataset",
]

_Root = str | os.PathLike[str]
_Transform = Callable[[Any], Any] | None


class VisionDataset(Dataset[Any]):
    """The base of these data sets, which holds the folder and the transforms."""

    classes: Sequence[str]

    def __init__(
        self,
        root: _Root | None = None,
        *,
        transform: _Transform = None,
        target_transform: _Transform = None,
    ) -> None:
        self.root = os.path.expanduser(root or "")
        self.transform, self.target_transform = transform, target_transform

    @property
    def class_to_idx(self) -> dict[str, int]:
        """The label of each class, by its name."""
        return {name: index for index, name in enumerate(self.classes)}

    def _example(self, image: Any, target: int) -> tuple[Any, Any]:
        return (
            image if self.transform is None else self.transform(image),
            target if self.target_transform is None else self.target_transform(target),
        )


class _Published(VisionDataset):
    """One that is fetched whole, and held in memory as `data` and `targets`."""

    data: Any
    targets: Any

    def __init__(
        self,
        root: _Root,
        train: bool = True,
        transform: _Transform = None,
        target_transform: _Transform = None,
        download: bool = False,
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        self.train = train
        if download:
            self.download()
        try:
            self._read()
        except FileNotFoundError as error:
            raise errors.FileNotFoundError(
                f"{type(self).__name__}: it is not in {self.root!r}. Pass download=True. ({error})"
            ) from None

    def download(self) -> None:
        """Fetches the files that are missing, and checks them against their hashes."""
        raise NotImplementedError

    def _read(self) -> None:
        raise NotImplementedError

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        image = Image.fromarray(np.asarray(self.data[index]))
        return self._example(image, int(self.targets[index]))


class MNIST(_Published):
    """Handwritten digits, as greyscale images of 28 x 28. `data` and `targets` are tensors."""

    mirrors: Sequence[str] = ("https://ossci-datasets.s3.amazonaws.com/mnist/",)
    resources: Sequence[tuple[str, str]] = (
        ("train-images-idx3-ubyte.gz", "f68b3c2dcbeaaa9fbdd348bbdeb94873"),
        ("train-labels-idx1-ubyte.gz", "d53e105ee54ea40749a09fcbcd1e9432"),
        ("t10k-images-idx3-ubyte.gz", "9fb629c4189551a2d022fa330f9573f3"),
        ("t10k-labels-idx1-ubyte.gz", "ec29112dd5afa0611ce80d1b7f02629c"),
    )
    classes = (
        *("0 - zero", "1 - one", "2 - two", "3 - three", "4 - four"),
        *("5 - five", "6 - six", "7 - seven", "8 - eight", "9 - nine"),
    )

    @property
    def raw_folder(self) -> str:
        """The folder below `root` that holds the IDX files."""
        return os.path.join(self.root, type(self).__name__, "raw")

    def download(self) -> None:
        for name, md5 in self.resources:
            path = Path(self.raw_folder, name)
            if not path.with_suffix("").exists():
                fetch([mirror + name for mirror in self.mirrors], path, f"md5:{md5}")

    def _read_part(self, part: str) -> Tensor:
        unpacked = Path(self.raw_folder, f"{'train' if self.train else 't10k'}-{part}-ubyte")
        return read_idx(unpacked if unpacked.exists() else unpacked.with_suffix(".gz"))

    def _read(self) -> None:
        self.data = self._read_part("images-idx3")
        self.targets = self._read_part("labels-idx1").to(_types.int64)


class FashionMNIST(MNIST):
    """Articles of clothing, in the form of MNIST."""

    mirrors = ("http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",)
    resources = (
        ("train-images-idx3-ubyte.gz", "8d4fb7e6c68d591d4c3dfef9ec88bf0d"),
        ("train-labels-idx1-ubyte.gz", "25c81989df183df01b3e8a0aad5dffbe"),
        ("t10k-images-idx3-ubyte.gz", "bef4ecab320f06d8554ea6380940ec79"),
        ("t10k-labels-idx1-ubyte.gz", "bb300cfdad3c16e7a12a480ee83cd310"),
    )
    classes = (
        *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
        *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
    )


class CIFAR10(_Published):
    """Photographs of ten kinds of things. `data` is an array (count, 32, 32, 3)."""

    url = "https://www.cs.toronto.edu/~kriz/cifar-10-python.tar.gz"
    tgz_md5 = "c58f30108f718f92721af3b95e74349a"
    base_folder = "cifar-10-batches-py"
    _training_files: Sequence[str] = tuple(f"data_batch_{number}" for number in range(1, 6))
    _test_file, _names_file, _label = "test_batch", "batches.meta", "label"

    def download(self) -> None:
        names = (*self._training_files, self._test_file, self._names_file)
        members = {f"{self.base_folder}/{name}" for name in names}
        if all(Path(self.root, member).exists() for member in members):
            return
        archive = Path(self.root, self.url.rpartition("/")[2])
        fetch([self.url], archive, f"md5:{self.tgz_md5}")
        with tarfile.open(archive) as tar:
            for entry in tar:
                if entry.name in members and (contents := tar.extractfile(entry)):
                    with new_file(Path(self.root, entry.name)) as file:
                        shutil.copyfileobj(contents, file)

    def _unpickled(self, name: str) -> Any:
        path = Path(self.root, self.base_folder, name)
        with path.open("rb") as file, reading(str(path)):
            return Unpickler(file, encoding="latin1").load()

    def _read(self) -> None:
        names = self._training_files if self.train else [self._test_file]
        batches = [self._unpickled(name) for name in names]
        planes = np.concatenate([batch["data"] for batch in batches]).reshape(-1, 3, 32, 32)
        self.data = planes.transpose(0, 2, 3, 1)
        self.targets = [label for batch in batches for label in batch[f"{self._label}s"]]
        self.classes = self._unpickled(self._names_file)[f"{self._label}_names"]


class CIFAR100(CIFAR10):
    """Photographs of a hundred kinds of things, in the form of CIFAR10."""

    url = "https://www.cs.toronto.edu/~kriz/cifar-100-python.tar.gz"
    tgz_md5 = "eb9058c3a382ffc7106e4002c42a8d85"
    base_folder = "cifar-100-python"
    _training_files = ("train",)
    _test_file, _names_file, _label = "test", "meta", "fine_label"


def _open_in_colour(path: str) -> Image.Image:
    with Image.open(path) as image:
        return image.convert("RGB")


def _has_image_suffix(path: str) -> bool:
    suffixes = ".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp"
    return path.lower().endswith(suffixes)


class ImageFolder(VisionDataset):
    """The images below `root`, which has a folder for each class. Both are in sorted order."""

    def __init__(
        self,
        root: _Root,
        transform: _Transform = None,
        target_transform: _Transform = None,
        loader: Callable[[str], Any] = _open_in_colour,
        is_valid_file: Callable[[str], bool] | None = None,
        allow_empty: bool = False,
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        self.loader = loader
        self.classes = sorted(entry.name for entry in os.scandir(self.root) if entry.is_dir())
        if not self.classes:
            raise errors.FileNotFoundError(f"ImageFolder: {self.root!r} has no folder of a class")
        self.samples: list[tuple[str, int]] = []
        for label, name in enumerate(self.classes):
            folders = sorted(os.walk(os.path.join(self.root, name), followlinks=True))
            paths = [os.path.join(at, file) for at, _, files in folders for file in sorted(files)]
            images = list(filter(is_valid_file or _has_image_suffix, paths))
            if not images and not allow_empty:
                raise errors.FileNotFoundError(f"ImageFolder: the class {name!r} has no image")
            self.samples += [(path, label) for path in images]
        self.imgs, self.targets = self.samples, [label for _, label in self.samples]

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        path, label = self.samples[index]
        return self._example(self.loader(path), label)


class FakeData(VisionDataset):
    """Random images with random classes, for trying a program out. Each index is reproducible."""

    def __init__(
        self,
        size: int = 1000,
        image_size: tuple[int, int, int] = (3, 224, 224),
        num_classes: int = 10,
        transform: _Transform = None,
        target_transform: _Transform = None,
        random_offset: int = 0,
    ) -> None:
        super().__init__(transform=transform, target_transform=target_transform)
        self.size, self.image_size = size, image_size
        self.num_classes, self.random_offset = num_classes, random_offset

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        if index >= self.size:
            raise IndexError(f"FakeData: index {index} with {self.size} examples")
        generator = Generator().manual_seed(index + self.random_offset)
        image = to_pil_image(functions.rand(self.image_size, generator=generator))
        return self._example(
            image, int(functions.randint(self.num_classes, (), generator=generator))
        )
