"""Bind the project's tables to their labels: from the code, else from settings and options."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from leakcheck.core import gate
from leakcheck.core.errors import InputError, unknown_name
from leakcheck.core.places import Skipped
from leakcheck.data import lookups, pairs, unjudged
from leakcheck.data.dataset import Dataset
from leakcheck.data.joined_rows import examine_joins
from leakcheck.data.sides import compare_sides
from leakcheck.data.store import TableStore
from leakcheck.data.table_reads import TableReads
from leakcheck.data.views import Subject, TableError, TableRef, View
from leakcheck.facts.records import Facts, Model
from leakcheck.facts.rows import Source
from leakcheck.project.settings import DatasetSettings, Settings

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
    gatherer = _Gatherer(settings, store, named, hook, facts.sources)
    for model in facts.models:
        gatherer.add_model(model)
    gatherer.add_declared()
    read = {source.path for source in facts.sources if source.path}
    gatherer.add_unexplained(listed, read)
    gatherer.check_options()
    for dataset in gatherer.datasets:
        gatherer.examine(dataset)
    gatherer.list_unchecked(facts.models, read)
    return gatherer.datasets, list(dict.fromkeys([*gatherer.reads.skipped, *store.skipped]))


class _Gatherer:
    def __init__(
        self,
        settings: Settings,
        store: TableStore,
        named: Sequence[Path],
        hook: bool,
        sources: Sequence[Source],
    ) -> None:
        self._settings = settings
        self._store = store
        self._named = named
        self._hook = hook
        self._partners: dict[Dataset, list[Path]] = {}
        declared = (path for item in settings.datasets for path in (item.path, item.test))
        self.reads = TableReads(store, {*named, *declared}, hook, sources)
        self._by_path: dict[Path, list[Dataset]] = {}
        self.datasets: list[Dataset] = []

    def add_model(self, model: Model) -> None:
        bound = self.reads.assembled(model.rows, model.columns_with(model.rows))
        if not bound:
            return
        labelled = (item for item in bound if lookups.subject_of(model.label, item[2]).name)
        source, table, dtypes = next(labelled, bound[0])
        declared = self._declared_for(table)
        subject = lookups.subject_of(model.label, dtypes)._replace(task=model.task)
        if not subject.name and (target := declared.target or self._settings.target):
            subject = subject._replace(name=_match(target, dtypes))
        sides = [model.rows, *(score.rows for score in model.scores)]
        view = lookups.view_of(table, source, sides, self.reads.visible(table, dtypes))
        if not subject.name and (column := lookups.sole_input(model.label)) in dtypes:
            # Any useful function of a column with two values only recodes it.
            with suppress(TableError):  # it is reported when the dataset is examined
                guess = subject._replace(name=column)
                subject = guess if len(self._store.profile(view, guess).classes) == 2 else subject
        self._dataset(view, subject, dtypes, declared).models.append(model)

    def add_declared(self) -> None:
        for declared in self._settings.datasets:
            explained = [
                dataset for dataset in self.datasets if declared.path in dataset.view.table.files
            ]
            tests = [declared.test] if declared.test else []
            for dataset in explained:
                self._column(declared.target, dataset.dtypes, dataset.path, "target")
                self._partners[dataset] = tests
            if explained:
                continue
            if target := declared.target or self._settings.target:
                self._add_table(declared.path, target, tests)
            elif declared.path not in self.reads.sources and self.reads.dtypes(
                TableRef(declared.path)
            ):
                self.reads.skip(
                    declared.path, "no model was followed from it, and it has no `target`"
                )

    def add_unexplained(self, listed: Sequence[Path], read: set[Path]) -> None:
        target = self._settings.target
        declared = {path for item in self._settings.datasets for path in (item.path, item.test)}
        if not target:
            for path in self._named:
                if path not in read | declared and self.reads.dtypes(TableRef(path)):
                    self._refuse_unlabelled(path, alone=not read and not self.datasets)
            return
        partners = pairs.partners({*listed, *self._named})
        trained_on = {test: train for train, tests in partners.items() for test in tests}
        wanted = dict.fromkeys(trained_on.get(path, path) for path in self._named or listed)
        paths = [path for path in wanted if path not in declared]
        columns = {path: self.reads.dtypes(TableRef(path, _AS_PEOPLE_MEAN_IT)) for path in paths}
        having = [path for path in paths if _match(target, columns[path])]
        if not having and not self.datasets and not paths:
            raise InputError(f"--target {target}: there is no table to look for it in")

        def is_labelled(tests: list[Path]) -> bool:
            tables = (TableRef(test, _AS_PEOPLE_MEAN_IT) for test in tests)
            return any(_match(target, self.reads.dtypes(table)) for table in tables)

        for path in paths:
            if path in having:
                self._add_table(path, target, partners.get(path, []))
            elif columns[path] and not having and not self._hook:
                every = dict.fromkeys(name for found in columns.values() for name in found)
                self._column(target, columns[path] if self._named else every, path, "--target")
            elif columns[path] and (path in self._named or is_labelled(partners.get(path, []))):
                self.reads.skip(path, f"it has no column `{target}`")

    def check_options(self) -> None:
        known = [dataset for dataset in self.datasets if dataset.dtypes]
        columns = [name for dataset in known for name in dataset.dtypes]
        if known and not self._hook:
            self._column(self._settings.group, columns, known[0].path, "--group")
            self._column(self._settings.time, columns, known[0].path, "--time")

    def examine(self, dataset: Dataset) -> None:
        if not dataset.dtypes:
            return
        with self.reads.skipping():
            dataset.profile = self._store.profile(dataset.view, dataset.subject)
            dataset.from_profile_file = not self._store.absent.isdisjoint(dataset.view.table.files)
            if any(dataset.random_splits()):
                dataset.duplicates = self._store.duplicates(dataset.view, dataset.subject)
        if dataset.profile:
            self._remark_on(dataset)
            examine_joins(dataset, self.reads)
            compare_sides(dataset, self.reads, self._partners.get(dataset, ()))

    def list_unchecked(self, models: Sequence[Model], read: set[Path]) -> None:
        """Every table behind a model, and every named one, is checked or else listed."""
        views = [dataset.view for dataset in self.datasets]
        views += (each.pairing.test for dataset in self.datasets for each in dataset.holdouts)
        checked = {path for view in views for path in view.table.files}
        for model in models:
            self.reads.list_unchecked(model, checked)
        tests = (declared.test for declared in self._settings.datasets if declared.test)
        for path in (*self._named, *tests):
            if path not in checked | read | self.reads.listed:
                self.reads.skip(
                    path,
                    "it was not compared with its training table, which was not read, lacks the "
                    "label, or has another `test` in the settings",
                )

    def _add_table(self, path: Path, target: str, tests: list[Path]) -> None:
        table = TableRef(path, _AS_PEOPLE_MEAN_IT)
        if not (dtypes := self.reads.dtypes(table)):
            return
        name = self._column(target, dtypes, path, "target")
        if name and not dtypes[name]:
            raise InputError(
                f"{path.name}: the target `{name}` holds lists, maps, structs or bytes"
            )
        known = (d for d in self.datasets if d.path == path and (d.target or "").strip() == name)
        dataset = next(known, None)
        dataset = dataset or self._dataset(View(table), Subject(name), dtypes, self._declared(path))
        if not dataset.models:
            self._partners[dataset] = tests
        else:  # the code says which rows are held out, and the user may add others
            self._partners.setdefault(dataset, [test for test in tests if test in self._named])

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

    def _remark_on(self, dataset: Dataset) -> None:
        table = dataset.view.table
        reasons = list(unjudged.reasons(dataset, self._store.schema(table)))
        for reason in (*reasons, *(dataset.duplicates.unchecked if dataset.duplicates else ())):
            self.reads.skip(table.paths[0], reason)
        has_header = self._store.header(table.paths[0], table.options) is not None
        if reasons:
            dataset.partly_judged.update(dataset.models or [None])
        for model in dataset.models:
            if why := unjudged.model_reason(dataset, model, has_header):
                dataset.partly_judged.add(model)
                # Else the model, or its other tables, are listed.
                is_listed = model.rows.base and model.rows.base.recipe in self.reads.unassembled
                if not (model.unfollowed or is_listed) and lookups.is_all_from(model.rows, table):
                    self.reads.skipped.append(Skipped("data", model.place, why))

    def _declared(self, path: Path) -> DatasetSettings:
        found = (item for item in self._settings.datasets if path in (item.path, item.test))
        return next(found, DatasetSettings(path))

    def _declared_for(self, table: TableRef) -> DatasetSettings:
        """The moment of prediction is in the label's table. Any other's `time` is of its events."""
        every = list(map(self._declared, table.files))
        labelled = next((declared for declared in every if declared.target), every[0])
        return replace(
            labelled,
            group=next((each.group for each in (labelled, *every) if each.group), None),
            unavailable=tuple(name for each in every for name in each.unavailable),
            allow=tuple(name for each in every for name in each.allow),
        )

    def _column(self, name: str | None, known: Collection[str], path: Path, key: str) -> str | None:
        found = name and _match(name, known)
        if name and known and not found:
            problem = unknown_name(f"{key} column", name, known)
            if gate.lacks_header(known):
                problem = f"there is no {key} column `{name}`: {gate.NO_HEADER}"
            elif "did you mean" not in problem:
                first = ", ".join(f"`{column[:40]}`" for column in list(known)[:6])
                problem += f"; its columns are {first}{', …' if len(known) > 6 else ''}"
            raise InputError(f"{path.name}: {problem}")
        return found

    def _refuse_unlabelled(self, path: Path, alone: bool) -> None:
        reason = "no code trains on it, so its label is not known: give --target"
        if alone and not self._hook:
            raise InputError(f"{path.name}: {reason}")
        self.reads.skip(path, reason)


def _match(name: str, columns: Collection[str]) -> str | None:
    """The column of that name, or the only one that differs from it in case or outer spaces."""
    if name in columns:
        return name
    alike = {column for column in columns if column.strip().casefold() == name.strip().casefold()}
    return alike.pop() if len(alike) == 1 else None
