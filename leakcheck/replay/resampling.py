"""imbalanced-learn's commonest samplers, which draw the same rows here from the same seed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, check_random_state

from leakcheck.data.assembly.execution import Positions
from leakcheck.data.assembly.pandas_calls import Refused
from leakcheck.facts.terms import OPAQUE

PARAMETERS = frozenset({"sampling_strategy", "random_state", "k_neighbors"})
_BLENDING = ("ADASYN", "SMOTE", "SMOTEENN", "SMOTETomek")
_KINDS = ("RandomOverSampler", "RandomUnderSampler", *_BLENDING)
MAX_ROWS = 1_000_000


class Resampled(NamedTuple):
    inputs: Any
    labels: Any
    origins: Positions  # the row that each one copies, or sets out from


def sampler(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> ClassBalancer:
    if name not in _KINDS or args:
        raise Refused(f"`{name}` is not carried out")
    for key, value in kwargs.items():
        if key not in PARAMETERS or value is OPAQUE:
            raise Refused(f"`{key}` of `{name}` is not carried out")
    return ClassBalancer(name, **kwargs)


class ClassBalancer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        kind: str,
        sampling_strategy: Any = "auto",
        random_state: Any = 0,
        k_neighbors: int = 5,
    ) -> None:
        self.kind, self.sampling_strategy = kind, sampling_strategy
        self.random_state, self.k_neighbors = random_state, k_neighbors

    def fit(self, X: Any, y: Any) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        """Rows that are to be predicted stay as they are."""
        return X

    def resample(self, inputs: Any, labels: Any) -> Resampled:
        classes = np.ravel(labels)
        members = {each: np.flatnonzero(classes == each) for each in np.unique(classes)}
        sizes = self._sizes({each: len(rows) for each, rows in members.items()})
        if sum(sizes.values()) > MAX_ROWS:
            raise Refused(f"`{self.kind}` makes too many rows")
        random = check_random_state(self.random_state or 0)
        if self.kind == "RandomUnderSampler":
            drawn = [
                random.choice(rows, sizes[each], replace=False) if each in sizes else rows
                for each, rows in members.items()
            ]
            kept = np.concatenate(drawn)
            return Resampled(_safe_indexing(inputs, kept), _safe_indexing(labels, kept), kept)
        lacking = [(members[each], size - len(members[each])) for each, size in sizes.items()]
        if self.kind in _BLENDING:
            return self._blended(inputs, labels, [each for each in lacking if each[1]])
        drawn = [random.choice(rows, count) for rows, count in lacking]
        kept = np.concatenate([np.arange(len(classes)), *drawn])
        return Resampled(_renumbered(inputs, kept), _renumbered(labels, kept), kept)

    def _sizes(self, counts: dict[Any, int]) -> dict[Any, int]:
        """The rows that each class is to have, if it is resampled."""
        strategy, thins = self.sampling_strategy, self.kind == "RandomUnderSampler"
        if isinstance(strategy, dict):
            return dict(sorted(strategy.items()))
        rarest, commonest = min(counts, key=counts.__getitem__), max(counts, key=counts.__getitem__)
        model, other = (rarest, commonest) if thins else (commonest, rarest)
        if isinstance(strategy, float):
            return {other: int(counts[model] / strategy if thins else counts[model] * strategy)}
        chosen = {
            "auto": counts.keys() - {model},
            "all": counts.keys(),
            "minority": {rarest},
            "majority": {commonest},
            "not minority": counts.keys() - {rarest},
            "not majority": counts.keys() - {commonest},
        }[strategy]
        return dict.fromkeys(sorted(chosen), counts[model])

    def _blended(self, inputs: Any, labels: Any, lacking: list[tuple[Positions, int]]) -> Resampled:
        is_sparse = sparse.issparse(inputs)
        points = sparse.csr_matrix(inputs) if is_sparse else np.asarray(inputs)
        points = points.astype(float) if points.dtype.kind not in "iuf" else points
        blocks, origins = [points], [np.arange(points.shape[0])]
        shared = check_random_state(self.random_state or 0) if self.kind == "ADASYN" else None
        for rows, count in lacking:
            own, random = points[rows], shared or check_random_state(self.random_state or 0)
            near = NearestNeighbors(n_neighbors=self.k_neighbors + 1).fit(own).kneighbors(own)[1]
            if self.kind == "ADASYN":  # it starts from the rows that lie among other classes
                around = NearestNeighbors(n_neighbors=self.k_neighbors + 1).fit(points)
                others = np.isin(around.kneighbors(own)[1][:, 1:], rows, invert=True).mean(axis=1)
                base = np.repeat(
                    np.arange(len(rows)), np.rint(others / others.sum() * count).astype(int)
                )
                neighbour = random.choice(self.k_neighbors, len(base))
            else:
                draws = random.randint(0, len(rows) * self.k_neighbors, count)
                base, neighbour = np.divmod(draws, self.k_neighbors)
            way = own[near[base, neighbour + 1]] - own[base]
            steps = sparse.diags(random.uniform(size=len(base)))
            blocks.append((own[base] + steps @ way).astype(points.dtype))
            origins.append(rows[base])
        made = sparse.vstack(blocks, "csr") if is_sparse else np.vstack(blocks)
        rows = np.concatenate(origins)
        if self.kind in ("SMOTEENN", "SMOTETomek"):
            kept = self._clear_of_other_classes(made, np.ravel(labels)[rows])
            made, rows = made[kept], rows[kept]
        if isinstance(inputs, pd.DataFrame):  # whole numbers stay whole
            made = pd.DataFrame(made, columns=inputs.columns).astype(inputs.dtypes)
        return Resampled(made, _renumbered(labels, rows), rows)

    def _clear_of_other_classes(self, points: Any, classes: Any) -> Positions:
        """The rows that are in no Tomek link, or whose three neighbours share their class."""
        reach = 2 if self.kind == "SMOTETomek" else 4
        near = NearestNeighbors(n_neighbors=reach).fit(points).kneighbors(points)[1][:, 1:]
        is_mixed = (classes[near] != classes[:, None]).any(axis=1)
        if self.kind == "SMOTETomek":
            return np.flatnonzero(~is_mixed | (near[near[:, 0], 0] != np.arange(len(near))))
        kept = np.flatnonzero(~is_mixed)
        return kept[np.argsort(classes[kept], kind="stable")]


def _renumbered(table: Any, rows: Positions) -> Any:
    chosen = _safe_indexing(table, rows)
    return chosen.reset_index(drop=True) if hasattr(chosen, "iloc") else chosen


class SamplingPipeline(Pipeline):  # type: ignore[misc]
    def fit(self, X: Any, y: Any = None, **options: Any) -> Self:
        for _, step in self.steps[:-1]:
            if isinstance(step, ClassBalancer):
                X, y, _ = step.resample(X, y)
            elif hasattr(step, "fit"):
                X = step.fit_transform(X, y)
        self.steps[-1][1].fit(X, y, **options)
        return self
