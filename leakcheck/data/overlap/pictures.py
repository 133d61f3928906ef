"""Decode pictures small and grey, and find the part of each that is its own."""

from __future__ import annotations

import io
import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from leakcheck.core.store_paths import StorePath
from leakcheck.data.overlap.shortlists import Stored

Pixels = NDArray[np.float32]
Placement = NDArray[np.float64]  # an affine map between pictures, each spanning -0.5 to 0.5
THUMBNAIL = 64
# Not all that Pillow opens: some of its formats run other programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "JPEG2000", "AVIF")
_FLAT = 14  # grey levels that compression leaves in a plain border
_LEAST_TRIM = 0.04


class UnreadablePicture(Exception):
    """The message names the cause."""


class Decoded(NamedTuple):
    image: Image.Image
    size: tuple[int, int]  # as stored


def fetched(stored: Stored) -> Stored:
    if not isinstance(stored, StorePath):
        return stored
    with stored.open("rb") as file:
        return bytes(file.read())


def decode(stored: Stored, side: int) -> Decoded:
    """With at least `side` pixels each way, if it has as many. A JPEG is not decoded in full."""
    stored = fetched(stored)  # a store's failure is no damage to the picture
    try:
        source = io.BytesIO(stored) if isinstance(stored, bytes) else stored
        with Image.open(source, formats=_FORMATS) as image:
            size = image.size
            if math.prod(size) > (Image.MAX_IMAGE_PIXELS or math.inf):  # Pillow only warns
                raise Image.DecompressionBombError
            image.draft("L", (side, side))
            grey = _grey(image)
    except Image.DecompressionBombError as error:
        raise UnreadablePicture(f"it has over {Image.MAX_IMAGE_PIXELS:,} pixels") from error
    except UnidentifiedImageError as error:
        raise UnreadablePicture("it is no picture in a format that leakcheck reads") from error
    except Exception as error:  # Pillow's decoders raise many types on damage
        raise UnreadablePicture(getattr(error, "strerror", None) or "it is damaged") from error
    factor = min(grey.size) // (2 * side)
    return Decoded(grey.reduce(factor) if factor > 1 else grey, size)


def _grey(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # converting would clip its 16 or 32 bits
        values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
        values -= values.min()
        return Image.fromarray((values * (255 / (values.max() or 1))).astype(np.uint8))
    if image.has_transparency_data:
        backdrop = Image.new("RGBA", image.size, "silver")
        image = Image.alpha_composite(backdrop, image.convert("RGBA"))
    return image.convert("L")


def thumbnails(image: Image.Image) -> list[tuple[Placement, NDArray[np.uint8]]]:
    """The whole picture, and what is left without a plain border, if it has one."""
    width, height = image.size
    whole = (0, 0, width, height)
    found = []
    for box in dict.fromkeys([whole, _without_border(image) or whole]):
        small = image.resize((THUMBNAIL, THUMBNAIL), Image.Resampling.BILINEAR, box)
        pixels = np.frombuffer(small.tobytes(), np.uint8).reshape(THUMBNAIL, THUMBNAIL)
        found.append((placement_of(box, width, height), pixels))
    return found


def _without_border(image: Image.Image) -> tuple[int, int, int, int] | None:
    (width, height), data = image.size, image.tobytes()
    edges = data[:width], data[-width:], data[::width], data[width - 1 :: width]
    if all(max(edge) - min(edge) > _FLAT for edge in edges):
        return None
    pixels = np.frombuffer(data, np.uint8).reshape(height, width)
    left, top, right, bottom = 0, 0, width, height
    for _ in range(3):  # a border may lie inside another
        part = pixels[top:bottom, left:right]
        rows, columns = (np.flatnonzero(np.ptp(part, axis) > _FLAT) for axis in (1, 0))
        if min(len(rows), len(columns)) < 8:
            return None
        top, bottom = top + int(rows[0]), top + int(rows[-1]) + 1
        left, right = left + int(columns[0]), left + int(columns[-1]) + 1
    is_smaller = (right - left) * (bottom - top) <= (1 - _LEAST_TRIM) * width * height
    return (left, top, right, bottom) if is_smaller else None


def inside_frame(stack: NDArray[np.uint8]) -> Placement | None:
    """Where thumbnails of one size differ, if they all have the same surroundings."""
    low, high = np.percentile(stack[:200], [25, 75], axis=0)
    varies = high - low > _FLAT / 2
    rows, columns = (np.flatnonzero(varies.mean(axis) > 0.15) for axis in (1, 0))
    if min(len(rows), len(columns)) < THUMBNAIL // 5:
        return None
    box = int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1
    inside = placement_of(box, THUMBNAIL, THUMBNAIL)
    return inside if np.linalg.det(inside) < 0.8 else None


def placement_of(box: tuple[int, int, int, int], width: int, height: int) -> Placement:
    left, top, right, bottom = box
    x, y = (left + right) / width / 2 - 0.5, (top + bottom) / height / 2 - 0.5
    return np.array([[(right - left) / width, 0, x], [0, (bottom - top) / height, y], [0, 0, 1]])


@cache
def grid(side: int) -> NDArray[np.float64]:
    """The centres of a square's pixels, row by row, as columns for a placement to multiply."""
    steps = (np.arange(side) + 0.5) / side - 0.5
    return np.stack([np.tile(steps, side), np.repeat(steps, side), np.ones(side * side)])


def blurred(pixels: Pixels, sigma: float) -> Pixels:
    """Square pictures, in the last two axes."""
    kernel = _gaussian(pixels.shape[-1], sigma)
    return kernel @ pixels @ kernel.T


@cache
def _gaussian(side: int, sigma: float) -> Pixels:
    steps = np.arange(side)
    distances = np.abs(steps[:, None] - steps) / sigma
    weights = np.exp(-0.5 * distances**2) * (distances < 4)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
