"""Find the training pictures whose coarse outline, in some view, is a held-out picture's.

A view is a guess at how the copy was made: a flip or turn, with a crop or a tilt. The guess need
only be close, since `alignment` refines it.
"""

from __future__ import annotations

from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from leakcheck.data.overlap.pictures import THUMBNAIL, Pixels, Placement, blurred, grid
from leakcheck.data.overlap.shortlists import Floats, Indices

_MIDDLE = np.diag([0.76, 0.76, 1])  # crops and captions spare it
_SAMPLES = 16
_WAVES = 7
_LEAST_LIKENESS = 0.7
_LEAST_PEER_LIKENESS = 0.5
_PROBES_AT_ONCE = 256  # these two keep the arrays in the processor's cache
_BLURRED_AT_ONCE = 16


@cache
def views() -> NDArray[np.float64]:
    """Each maps a point of a held-out picture to where it would be in the copy."""

    def crop(width: float, height: float, x: float = 0, y: float = 0) -> Placement:
        return np.array([[1 / width, 0, -x / width], [0, 1 / height, -y / height], [0, 0, 1]])

    def shifted(side: float, step: float) -> list[Placement]:
        return [crop(side, side, x, y) for x, y in product((-step, 0, step), repeat=2) if x or y]

    def tilt(degrees: float) -> Placement:
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])

    zooms = [crop(side, side) for side in (0.92, 0.85, 0.78, 0.7)]
    squared = [crop(*sides) for side in (0.85, 0.7) for sides in ((side, 1), (1, side))]
    crops = [*zooms, *squared, *shifted(0.9, 0.045), *shifted(0.78, 0.085)]
    tilts = [tilt(degrees) for degrees in (-12, -6, 6, 12)]
    grown = [tilt(degrees) @ crop(1.16, 1.16) for degrees in (-8, 8)]
    upright = [*crops, *map(np.linalg.inv, crops), *tilts, *grown, crop(0.62, 0.62)]
    flips = [np.diag([x, y, 1.0]) for y, x in product((1, -1), repeat=2)]
    turns = [*flips, *(flip[[1, 0, 2]] for flip in flips)]
    mirrored = [flips[1] @ each for each in (*zooms, *shifted(0.85, 0.06), *tilts[1:3])]
    return np.array([*turns, *upright, *mirrored, *(turn @ zooms[1] for turn in turns[2:])])


class OutlineIndex:
    """Held-out thumbnails whose own part lies in the same place, `inside`."""

    def __init__(self, stack: NDArray[np.uint8], inside: Placement) -> None:
        self.inside = inside
        self._sigma = round(1.2 * float(np.sqrt(np.linalg.det(inside))), 1)
        points = (views() @ inside @ _MIDDLE @ grid(_SAMPLES))[:, :2]
        x, y = np.clip((points + 0.5) * THUMBNAIL, 0, THUMBNAIL - 1).astype(np.intp).swapaxes(0, 1)
        self._pixels = y * THUMBNAIL + x
        parts = np.array_split(stack, len(stack) // _PROBES_AT_ONCE + 1)
        self._outlines = np.concatenate([self._described(part, 1)[0] for part in parts])

    def nearest(self, probe: int, most: int) -> Indices:
        """The probes that are most like one of them, the closest first."""
        likeness = self._outlines @ self._outlines[probe]
        closest = np.argsort(-likeness, kind="stable")[:most]
        return closest[: np.count_nonzero(likeness >= _LEAST_PEER_LIKENESS)]

    def search(
        self, stack: NDArray[np.uint8], most: int
    ) -> tuple[Indices, Indices, Floats, Indices]:
        """Probes, pictures, likenesses and views: the best few pictures for each probe."""
        outlines = self._described(stack, None)
        found = []
        for start in range(0, len(self._outlines), _PROBES_AT_ONCE):
            ours = self._outlines[start : start + _PROBES_AT_ONCE]
            best = np.zeros((len(ours), len(stack)), np.float32)
            for theirs in outlines:
                np.maximum(best, ours @ theirs.T, out=best)
            floor = np.sort(best)[:, -min(most, len(stack)), None]
            probes, pictures = np.nonzero(best >= np.maximum(floor, _LEAST_LIKENESS))
            likeness = np.array(
                [np.einsum("pd,pd->p", t[pictures], ours[probes]) for t in outlines]
            )
            found.append((probes + start, pictures, likeness.max(axis=0), likeness.argmax(axis=0)))
        probes, pictures, scores, chosen = map(np.concatenate, zip(*found, strict=True))
        return probes, pictures, scores.astype(np.float64), chosen

    def _described(self, stack: NDArray[np.uint8], tried: int | None) -> Pixels:
        """For each view and picture, its slowest cosine waves, as a unit vector."""
        smooth = np.empty((THUMBNAIL**2, len(stack)), np.float32)
        for start in range(0, len(stack), _BLURRED_AT_ONCE):
            part = slice(start, start + _BLURRED_AT_ONCE)
            pixels = blurred(stack[part].astype(np.float32), self._sigma)
            smooth[:, part] = pixels.reshape(-1, THUMBNAIL**2).T
        outlines = np.array([smooth[view].T @ _waves() for view in self._pixels[:tried]])
        lengths = np.sqrt(np.einsum("vpd,vpd->vp", outlines, outlines))[..., None]
        unit: Pixels = outlines / np.maximum(lengths, 100)  # a blank picture is like no other
        return unit


@cache
def _waves() -> Pixels:
    """Faster waves weigh more, since photos have less of them."""
    steps = (np.arange(_SAMPLES) + 0.5) / _SAMPLES
    cosines = np.cos(np.pi * np.outer(steps, np.arange(_WAVES)))
    cosines[:, 0] /= np.sqrt(2)
    speeds = np.hypot(*np.divmod(np.arange(_WAVES**2), _WAVES))
    return np.asarray((np.kron(cosines, cosines) * speeds)[:, 1:], np.float32)
