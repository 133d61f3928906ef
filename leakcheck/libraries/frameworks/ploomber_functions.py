"""The functions that Ploomber calls as tasks. Its scripts get their parameters as they start."""

from __future__ import annotations

from leakcheck.flow.running.handlers import STARTERS
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.plain_data import lifted
from leakcheck.libraries.frameworks.wiring import list_code, parameters_of, run_task

_SERIALISED = "this task hands its result to a serializer, which is not followed"


def _run_tasks(site: Site) -> None:
    for task in site.run.shared.files.tasks(site.run.entry):
        if task.function:
            code = site.run.attribute(site.receiver, task.function, site.having())
            taken = parameters_of(code)
            if "product" not in taken:
                list_code(site, _SERIALISED)
                return
            given = {name: lifted(value) for name, value in task.arguments.items() if name in taken}
            run_task(code, site, (), given)


STARTERS.append(_run_tasks)
