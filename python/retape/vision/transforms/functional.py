"""Changes to one image, which is Pillow's or a tensor (..., channels, height, width)."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from PIL import Image, ImageEnhance

from retape import _types, errors
from retape._C import Tensor, functional, functions

__all__ = [
    "InterpolationMode",
    "adjust_brightness",
    "adjust_contrast",
    "adjust_hue",
    "adjust_saturation",
    "center_crop",
    "crop",
    "get_image_size",
    "hflip",
    "normalize",
    "pad",
    "pil_to_tensor",
    "resize",
    "resized_crop",
    "rgb_to_grayscale",
    "rotate",
    "to_pil_image",
    "to_tensor",
    "vflip",
]

_Image = Image.Image | Tensor
_Size = int | Sequence[int]
_Fill = float | Sequence[float]


class InterpolationMode(enum.Enum):
    """How to find values between pixels. Pillow's numbers for these are taken too."""

    NEAREST = "nearest"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    BOX = "box"
    HAMMING = "hamming"
    LANCZOS = "lanczos"


_Mode = InterpolationMode | int


def _filter(mode: _Mode) -> Image.Resampling:
    return Image.Resampling(mode) if isinstance(mode, int) else Image.Resampling[mode.name]


def _of_pillow(op: str, img: object) -> Image.Image:
    if not isinstance(img, Image.Image):
        advice = " Put it before ToTensor." if isinstance(img, Tensor) else ""
        raise TypeError(f"{op}: expected a Pillow image, not {errors._type_of(img)}.{advice}")
    return img


def _pair(size: _Size) -> tuple[int, int]:
    sides = list(size) if isinstance(size, Sequence) else [int(size)]
    if len(sides) not in (1, 2):
        raise errors.ValueError(f"transforms: a size is one number or (height, width), not {size}")
    return sides[0], sides[-1]


def _colour(img: Image.Image, fill: _Fill) -> Any:
    parts = list(fill) if isinstance(fill, Sequence) else [fill] * len(img.getbands())
    parts = parts if img.mode == "F" else [int(part) for part in parts]
    return parts[0] if len(parts) == 1 else tuple(parts)


def get_image_size(img: _Image) -> list[int]:
    """The image's width and height, in that order."""
    if isinstance(img, Tensor):
        return [img.size(-1), img.size(-2)]
    return list(_of_pillow("get_image_size", img).size)


# Conversions.


def _planes(op: str, pic: object) -> Tensor:
    array = pic if isinstance(pic, np.ndarray) else np.asarray(_of_pillow(op, pic))
    if array.ndim not in (2, 3):
        raise errors.ShapeError(f"{op}: an image has 2 or 3 axes, not the shape {array.shape}")
    return functions.tensor(np.atleast_3d(array).transpose(2, 0, 1))


def pil_to_tensor(pic: Image.Image) -> Tensor:
    """A Pillow image's values, unscaled, as a tensor (channels, height, width)."""
    return _planes("pil_to_tensor", _of_pillow("pil_to_tensor", pic))


def to_tensor(pic: Image.Image | np.ndarray[Any, Any]) -> Tensor:
    """Converts an image or an array (height, width, channels) to a tensor with channels first.

    uint8 values become floats from 0 to 1, and other values stay as they are.
    """
    if isinstance(pic, Image.Image) and pic.mode == "1":
        pic = pic.convert("L")
    planes = _planes("to_tensor", pic)
    return (
        planes.to(functions.get_default_dtype()) / 255 if planes.dtype is _types.uint8 else planes
    )


def to_pil_image(pic: Tensor | np.ndarray[Any, Any], mode: str | None = None) -> Image.Image:
    """Converts a tensor to a Pillow image.

    Floats from 0 to 1 become uint8, unless the mode is "F".
    """
    if isinstance(pic, Tensor):
        pic = (pic.permute(1, 2, 0) if pic.ndim == 3 else pic).numpy(force=True)
    array = np.atleast_3d(pic)
    if pic.ndim not in (2, 3) or array.shape[2] > 4:
        raise errors.ShapeError(f"to_pil_image: {pic.shape} is no image of up to 4 channels")
    if array.dtype.kind == "f" and mode != "F":
        array = (array * 255).astype(np.uint8)
    image = Image.fromarray(array[:, :, 0] if array.shape[2] == 1 else array)
    return image if mode is None else Image.frombytes(mode, image.size, image.tobytes())


def normalize(tensor: Tensor, mean: _Fill, std: _Fill, inplace: bool = False) -> Tensor:
    """Computes `(tensor - mean) / std`, with a mean and a deviation for each channel."""
    if not (isinstance(tensor, Tensor) and tensor.is_floating_point() and tensor.ndim >= 3):
        raise TypeError("normalize: expected a floating tensor (..., C, H, W), as ToTensor gives")
    shift, scale = (
        functions.as_tensor(values, tensor.dtype, tensor.device).reshape(-1, 1, 1)
        for values in (mean, std)
    )
    if not scale.all():
        raise errors.ValueError(f"normalize: std has a zero: {std}")
    # In place, so that three means can't broadcast an image of one channel.
    return (tensor if inplace else tensor.clone()).sub_(shift).div_(scale)


# Geometry.


def _padded_places(size: int, before: int, after: int, mode: Any) -> Any:
    """Where each pixel along an axis comes from. A negative margin cuts."""
    kept = np.arange(max(-before, 0), size + min(after, 0))
    return np.pad(kept, (max(before, 0), max(after, 0)), mode)


def pad(img: _Image, padding: _Size, fill: _Fill = 0, padding_mode: str = "constant") -> Any:
    """Adds margins: one for all sides, (horizontal, vertical), or (left, top, right, bottom).

    The mode is "constant", "edge", "reflect" or "symmetric".
    """
    sides = list(padding) if isinstance(padding, Sequence) else [padding]
    if len(sides) not in (1, 2, 4):
        raise errors.ValueError(f"pad: expected 1, 2 or 4 margins, not {padding}")
    if padding_mode not in ("constant", "edge", "reflect", "symmetric"):
        raise errors.ValueError(f"pad: there is no padding_mode {padding_mode!r}")
    left, top, right, bottom = sides * (4 // len(sides))
    width, height = get_image_size(img)
    if padding_mode == "constant":
        if isinstance(img, Tensor):
            return functional.pad(img, (left, right, top, bottom), value=cast(float, fill))
        padded = Image.new(
            img.mode, (left + width + right, top + height + bottom), _colour(img, fill)
        )
        padded.paste(img, (left, top))
    else:
        rows = _padded_places(height, top, bottom, padding_mode)[:, None]
        columns = _padded_places(width, left, right, padding_mode)
        if isinstance(img, Tensor):
            return img[..., rows, columns]
        padded = Image.fromarray(np.asarray(img)[rows, columns])
    if img.mode == "P":
        padded.putpalette(img.getpalette() or [])
    return padded


def crop(img: _Image, top: int, left: int, height: int, width: int) -> Any:
    """The part of that size from that corner on. What lies outside the image is zero."""
    if not isinstance(img, Tensor):
        return _of_pillow("crop", img).crop((left, top, left + width, top + height))
    margins = [
        max(0, m) for m in (-left, -top, left + width - img.size(-1), top + height - img.size(-2))
    ]
    whole = pad(img, margins) if any(margins) else img
    return whole.narrow(-2, max(top, 0), height).narrow(-1, max(left, 0), width)


def center_crop(img: _Image, output_size: _Size) -> Any:
    """Crops the middle of an image. A smaller image is padded with zeros."""

    def start(whole: int, part: int) -> int:
        return round((whole - part) / 2) if whole >= part else -((part - whole) // 2)

    (height, width), (old_width, old_height) = _pair(output_size), get_image_size(img)
    return crop(img, start(old_height, height), start(old_width, width), height, width)


def _resized_shape(img: _Image, size: _Size, max_size: int | None) -> tuple[int, int]:
    if isinstance(size, Sequence) and len(size) > 1:
        return _pair(size)
    width, height = get_image_size(img)
    short = _pair(size)[0]
    long = int(short * max(width, height) / min(width, height))
    if max_size is not None and long > max_size:
        short, long = int(max_size * short / long), max_size
    return (long, short) if width <= height else (short, long)


def _resize_planes(img: Tensor, height: int, width: int, resampling: Image.Resampling) -> Tensor:
    """For the filters that only Pillow has."""
    planes = img.float().reshape(-1, *img.shape[-2:]).cpu().numpy()
    resized = [np.asarray(Image.fromarray(p).resize((width, height), resampling)) for p in planes]
    return functions.tensor(np.stack(resized), device=img.device)


def resize(
    img: _Image,
    size: _Size,
    interpolation: _Mode = InterpolationMode.BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
) -> Any:
    """Resizes an image to (height, width), or so that its shorter side has the given length."""
    (height, width), resampling = _resized_shape(img, size, max_size), _filter(interpolation)
    if not isinstance(img, Tensor):
        return img.resize((width, height), resampling)
    if (height, width) == img.shape[-2:]:
        return img
    mode = resampling.name.lower()
    if antialias and mode not in ("nearest", "bilinear", "bicubic"):
        result = _resize_planes(img, height, width, resampling)
    else:
        planes = (img if img.is_floating_point() else img.float()).reshape(1, -1, *img.shape[-2:])
        smooths = bool(antialias) and mode != "nearest"
        result = functional.interpolate(planes, (height, width), mode=mode, antialias=smooths)
    if not img.is_floating_point():
        result = (result.clamp(0, 255) if img.dtype is _types.uint8 else result).round()
    return result.to(img.dtype).reshape(*img.shape[:-2], height, width)


def resized_crop(
    img: _Image,
    top: int,
    left: int,
    height: int,
    width: int,
    size: _Size,
    interpolation: _Mode = InterpolationMode.BILINEAR,
    antialias: bool | None = True,
) -> Any:
    """Applies `crop` to the image, and then `resize`."""
    return resize(crop(img, top, left, height, width), size, interpolation, antialias=antialias)


def hflip(img: _Image) -> Any:
    """Mirrors the image from left to right."""
    if isinstance(img, Tensor):
        return img.flip(-1)
    return _of_pillow("hflip", img).transpose(Image.Transpose.FLIP_LEFT_RIGHT)


def vflip(img: _Image) -> Any:
    """Mirrors the image from top to bottom."""
    if isinstance(img, Tensor):
        return img.flip(-2)
    return _of_pillow("vflip", img).transpose(Image.Transpose.FLIP_TOP_BOTTOM)


def rotate(
    img: Image.Image,
    angle: float,
    interpolation: _Mode = InterpolationMode.NEAREST,
    expand: bool = False,
    center: tuple[float, float] | None = None,
    fill: _Fill | None = None,
) -> Image.Image:
    """Turns a Pillow image anticlockwise by `angle` degrees."""
    colour = _colour(_of_pillow("rotate", img), fill or 0)
    return img.rotate(angle, _filter(interpolation), expand, center, fillcolor=colour)


# Colours.


def rgb_to_grayscale(img: _Image, num_output_channels: int = 1) -> Any:
    """Converts an image to its brightness, in one channel or in three equal channels."""
    if num_output_channels not in (1, 3):
        raise errors.ValueError(f"rgb_to_grayscale: 1 or 3 channels, not {num_output_channels}")
    if not isinstance(img, Tensor):
        grey = _of_pillow("rgb_to_grayscale", img).convert("L")
        return grey if num_output_channels == 1 else grey.convert("RGB")
    if img.size(-3) != 1:
        red, green, blue = img.split(1, -3)
        img = (0.2989 * red + 0.587 * green + 0.114 * blue).to(img.dtype)
    return functions.cat([img] * num_output_channels, -3)


def adjust_brightness(img: Image.Image, brightness_factor: float) -> Image.Image:
    """Scales a Pillow image's brightness: a factor of 0 gives black, and 1 changes nothing."""
    return ImageEnhance.Brightness(_of_pillow("adjust_brightness", img)).enhance(brightness_factor)


def adjust_contrast(img: Image.Image, contrast_factor: float) -> Image.Image:
    """Scales a Pillow image's contrast: a factor of 0 gives plain grey, and 1 changes nothing."""
    return ImageEnhance.Contrast(_of_pillow("adjust_contrast", img)).enhance(contrast_factor)


def adjust_saturation(img: Image.Image, saturation_factor: float) -> Image.Image:
    """Scales a Pillow image's saturation: a factor of 0 gives greyscale, and 1 changes nothing."""
    return ImageEnhance.Color(_of_pillow("adjust_saturation", img)).enhance(saturation_factor)


def adjust_hue(img: Image.Image, hue_factor: float) -> Image.Image:
    """Turns a Pillow image's hues by a share of the circle, from -0.5 to 0.5."""
    if not -0.5 <= hue_factor <= 0.5:
        raise errors.ValueError(f"adjust_hue: the factor {hue_factor} is not within 0.5 of zero")
    if len(_of_pillow("adjust_hue", img).getbands()) == 1:
        return img
    hue, *rest = img.convert("HSV").split()
    turned = hue.point([(value + int(hue_factor * 255)) % 256 for value in range(256)])
    return Image.merge("HSV", (turned, *rest)).convert(img.mode)
