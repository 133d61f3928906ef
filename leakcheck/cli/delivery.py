"""How a command shows its result."""

from __future__ import annotations

import importlib
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from leakcheck.cli.terminal import tell, wants_colour
from leakcheck.core.errors import InputError

if TYPE_CHECKING:
    from leakcheck.engine.result import Result

FORMATS = ("text", "concise", "json", "sarif", "github", "gitlab")


class Delivery(NamedTuple):
    """The options that say how results are shown, and not what is checked."""

    write_baseline: str | None
    form: str
    output: str | None
    verbose: bool
    quiet: bool
    statistics: bool

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> Delivery:
        """It removes them, but for `write_baseline`, which the check needs too."""
        delivery = cls(options["write_baseline"], *map(options.pop, cls._fields[1:]))
        if delivery.quiet and delivery.verbose:
            raise InputError("--quiet and --verbose cannot be used together")
        if delivery.statistics and delivery.form not in ("text", "concise", "json"):
            raise InputError(f"--statistics cannot be shown as {delivery.form}: use text or json")
        return delivery

    def remark(self, message: str) -> None:
        if not self.quiet:
            tell(message)

    def deliver(self, result: Result) -> int:
        """Returns the exit status."""
        to_stdout = self.output in (None, "-", "/dev/stdout")
        text = self._rendered(result, colour=to_stdout and wants_colour())
        if to_stdout:
            sys.stdout.write(text)
            sys.stdout.flush()
        else:
            from leakcheck.output.saving import write_output

            write_output(Path(str(self.output)), text)
        if self.form == "github" and (job_summary_file := os.environ.get("GITHUB_STEP_SUMMARY")):
            from leakcheck.output import job_summary

            with open(job_summary_file, "a", encoding="utf-8") as stream:
                stream.write(job_summary.render(result))
        lacks_summary = self.statistics or self.form == "concise"
        is_in_view = to_stdout and self.form == "text" and not (lacks_summary or self.quiet)
        lists_all = result.strict or (lacks_summary and self.verbose)
        tell_skipped(result, only_failures=is_in_view or not lists_all)
        if lacks_summary or not to_stdout or (result.strict and not is_in_view):
            self._sum_up(result, always=lacks_summary)
        if self.write_baseline and result.exit_status:
            tell(f"{self.write_baseline} was not written")
        elif self.write_baseline:
            self.remark(f"Wrote the baseline {self.write_baseline}")
        return result.exit_status

    def deliver_reports(self, result: Result, folder: Path) -> int:
        """As `deliver`, with the two reports of an audit."""
        from leakcheck.output.saving import write_reports

        try:
            write_reports(result, folder)
        finally:
            status = self.deliver(result)
        self.remark(f"Wrote {folder / 'report.html'} and {folder / 'report.json'}")
        return status

    def _rendered(self, result: Result, *, colour: bool) -> str:
        if self.statistics:
            from leakcheck.output import rule_counts

            return rule_counts.render(result, as_json=self.form == "json")
        styles = {
            "text": {"colour": colour, "verbose": self.verbose, "quiet": self.quiet},
            "concise": {"colour": colour},
        }
        module = importlib.import_module(f"leakcheck.output.{self.form}")
        text: str = module.render(result, **styles.get(self.form, {}))
        return text

    def _sum_up(self, result: Result, *, always: bool) -> None:
        """A job's log would otherwise be as silent as after a clean pass."""
        from leakcheck.output.json import document
        from leakcheck.output.not_known import leaves_open
        from leakcheck.output.summary_line import summary

        report = document(result, brief=True)
        if always or leaves_open(report):
            self.remark(summary(report))


def tell_skipped(result: Result, *, only_failures: bool) -> None:
    from leakcheck.output.locations import Presenter, location

    show = Presenter(result)
    for skip in result.failures if only_failures else result.skipped:
        where = "" if skip.place.path == result.root else f"{location(show.place(skip.place))}: "
        tell(f"{'error:' if skip in result.failures else 'skipped'} {where}{skip.reason}")
