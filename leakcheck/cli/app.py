"""The command line. Each command imports what it needs when it runs."""

from __future__ import annotations

import gc
import importlib
import io
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import click

from leakcheck.cli.terminal import progress_bar, tell, wants_colour
from leakcheck.core.errors import InputError
from leakcheck.core.version import __version__

if TYPE_CHECKING:
    from leakcheck.engine.result import Result

FORMATS = ("text", "json", "sarif", "github", "gitlab")
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE

Command = Callable[..., int]


class _Delivery(NamedTuple):
    """The options that say how results are shown, and not what is checked."""

    form: str
    output: str | None
    verbose: bool

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> _Delivery:
        return cls(*(options.pop(name) for name in cls._fields))


def _options(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _rules_option(name: str, text: str) -> Callable[[Command], Command]:
    return click.option(name, metavar="RULES", multiple=True, help=text)


_strict = click.option("--strict", is_flag=True, help="Exit with 2 if anything is skipped.")
_verbose = click.option(
    "--verbose", "-v", is_flag=True, help="Show each model's path, and all that is not known."
)
_reporting = _options(
    click.option(
        "--format", "form", type=click.Choice(FORMATS), default="text", help="Of the results."
    ),
    click.option("--output", metavar="FILE", help="Write the results there, not to stdout."),
    _rules_option("--select", "Run only these rules, separated by commas."),
    _rules_option("--extend-select", "Run these rules too, such as a note."),
    _rules_option("--ignore", "Leave these rules out."),
    click.option(
        "--fail-on",
        type=click.Choice(("error", "warning", "never")),
        help="The least severity that gives exit status 1.  [default: warning]",
    ),
    click.option("--baseline", metavar="FILE", help="Report only the findings that it lacks."),
    click.option("--write-baseline", metavar="FILE", help="Record today's findings there."),
    _strict,
)
_project = _options(
    click.argument("paths", nargs=-1),
    click.option("--data-dir", metavar="DIR", help="Look for the code's tables there too."),
    click.option("--target", metavar="COLUMN", help="The label of tables that no code explains."),
    click.option("--group", metavar="COLUMN", help="The patient, user or device of each row."),
    click.option("--time", metavar="COLUMN", help="When each prediction is made."),
)


def _examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  leakcheck {line}" for line in lines)


@click.group(
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=_examples("check", "audit path/to/project", "check train.csv test.csv --target churned")
    + "\n\nExit status: 0 clean, 1 findings, 2 the job could not be done.",
)
@click.version_option(__version__, "-V", "--version", message="leakcheck %(version)s")
def leakcheck() -> None:
    """Can this machine-learning score be trusted?

    leakcheck reads a project's code and data together, and runs none of the code.
    """


@leakcheck.command(
    epilog=_examples(
        "check",
        "check train.py --format json",
        "check train.csv test.csv --target churned",
        "check --write-baseline leakcheck-baseline.json",
    )
)
@_project
@_reporting
@_verbose
@click.option("--hook", is_flag=True, help="For pre-commit: an unreadable file does not fail.")
def check(paths: Sequence[str], **options: Any) -> int:
    """Lint for leaks, without training anything.

    Reports the findings that touch PATHS. The rest of the project is still read as context.
    """
    delivery = _Delivery.taken_from(options)
    return _deliver(_lint("check", paths, options), delivery, options)


@leakcheck.command(epilog=_examples("audit", "audit model.ipynb --output-dir reports"))
@_project
@_reporting
@_verbose
@click.option("--output-dir", metavar="DIR", default="leakcheck-report", show_default=True)
def audit(paths: Sequence[str], output_dir: str, **options: Any) -> int:
    """Lint, measure what each leak costs, and write a report.

    Writes report.html and report.json into the output folder.
    """
    from leakcheck.output.saving import write_reports

    delivery = _Delivery.taken_from(options)
    result = _lint("audit", paths, options)
    try:
        write_reports(result, Path(output_dir))
    finally:
        status = _deliver(result, delivery, options)
    tell(f"Wrote {Path(output_dir, 'report.html')} and {Path(output_dir, 'report.json')}")
    return status


@leakcheck.command(
    epilog=_examples(
        "metrics predictions.csv",
        "metrics predictions.csv --claims metrics.json",
        "metrics scores.parquet --truth late --score risk --threshold 0.3",
    )
)
@click.argument("file")
@click.option("--truth", metavar="COLUMN", help="The true labels.")
@click.option("--prediction", metavar="COLUMN", help="The predicted labels or values.")
@click.option("--score", metavar="COLUMN", help="The probability of the positive class.")
@click.option("--positive", metavar="CLASS", help="The positive class.")
@click.option("--threshold", type=float, help="The score from which a row counts as positive.")
@click.option("--task", type=click.Choice(("classification", "regression")), help="Else inferred.")
@click.option("--claims", metavar="FILE", help="Claimed scores to verify: JSON, YAML or CSV.")
@_reporting
@_verbose
def metrics(file: str, claims: str | None, **options: Any) -> int:
    """Recompute metrics from saved predictions."""
    from leakcheck.engine import commands
    from leakcheck.metrics.evaluation import PredictionOptions

    delivery = _Delivery.taken_from(options)
    reading = PredictionOptions(*(options.pop(name) for name in PredictionOptions._fields))
    result = commands.metrics(file, reading, claims, commands.Options(**options))
    return _deliver(result, delivery, options)


@leakcheck.command(
    epilog=_examples(
        "overlap train.jsonl test.jsonl",
        "overlap images/train images/val --format csv",
        "overlap tuning.parquet benchmark.csv --column messages --column question",
    )
)
@click.argument("train")
@click.argument("test")
@click.option("--column", metavar="COLUMN", multiple=True, help="Compare it, on either side.")
@click.option("--format", "form", type=click.Choice(("text", "json", "csv")), default="text")
def overlap(train: str, test: str, column: Sequence[str], form: str) -> int:
    """List held-out items that have a copy in training.

    TRAIN and TEST are tables, text files, or folders of tables, texts, images or other files.
    """
    from leakcheck.engine.overlap_command import find_overlap
    from leakcheck.output.overlap_listing import render_overlap, skipped_lines

    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin as numpy starts
    with progress_bar() as progress:
        found = find_overlap(train, test, column, progress)
    sys.stdout.write(render_overlap(found, form))
    for line in skipped_lines(found) if form != "text" else ():
        tell(line)
    return found.exit_status


@leakcheck.command(epilog=_examples("profile", "profile --data-dir ../data"))
@_project
@_strict
def profile(paths: Sequence[str], **options: Any) -> int:
    """Write leakcheck-profile.json, for CI that lacks the data.

    It holds each table's schema, class shares and column verdicts, and no rows. Commit it.
    """
    from leakcheck.engine import commands
    from leakcheck.output.wording import counted

    with progress_bar() as progress:
        outcomes = commands.profile(paths, commands.Options(**options), progress)
    for file, result in outcomes:
        _tell_skipped(result, only_failures=False)
        if file:
            tables = len(result.table_paths)
            tell(f"Wrote {file}, with {counted(tables, 'table') if tables else 'counts of copies'}")
        elif not result.exit_status:
            tell("error: no table with a known label was read; name one with `--target`")
    return 0 if all(file for file, _ in outcomes) else 2


@leakcheck.command(epilog=_examples("rules", "rules fit-before-split"))
@click.argument("name", required=False)
@click.option("--format", "form", type=click.Choice(("text", "json", "markdown")), default="text")
def rules(name: str | None, form: str) -> int:
    """List the rules, or explain one."""
    from leakcheck.output.reference import render

    sys.stdout.write(render(name, form))
    return 0


def _lint(command: str, paths: Sequence[str], options: dict[str, Any]) -> Result:
    from leakcheck.engine import commands

    with progress_bar() as progress:
        return commands.lint(command, paths, commands.Options(**options), progress)


def _deliver(result: Result, delivery: _Delivery, options: dict[str, Any]) -> int:
    form, output, verbose = delivery
    to_stdout = output in (None, "-", "/dev/stdout")
    style = {"colour": to_stdout and wants_colour(), "verbose": verbose} if form == "text" else {}
    text = importlib.import_module(f"leakcheck.output.{form}").render(result, **style)
    if to_stdout:
        sys.stdout.write(text)
        sys.stdout.flush()
    else:
        from leakcheck.output.saving import write_output

        write_output(Path(str(output)), text)
    if form == "github" and (job_summary_file := os.environ.get("GITHUB_STEP_SUMMARY")):
        from leakcheck.output import job_summary

        with open(job_summary_file, "a", encoding="utf-8") as stream:
            stream.write(job_summary.render(result))
    is_in_view = to_stdout and form == "text"
    _tell_skipped(result, only_failures=not result.strict or is_in_view)
    if not to_stdout or (result.strict and not is_in_view):
        _tell_what_is_open(result)
    if file := options["write_baseline"]:
        tell(f"{file} was not written" if result.exit_status else f"Wrote the baseline {file}")
    return result.exit_status


def _tell_what_is_open(result: Result) -> None:
    """A job's log would otherwise be as silent as after a clean pass."""
    from leakcheck.output.json import document
    from leakcheck.output.not_known import leaves_open
    from leakcheck.output.summary_line import summary

    if leaves_open(report := document(result, brief=True)):
        tell(summary(report))


def _tell_skipped(result: Result, *, only_failures: bool) -> None:
    from leakcheck.output.locations import Presenter, location

    show = Presenter(result)
    for skip in result.failures if only_failures else result.skipped:
        where = "" if skip.place.path == result.root else f"{location(show.place(skip.place))}: "
        tell(f"{'error:' if skip in result.failures else 'skipped'} {where}{skip.reason}")


def run(arguments: Sequence[str]) -> int:
    """Run a command and return its exit status. No error shows a traceback."""
    try:
        with leakcheck.make_context("leakcheck", list(arguments) or ["--help"]) as context:
            status: int = leakcheck.invoke(context)
        sys.stdout.flush()
        return status if arguments else 2
    except click.exceptions.Exit as stop:
        return stop.exit_code if arguments else 2
    except KeyboardInterrupt:
        tell("Interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes stdout again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except click.ClickException as error:
        tell(f"error: {' '.join(error.format_message().split())} (see --help)")
    except (InputError, OSError) as error:
        tell(f"error: {error}")
    except Exception as error:
        from leakcheck.core.errors import describe

        tell(f"error: internal error: {describe(error)}")
    return 2


def main() -> NoReturn:
    # Syntax trees are many small objects that live to the end, so collecting them is wasted work.
    gc.set_threshold(1_000_000, 50, 100)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
