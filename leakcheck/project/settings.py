"""Settings, and the project root that they belong to."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from leakcheck.core.errors import InputError, known_names, unknown_name
from leakcheck.facts.findings import Severity
from leakcheck.project.bounds import resolved
from leakcheck.project.git import repository_of
from leakcheck.project.overlay import DISK, Overlay

FAIL_ON = ("error", "warning", "never")
SETTINGS_FILES = ("leakcheck.toml", "pyproject.toml")  # in a folder, the first one applies
_OVERRIDE = Path("--config")
T = TypeVar("T")


@dataclass(frozen=True)
class DatasetSettings:
    """What the user declares about a table. Paths are absolute."""

    path: Path
    test: Path | None = None
    target: str | None = None
    group: str | None = None
    time: str | None = None  # when the prediction is made
    unavailable: tuple[str, ...] = ()  # not known at that moment
    allow: tuple[str, ...] = ()  # reviewed: honest


@dataclass(frozen=True)
class EvaluationSettings:
    """Saved predictions. The other keys are the options of `leakcheck metrics`."""

    predictions: Path
    claims: Path | None = None
    truth: str | None = None
    prediction: str | None = None
    score: str | None = None
    positive: str | None = None
    threshold: float | None = None
    task: str | None = None  # `classification` or `regression`


@dataclass(frozen=True)
class Settings:
    """The settings file, with the command line's options laid over it."""

    root: Path
    file: Path | None = None
    exclude: tuple[str, ...] = ()  # gitignore patterns, from the root
    select: tuple[str, ...] = ()  # empty means the default rules
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    per_file_ignores: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    severity: Mapping[str, Severity] = field(default_factory=dict)
    allow: tuple[str, ...] = ()  # reviewed columns, in any table
    fail_on: str = "warning"
    strict: bool = False
    baseline: Path | None = None
    datasets: tuple[DatasetSettings, ...] = ()
    evaluations: tuple[EvaluationSettings, ...] = ()
    calls: Mapping[str, object] = field(default_factory=dict)  # checked as they are loaded
    # These come from the command line alone.
    also_exclude: tuple[str, ...] = ()  # paths among them start at the working directory
    data_dir: Path | None = None
    target: str | None = None
    group: str | None = None
    time: str | None = None
    hook: bool = False  # pre-commit named the paths
    cache: bool = True
    processes: int = 1  # that may trace the code
    overlay: Overlay = DISK


def projects_of(
    paths: Sequence[Path], cwd: Path, rules: Collection[str]
) -> list[tuple[Settings, list[Path]]]:
    """Group the named paths, which are absolute, by the settings that apply to them.

    `rules` are the names that settings may use.
    """
    nearest: dict[Path, Settings | None] = {}

    def settings_above(folder: Path) -> Settings | None:
        if folder not in nearest:
            found = settings_in(folder, rules)
            is_top = folder == folder.parent or (folder / ".git").exists()
            nearest[folder] = found if found or is_top else settings_above(folder.parent)
        return nearest[folder]

    home = repository_of(cwd) or cwd
    is_project = home not in (Path.home(), home.parent) or repository_of(cwd) is not None
    projects: dict[Path, tuple[Settings, list[Path]]] = {}
    outside = []
    for path in paths or [cwd]:
        folder = path if path.is_dir() else path.parent
        settings = settings_above(folder)
        if not settings and is_project and (repository_of(folder) or home) == home:
            settings = Settings(home) if folder.is_relative_to(home) else None
        if settings:
            projects.setdefault(settings.root, (settings, []))[1].append(path)
        else:
            outside.append(path)
    if outside and not projects:
        root = next(filter(Path.is_dir, outside), outside[0].parent)
        projects[root] = Settings(root), []
    # An outside path with no settings, such as a shared table, belongs with the others named.
    groups = list(projects.values())
    groups[0][1].extend(outside)
    return groups


def settings_in(folder: Path, rules: Collection[str]) -> Settings | None:
    for file in (folder / name for name in SETTINGS_FILES):
        if (table := _table_in(file)) is not None:
            return _parse(_TomlTable(table, file, folder), rules)
    return None


def is_override(config: str) -> bool:
    """Whether a value of `--config` is `KEY = VALUE`, and not a file."""
    return "=" in config and not os.path.exists(config)


def reconfigured(stored: Settings, config: Sequence[str], rules: Collection[str]) -> Settings:
    """With the file that `--config` names in place of the project's own, and then its overrides."""
    import tomllib

    file, files = stored.file, [each for each in config if not is_override(each)]
    if files[1:]:
        raise InputError("--config: name one settings file at most")
    if files and not (file := resolved(Path(files[0]))).is_file():
        raise InputError(f"--config {files[0]}: no such file")
    entries = _table_in(file) if file else {}
    if entries is None:
        raise InputError(f"{file}: it has no [tool.leakcheck]")
    for override in filter(is_override, config):
        try:
            given = tomllib.loads(override)
        except ValueError as error:
            example = """`--config 'fail-on = "error"'`"""
            raise InputError(f"--config {override}: it is not TOML, as in {example}") from error
        _parse(
            _TomlTable(given, _OVERRIDE, stored.root), rules
        )  # so that an error names its source
        for key, value in given.items():
            old = entries.get(key)
            entries[key] = old | value if isinstance(old, dict) else value
    return _parse(_TomlTable(entries, file or _OVERRIDE, stored.root), rules)


def _table_in(file: Path) -> dict[str, Any] | None:
    if not file.is_file():
        return None
    try:
        text = file.read_text(encoding="utf-8-sig")
        if file.name == "pyproject.toml" and "leakcheck" not in text:
            return None
        import tomllib

        document = tomllib.loads(text)
    except (OSError, ValueError) as error:
        raise InputError(f"{file}: cannot read the settings: {error}") from error
    tools = document.get("tool")
    if isinstance(tools, dict) and "leakcheck" in tools:
        return _TomlTable(tools["leakcheck"], file, file.parent, "tool.leakcheck").entries
    return document if file.name != "pyproject.toml" else None


class _TomlTable:
    """A TOML table whose values are checked as they are taken."""

    def __init__(self, entries: object, file: Path, root: Path, name: str = "") -> None:
        self.file, self.root = file, root
        self.prefix = f"{name}." if name else ""
        if not isinstance(entries, dict):
            raise InputError(f"{file}: `{name}` must be a table")
        self.entries: dict[str, Any] = entries
        self.known: list[str] = []

    def wrong(self, key: str, wanted: str) -> InputError:
        return InputError(f"{self.file}: `{self.prefix}{key}` must be {wanted}")

    def take(self, key: str, kind: type | tuple[type, ...], wanted: str) -> Any:
        self.known.append(key)
        value = self.entries.get(key)
        if value is not None and not isinstance(value, kind):
            raise self.wrong(key, wanted)
        return value

    def text(self, key: str, choices: Sequence[str] = ()) -> str | None:
        wanted = f"one of {', '.join(choices)}" if choices else "a string"
        value: str | None = self.take(key, str, wanted)
        if choices and value not in (None, *choices):
            raise self.wrong(key, wanted)
        return value

    def texts(self, key: str) -> tuple[str, ...]:
        values = self.take(key, list, "a list of strings") or ()
        if not all(isinstance(value, str) for value in values):
            raise self.wrong(key, "a list of strings")
        return tuple(values)

    def rules(self, key: str, known: Collection[str]) -> tuple[str, ...]:
        return known_names("rule", self.texts(key), known, f"{self.file}: `{self.prefix}{key}`")

    def path(self, key: str) -> Path | None:
        value = self.text(key)
        return resolved(self.root / value) if value else None

    def required_path(self, key: str) -> Path:
        if not (path := self.path(key)):
            self.finish()
            raise self.wrong(key, "given")
        return path

    def table(self, key: str) -> _TomlTable:
        return _TomlTable(self.take(key, dict, "a table") or {}, self.file, self.root, key)

    def each(self, key: str, parse: Callable[[_TomlTable], T]) -> tuple[T, ...]:
        entries = self.take(key, list, f"a list of tables, each headed [[{key}]]") or ()
        return tuple(parse(_TomlTable(entry, self.file, self.root, key)) for entry in entries)

    def finish(self) -> None:
        for key in self.entries:
            if key not in self.known:
                problem = unknown_name("setting", key, self.known)
                raise InputError(f"{self.file}: {problem}")


def _parse(table: _TomlTable, rules: Collection[str]) -> Settings:
    file = table.file
    per_file, severity = table.table("per-file-ignores"), table.table("severity")
    known_names("rule", severity.entries, rules, f"{file}: `severity`")
    settings = Settings(
        root=table.root,
        file=file,
        exclude=table.texts("exclude"),
        select=table.rules("select", rules),
        extend_select=table.rules("extend-select", rules),
        ignore=table.rules("ignore", rules),
        per_file_ignores={pattern: per_file.rules(pattern, rules) for pattern in per_file.entries},
        severity={
            name: Severity(severity.text(name, list(Severity)) or "") for name in severity.entries
        },
        allow=table.texts("allow"),
        fail_on=table.text("fail-on", FAIL_ON) or Settings.fail_on,
        strict=bool(table.take("strict", bool, "true or false")),
        baseline=table.path("baseline"),
        datasets=table.each("datasets", _dataset),
        evaluations=table.each("evaluations", _evaluation),
        calls=table.table("calls").entries,
    )
    table.finish()
    if settings.baseline and not settings.baseline.is_relative_to(table.root):
        raise InputError(f"{file}: `baseline` lies outside the project")
    return settings


def _dataset(table: _TomlTable) -> DatasetSettings:
    dataset = DatasetSettings(
        test=table.path("test"),
        target=table.text("target"),
        group=table.text("group"),
        time=table.text("time"),
        unavailable=table.texts("unavailable"),
        allow=table.texts("allow"),
        path=table.required_path("path"),
    )
    table.finish()
    return dataset


def _evaluation(table: _TomlTable) -> EvaluationSettings:
    positive = table.take("positive", (str, int), "a class's name")
    evaluation = EvaluationSettings(
        claims=table.path("claims"),
        truth=table.text("truth"),
        prediction=table.text("prediction"),
        score=table.text("score"),
        positive=None if positive is None else str(positive),
        threshold=table.take("threshold", (int, float), "a number"),
        task=table.text("task", ("classification", "regression")),
        predictions=table.required_path("predictions"),
    )
    table.finish()
    return evaluation
