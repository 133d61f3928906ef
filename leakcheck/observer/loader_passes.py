"""Which items of a PyTorch data set feed gradient steps, and which are only scored."""

from __future__ import annotations

import importlib
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import NamedTuple

import numpy as np

from leakcheck.core.places import Place
from leakcheck.observer import call_sites, cell_hashes
from leakcheck.observer.call_sites import CallSite
from leakcheck.observer.cell_hashes import Indices
from leakcheck.observer.happenings import Applying, Fitting
from leakcheck.observer.interception import Finish, Foreign, Invocation, hidden, watch_function
from leakcheck.observer.recorder import Attached, Recorder, unchanged
from leakcheck.observer.sightings import Sighting

_VALUES_HASHED = 4096  # of one item, evenly spread
_NO_LOADER = (
    "these gradient steps take no batch from a `DataLoader`, so their rows were not observed"
)
_RANDOM_ITEMS = (
    "its items are altered at random as they are loaded, so it is not known whether the other "
    "data set, which scores it, holds the same ones; take both from one, with `Subset`"
)


@dataclass(eq=False)
class _Items:
    """Of one data set. An item keeps the hash that it first had, however it is augmented."""

    hashes: dict[int, int] = field(default_factory=dict)  # by index
    width: int = 0
    is_steady: bool = True
    has_labels: bool = False


@dataclass(eq=False)
class _Pass:
    site: CallSite
    loader: object  # stands for the loader
    items: _Items
    outer_indices: list[Foreign]  # those of each `Subset` around the data set, outermost first
    steps: int  # of all optimisers, when it last gave a batch
    drawn: set[int] | Indices = field(default_factory=set)
    batches: int = 0
    is_finished: bool = False
    network: tuple[object, str] | None = None  # the first one that ran after its first batch
    has_gradients: bool = False
    stepped_at: CallSite | None = None

    @property
    def trains(self) -> bool:
        return self.has_gradients and self.stepped_at is not None


class _Tap(NamedTuple):
    """An `interception.Watcher` that is cheap enough for each batch."""

    recorder: Recorder
    listener: Callable[[Foreign, Foreign], None]  # gets the receiver and the result, or None

    def enter(self, call: Invocation) -> Finish | None:
        is_outside = self.recorder.is_on() and not self.recorder.thread.is_inside
        return (lambda result: self.listener(call.args[0], result)) if is_outside else None

    def leave(self, finish: Finish | None, result: Foreign, failed: bool) -> Foreign:
        try:
            (finish or unchanged)(result)
        except Exception as error:
            self.recorder.fail(error)
        return result


class LoaderWatch:
    def __init__(self, recorder: Recorder, torch: ModuleType) -> None:
        self._recorder, self._torch = recorder, torch
        self._passes: list[_Pass] = []
        self._of_iterator: Attached[_Pass] = Attached()
        self._ordered: Attached[deque[Foreign]] = Attached()  # the indices of batches to come
        self._items: Attached[_Items] = Attached()
        self._tokens: Attached[object] = Attached()
        self._awaiting: list[_Pass] = []  # a network's call
        self._call = torch.nn.Module.__call__
        self._latest: _Pass | None = None
        self._steps = 0
        self._step_site: CallSite | None = None

    def install(self) -> None:
        recorder = self._recorder
        loaders = importlib.import_module("torch.utils.data.dataloader")
        iterator = loaders._BaseDataLoaderIter
        for function, listener in (
            (loaders.DataLoader.__iter__, self._opened),
            (iterator._reset, lambda given, _: self._ordered.forget(given)),
            (iterator._next_index, self._ordered_next),
            (iterator.__next__, self._drew),
        ):
            watch_function(function, _Tap(recorder, listener), recorder.undo)
        optimisers = importlib.import_module("torch.optim.optimizer")
        recorder.undo.callback(optimisers.register_optimizer_step_post_hook(self._stepped).remove)
        recorder.undo.callback(self._stop_awaiting)
        recorder.closing.append(self._conclude)

    def _token(self, owner: object) -> object:
        """Unlike an `id`, it is never that of an earlier object."""
        if self._tokens.get(owner) is None:
            self._tokens.put(owner, object())
        return self._tokens.get(owner)

    def _site(self) -> CallSite:
        return call_sites.call_site() or CallSite(Place(self._recorder.entry))

    def _opened(self, loader: Foreign, iterator: Foreign) -> None:
        if iterator is None:
            return
        self._stop_awaiting()
        dataset, outer = loader.dataset, []
        while isinstance(dataset, self._torch.utils.data.Subset):
            outer.append(dataset.indices)
            dataset = dataset.dataset
        items = _Items()
        if not isinstance(dataset, list | tuple):  # which can carry no note
            self._items.put(dataset, items := self._items.get(dataset) or items)
        self._passes.append(_Pass(self._site(), self._token(loader), items, outer, self._steps))
        self._of_iterator.put(iterator, self._passes[-1])

    def _ordered_next(self, iterator: Foreign, indices: Foreign) -> None:
        queue = self._ordered.get(iterator) or deque()
        queue.append(indices)
        self._ordered.put(iterator, queue)

    def _drew(self, iterator: Foreign, batch: Foreign) -> None:
        current = self._of_iterator.get(iterator)
        if current is None or current.is_finished:
            return
        if self._steps > current.steps:
            current.stepped_at, current.steps = current.stepped_at or self._step_site, self._steps
        if batch is None:
            current.is_finished, current.outer_indices = True, []
            current.drawn = np.array(sorted(current.drawn), np.int32)
            return
        self._latest = current
        self._note_items(current, (self._ordered.get(iterator) or deque([None])).popleft(), batch)
        current.batches += 1
        if current.batches == 1:
            self._await_network(current)

    def _note_items(self, current: _Pass, indices: Foreign, batch: Foreign) -> None:
        items, known = current.items, current.items.hashes
        indices = indices if isinstance(indices, list) else [indices]
        if is_indexed := isinstance(indices[0], int | np.integer | self._torch.Tensor):
            for outer in current.outer_indices:
                indices = [outer[index] for index in indices]
            indices = list(map(int, indices))
        if not is_indexed or not current.batches or not all(index in known for index in indices):
            hashes = self._hashes(items, batch)
            if not is_indexed:  # a stream's items are known by their contents alone
                indices = [each % (1 << 31) for each in hashes]
            elif len(hashes) != len(indices):
                hashes, items.is_steady = [hash((id(items), i)) % (1 << 63) for i in indices], False
            for index, found in zip(indices, hashes, strict=True):
                items.is_steady &= known.setdefault(index, found) == found
        assert isinstance(current.drawn, set)
        current.drawn.update(indices)

    def _hashes(self, items: _Items, batch: Foreign) -> list[int]:
        """Of the batch's widest tensor, which is taken to be the inputs."""
        fields = batch.values() if isinstance(batch, Mapping) else batch
        fields = list(fields) if isinstance(batch, Mapping | list | tuple) else [batch]
        items.has_labels = len(fields) > 1
        tensors = [each for each in fields if isinstance(each, self._torch.Tensor) and each.ndim]
        if not tensors:
            return []
        inputs = max(tensors, key=lambda tensor: tensor.numel())
        inputs = inputs.reshape(len(inputs), -1)
        matrix = cell_hashes.as_matrix(inputs[:, :: inputs.shape[1] // _VALUES_HASHED + 1])
        items.width = cell_hashes.width_of(matrix)
        hashes: list[int] = cell_hashes.row_hashes(matrix).tolist()
        return hashes

    def _await_network(self, current: _Pass) -> None:
        """A lasting hook on every module would slow training, and `torch.compile` warns of one."""

        def __call__(module: Foreign, *args: Foreign, **kwargs: Foreign) -> Foreign:
            if next(module.parameters(), None) is not None:
                for each in self._awaiting:
                    each.network = self._token(module), type(module).__name__
                    each.has_gradients = self._torch.is_grad_enabled()
                self._stop_awaiting()
            try:
                return self._call(module, *args, **kwargs)
            except BaseException as error:
                error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
                raise

        self._awaiting.append(current)
        self._torch.nn.Module.__call__ = hidden(__call__)

    def _stop_awaiting(self) -> None:
        if self._awaiting:
            self._torch.nn.Module.__call__, self._awaiting = self._call, []

    def _stepped(self, optimiser: Foreign, args: Foreign, kwargs: Foreign) -> None:
        if not self._recorder.is_on():
            return
        self._steps += 1
        latest = self._latest
        if latest is None or not latest.has_gradients or latest.is_finished:
            if not (latest and latest.stepped_at) and self._step_site is None:
                self._step_site = self._site()
                self._recorder.miss("model", self._step_site.place, _NO_LOADER)
        elif latest.stepped_at is None:
            latest.stepped_at = self._step_site = self._site()

    def _conclude(self) -> None:
        passes = [each for each in self._passes if each.network and each.items.hashes]
        self._recorder.happenings += _happenings(passes)


def _happenings(passes: list[_Pass]) -> Iterator[Fitting | Applying]:
    """A network has a fit for each loader that it trains on, and a score for each other one."""
    stages: dict[object, list[_Pass]] = {}
    for each in passes:
        stages.setdefault((each.network, each.loader, each.trains), []).append(each)
    wholes = {each.items: _whole(each.items) for each in passes}
    fits: dict[object, tuple[Fitting, list[_Pass]]] = {}
    for group in stages.values():
        first, last = group[0], group[-1]
        assert first.network
        name = first.network[1]
        whole, indices = wholes[first.items]
        drawn = np.unique(np.concatenate([np.fromiter(each.drawn, int) for each in group]))
        rows = whole.part(np.searchsorted(indices, drawn))
        if first.trains and first.stepped_at:
            made = Fitting(first.stepped_at, name, rows, is_model=True, is_network=True)
            made.earlier = fits[first.network][0] if first.network in fits else None
            fits[first.network] = fits[name] = made, group  # a copy of it goes by its class
            yield made
        elif trained := fits.get(first.network) or fits.get(name):
            made, training = trained
            if training[0].items is not first.items and not training[0].items.is_steady:
                made.doubt = _RANDOM_ITEMS
            if last.is_finished or last.batches > 1:
                yield Applying(
                    last.site,
                    name,
                    rows,
                    fitting=made,
                    method="predict",
                    is_watched=last.steps < training[-1].steps,
                    is_scored=first.items.has_labels and first.loader is not training[0].loader,
                )


def _whole(items: _Items) -> tuple[Sighting, Indices]:
    indices = sorted(items.hashes)
    hashes = np.array([items.hashes[index] for index in indices], np.uint64)
    return Sighting(hashes, items.width, None, lambda: None, is_flat=False), np.array(indices)
