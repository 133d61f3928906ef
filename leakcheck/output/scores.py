"""Recomputed and replayed scores for the terminal."""

from __future__ import annotations

from collections.abc import Iterator

from leakcheck.output.json import Document
from leakcheck.output.locations import location
from leakcheck.output.wording import averaged_name, counted, figure, harmless, metric_name


def evaluations(report: Document, *, in_full: bool) -> Iterator[list[str]]:
    for evaluation in report["evaluations"]:
        # A notebook can store dozens; the report shows those.
        if evaluation["cell"] is None:
            yield from _evaluation(evaluation, in_full)


def _evaluation(evaluation: Document, in_full: bool) -> Iterator[list[str]]:
    title = f"{location(evaluation)}: {evaluation['task']}, {counted(evaluation['rows'], 'row')}"
    if evaluation["positive"] is not None:
        title += f", positive class `{evaluation['positive']}`"
    rows = [["metric", "value", "95% interval", "baseline", "claimed"]]
    read_otherwise = {(each["metric"], each["claimed"]) for each in evaluation["other_readings"]}
    for metric, value in evaluation["metrics"].items():
        interval = " to ".join(map(figure, evaluation["intervals"].get(metric, ())))
        baseline, claimed = (_optional(evaluation[k].get(metric)) for k in ("baseline", "claimed"))
        if (metric, evaluation["claimed"].get(metric)) in read_otherwise:
            claimed = f"(see below) {claimed}"
        rows.append([averaged_name(metric, evaluation), figure(value), interval, baseline, claimed])
    yield [harmless(title), *_table(rows), *(f"  = {harmless(r)}" for r in evaluation["remarks"])]
    if in_full and (confusion := evaluation["confusion"]):
        pairs = zip(confusion["labels"], confusion["counts"], strict=True)
        body = [[label, *(f"{count:,}" for count in counts)] for label, counts in pairs]
        yield _table([["true \\ predicted", *confusion["labels"]], *body])
    if in_full and evaluation["classes"]:
        keys = ("precision", "recall", "f1")
        body = [
            [each["label"], f"{each['rows']:,}", *(figure(each[key]) for key in keys)]
            for each in evaluation["classes"]
        ]
        yield _table([["class", "rows", *map(metric_name, keys)], *body])


def models(report: Document) -> list[str]:
    replayed = [model for model in report["models"] if model["score"]]
    rows = [["model", "metric", "as written", "corrected", "baseline"]]
    for model in replayed:
        score = model["score"]
        values = (score[key] for key in ("as_written", "corrected", "baseline"))
        name = f"{location(model)} {model['estimator']}{' *' if score['substitutions'] else ''}"
        rows.append([name, metric_name(score["metric"]), *map(_optional, values)])
    lines = ["Replayed scores:", *_table(rows)] if replayed else []
    if any(model["score"]["substitutions"] for model in replayed):
        lines.append("  * the replay differs from the code; the report says how")
    return lines


def _optional(value: float | None) -> str:
    return "" if value is None else figure(value)


def _table(rows: list[list[str]]) -> list[str]:
    """The first row is the heading. A column with nothing under its heading is left out."""
    columns = [list(map(harmless, column)) for column in zip(*rows, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    padded = [
        [(cell.rjust if index else cell.ljust)(widths[index]) for cell in column]
        for index, column in enumerate(columns)
    ]
    return [f"  {'  '.join(row)}".rstrip() for row in zip(*padded, strict=True)]
