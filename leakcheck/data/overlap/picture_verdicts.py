"""Decide whether a candidate is a copy of a held-out picture, or merely looks like it.

Two photos that agree in most of their detail are one photo. Two receipts from one shop agree as
well, and so do two digits, so pictures of those sorts must agree almost wholly.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from leakcheck.data.overlap.alignment import Detail, Sampled, agreement, aligned
from leakcheck.data.overlap.pictures import Decoded, Pixels, Placement, blurred, decode
from leakcheck.data.overlap.shortlists import Stored

_COARSE, _USUAL, _FINE = 24, 56, 128  # pixels a side
_PROMISING = 0.55
_NEEDED = {100: 0.999, 250: 0.994, 500: 0.95, 1000: 0.7}  # agreement, by the amount of detail
_NEEDED_OF_PRINT = 0.965
_NEEDED_BEYOND_PEERS = 0.88
_COARSE_LOSS = 0.12  # how much worse thumbnails may agree than the pictures
_FEWEST_PEERS = 3
_INK = 20  # grey levels from the paper


class Shot(NamedTuple):
    """A picture, whole or without its border."""

    stored: Stored
    part: Placement  # of the thumbnail in the picture
    thumbnail: NDArray[np.uint8]


class Posed(NamedTuple):
    shot: Shot
    placement: Placement  # in the thumbnail, of what is compared

    def sampled(self) -> Sampled:
        return Sampled(Image.fromarray(self.shot.thumbnail), self.placement, _COARSE)


class Original:
    """A held-out picture. Its file is opened again only once a thumbnail agrees with it."""

    def __init__(self, posed: Posed, peers: Callable[[], Sequence[Posed]]) -> None:
        """`peers` gives the other held-out pictures that look most like it."""
        self._shot, self._peers = posed.shot, peers
        self._inside = posed.shot.part @ posed.placement
        self._outline = posed.sampled().detail(posed.placement)
        self._details: dict[int, Detail] = {}
        self._commons: dict[int, Pixels | None] = {}

    def judge(self, candidate: Posed) -> tuple[str, float] | None:
        """The kind of copy that it is, and its similarity."""
        placement, score = self._roughly_placed(candidate)
        if score < _PROMISING or score < self._needed - _COARSE_LOSS:
            return None
        copy = _decoded(candidate.shot, placement)
        pixels = min(_pixels_across(self._picture, self._inside), _pixels_across(copy, placement))
        usual = min(pixels, _USUAL)
        fine = min(max(pixels // 2, usual), _FINE)
        found, placement = self._overlaid(copy, placement, usual)
        similarity = agreement(self._detail(usual), found)
        if similarity < self._needed:
            return None
        if (common := self._common(fine)) is not None or self._is_print:
            found, target = self._overlaid(copy, placement, fine)[0], self._detail(fine)
            if self._is_print and agreement(target, found) < _NEEDED_OF_PRINT:
                return None
            if agreement(target, found, common) < _NEEDED_BEYOND_PEERS:
                return None
        change = placement @ np.linalg.inv(self._inside)
        return _kind(change, self._picture.size != copy.size), similarity

    @cached_property
    def _picture(self) -> Decoded:
        return _decoded(self._shot, self._inside)

    @cached_property
    def _needed(self) -> float:
        side = min(_pixels_across(self._picture, self._inside), _USUAL)
        amount = np.sum(self._detail(side).values ** 2)
        needed = float(np.interp(amount, list(_NEEDED), list(_NEEDED.values())))
        return max(needed, _NEEDED_OF_PRINT * self._is_print)

    @cached_property
    def _is_print(self) -> bool:
        """Thin marks on plain paper, as against an object on a plain background."""
        middle = self._inside @ np.diag([0.8, 0.8, 1])
        pixels = Sampled(self._picture.image, middle, _FINE).pixels(middle)
        ink = (np.abs(pixels - np.median(pixels)) > _INK).astype(np.float32)
        return bool(ink.mean() < 0.45 and np.sum(blurred(ink, 4.0) > 0.9) < 0.15 * ink.sum())

    def _detail(self, side: int) -> Detail:
        if side not in self._details:
            sampled = Sampled(self._picture.image, self._inside, side)
            self._details[side] = sampled.detail(self._inside)
        return self._details[side]

    def _common(self, side: int) -> Pixels | None:
        """What its peers share with it, such as a blank form. Two copies among them do no harm."""
        if side not in self._commons:
            peers = self._peers()
            placed = [
                (p.shot, *self._roughly_placed(p)) for p in peers if len(peers) >= _FEWEST_PEERS
            ]
            alike = [(shot, placement) for shot, placement, score in placed if score >= _PROMISING]
            layers = (self._overlaid(_decoded(*peer), peer[1], side)[0].values for peer in alike)
            self._commons[side] = (
                np.median([*layers], axis=0) if len(alike) >= _FEWEST_PEERS else None
            )
        return self._commons[side]

    def _roughly_placed(self, other: Posed) -> tuple[Placement, float]:
        placement, score = aligned(self._outline, other.sampled(), other.placement)
        return other.shot.part @ placement, score

    def _overlaid(
        self, other: Decoded, placement: Placement, side: int
    ) -> tuple[Detail, Placement]:
        sampled = Sampled(other.image, placement, side)
        placement = aligned(self._detail(side), sampled, placement)[0]
        return sampled.detail(placement), placement


def _decoded(shot: Shot, placement: Placement) -> Decoded:
    return decode(shot.stored, int(1.4 * _FINE / max(np.hypot(*placement[:2, :2].T).min(), 0.2)))


def _pixels_across(picture: Decoded, placement: Placement) -> int:
    return max(int(np.min(np.hypot(*placement[:2, :2].T) * picture.size)), 8)


def _kind(change: Placement, is_resized: bool) -> str:
    (across, slant), area = change[0, :2], np.linalg.det(change)
    kinds = {
        "mirrored": area < 0,
        "turned": across < abs(slant),
        "tilted": abs(slant) > 0.02,
        "cropped": area > 1.04,
        "padded": area < 0.96,
        "resized": is_resized,
    }
    return next((kind for kind, applies in kinds.items() if applies), "edited")
