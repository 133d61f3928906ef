"""Each model's path from read to score, and its answers, for `--verbose`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from leakcheck.output.json import Document
from leakcheck.output.locations import location
from leakcheck.output.wording import STAGE_TITLES, counted, stage_names

Row = tuple[str, str]  # a heading and its text


def paths(report: Document) -> Iterator[tuple[str, list[Row]]]:
    """A title and rows for each model."""
    rules = {found["fingerprint"]: found["rule"] for found in report["findings"]}
    verified, suppressed = defaultdict(list), defaultdict(list)
    for each in report["verified"]:
        for place in each["places"]:
            verified[location(place)].append(each["rule"])
    for found in report["suppressed"]:
        for place in found["models"]:
            suppressed[location(place)].append(found["rule"])
    for model in report["models"]:
        fit = location(model)
        scored = (location(report["evaluations"][index]) for index in model["evaluations"])
        clean = dict.fromkeys(rule for place in (fit, *scored) for rule in verified[place])
        rows = list(_stages(model, rules))
        if model["unfollowed"]:
            rows.append(("lost", f"at {location(model['lost_at'])}: {model['unfollowed']}"))
        if suppressed[fit]:
            rows.append(("suppressed", ", ".join(dict.fromkeys(suppressed[fit]))))
        rows.append(("verified", ", ".join(clean) or "no rule"))
        label = f" predicts `{model['label']}`" if model["label"] else ""
        state = "not followed" if model["unfollowed"] else "followed"
        yield f"{fit}: {model['estimator']}{label}, {state}", rows


def _stages(model: Document, rules: dict[str, str]) -> Iterator[Row]:
    for stage in model["stages"]:
        what = ", ".join(stage_names(stage))
        if not what and model["features"]:
            what = counted(model["features"], "column")
        where = f"at {location(stage)}" if stage["line"] else ""
        faults = ", ".join(dict.fromkeys(rules[each] for each in stage["findings"]))
        if text := " ".join(filter(None, (what, where, faults and f"<- {faults}"))):
            yield STAGE_TITLES[stage["kind"]].lower(), text
