"""Batches of images as one picture."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import IO, Any

from retape import _types, errors
from retape._C import Tensor, functions
from retape._grad_mode import no_grad
from retape.vision.transforms.functional import to_pil_image

__all__ = ["make_grid", "save_image"]


def _stretched(images: Tensor, value_range: tuple[float, float] | None) -> Tensor:
    low, high = value_range or (float(images.min()), float(images.max()))
    return (images.clamp(low, high) - low) / max(high - low, 1e-5)


@no_grad()
def make_grid(
    tensor: Tensor | Sequence[Tensor],
    nrow: int = 8,
    padding: int = 2,
    normalize: bool = False,
    value_range: tuple[float, float] | None = None,
    scale_each: bool = False,
    pad_value: float = 0.0,
) -> Tensor:
    """Tiles images (count, channels, height, width) into one RGB image, with `nrow` in each row.

    `normalize` stretches `value_range`, by default that of the values, to the range from 0 to 1.
    With `scale_each` it does so for each image by itself.
    """
    images = tensor if isinstance(tensor, Tensor) else functions.stack(list(tensor))
    if not 2 <= images.ndim <= 4:
        raise errors.ShapeError(f"make_grid: {tuple(images.shape)} is no image, nor a batch")
    images = images[(None,) * (4 - images.ndim)]
    if images.size(1) == 1:
        images = images.repeat(1, 3, 1, 1)
    if normalize:
        parts = images.split(1) if scale_each else [images]
        images = functions.cat([_stretched(part, value_range) for part in parts])
    count, channels, height, width = images.shape
    if count == 1:
        return images[0]
    columns = min(nrow, count)
    rows, down, across = -(-count // columns), height + padding, width + padding
    grid = images.new_full((channels, rows * down + padding, columns * across + padding), pad_value)
    for place, image in enumerate(images):
        top, left = place // columns * down + padding, place % columns * across + padding
        grid[:, top : top + height, left : left + width] = image
    return grid


def save_image(
    tensor: Tensor | Sequence[Tensor],
    fp: str | os.PathLike[str] | IO[bytes],
    format: str | None = None,
    **kwargs: Any,
) -> None:
    """Writes images of values from 0 to 1 as a picture. Further keywords go to `make_grid`."""
    grid = make_grid(tensor, **kwargs).detach()
    to_pil_image((grid * 255 + 0.5).clamp(0, 255).to(_types.uint8)).save(fp, format)
