import pytest

from leakcheck.project.workspace import Workspace


@pytest.fixture
def workspace(project):
    """`workspace(files, *named, root=".", **options)`. A list of names makes empty files."""

    def make(files, *named, root=".", **options):
        project.write(dict.fromkeys(files, b"") if isinstance(files, list) else files)
        return Workspace(project.root / root, [project.root / name for name in named], **options)

    return make


@pytest.fixture
def names(project):
    return lambda paths: [path.relative_to(project.root).as_posix() for path in paths]
