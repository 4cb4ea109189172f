"""Transforms that draw anew for each image."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from retape import errors
from retape._C import functions
from retape.nn import Module
from retape.vision.transforms import functional as F
from retape.vision.transforms.functional import InterpolationMode, _Fill, _Mode, _pair, _Size

__all__ = [
    "ColorJitter",
    "RandomApply",
    "RandomCrop",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomVerticalFlip",
]

#: The least and the most, or how far to go either way from no change.
_Range = float | Sequence[float]
_CROP_ATTEMPTS = 10


def _uniform(low: float = 0, high: float = 1) -> float:
    return float(functions.empty(1).uniform_(low, high))


def _corner(img: Any, height: int, width: int) -> tuple[int, int]:
    """A random place for a part of that size."""
    whole_width, whole_height = F.get_image_size(img)
    top, left = (
        int(functions.randint(0, room + 1, (1,)))
        for room in (whole_height - height, whole_width - width)
    )
    return top, left


@dataclass(eq=False)
class RandomApply(Module):
    """Applies all of the transforms with probability `p`, and otherwise none."""

    transforms: Sequence[Callable[[Any], Any]]
    p: float = 0.5

    def forward(self, img: Any) -> Any:
        for step in self.transforms if _uniform() < self.p else ():
            img = step(img)
        return img


@dataclass(eq=False)
class RandomHorizontalFlip(Module):
    """Mirrors an image from left to right, with probability `p`."""

    p: float = 0.5

    def forward(self, img: Any) -> Any:
        return F.hflip(img) if _uniform() < self.p else img


@dataclass(eq=False)
class RandomVerticalFlip(Module):
    """Mirrors an image from top to bottom, with probability `p`."""

    p: float = 0.5

    def forward(self, img: Any) -> Any:
        return F.vflip(img) if _uniform() < self.p else img


@dataclass(eq=False)
class RandomCrop(Module):
    """Crops a part of that size at a random place, after `padding` as `Pad` does it."""

    size: _Size
    padding: _Size | None = None
    pad_if_needed: bool = False
    fill: _Fill = 0
    padding_mode: str = "constant"

    def forward(self, img: Any) -> Any:
        if self.padding is not None:
            img = F.pad(img, self.padding, self.fill, self.padding_mode)
        (height, width), (whole_width, whole_height) = _pair(self.size), F.get_image_size(img)
        lacking = max(width - whole_width, 0), max(height - whole_height, 0)
        if any(lacking):
            if not self.pad_if_needed:
                raise errors.ShapeError(
                    f"RandomCrop: {(height, width)} is larger than the image, which is "
                    f"{(whole_height, whole_width)}. Pass pad_if_needed=True."
                )
            img = F.pad(img, lacking, self.fill, self.padding_mode)
        return F.crop(img, *_corner(img, height, width), height, width)


@dataclass(eq=False)
class RandomResizedCrop(Module):
    """Crops a random part, and resizes it to `size`.

    The part's share of the area is within `scale`, and its aspect ratio within `ratio`.
    """

    size: _Size
    scale: Sequence[float] = (0.08, 1.0)
    ratio: Sequence[float] = (3 / 4, 4 / 3)
    interpolation: _Mode = InterpolationMode.BILINEAR
    antialias: bool | None = True

    @staticmethod
    def get_params(
        img: Any, scale: Sequence[float], ratio: Sequence[float]
    ) -> tuple[int, int, int, int]:
        """The top, left, height and width of a random part, or of a central part if none fits."""
        whole_width, whole_height = F.get_image_size(img)
        for _ in range(_CROP_ATTEMPTS):
            area = whole_width * whole_height * _uniform(*scale)
            aspect = math.exp(_uniform(*map(math.log, ratio)))
            width, height = round(math.sqrt(area * aspect)), round(math.sqrt(area / aspect))
            if 0 < width <= whole_width and 0 < height <= whole_height:
                return *_corner(img, height, width), height, width
        height = min(whole_height, round(whole_width / min(ratio)))
        width = min(whole_width, round(whole_height * max(ratio)))
        return (whole_height - height) // 2, (whole_width - width) // 2, height, width

    def forward(self, img: Any) -> Any:
        part = self.get_params(img, self.scale, self.ratio)
        return F.resized_crop(img, *part, _pair(self.size), self.interpolation, self.antialias)


@dataclass(eq=False)
class RandomRotation(Module):
    """Turns a Pillow image by up to `degrees` either way, or by an angle within that pair."""

    degrees: _Range
    interpolation: _Mode = InterpolationMode.NEAREST
    expand: bool = False
    center: tuple[float, float] | None = None
    fill: _Fill = 0

    def forward(self, img: Any) -> Any:
        span = self.degrees
        angle = _uniform(*span) if isinstance(span, Sequence) else _uniform(-span, span)
        return F.rotate(img, angle, self.interpolation, self.expand, self.center, self.fill)


@dataclass(eq=False)
class ColorJitter(Module):
    """Changes a Pillow image's brightness, contrast, saturation and hue, in random order.

    Each changes at random, by up to the given amount or by a factor within the given pair.
    """

    brightness: _Range = 0
    contrast: _Range = 0
    saturation: _Range = 0
    hue: _Range = 0

    def forward(self, img: Any) -> Any:
        def around_one(span: _Range) -> Sequence[float]:
            return span if isinstance(span, Sequence) else (max(1 - span, 0), 1 + span)

        hue = self.hue if isinstance(self.hue, Sequence) else (-self.hue, self.hue)
        changes: list[tuple[Callable[..., Any], Sequence[float], int]] = [
            (F.adjust_brightness, around_one(self.brightness), 1),
            (F.adjust_contrast, around_one(self.contrast), 1),
            (F.adjust_saturation, around_one(self.saturation), 1),
            (F.adjust_hue, hue, 0),
        ]
        for place in functions.randperm(len(changes)).tolist():
            adjust, (low, high), neutral = changes[place]
            if not low == high == neutral:
                img = adjust(img, _uniform(low, high))
        return img
