"""Transforms that do the same each time. `functional` describes most."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from retape.nn import Module
from retape.vision.transforms import functional as F
from retape.vision.transforms.functional import InterpolationMode, _Fill, _Mode, _Size

__all__ = [
    "CenterCrop",
    "Compose",
    "Grayscale",
    "Lambda",
    "Normalize",
    "PILToTensor",
    "Pad",
    "Resize",
    "ToPILImage",
    "ToTensor",
]


@dataclass(eq=False)
class Compose(Module):
    """Applies each of the transforms in turn."""

    transforms: Sequence[Callable[[Any], Any]]

    def forward(self, img: Any) -> Any:
        for step in self.transforms:
            img = step(img)
        return img


@dataclass(eq=False)
class Lambda(Module):
    """A function as a transform."""

    lambd: Callable[[Any], Any]

    def forward(self, img: Any) -> Any:
        return self.lambd(img)


@dataclass(eq=False)
class ToTensor(Module):
    """Converts a uint8 image to a float tensor (channels, height, width), from 0 to 1."""

    def forward(self, pic: Any) -> Any:
        return F.to_tensor(pic)


@dataclass(eq=False)
class PILToTensor(Module):
    """Converts a Pillow image to a tensor (channels, height, width), without scaling."""

    def forward(self, pic: Any) -> Any:
        return F.pil_to_tensor(pic)


@dataclass(eq=False)
class ToPILImage(Module):
    """Converts a tensor (channels, height, width) to a Pillow image: the reverse of `ToTensor`."""

    mode: str | None = None

    def forward(self, pic: Any) -> Any:
        return F.to_pil_image(pic, self.mode)


@dataclass(eq=False)
class Normalize(Module):
    """Computes `(tensor - mean) / std`, with a mean and a deviation for each channel."""

    mean: _Fill
    std: _Fill
    inplace: bool = False

    def forward(self, tensor: Any) -> Any:
        return F.normalize(tensor, self.mean, self.std, self.inplace)


@dataclass(eq=False)
class Resize(Module):
    """Resizes an image to (height, width), or so that its shorter side has the given length."""

    size: _Size
    interpolation: _Mode = InterpolationMode.BILINEAR
    max_size: int | None = None
    antialias: bool | None = True

    def forward(self, img: Any) -> Any:
        return F.resize(img, self.size, self.interpolation, self.max_size, self.antialias)


@dataclass(eq=False)
class CenterCrop(Module):
    """Crops the middle of an image, to a square or to (height, width)."""

    size: _Size

    def forward(self, img: Any) -> Any:
        return F.center_crop(img, self.size)


@dataclass(eq=False)
class Pad(Module):
    """Adds margins: one for all sides, (horizontal, vertical), or (left, top, right, bottom)."""

    padding: _Size
    fill: _Fill = 0
    padding_mode: str = "constant"

    def forward(self, img: Any) -> Any:
        return F.pad(img, self.padding, self.fill, self.padding_mode)


@dataclass(eq=False)
class Grayscale(Module):
    """Converts an image to its brightness, in one channel or in three equal channels."""

    num_output_channels: int = 1

    def forward(self, img: Any) -> Any:
        return F.rgb_to_grayscale(img, self.num_output_channels)
