"""A check of contents that are not on disk."""

from leakcheck.engine import commands
from leakcheck.engine.intake import read_project
from leakcheck.engine.job import Job
from leakcheck.engine.pipeline import conclude
from leakcheck.engine.scope import NamedPaths
from leakcheck.project.overlay import Overlay
from leakcheck.project.settings import Settings


def found(project, files, *paths):
    overlay = Overlay({project.root / name: data for name, data in files.items()})
    result = commands.lint("check", paths, commands.Options(overlay=overlay))
    assert not result.failures
    return [(finding.place.path.name, finding.rule) for finding in result.findings]


def test_an_unsaved_helper_changes_the_scripts_that_use_it(shop):
    leaky = (shop.root / "features.py").read_bytes().replace(b'"refund", ', b"")
    assert found(shop, {"features.py": leaky}) == [("train.py", "leaky-column")]
    assert found(shop, {}) == []


def test_a_package_that_is_not_on_disk_is_imported(leaky_shop):
    helper = (leaky_shop.root / "features.py").read_bytes()
    (leaky_shop.root / "features.py").unlink()
    leaky_shop.edit("train.py", "from features", "from shop.features")
    assert found(leaky_shop, {"shop/features.py": helper}) == [("train.py", "leaky-column")]


def test_new_scripts_and_notebooks_are_checked_with_their_comments(project, early_scaling):
    notebook = project.write({"old.ipynb": [early_scaling]}).root / "old.ipynb"
    files = {"old.ipynb": None, "new.ipynb": notebook.read_bytes()}
    assert found(project, files) == [("new.ipynb", "fit-before-split")]
    script = early_scaling.encode()
    assert found(project, {"new.py": script}, "new.py") == [("new.py", "fit-before-split")]
    script = script.replace(b"form(X)", b"form(X)  # leakcheck: ignore[fit-before-split]")
    assert found(project, {"new.py": script}, "new.py") == []


def test_a_job_runs_again_on_other_contents_and_leaves_the_first_alone(shop):
    settings = Settings(shop.root)
    job = Job("check", settings, NamedPaths(settings, [], shop.root), shop.root)
    helper = shop.root / "features.py"
    again = job.with_files({helper: helper.read_bytes().replace(b'"refund", ', b"")})
    assert [f.rule for f in conclude(again, read_project(again)).result.findings] == [
        "leaky-column"
    ]
    assert conclude(job, read_project(job)).result.findings == []
