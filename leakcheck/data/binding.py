"""Bind the project's tables to their labels: from the code, else from settings and options."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from leakcheck.core.places import InputError, Place, Skipped
from leakcheck.data import lookups, pairs
from leakcheck.data.dataset import Dataset, Holdout
from leakcheck.data.read import read_options
from leakcheck.data.store import TableStore
from leakcheck.data.views import (
    AbsentTable,
    Pairing,
    Subject,
    TableError,
    TableRef,
    UnfitFormula,
    View,
)
from leakcheck.facts import algebra
from leakcheck.facts.records import Facts, Model, Score
from leakcheck.facts.rows import Side, Source, Span, Where
from leakcheck.project.settings import DatasetSettings, Settings
from leakcheck.rulebook.registry import unknown_name

_TABLE_READER = re.compile(r"(csv|table|parquet|feather|ipc|excel|json|txt)$")
_AS_PEOPLE_MEAN_IT = {"skipinitialspace": True}


def gather_datasets(
    facts: Facts,
    settings: Settings,
    store: TableStore,
    *,
    named: Sequence[Path] = (),
    listed: Sequence[Path] = (),
    hook: bool = False,
) -> tuple[list[Dataset], list[Skipped]]:
    """`named` are the tables on the command line, and `listed` all those of the project.

    Raises `InputError` for a column that the options or the settings name and no table has.
    """
    gatherer = _Gatherer(settings, store, named, hook)
    for model in facts.models:
        gatherer.add_model(model)
    gatherer.add_declared()
    gatherer.add_unexplained(listed, {source.path for source in facts.sources if source.path})
    gatherer.check_options()
    for dataset in gatherer.datasets:
        gatherer.examine(dataset)
    return gatherer.datasets, list(dict.fromkeys([*gatherer.skipped, *store.skipped]))


class _Gatherer:
    def __init__(
        self, settings: Settings, store: TableStore, named: Sequence[Path], hook: bool
    ) -> None:
        self._settings = settings
        self._store = store
        self._named = named
        self._hook = hook
        self._partners: dict[Dataset, list[Path]] = {}
        self._reads: dict[Path, Source] = {}
        self._by_path: dict[Path, list[Dataset]] = {}
        self.datasets: list[Dataset] = []
        self.skipped: list[Skipped] = []

    def add_model(self, model: Model) -> None:
        tables = [(s, table) for s in model.rows.sources if (table := self._table_of(s))]
        bound = [(source, table, self._dtypes(table)) for source, table in tables]
        if not bound:
            return
        labelled = (item for item in bound if lookups.subject_of(model.label, item[2]).name)
        source, table, dtypes = next(labelled, bound[0])
        declared = self._declared(table.path)
        subject = lookups.subject_of(model.label, dtypes)._replace(task=model.task)
        if not subject.name and (target := declared.target or self._settings.target):
            subject = subject._replace(name=_match(target, dtypes))
        sides = [model.rows, *(score.rows for score in model.scores)]
        view = lookups.view_of(table, source, sides, self._visible(table, dtypes))
        if not subject.name and (column := lookups.sole_input(model.label)) in dtypes:
            # Any useful function of a column with two values only recodes it.
            with suppress(TableError):  # it is reported when the dataset is examined
                guess = subject._replace(name=column)
                subject = guess if len(self._store.profile(view, guess).classes) == 2 else subject
        self._dataset(view, subject, dtypes, declared).models.append(model)

    def add_declared(self) -> None:
        for declared in self._settings.datasets:
            explained = [dataset for dataset in self.datasets if dataset.path == declared.path]
            tests = [declared.test] if declared.test else []
            for dataset in explained:
                self._column(declared.target, dataset.dtypes, dataset.path, "target")
                self._partners[dataset] = tests
            if explained:
                continue
            if target := declared.target or self._settings.target:
                self._add_table(declared.path, target, tests)
            elif declared.path not in self._reads and self._dtypes(TableRef(declared.path)):
                self._skip(declared.path, "no model was followed from it, and it has no `target`")

    def add_unexplained(self, listed: Sequence[Path], read: set[Path]) -> None:
        target = self._settings.target
        declared = {path for item in self._settings.datasets for path in (item.path, item.test)}
        if not target:
            for path in self._named:
                if path not in read | declared and self._dtypes(TableRef(path)):
                    self._refuse_unlabelled(path, alone=not read and not self.datasets)
            return
        partners = pairs.partners({*listed, *self._named})
        trained_on = {test: train for train, tests in partners.items() for test in tests}
        wanted = dict.fromkeys(trained_on.get(path, path) for path in self._named or listed)
        paths = [path for path in wanted if path not in declared]
        columns = {path: self._dtypes(TableRef(path, _AS_PEOPLE_MEAN_IT)) for path in paths}
        having = [path for path in paths if _match(target, columns[path])]
        if not having and not self.datasets and not paths:
            raise InputError(f"--target {target}: there is no table to look for it in")
        for path in paths:
            if path in having:
                self._add_table(path, target, partners.get(path, []))
            elif columns[path] and not having and not self._hook:
                every = dict.fromkeys(name for found in columns.values() for name in found)
                self._column(target, columns[path] if self._named else every, path, "--target")
            elif columns[path] and path in self._named:
                self._skip(path, f"it has no column `{target}`")

    def check_options(self) -> None:
        known = [dataset for dataset in self.datasets if dataset.dtypes]
        columns = [name for dataset in known for name in dataset.dtypes]
        if known and not self._hook:
            self._column(self._settings.group, columns, known[0].path, "--group")
            self._column(self._settings.time, columns, known[0].path, "--time")

    def examine(self, dataset: Dataset) -> None:
        if not dataset.dtypes:
            return
        with self._skipping():
            dataset.profile = self._store.profile(dataset.view, dataset.subject)
            dataset.from_profile_file = dataset.path in self._store.absent
            if any(dataset.random_splits()):
                dataset.duplicates = self._store.duplicates(dataset.view, dataset.subject)
        if dataset.profile:
            self._remark_on(dataset)
            self._compare_sides(dataset)

    def _add_table(self, path: Path, target: str, tests: list[Path]) -> None:
        table = TableRef(path, _AS_PEOPLE_MEAN_IT)
        if not (dtypes := self._dtypes(table)):
            return
        name = self._column(target, dtypes, path, "target")
        if name and not dtypes[name]:
            raise InputError(f"{path.name}: the target `{name}` holds lists, maps, structs or bytes")
        if not any(d.path == path and (d.target or "").strip() == name for d in self.datasets):
            dataset = self._dataset(View(table), Subject(name), dtypes, self._declared(path))
            self._partners[dataset] = tests

    def _dataset(
        self, view: View, subject: Subject, dtypes: dict[str, str | None], declared: DatasetSettings
    ) -> Dataset:
        path = view.table.path

        def column(key: str, setting: str | None, option: str | None) -> str | None:
            if not dtypes:
                return setting or option
            return self._column(setting, dtypes, path, key) or (option and _match(option, dtypes))

        subject = subject._replace(
            group=column("group", declared.group, self._settings.group),
            time=column("time", declared.time, self._settings.time),
        )
        of_path = self._by_path.setdefault(path, [])
        for dataset in of_path:
            # A model whose task the code does not say goes with the others.
            ours = dataset.subject._replace(task=dataset.subject.task or subject.task)
            if (dataset.view, ours) == (view, subject._replace(task=subject.task or ours.task)):
                dataset.subject = ours
                return dataset
        unavailable = tuple(_match(name, dtypes) or name for name in declared.unavailable)
        self.datasets.append(Dataset(view, subject, dtypes, [], unavailable, declared.allow))
        of_path.append(self.datasets[-1])
        return self.datasets[-1]

    def _compare_sides(self, dataset: Dataset) -> None:
        found: list[tuple[Pairing, Place, list[tuple[Model, Score]]]] = []
        for model in dataset.models:
            for score in model.held_out:
                for pairing, place in self._pairings(dataset, model, score):
                    if not any((pairing, place) == item[:2] for item in found):
                        found.append((pairing, place, []))
                    next(i[2] for i in found if i[:2] == (pairing, place)).append((model, score))
        for path in self._partners.get(dataset, ()):
            table = TableRef(path, dataset.view.table.options)
            unpaired = all(pairing.test.table.path != path for pairing, _, _ in found)
            if unpaired and _has_label(dataset.subject, self._dtypes(table)):
                found.append((Pairing(dataset.view, View(table)), Place(path), []))
        if not found and not dataset.models and dataset.profile:
            for column, words in list(dataset.profile.sides.items())[:1]:
                sides = pairs.split_by_column(dataset.view.table, column, words)
                found += [(pairing, Place(dataset.path), []) for pairing in sides]
        keys = [entity.column for entity in dataset.verdicts.entities if not entity.embedded]
        entities = sorted({*keys, *([dataset.group] if dataset.group else [])})
        for pairing, place, scored in found:
            with self._skipping():
                comparison = self._store.compare(pairing, dataset.subject, entities)
                dataset.holdouts.append(Holdout(pairing, comparison, place, tuple(scored)))

    def _pairings(
        self, dataset: Dataset, model: Model, score: Score
    ) -> Iterator[tuple[Pairing, Place]]:
        table, columns = dataset.view.table, self._visible(dataset.view.table, dataset.dtypes)
        if not lookups.is_followed(model.rows, columns) or len(score.rows.sources) != 1:
            return
        source, held_source = model.rows.sources[0], score.rows.sources[0]
        train = lookups.view_of(table, source, [model.rows], columns)
        division = algebra.division(model.rows, score.rows)
        if division and not isinstance(division.event, Where):
            for cut in lookups.stretches(model.rows, score.rows, dataset.rows or 0):
                yield Pairing(dataset.view, dataset.view, cut), division.place
        elif held_table := self._table_of(held_source):
            dtypes = self._dtypes(held_table)
            visible = self._visible(held_table, dtypes)
            narrowed = [
                any(r.events(Side)) or any(r.events(Span)) for r in (model.rows, score.rows)
            ]
            usable = lookups.is_followed(score.rows, visible) and not all(narrowed)
            if usable and dtypes and (not dataset.target or _has_label(dataset.subject, dtypes)):
                test = lookups.view_of(held_table, held_source, [score.rows], visible)
                if test != train:
                    yield Pairing(train, test), division.place if division else held_source.place

    def _remark_on(self, dataset: Dataset) -> None:
        used = {dataset.time, *(name for use in dataset.uses for name in use.columns)}
        remarks = dict(self._store.schema(dataset.view.table).remarks)
        if dataset.time and dataset.dtypes.get(dataset.time) == "text":
            remarks.setdefault(dataset.time, f"column `{dataset.time}` does not read as dates")
        for name, remark in remarks.items():
            if name in used:
                self._skip(dataset.path, remark)

    def _table_of(self, source: Source) -> TableRef | None:
        if source.path is None:
            return None
        self._reads.setdefault(source.path, source)
        table = read_options.table_of(source)
        if not _TABLE_READER.search(source.reader):
            if "read_" in source.reader:
                self._skip_read(source, f"tables from `{source.reader}` are not read")
            return None
        if table is None:
            self._skip_read(source, "its read options could not be evaluated")
        return table

    def _dtypes(self, table: TableRef) -> dict[str, str | None]:
        with self._skipping():
            return self._store.schema(table).dtypes
        return {}

    def _visible(self, table: TableRef, dtypes: Collection[str]) -> list[str]:
        header = self._store.header(table.path, table.options)
        return list(dtypes) if header is None else [name for name, _ in header]

    def _declared(self, path: Path) -> DatasetSettings:
        found = (item for item in self._settings.datasets if path in (item.path, item.test))
        return next(found, DatasetSettings(path))

    def _column(self, name: str | None, known: Collection[str], path: Path, key: str) -> str | None:
        found = name and _match(name, known)
        if name and known and not found:
            problem = unknown_name(f"{key} column", name, known)
            if "did you mean" not in problem:
                first = ", ".join(f"`{column[:40]}`" for column in list(known)[:6])
                problem += f"; its columns are {first}{', …' if len(known) > 6 else ''}"
            raise InputError(f"{path.name}: {problem}")
        return found

    def _refuse_unlabelled(self, path: Path, alone: bool) -> None:
        reason = "no code trains on it, so its label is not known: give --target"
        if alone and not self._hook:
            raise InputError(f"{path.name}: {reason}")
        self._skip(path, reason)

    @contextmanager
    def _skipping(self) -> Iterator[None]:
        try:
            yield
        except TableError as error:
            declared = (path for item in self._settings.datasets for path in (item.path, item.test))
            asked_for = error.path in (*self._named, *declared)
            lacking = isinstance(error, AbsentTable | UnfitFormula)
            if not asked_for and lacking and error.path in self._reads:
                self._skip_read(self._reads[error.path], error.reason)
            else:
                unreadable = asked_for and not lacking and not self._hook
                self.skipped.append(Skipped("data", Place(error.path), error.reason, unreadable))

    def _skip(self, path: Path, reason: str) -> None:
        self.skipped.append(Skipped("data", Place(path), reason))

    def _skip_read(self, source: Source, reason: str) -> None:
        self.skipped.append(
            Skipped("data", source.place, f"`{source.name}` was not checked: {reason}")
        )


def _match(name: str, columns: Collection[str]) -> str | None:
    """The column of that name, or the only one that differs from it in case or outer spaces."""
    if name in columns:
        return name
    alike = {column for column in columns if column.strip().casefold() == name.strip().casefold()}
    return alike.pop() if len(alike) == 1 else None


def _has_label(subject: Subject, columns: Collection[str]) -> bool:
    """Rows without a label are only predicted, so they are not held out."""
    needed = subject.formula.columns if subject.formula else {subject.name}
    return bool(columns) and all(name in columns for name in needed)
