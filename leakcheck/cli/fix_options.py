"""What `check` does with `--fix` or `--diff`."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from leakcheck.cli.delivery import Delivery, tell_skipped
from leakcheck.cli.terminal import progress_bar
from leakcheck.core.errors import InputError
from leakcheck.engine.commands import Options
from leakcheck.engine.fix_command import Fixed, fix_all, write_files
from leakcheck.output.diffs import unified_diff
from leakcheck.output.locations import Presenter
from leakcheck.output.wording import counted, harmless


def apply_fixes(paths: Sequence[str], options: Options, delivery: Delivery) -> int:
    """What came from stdin goes to stdout, in place of the findings, and is not written."""
    fixed = _fixed(paths, options, delivery)
    piped = options.overlay.files
    write_files({path: change for path, change in fixed.files.items() if path not in piped})
    _sum_up(fixed, delivery, "Fixed")
    if not piped:
        return delivery.deliver(fixed.after)
    for path, data in piped.items():
        sys.stdout.buffer.write(fixed.files[path].new if path in fixed.files else data or b"")
    tell_skipped(fixed.after, only_failures=True)
    return fixed.after.exit_status


def print_fixes(paths: Sequence[str], options: Options, delivery: Delivery) -> int:
    if delivery.form != "text" or delivery.output or delivery.statistics:
        raise InputError("--diff prints a patch, and takes no --format, --output or --statistics")
    fixed = _fixed(paths, options, delivery)
    for line in unified_diff(fixed):
        if sys.stdout.isatty():
            line = "".join(f"{harmless(part.expandtabs())}\n" for part in line.splitlines())
        sys.stdout.write(line)
    _sum_up(fixed, delivery, "Would fix")
    tell_skipped(fixed.before, only_failures=True)
    return fixed.before.exit_status


def _fixed(paths: Sequence[str], options: Options, delivery: Delivery) -> Fixed:
    if options.write_baseline:
        raise InputError("--write-baseline cannot be used with --fix or --diff: run it afterwards")
    with progress_bar(delivery.quiet) as progress:
        return fix_all(paths, options, progress)


def _sum_up(fixed: Fixed, delivery: Delivery, verb: str) -> None:
    show = Presenter(fixed.before)
    for finding, fix in fixed.applied:
        files = ", ".join(dict.fromkeys(show.path(each.path) for each in fix.rewrites))
        delivery.remark(f"{files}: {finding.rule}: {fix.title}")
    left = len(fixed.after.findings)
    gone = counted(len(fixed.before.findings) - left, "finding")
    rest = f"; no safe fix for {left:,}" if left else ""
    delivery.remark(f"{verb} {gone} in {counted(len(fixed.files), 'file')}{rest}.")
