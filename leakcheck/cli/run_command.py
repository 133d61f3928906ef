"""`leakcheck run`, the one command that runs a project's code."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from leakcheck.cli.delivery import Delivery
from leakcheck.cli.shared_options import examples, reporting_options, table_options
from leakcheck.cli.terminal import progress_bar


@click.command(
    "run",
    context_settings={"allow_interspersed_args": False},
    epilog=examples("run train.py --epochs 3", "run --output-dir reports -m kedro run"),
)
@click.argument("script")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[ARGS]...")
@click.option("-m", "is_module", is_flag=True, help="SCRIPT is a module, as in `python -m`.")
@table_options
@reporting_options
@click.option("--output-dir", metavar="DIR", default="leakcheck-report", show_default=True)
def run_script(
    script: str, arguments: Sequence[str], is_module: bool, output_dir: str, **options: Any
) -> int:
    """Run your training script, and audit what really happened.

    Options go before SCRIPT; all that follows it is the script's own. Writes report.html and
    report.json into the output folder.
    """
    from leakcheck.engine.commands import Options
    from leakcheck.engine.observed_run import ObservedRun
    from leakcheck.observer.launching import Ending, Launcher

    delivery = Delivery.taken_from(options)
    launch = Launcher(script, arguments, is_module=is_module)
    observed = ObservedRun(launch.script, Options(**options))
    try:
        ending = launch.run()
    finally:
        observed.stop()
    with progress_bar(delivery.quiet) as progress:
        result = observed.conclude(ending, progress)
    status = delivery.deliver_reports(result, Path(output_dir))
    if ending is Ending.INTERRUPTED:
        raise KeyboardInterrupt
    return status
