"""Hold `check` against real runs of the cases: print where the two raise different rules.

`seen` is from the observed facts alone, and `run` from those merged with the code's. A case that
needs a download, a library that is not installed or a file that it lacks does not count.
"""

import argparse
import importlib
import json
import multiprocessing
import os
import re
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from leakcheck import check
from leakcheck.engine import observed_run
from leakcheck.engine.commands import Options
from leakcheck.facts.records import Facts
from leakcheck.observer.launching import Ending, Launcher

SECONDS = 120
REMOTE = re.compile(r"://|fetch_|download|from_pretrained|load_dataset|keras\.datasets|subprocess")
SHARED = (
    "sklearn.ensemble sklearn.linear_model sklearn.svm sklearn.neighbors sklearn.feature_selection "
    "sklearn.impute leakcheck.engine.reconciling leakcheck.observer.observation "
    "leakcheck.data.scan.analysis"
)


def alarms(result):
    return sorted(found.rule for found in result.findings if found.severity != "note")


def offline(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise OSError("the cases run offline")


def judge(script, answer):
    """In a process of its own."""
    sys.addaudithook(offline)
    os.chdir(script.parent)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    observed_run.LEAST_REFIT_SECONDS = observed_run.REFIT_RUNS = 0
    run = observed_run.ObservedRun(script, Options())
    ending = Launcher(script.name, (), is_module=False).run()
    run.stop()
    if ending is not Ending.FINISHED:
        return
    merged = run.conclude(ending)
    observed_run.traced = lambda job: Facts()
    if (result := run.conclude(ending)).models:
        found = {"seen": alarms(result), "check": alarms(check(script)), "run": alarms(merged)}
        found["open"] = [entry.model.unfollowed for entry in result.models if not entry.followed]
        found["errors"] = [skip.reason for skip in (*result.failures, *merged.failures)]
        answer.write_text(json.dumps(found))


def verdicts(project):
    """Of each script, in the order of their names, that runs and fits a model."""
    if any(REMOTE.search(file.read_text()) for file in project.rglob("*.py")):
        return
    with tempfile.TemporaryDirectory() as work:
        copy, answer = Path(work, "project").resolve(), Path(work, "answer")
        shutil.copytree(project, copy, copy_function=shutil.copyfile)
        for script in sorted(copy.glob("*.py")):
            process = multiprocessing.get_context("fork").Process(
                target=judge, args=(script, answer)
            )
            process.start()
            process.join(SECONDS)
            process.kill()
            if answer.exists():
                yield script.name, json.loads(answer.read_text())
                answer.unlink()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", type=Path, help="such as cases*/*/*/")
    projects = parser.parse_args().projects
    for module in SHARED.split():
        importlib.import_module(module)
    totals = Counter()
    for project in projects:
        for script, found in verdicts(project):
            agrees = found["seen"] == found["check"] == found["run"] and not found["errors"]
            totals["agree" if agrees else "differ"] += 1
            if not agrees:
                print(project / script, found, flush=True)
    print(f"{totals.total()} scripts of {len(projects)} projects ran: {totals['agree']} agree")


if __name__ == "__main__":
    main()
