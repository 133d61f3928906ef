"""Least squares on the few columns that matter, among many."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from leakcheck.data.columns.levels import Array

MOST_TERMS = 12
MOST_PAIRED = 100


class Fit(NamedTuple):
    terms: list[int]  # the weightiest first
    weights: Array
    constant: float


def sparse_fit(table: Array, target: Array) -> Fit | None:
    """Least squares on a few columns, found again without the rows that fit worst."""
    rows = np.isfinite(target)
    fit = None
    for _ in range(3):
        if rows.sum() < 20:
            return None
        x, y = table[rows], target[rows]
        terms = select(x, y)
        complete = np.isfinite(x[:, terms]).all(axis=1)
        if not terms or complete.sum() < max(20, 4 * len(terms)):
            return None
        weights, constant = least_squares(x[complete][:, terms], y[complete])
        fit = Fit(terms, weights, constant)
        misfit = np.abs(table[:, terms] @ weights + constant - target)
        if np.nanmedian(misfit) > 0.25 * y.std():
            return None
        rows = misfit <= max(4 * np.nanquantile(misfit, 0.8), 1e-3 * y.std())
    return fit


def least_squares(x: Array, y: Array) -> tuple[Array, float]:
    centre, spread = x.mean(axis=0), x.std(axis=0) + 1e-300
    weights = np.linalg.lstsq((x - centre) / spread, y - y.mean(), rcond=None)[0] / spread
    return weights, float(y.mean() - centre @ weights)


def select(x: Array, y: Array, least_loss: float = 0.1) -> list[int]:
    """Add the column that helps most, then drop those that the later ones made needless."""
    known = np.isfinite(x)
    means = np.where(known, x, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    centred, residual = np.where(known, x - means, 0), y - y.mean()
    lengths = np.einsum("ij,ij->j", centred, centred)
    left, floor = lengths.copy(), 1e-12 * (residual @ residual)
    terms: list[int] = []
    pair: list[int] = []
    basis = np.zeros((0, len(y)))
    while len(terms) < min(MOST_TERMS + 3, len(y) // 5) and residual @ residual > floor:
        gains = np.where(left > 1e-9 * lengths, (residual @ centred) ** 2 / left, 0)
        best = int(gains.argmax())
        if gains[best] < 0.5 * (residual @ residual):
            pair = pair or _telling_pair(centred[:, :MOST_PAIRED], residual, basis)
        if pair:
            best = pair.pop()
        elif gains[best] < min(least_loss, 0.01) * (residual @ residual):
            break
        direction = centred[:, best] - basis.T @ (basis @ centred[:, best])
        direction /= np.linalg.norm(direction)
        basis = np.vstack([basis, direction])
        residual = residual - direction * (direction @ residual)
        left -= (direction @ centred) ** 2
        terms.append(best)
    rows = known[:, terms].all(axis=1)
    if rows.sum() < 20 or not terms:
        return terms
    return _prune(centred[rows][:, terms], y[rows], terms, least_loss)


def _telling_pair(x: Array, residual: Array, basis: Array) -> list[int]:
    """Two columns that explain nearly all that is left, as a start and an end do a duration."""
    lengths = np.linalg.norm(x, axis=0)
    x = x - basis.T @ (basis @ x)
    left = np.linalg.norm(x, axis=0)
    x = np.where(left > 1e-7 * lengths, x / left, 0)
    between, with_label = x.T @ x, residual @ x / np.linalg.norm(residual)
    a, b = with_label[:, None], with_label[None, :]
    apart = 1 - between**2
    explained = np.where(apart > 1e-12, (a**2 + b**2 - 2 * a * b * between) / apart, 0)
    first, second = np.unravel_index(explained.argmax(), explained.shape)
    return [int(second), int(first)] if explained[first, second] > 0.7 else []


def _prune(x: Array, y: Array, terms: list[int], least_loss: float) -> list[int]:
    x, y = (x - x.mean(axis=0)) / (x.std(axis=0) + 1e-300), y - y.mean()
    kept = list(range(len(terms)))
    while kept:
        inverse = np.linalg.pinv(x[:, kept].T @ x[:, kept], hermitian=True)
        weights = inverse @ (y @ x[:, kept])
        error = max(((x[:, kept] @ weights - y) ** 2).sum(), 1e-9 * (y @ y))
        losses = np.nan_to_num(weights**2 / inverse.diagonal())
        if losses.min() >= least_loss * error:
            break
        del kept[int(losses.argmin())]
    return [terms[index] for index in kept]
