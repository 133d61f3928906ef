"""Phrases that several formats share. They take parts of the JSON document."""

from __future__ import annotations

import re
from typing import Any

from leakcheck.metrics.evaluation import AVERAGED, TITLES, decimals
from leakcheck.output.locations import location
from leakcheck.rulebook.registry import all_rules

# Control characters, and those that reorder or break a line.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

STAGE_TITLES = {
    "read": "Read",
    "prepare": "Prepare",
    "resample": "Resample",
    "split": "Hold out",
    "features": "Features",
    "choose": "Tune",
    "fit": "Fit",
    "score": "Score",
}
SUPPRESSED_BY = {
    "comment": "by a comment",
    "allow": "by an allow list",
    "settings": "by the settings",
    "baseline": "in the baseline",
    "since": "from before the changes",
}


def harmless(text: str) -> str:
    """One line that cannot steer a terminal or a CI log."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def joined(parts: list[str]) -> str:
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if parts[1:] else "".join(parts)


def metric_name(metric: str) -> str:
    return TITLES.get(metric, metric.replace("_", " "))


def averaged_name(metric: str, evaluation: dict[str, Any]) -> str:
    """The metric's name, with `macro` if it is a mean over the classes."""
    if metric in ("roc_auc", "average_precision"):
        is_macro = not evaluation["curve"]  # one class's scores have a curve
    else:
        is_macro = metric in AVERAGED and evaluation["positive"] is None
    return f"macro {metric_name(metric)}" if is_macro else metric_name(metric)


def stage_names(stage: dict[str, Any]) -> list[str]:
    names: list[str] = stage["names"]
    if stage["kind"] != "score":
        return names
    return ["another metric" if name == "other" else metric_name(name) for name in names]


def places(entries: list[dict[str, Any]], shown: int | None) -> str:
    """The first few, and how many more. None shows all."""
    named = list(map(location, entries[:shown]))
    more = len(entries) - len(named)
    return joined([*named, f"{more:,} more"] if more else named)


def figure(value: float | None, digits: int = 3) -> str:
    if value is None:
        return "undefined"
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    if 0 < abs(value) < 10**-digits:
        return f"{value:.3g}"
    return f"{value:,.{decimals(value, digits)}f}"


def figure_pair(score: dict[str, Any]) -> tuple[str, str]:
    """As written and corrected, with a third digit where two would hide a difference."""
    before, after = score["as_written"], score["corrected"]
    digits = 2 if figure(before, 2) != figure(after, 2) or before == after else 3
    return figure(before, digits), figure(after, digits)


def within_noise(score: dict[str, Any]) -> bool:
    before, after = score["as_written"], score["corrected"]
    return None not in (before, after) and abs(before - after) <= (score["noise"] or 0)


def other_metric(finding: dict[str, Any]) -> str | None:
    """The metric of its corrected score, if no fix would turn the one as written into that."""
    rule = all_rules().get(finding["rule"])
    return rule.corrected_metric if rule else None


def cost(finding: dict[str, Any]) -> str | None:
    """What replay measured for a finding, or why it could not."""
    impact = finding["impact"]
    if not impact:
        return f"not measured: {finding['unmeasured']}" if finding["unmeasured"] else None
    before, after = figure_pair(impact)
    # Not "as written": the model's other faults are fixed in both figures.
    first = f"{metric_name(impact['metric'])} is {before}"
    if other := other_metric(finding):
        return f"{first}, and {metric_name(other)} is {after}"
    both = f"{first} with this fault and {after} without it"
    return f"no measurable effect: {both}" if within_noise(impact) else both


def remarks(finding: dict[str, Any]) -> list[str]:
    """The evidence, the cost, and where the replay that measured it differs from the code."""
    changes = finding["impact"]["substitutions"] if finding["impact"] else ()
    caveat = f"in that replay, {'; '.join(changes)}" if changes else None
    return [*finding["evidence"], *filter(None, [cost(finding), caveat])]


def shared_remarks(findings: list[dict[str, Any]]) -> list[str]:
    first, *others = map(remarks, findings)
    return [remark for remark in first if all(remark in theirs for theirs in others)]


def listing_message(listing: dict[str, Any]) -> str:
    """For formats that point to a line of the file, and so not to a cell."""
    where = f" (at {location(listing)})" if listing["cell"] else ""
    return harmless(listing["reason"] + where)


def full_message(finding: dict[str, Any]) -> list[str]:
    """The lines of a finding, for formats that show no source."""
    where = [f"at {location(finding)}"] if finding["cell"] else []
    lines = [finding["message"], *where, *remarks(finding), f"help: {finding['help']}"]
    return list(map(harmless, lines))
