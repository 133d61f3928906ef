"""Find confusion matrices, classification reports and named scores in a cell's stored output."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from leakcheck.core.places import Place
from leakcheck.metrics.claim_names import metrics_in
from leakcheck.metrics.claims import NO_NUMBER, NUMBER, PLUS_MINUS, read_claim
from leakcheck.metrics.counts import Tally, tallies_of
from leakcheck.metrics.evaluation import TITLES, Claim, Confusion

MAX_LINE = 200
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_MATRIX = re.compile(r"(?<!\[)\[\s*+((?:\[[\d\s,.]++\][\s,]*+){2,}+)\]")
_TABLE_END = re.compile(r"\]\]|weighted avg|avg / total")
_WHOLE = re.compile(r"\d{1,12}(?:\.0?)?")
_REPORT_HEAD = re.compile(r"precision +recall +f1-score +support *\r?\n")
_SHARE = re.compile(r"0\.\d{1,17}|1\.0{1,17}")
_AVERAGES = frozenset({"macro avg", "weighted avg", "micro avg", "samples avg", "avg / total"})
_NAMED_NUMBER = re.compile(
    rf"(?<![\w.@^-])(?<![Tt]op )(?:np\.float\d\d\()?"
    rf"((?:{NUMBER}|{NO_NUMBER}) ?%?(?: *\(?{PLUS_MINUS} *{NUMBER} ?%?)?)(?![\w/-]|\.\d)"
)
_PROGRESS = re.compile(r"epoch|/step|it/s|s/it|\biter|\bfold", re.IGNORECASE)


class PrintedTable(NamedTuple):
    """A square matrix of counts, or a classification report."""

    offset: int
    heading: str  # the text just above it
    tallies: list[Tally]
    confusion: Confusion | None = None  # a report has none
    rounding: float = 0.0  # of a report's figures
    accuracy: str | None = None  # as a report states it


def printed_tables(text: str) -> list[PrintedTable]:
    text = _COLOURS.sub("", text)
    return sorted([*_matrices(text), *_reports(text)], key=lambda table: table.offset)


def printed_claims(text: str, place: Place) -> list[Claim]:
    """Scores such as `Test accuracy: 93%`. Training logs and a report's own rows are left out."""
    claims = []
    for line in _COLOURS.sub("", text).splitlines():
        if len(line) > MAX_LINE or _PROGRESS.search(line) or not metrics_in(line):
            continue
        numbers = list(_NAMED_NUMBER.finditer(line))
        starts = [0, *(number.end() for number in numbers)]
        names = [line[start : n.start()] for start, n in zip(starts, numbers, strict=False)]
        if not all(name.strip(" \t,|") for name in names):
            continue  # a row of a table
        on_line: list[Claim] = []
        for name, number in zip(names, numbers, strict=True):
            claim = read_claim([name.strip(" \t:=,|-*'\"{}()>")], number[1], place)
            if claim and claim.metric:
                side = claim.side or (on_line[-1].side if on_line else "")
                on_line.append(claim._replace(side=side))
        # Another number may qualify them, as in `k = 3`.
        if sum(claim.metric in TITLES and not claim.spread for claim in on_line) < len(numbers):
            doubt = "it differs, and other figures on its line may qualify it"
            on_line = [claim._replace(doubt=claim.doubt or doubt) for claim in on_line]
        claims += on_line
    return claims


def printed_pairs(text: str, place: Place) -> Iterator[tuple[Claim, Claim]]:
    """Training scores, each with the held-out score that is printed next to it."""
    waiting: dict[str, Claim] = {}
    for claim in printed_claims(text, place):
        if claim.doubt or claim.side == "other":
            continue
        other = waiting.pop(claim.metric, None)
        if other is None or (other.side == "train") == (claim.side == "train"):
            waiting[claim.metric] = claim
        elif other.side and claim.side:
            yield (other, claim) if other.side == "train" else (claim, other)


def _heading(text: str, offset: int) -> str:
    lines = text[max(0, offset - MAX_LINE) : offset].removesuffix("array(").splitlines()
    worded = takewhile(lambda line: not _TABLE_END.search(line), reversed(lines))
    return " ".join([line.strip() for line in worded if re.search(r"[^\W\d]", line)][1::-1])


def _matrices(text: str) -> Iterator[PrintedTable]:
    for found in _MATRIX.finditer(text):
        rows = [row.replace(",", " ").split() for row in re.findall(r"\[([^\]]*)\]", found[1])]
        if any(len(row) != len(rows) or not all(map(_WHOLE.fullmatch, row)) for row in rows):
            continue
        # One of a stack of matrices is one label of many.
        if re.match(r"\s*+,?\s*+(?:\]|\[\[)", text[found.end() : found.end() + 20]) and re.search(
            r"\]\]\]", text[found.start() :][:2000]
        ):
            continue
        counts = tuple(tuple(int(float(cell)) for cell in row) for row in rows)
        confusion = Confusion(tuple(map(str, range(len(rows)))), counts)
        heading = _heading(text, found.start())
        yield PrintedTable(found.start(), heading, tallies_of(confusion), confusion)


class _Row(NamedTuple):
    label: str
    precision: float
    recall: float
    rows: int


def _reports(text: str) -> Iterator[PrintedTable]:
    heads = list(_REPORT_HEAD.finditer(text))
    ends = [*(head.start() for head in heads[1:]), len(text)]
    for head, end in zip(heads, ends, strict=False):
        if report := _report(text[head.end() : end]):
            yield report._replace(offset=head.start(), heading=_heading(text, head.start()))


def _report(body: str) -> PrintedTable | None:
    classes: list[_Row] = []
    averages: dict[str, _Row] = {}
    accuracy, rounding = None, 0.0
    for cells in filter(None, map(str.split, body.splitlines())):
        if not _WHOLE.fullmatch(cells[-1]):
            break
        if len(cells) == 3 and cells[0] == "accuracy" and _SHARE.fullmatch(cells[1]):
            accuracy = cells[1]
            continue
        if len(cells) < 5 or not all(map(_SHARE.fullmatch, cells[-4:-1])):
            break
        row = _Row(" ".join(cells[:-4]), float(cells[-4]), float(cells[-3]), int(float(cells[-1])))
        rounding = 0.5 * 10.0 ** (2 - len(cells[-3]))
        if row.label in _AVERAGES:
            averages[row.label] = row
        else:
            classes.append(row)
    total = sum(row.rows for row in classes)
    micro = averages.get("micro avg")
    is_partial = "samples avg" in averages or (micro and micro.precision != micro.recall)
    if len(classes) < 2 or is_partial or {row.rows for row in averages.values()} != {total}:
        return None
    return PrintedTable(0, "", _counted(classes, rounding), None, rounding, accuracy)


def _counted(classes: list[_Row], rounding: float) -> list[Tally]:
    """Counts that give the report's figures. They are exact for classes of under 100 rows."""
    tallies = []
    for row in classes:
        hits = min(row.rows, max(round(row.recall * row.rows), row.precision > 0))
        predicted = round(hits / row.precision) if row.precision else hits
        tallies.append(Tally(row.label, row.rows, predicted, hits))
    if len(tallies) > 2:
        return tallies
    # The rare class's precision fixes the common class's mistakes better than its own recall does.
    rare = int(tallies[1].rows <= tallies[0].rows)
    few, many, stated = tallies[rare], tallies[1 - rare], classes[1 - rare].recall
    hits = many.rows - (few.predicted - few.hits) if classes[rare].precision else many.hits
    lowest = math.ceil((stated - rounding) * many.rows - 1e-9)
    hits = max(0, lowest, min(hits, many.rows, int((stated + rounding) * many.rows + 1e-9)))
    tallies[rare] = few._replace(predicted=few.hits + many.rows - hits)
    tallies[1 - rare] = many._replace(predicted=hits + few.rows - few.hits, hits=hits)
    return tallies
