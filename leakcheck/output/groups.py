"""Findings that are displayed together. Each is still its own in JSON, SARIF and baselines."""

from __future__ import annotations

from collections import defaultdict

from leakcheck.output.json import Document
from leakcheck.output.locations import location


def grouped(findings: list[Document]) -> list[Document]:
    """What to display: each entry reads as a finding, and lists the findings in it as `members`."""
    groups = defaultdict(list)
    for number, finding in enumerate(map(pointed, findings)):
        shared = tuple(finding[key] for key in ("group", "rule", "severity", "path", "help"))
        groups[shared if finding["group"] else number].append(finding)
    return [_entry(members) for members in groups.values()]


def pointed(finding: Document) -> Document:
    """For people, a column's finding stands where the features are chosen."""
    edit_at = finding.get("edit_at")
    return {**finding, **edit_at} if edit_at and finding["columns"] else finding


def _entry(members: list[Document]) -> Document:
    first = members[0]
    message = f"{len(members):,} {first['group']}" if members[1:] else first["message"]
    edit_at = None if members[1:] else first.get("edit_at")
    advice = f"at {location(edit_at)}, {first['help']}" if edit_at else first["help"]
    joint = {"message": message, "help": advice, "trace": _joint_trace(members)}
    return {**first, **joint, "members": members}


def _joint_trace(members: list[Document]) -> list[Document]:
    """Every member's steps in their order, each once, and each saying whether it is at `fault`."""
    joint: list[Document] = []
    for member in members:
        steps = member["trace"]
        if location(member) not in map(location, steps):
            steps = [*steps, {**member, "note": ""}]
        earlier, position = list(joint), len(joint)
        for step in reversed(steps):
            if step in earlier:
                position = joint.index(step)
            else:
                joint.insert(position, step)
    faults = set(map(location, members))
    return [{**step, "fault": location(step) in faults} for step in joint]
