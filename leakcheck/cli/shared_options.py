"""The options that several commands take."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps

import click

from leakcheck.cli.delivery import FORMATS
from leakcheck.engine.scheduler_choice import scheduled_by

Command = Callable[..., int]


def _options(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _rules_option(name: str, text: str) -> Callable[[Command], Command]:
    return click.option(name, metavar="RULES", multiple=True, help=text)


def scheduler_option(command: Command) -> Command:
    @click.option("--scheduler", metavar="ADDRESS", help="Scan tables on that Dask cluster.")
    @wraps(command)
    def connected(scheduler: str | None, **options: object) -> int:
        with scheduled_by(scheduler):
            return command(**options)

    return connected


strict_option = click.option("--strict", is_flag=True, help="Exit with 2 if anything is skipped.")
config_option = click.option(
    "--config",
    metavar="FILE|KEY=VALUE",
    multiple=True,
    help="Use that settings file, or override one setting.",
)
reporting_options = _options(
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
    strict_option,
    config_option,
    click.option("--statistics", is_flag=True, help="Count each rule's findings instead."),
    click.option("--quiet", "-q", is_flag=True, help="Print findings and errors, and no more."),
    click.option(
        "--verbose", "-v", is_flag=True, help="Show each model's path, and all that is not known."
    ),
)
table_options = _options(
    click.option("--data-dir", metavar="DIR|URL", help="Look for the code's tables there too."),
    click.option("--group", metavar="COLUMN", help="The patient, user or device of each row."),
    click.option("--time", metavar="COLUMN", help="When each prediction is made."),
)
project_options = _options(
    click.argument("paths", nargs=-1),
    click.option(
        "--exclude", metavar="PATTERNS", multiple=True, help="Leave these files out as well."
    ),
    click.option("--target", metavar="COLUMN", help="The label of tables that no code explains."),
    click.option("--no-cache", is_flag=True, help="Neither read nor write .leakcheck_cache."),
    table_options,
    scheduler_option,
)


def examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  leakcheck {line}" for line in lines)
