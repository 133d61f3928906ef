"""Lay one picture exactly over another, and measure how well their fine detail agrees."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from PIL import Image

from leakcheck.data.overlap.pictures import Pixels, Placement, blurred, grid

_STEPS = 6
_SETTLED = 0.1  # of a pixel
_NOISE = 2.0  # grey levels


class Detail(NamedTuple):
    """Edges and texture at an even contrast, so that a bold caption weighs only as its area."""

    values: Pixels
    known: Pixels  # 1 where the picture reaches, and else 0


class Sampled:
    """A picture, made small enough to be read on a square grid at about `placement`."""

    def __init__(self, image: Image.Image, placement: Placement, side: int) -> None:
        wanted = 1.5 * side / np.maximum(np.hypot(*placement[:2, :2].T), 1e-3)
        width, height = np.clip(wanted, 1, image.size).astype(int).tolist()
        self._image = image.resize((width, height), Image.Resampling.BILINEAR).convert("F")
        self._side = side

    def pixels(self, placement: Placement) -> Pixels:
        """With -1 where the picture does not reach."""
        side, (width, height) = self._side, self._image.size
        to_unit = np.array([[1 / side, 0, -0.5], [0, 1 / side, -0.5], [0, 0, 1]])
        to_pixels = np.array([[width, 0, width / 2], [0, height, height / 2]])
        terms = (to_pixels @ placement @ to_unit).ravel().tolist()
        warped = self._image.transform(
            (side, side), Image.Transform.AFFINE, terms, Image.Resampling.BILINEAR, fillcolor=-1
        )
        return np.asarray(warped)

    def detail(self, placement: Placement) -> Detail:
        pixels = self.pixels(placement)
        known = (pixels >= 0).astype(np.float32)
        layers = np.stack([pixels * known, known])
        fine, coarse = blurred(layers, 0.7), blurred(layers, 2.0)
        band = (fine[0] / (fine[1] + 1e-6) - coarse[0] / (coarse[1] + 1e-6)) * known
        return Detail(band / np.sqrt(blurred(band * band, 2.0) + _NOISE**2), known)


def aligned(target: Detail, picture: Sampled, placement: Placement) -> tuple[Placement, float]:
    """Lucas and Kanade's method: move along the target's slopes until the rest is least.

    Returns the best placement that was seen, and its agreement.
    """
    side = len(target.values)
    down, across = (slope.ravel() * side for slope in np.gradient(target.values))
    causes = np.vstack([across * grid(side), down * grid(side), target.values.ravel()])
    best = placement, -1.0
    for _ in range(_STEPS):
        seen = picture.detail(placement)
        score = agreement(target, seen)
        if score <= best[1]:
            break
        best = placement, score
        used = causes * (seen.known * target.known).ravel()
        fit = np.linalg.solve(used @ used.T + 1e-3 * np.eye(7), used @ seen.values.ravel())
        step = fit[:6].reshape(2, 3) / max(fit[6], 0.3)
        if np.abs(step).max() * side < _SETTLED / 2:
            break
        placement = placement @ (np.eye(3) - np.vstack([step, np.zeros(3)]))
    return best


def agreement(first: Detail, second: Detail, shared: Pixels | None = None) -> float:
    """Their correlation where both reach, after what `shared` explains is taken out."""
    known = first.known * second.known
    ours, theirs = first.values * known, second.values * known
    if shared is not None:
        shared = shared * known
        weight = np.vdot(shared, shared) + 1e-6
        ours, theirs = (each - shared * np.vdot(each, shared) / weight for each in (ours, theirs))
    if known.mean() < 0.3:
        return 0.0
    return float(np.vdot(ours, theirs) / np.sqrt(np.vdot(ours, ours) * np.vdot(theirs, theirs) + 1))
