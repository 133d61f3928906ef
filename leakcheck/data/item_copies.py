"""Seek copies among the texts and pictures that each model learns from and is scored on."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import TYPE_CHECKING

from leakcheck.core.places import Place, Skipped
from leakcheck.data.dataset import Dataset
from leakcheck.data.holdings import Holding, holdings_of
from leakcheck.data.store import TableStore
from leakcheck.data.table_reads import TableReads
from leakcheck.data.unread import ITEM_REASONS, reason_for
from leakcheck.data.views import AbsentTable, TableError
from leakcheck.facts import algebra
from leakcheck.facts.holdout import Trial
from leakcheck.facts.records import Facts, Model, Score
from leakcheck.facts.rows import Source, Span, Unread, Where

if TYPE_CHECKING:
    from leakcheck.data.overlap.overlap_records import Corpus
    from leakcheck.data.overlap.tallies import CopyTally

_EQUAL = ("identical", "reformatted")
_FOREIGN = (
    "its files were not found in the project, and nothing is downloaded; save it and run "
    "`leakcheck overlap`, then accept this listing"
)
# A real collection has a handful of duplicates, which move no score.
_FEWEST_REPEATS, _LEAST_EQUAL, _LEAST_ALTERED = 10, 0.005, 0.02
_FEWEST_OF_FEW, _LEAST_OF_FEW = 4, 0.05
# Now and then, one text resembles another by chance.
_FEWEST_ALTERED, _LEAST_PARAPHRASED = 2, 0.01


@dataclass(eq=False)
class ItemCopies:
    """One search for copies, between two sides or within a collection that is split."""

    place: Place  # the split, or the read of the held-out items
    tally: CopyTally
    is_cleaned: bool = False  # the code drops duplicates by a key that whole rows do not show
    scored: list[tuple[Model, Score | None]] = field(default_factory=list)

    def keep(self, kinds: Collection[str]) -> None:
        """The code has removed the copies of other kinds, or may have."""
        kept = {kind: count for kind, count in self.tally.copied.items() if kind in kinds}
        if kept != self.tally.copied:
            self.tally = self.tally._replace(copied=kept, pairs=())

    @property
    def is_within(self) -> bool:
        return len(self.tally.sides) == 1

    @property
    def total(self) -> int:
        return sum(self.tally.copied.values())

    @property
    def proved(self) -> int:
        return self.total - self.tally.copied.get("paraphrased", 0)

    @property
    def equal(self) -> int:
        return sum(self.tally.copied.get(kind, 0) for kind in _EQUAL)

    @property
    def are_too_many(self) -> bool:
        items = self.tally.items
        if self.is_within:
            is_share = self.equal >= _LEAST_EQUAL * items or self.total >= _LEAST_ALTERED * items
            surest = self.equal if self.tally.medium == "text" else self.total
            is_of_few = surest >= max(_FEWEST_OF_FEW, _LEAST_OF_FEW * items)
            return is_of_few or (self.total >= _FEWEST_REPEATS and is_share)
        if self.equal or self.proved >= (_FEWEST_ALTERED if self.tally.medium == "text" else 1):
            return True
        return self.total >= max(_FEWEST_OF_FEW, _LEAST_PARAPHRASED * items)


def gather_item_copies(
    facts: Facts,
    datasets: Sequence[Dataset],
    store: TableStore,
    progress: Callable[[str, int, int], None],
) -> tuple[list[ItemCopies], list[Skipped]]:
    search = _CopySearch(store, progress)
    verdicts = {model: dataset.verdicts for dataset in datasets for model in dataset.models}
    reads = TableReads(store, (), hook=False)  # what it lists is listed with the datasets
    for model in facts.models:
        known = verdicts.get(model)
        trained = list(holdings_of(model, model.rows, model.features, reads, known))
        for rows, features, score in _tests_of(model):
            held = list(holdings_of(model, rows, features, reads, known))
            if score and (trained or held):
                search.list_foreign((*model.rows.sources, *rows.sources))
            for ours, theirs in product(trained, held):
                search.compare(ours, theirs, model, score)
    return list(search.found.values()), list(dict.fromkeys([*search.skipped, *store.skipped]))


def _tests_of(model: Model) -> Iterator[Trial]:
    """Generated answers are often marked by hand-written code, which is not seen as a score."""
    yield from (Trial(score.rows, score.features, score) for score in model.held_out)
    if model.family == "network" and not model.task:
        for rows, features in model.unscored:
            if algebra.disjoint(model.rows, rows):
                yield Trial(rows, features, None)


class _CopySearch:
    def __init__(self, store: TableStore, progress: Callable[[str, int, int], None]) -> None:
        self._store = store
        self._progress = progress
        self.found: dict[str, ItemCopies] = {}
        self.skipped: list[Skipped] = []

    def compare(self, trained: Holding, held: Holding, model: Model, score: Score | None) -> None:
        division = algebra.division(trained.rows, held.rows)
        if division and division.grouped:
            return  # the groups may well be those of the copies
        place = division.place if division else held.source.place
        doubt = trained.unknown_filter() or held.unknown_filter()
        by_column = division and isinstance(division.event, Where) and not doubt
        sides = [trained.corpus(), held.corpus()._replace(needs_answers=not score)]
        if not by_column and {*sides[0].paths} == {*sides[1].paths}:
            if not score:
                return
            sides = [trained.corpus(held)]
            doubt = doubt or (None if division and division.random else place)
        elif any(trained.rows.events(Span)) and (span := next(held.rows.events(Span), None)):
            doubt = doubt or span.place
        tally = self._tally(sides, trained, held, is_scored=bool(score))
        if not tally or not tally.items:
            return
        for reason in tally.uncompared:
            self.skipped.append(Skipped("data", place, f"copies were not sought in full: {reason}"))
        found = ItemCopies(place, tally)
        is_cut = found.is_within or bool(division or trained.splits() & held.splits())
        drops_equal = is_cut and trained.drops_equal_items(held, tally.columns)
        found.is_cleaned = drops_equal or (found.is_within and bool(sides[0].unique_by))
        if drops_equal:  # whether altered ones go too depends on the key
            found.keep(tally.copied.keys() - _EQUAL)
            doubt = doubt or place
        if found.is_within and tally.medium == "text" and tally.columns[1:]:
            found.keep(_EQUAL)  # questions on one passage share most of their wording
        if doubt:
            self.skipped += [_undecided(found, doubt)] * found.are_too_many
            found.keep(())
        self.found.setdefault(repr((place, found.tally)), found).scored.append((model, score))

    def list_foreign(self, sources: Iterable[Source]) -> None:
        """Those that nothing else lists, such as a benchmark that the code downloads."""
        for source in sources:
            if not (source.paths or source.unread or source.opaque or reason_for(source)):
                self._skip(source, _FOREIGN)

    def _tally(
        self, sides: list[Corpus], trained: Holding, held: Holding, is_scored: bool
    ) -> CopyTally | None:
        if unread := [side.source for side in (trained, held) if not side.source.paths]:
            for source in unread if is_scored else ():
                self._skip(source, ITEM_REASONS[source.unread or Unread.RUN_TIME])
            return None
        for source in (*trained.rows.sources, *held.rows.sources):
            self._store.note_read(source)
        try:
            return self._store.tally(sides, self._progress)
        except TableError as error:
            source = held.source if error.path in sides[-1].paths else trained.source
            advice = "; where the data is, run `leakcheck profile`" * isinstance(error, AbsentTable)
            self._skip(source, error.reason + advice)
            return None

    def _skip(self, source: Source, reason: str) -> None:
        if source.unread is not Unread.FORMAT:  # which is listed already
            text = f"`{source.name}` was not searched for copies: {reason}"
            self.skipped.append(Skipped("data", source.place, text))


def _undecided(found: ItemCopies, place: Place) -> Skipped:
    sides = found.tally.sides
    where = "it" if found.is_within else f"`{sides[0]}`"
    return Skipped(
        "data",
        place,
        f"{found.total:,} of the {found.tally.items:,} {found.tally.medium}s of `{sides[-1]}` "
        f"have a copy in {where}, and it is not known whether this choice of rows leaves copies on "
        "both sides; save the two sides and run `leakcheck overlap`",
    )
