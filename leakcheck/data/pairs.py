"""Which rows are for training and which are held out, where no code says."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

from leakcheck.data.views import Pairing, TableRef, View
from leakcheck.facts.terms import Formula

TRAINING_WORDS = ("train", "training")
HELD_OUT_WORDS = ("test", "testing", "val", "valid", "validation", "dev", "holdout", "eval")
# A word stands between separators, or starts with a capital in camel case.
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def partners(tables: Collection[Path]) -> dict[Path, list[Path]]:
    """The held-out tables of each training table: those named alike, but for one word."""
    held_out: dict[tuple[str, ...], list[Path]] = {}
    for path in sorted(tables):
        if shape := _shape(path, HELD_OUT_WORDS):
            held_out.setdefault(shape, []).append(path)
    shapes = {path: _shape(path, TRAINING_WORDS) for path in tables}
    return {path: held_out[shape] for path, shape in shapes.items() if shape in held_out}


def _shape(path: Path, words: Collection[str]) -> tuple[str, ...]:
    """The path without the word for its side, which its name or else its folder holds."""

    def blanked(text: str) -> str:
        return _WORDS.sub(lambda word: "*" if word[0].lower() in words else word[0], text)

    name, folder = blanked(path.name), path.parent.name
    if "*" not in name + blanked(folder):
        return ()
    if "*" in name:  # data/train/train.csv goes with data/test/test.csv, and with a neighbour
        folder = _WORDS.sub(lambda word: "*" if is_side(word[0]) else word[0], folder)
    stem = re.sub(r"(\.(gz|bz2|xz|zst|zip))$", "", name)
    stem = stem.rpartition(".")[0] if "*" not in stem.rpartition(".")[2] else stem
    return str(path.parent.parent), blanked(folder), stem or name


def is_side(word: str) -> bool:
    return word.lower() in TRAINING_WORDS + HELD_OUT_WORDS


def split_by_column(table: TableRef, column: str, values: Collection[str]) -> list[Pairing]:
    """The sides that a column of words such as `train` and `test` names."""

    def view(words: Collection[str]) -> View:
        return View(table, (Formula("isin", (Formula("column", (column,)), tuple(words))),))

    training = [value for value in values if value.lower() in TRAINING_WORDS]
    held_out = [value for value in values if value not in training]
    return [Pairing(view(training), view([value])) for value in held_out] if training else []
