"""The texts in a table's rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from leakcheck.data.overlap.record_fields import Fields, is_serialised, prompt_and_answer
from leakcheck.data.overlap.shortlists import ItemColumns, batched
from leakcheck.data.read.blocks import Block
from leakcheck.data.read.damage import naming_damage

CHARACTERS_A_BATCH = 1 << 20


def texts_in(
    part: pa.Table, name: str, rows: Sequence[int], fields: Fields, with_answers: bool
) -> Iterator[ItemColumns[str]]:
    prompts, answers = _column_texts(part, fields.compared)
    yield ItemColumns([name] * len(rows), list(rows), _joined(prompts, len(rows)))
    if with_answers and (answers := [*answers, *chain(*_column_texts(part, fields.answers))]):
        yield ItemColumns([name] * len(rows), list(rows), _joined(answers, len(rows)))


def text_batches(parts: Iterable[ItemColumns[str]]) -> Iterator[ItemColumns[str]]:
    return batched(parts, len, CHARACTERS_A_BATCH)


class TextBlock(NamedTuple):
    """Training rows that the task reads for itself."""

    path: Path
    fields: Fields
    first_row: int
    block: Block

    def batches(self) -> Iterator[ItemColumns[str]]:
        return text_batches(self._texts())

    def _texts(self) -> Iterator[ItemColumns[str]]:
        row, name = self.first_row, self.path.as_posix()
        with naming_damage(self.path):
            for part in filter(len, self.block.parts()):
                yield from texts_in(part, name, range(row, row + len(part)), self.fields, True)
                row += len(part)


def _column_texts(
    part: pa.Table, names: tuple[str, ...]
) -> tuple[list[list[str]], list[list[str]]]:
    """The prompts in each column, and the answers in each that holds chats."""
    prompts, answers = [], []
    for name in filter(part.column_names.__contains__, names):  # JSON omits empty keys
        cells = part[name].to_pylist()
        if str(part[name].type).endswith("string") and not any(map(is_serialised, cells[:20])):
            prompts.append([cell or "" for cell in cells] if part[name].null_count else cells)
        else:
            asked, answered = zip(*map(prompt_and_answer, cells), strict=True)
            prompts.append(
                [prompt or answer for prompt, answer in zip(asked, answered, strict=True)]
            )
            answers.append(list(answered))
    return prompts, answers


def _joined(columns: list[list[str]], rows: int) -> list[str]:
    if len(columns) == 1:
        return columns[0]
    return list(map("\n".join, zip(*columns, strict=True))) or [""] * rows
