"""The command line. Each command imports what it needs when it runs."""

from __future__ import annotations

import gc
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from leakcheck.cli.delivery import Delivery, tell_skipped
from leakcheck.cli.run_command import run_script
from leakcheck.cli.shared_options import (
    config_option,
    examples,
    project_options,
    reporting_options,
    scheduler_option,
    strict_option,
)
from leakcheck.cli.terminal import progress_bar, tell
from leakcheck.core.errors import InputError
from leakcheck.core.version import __version__

if TYPE_CHECKING:
    from leakcheck.engine.result import Result

INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


@click.group(
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=examples("check", "audit path/to/project", "check train.csv test.csv --target churned")
    + "\n\nExit status: 0 clean, 1 findings, 2 the job could not be done.",
)
@click.version_option(__version__, "-V", "--version", message="leakcheck %(version)s")
def leakcheck() -> None:
    """Can this machine-learning score be trusted?

    leakcheck reads a project's code and data together, and only `run` runs any of the code.
    """


@leakcheck.command(
    epilog=examples(
        "check",
        "check train.py --format json",
        "check --diff",
        "check train.csv test.csv --target churned",
        "check --since main --format concise",
        "check --write-baseline leakcheck-baseline.json",
    )
)
@project_options
@reporting_options
@click.option("--hook", is_flag=True, help="For pre-commit: an unreadable file does not fail.")
@click.option("--since", metavar="REF", help="Report only what the changes since then cause.")
@click.option("--stdin-filename", metavar="FILE", help="Check stdin as if it were that file.")
@click.option("--fix", is_flag=True, help="Apply the fixes, and report what is left.")
@click.option("--diff", is_flag=True, help="Print the fixes as a patch, and change nothing.")
def check(
    paths: Sequence[str], stdin_filename: str | None, fix: bool, diff: bool, **options: Any
) -> int:
    """Lint for leaks, without training anything.

    Reports the findings that touch PATHS. The rest of the project is still read as context.
    """
    delivery = Delivery.taken_from(options)
    paths = _with_stdin(paths, stdin_filename, options)
    if fix or diff:
        from leakcheck.cli.fix_options import apply_fixes, print_fixes
        from leakcheck.engine.commands import Options

        return (print_fixes if diff else apply_fixes)(paths, Options(**options), delivery)
    return delivery.deliver(_lint("check", paths, options, delivery.quiet))


@leakcheck.command(epilog=examples("audit", "audit model.ipynb --output-dir reports"))
@project_options
@reporting_options
@click.option("--output-dir", metavar="DIR", default="leakcheck-report", show_default=True)
def audit(paths: Sequence[str], output_dir: str, **options: Any) -> int:
    """Lint, measure what each leak costs, and write a report.

    Writes report.html and report.json into the output folder.
    """
    delivery = Delivery.taken_from(options)
    result = _lint("audit", paths, options, delivery.quiet)
    return delivery.deliver_reports(result, Path(output_dir))


leakcheck.add_command(run_script)


@leakcheck.command(
    epilog=examples(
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
@reporting_options
def metrics(file: str, claims: str | None, **options: Any) -> int:
    """Recompute metrics from saved predictions."""
    from leakcheck.engine import commands
    from leakcheck.metrics.evaluation import PredictionOptions

    delivery = Delivery.taken_from(options)
    reading = PredictionOptions(*(options.pop(name) for name in PredictionOptions._fields))
    result = commands.metrics(file, reading, claims, commands.Options(**options))
    return delivery.deliver(result)


@leakcheck.command(
    epilog=examples(
        "overlap train.jsonl test.jsonl",
        "overlap images/train images/val --format csv",
        "overlap tuning.parquet benchmark.csv --column messages --column question",
    )
)
@click.argument("train")
@click.argument("test")
@click.option("--column", metavar="COLUMN", multiple=True, help="Compare it, on either side.")
@click.option("--format", "form", type=click.Choice(("text", "json", "csv")), default="text")
@scheduler_option
def overlap(train: str, test: str, column: Sequence[str], form: str) -> int:
    """List held-out items that have a copy in training.

    TRAIN and TEST are tables, text files, or folders of tables, texts, images or other files.
    """
    from leakcheck.engine.overlap_command import find_overlap
    from leakcheck.output.overlap_listing import render_overlap, skipped_lines

    with progress_bar() as progress:
        found = find_overlap(train, test, column, progress)
    sys.stdout.write(render_overlap(found, form))
    for line in skipped_lines(found) if form != "text" else ():
        tell(line)
    return found.exit_status


@leakcheck.command(epilog=examples("profile", "profile --data-dir ../data"))
@project_options
@strict_option
@config_option
def profile(paths: Sequence[str], **options: Any) -> int:
    """Write leakcheck-profile.json, for CI that lacks the data.

    It holds each table's schema, class shares and column verdicts, and no rows. Commit it.
    """
    from leakcheck.engine import commands
    from leakcheck.output.wording import counted

    with progress_bar() as progress:
        outcomes = commands.profile(paths, commands.Options(**options), progress)
    for file, result in outcomes:
        tell_skipped(result, only_failures=False)
        if file:
            tables = len(result.table_paths)
            tell(f"Wrote {file}, with {counted(tables, 'table') if tables else 'counts of copies'}")
        elif not result.exit_status:
            tell("error: no table with a known label was read; name one with `--target`")
    return 0 if all(file for file, _ in outcomes) else 2


@leakcheck.command(epilog=examples("rules", "rules fit-before-split"))
@click.argument("name", required=False)
@click.option("--format", "form", type=click.Choice(("text", "json", "markdown")), default="text")
def rules(name: str | None, form: str) -> int:
    """List the rules, or explain one."""
    from leakcheck.output.reference import render

    sys.stdout.write(render(name, form))
    return 0


@leakcheck.command(epilog=examples("server"))
@click.option(
    "--stdio", is_flag=True, expose_value=False, help="The default; some editors pass it."
)
def server() -> int:
    """Run the language server, for an editor to start."""
    from leakcheck.server.language_server import serve

    serve()


def _lint(command: str, paths: Sequence[str], options: dict[str, Any], quiet: bool) -> Result:
    from leakcheck.engine import commands

    with progress_bar(quiet) as progress:
        return commands.lint(
            command, paths, commands.Options(processes=os.cpu_count() or 1, **options), progress
        )


def _with_stdin(paths: Sequence[str], name: str | None, options: dict[str, Any]) -> Sequence[str]:
    """The paths to check, once standard input is in the options' overlay."""
    if name is None and "-" not in paths:
        return paths
    from leakcheck.project.discovery import CODE_ENDINGS
    from leakcheck.project.overlay import Overlay

    name = "stdin.py" if name is None else name
    if not name.lower().endswith(CODE_ENDINGS) or os.path.isdir(name):
        raise InputError(f"--stdin-filename {name}: it must name a .py or .ipynb file")
    options["overlay"] = Overlay({Path(name): sys.stdin.buffer.read()})
    return [name, *(path for path in paths if path != "-")]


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
    if sys.argv[1:2] == [run_script.name]:  # the script gets the interpreter as Python leaves it
        sys.exit(run(sys.argv[1:]))
    # Syntax trees are many small objects that live to the end, so collecting them is wasted work.
    gc.set_threshold(1_000_000, 50, 100)
    # Arrow's own allocator keeps hundreds of megabytes that its threads have freed.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if sys.argv[1:2] != [audit.name]:  # idle threads spin as numpy starts, and only a replay trains
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
