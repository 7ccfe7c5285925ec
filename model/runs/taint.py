"""Follows bad data from run to run, in the order of time."""

import heapq
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from model import deadline
from model.datasets.partitions import meaning, slices_of, tells_apart
from model.events.edits import Edit
from model.runs.contents import History
from model.runs.through_views import Hop, Path, ViewDefinitions
from model.runs.writes import VIEWS, Form, Read, Write
from model.times import ALWAYS


class Made(NamedTuple):
    """A settled write by a reader. For the inner half of a write, `run` is the outer run.

    Without a `mapping` it is a later write of the reader's application, whose driver may have used what was read.
    """

    run: str
    dataset: int
    mapping: int | None
    effect: int | None
    form: Form | None = None


class Reader(NamedTuple):
    """`path` holds the views through which it read."""

    read: Read
    made: list[Made]
    path: Path = ()


class Past(Protocol):
    def writes_since(self, datasets: Collection[int], since: int) -> dict[int, list[Write]]: ...

    def readers_since(self, datasets: Collection[int], since: int) -> dict[int, list[Reader]]:
        """At least the runs that could have read a write which took effect from then on."""


class SeenThroughViews:
    """The past with each reader of a view as a reader of its tables. It fetches nothing twice.

    `unreported` gives the writes that no event reported.
    """

    def __init__(
        self, past: Past, views: ViewDefinitions, unreported: Callable[[Collection[int]], list[Write]]
    ) -> None:
        self._past, self._views, self._unreported = past, views, unreported
        self._writes: dict[tuple[int, int], list[Write]] = {}
        self._readers: dict[tuple[int, int], list[Reader]] = {}

    def writes_since(self, datasets: Collection[int], since: int) -> dict[int, list[Write]]:
        if new := [key for key in datasets if (key, since) not in self._writes]:
            found, others = self._past.writes_since(new, since), self._unreported(new)
            for key in new:
                # To define anew what is fed leaves its rows.
                own = (replace(each, mode="append") if each.form == "fed" else each for each in found.get(key, ()))
                self._writes[key, since] = [*own, *(each for each in others if each.dataset == key)]
        return {key: self._writes[key, since] for key in datasets}

    def readers_since(self, datasets: Collection[int], since: int) -> dict[int, list[Reader]]:
        if new := {key for key in datasets if (key, since) not in self._readers}:
            views = self._views.above(new)
            found = {key: [*_of_data(listed)] for key, listed in self._past.readers_since(new | views, since).items()}
            self._readers |= {(key, since): list(found.get(key, ())) for key in new}
            for reader in (reader for view in views for reader in found.get(view, ())):
                for read, path in self._views.reads_behind(reader.read):
                    if read.dataset in new:
                        self._readers[read.dataset, since].append(Reader(read, reader.made, path))
        return {key: self._readers[key, since] for key in datasets}


def repair(edit: Edit, dataset: int) -> Write:
    """A repair that a person recorded, as the write that it was."""
    time = edit.time if edit.at is None else edit.at
    whole = Write(time, time, edit.id, dataset, 0, "settled", "overwrite")
    return (
        replace(whole, mode="append", partitions=edit.partitions, overwrites_partitions=True)
        if edit.partitions
        else whole
    )


def fed(write: Write, definition: Write) -> Write:
    """What a write adds to a view that keeps its rows. It is for the view's job to mend."""
    copy = Write(write.effect, write.started, write.run, definition.dataset, definition.mapping, "settled", "append")
    return replace(copy, job=definition.job, streaming=write.streaming)


def _of_data(readers: list[Reader]) -> Iterator[Reader]:
    """To define a view takes nothing from its tables."""
    for reader in readers:
        if all(made.form not in VIEWS for made in reader.made):
            yield reader
        elif (tables := [made for made in reader.made if made.form not in VIEWS]) or reader.made[0].mapping is None:
            yield Reader(reader.read, tables)


class Stain(NamedTuple):
    """A write is tainted from a time on: all of it, or one column."""

    time: int
    dataset: int
    run: str
    column: str


WHOLE, ANY_COLUMN = "", "\0"
# Given a mapping and a tainted column of one of its sources, the columns that it taints.
Carry = Callable[[int, int, str], Iterable[str]]


class Spread(NamedTuple):
    """`spoiled` holds every tainted write, in the order that the taint reached them, which for a stream is not its
    start. `dropped` are the datasets among theirs whose last write is a drop.

    Those `still_held` list only the partitions that they are still in. Those `presumed_gone` were followed by a write
    that may have failed, or that does not show what it replaced.
    """

    runs: list[str]
    spoiled: list[Write]
    still_held: list[Write]
    dropped: set[int]
    presumed_gone: list[Write]
    # The tainted columns of each dataset's held writes.
    columns: dict[int, set[str]]
    # And those of every tainted write, by its dataset and its run.
    stained: dict[tuple[int, str], set[str]]
    # Whether it may have reached less than this.
    in_doubt: bool


def spread(
    bad_runs: Collection[str], stains: list[Stain], past: Past, carry: Carry | None = None, *, surely: bool = False
) -> Spread:
    """Earliest stain first, so that a run is reached at the first moment it could have been.

    It reaches all that it may have, or with `surely` only what it must have.
    """
    queue = sorted(stains)
    tainted: dict[str, None] = {}
    stained: dict[tuple[int, str], set[str]] = defaultdict(set)
    traffic: dict[int, _Traffic] = {}
    spoiled: dict[tuple[int, int, str], tuple[History, int]] = {}
    columns: dict[int, set[str]] = defaultdict(set)
    since = queue[0].time if queue else 0

    while queue:
        deadline.check()
        if queue[0].dataset not in traffic:
            traffic |= _load({stain.dataset for stain in queue}.difference(traffic), since, past, surely)
        stain = heapq.heappop(queue)
        if stain.column in stained[stain.dataset, stain.run]:
            continue
        stained[stain.dataset, stain.run].add(stain.column)
        if stain.run not in traffic[stain.dataset].history.index_of and traffic[stain.dataset].since != ALWAYS:
            # A stream that was already running wrote from before the window.
            traffic |= _load({stain.dataset}, ALWAYS, past, surely)
        here = traffic[stain.dataset]
        for index in here.history.index_of.get(stain.run, ()):
            write = here.history.writes[index]
            spoiled[write.effect, stain.dataset, stain.run] = here.history, index
            if here.history.holds(index, len(here.history.writes)):
                columns[stain.dataset].add(stain.column)
            for reader, time in here.readers_of(index, stain):
                for onward in _passed_on(stain, reader, time, carry, surely):
                    heapq.heappush(queue, onward)
                    tainted[reader.read.run] = tainted[onward.run] = None
                if not (carry and reader.made) and through(reader.path, {stain.column}, carry):
                    tainted[reader.read.run] = None
    runs = [run for run in tainted if run not in bad_runs]
    dropped = {key for key, here in traffic.items() if any(write.mode == "drop" for write in here.history.writes[-1:])}
    reached = [(history, index) for history, index in spoiled.values() if history.writes[index].mode != "drop"]
    held, presumed_gone = _outcomes(reached)
    writes, in_doubt = [history.writes[i] for history, i in reached], any(map(_Traffic.leaves_doubt, traffic.values()))
    return Spread(runs, writes, held, dropped, presumed_gone, columns, stained, in_doubt)


def _outcomes(spoiled: list[tuple[History, int]]) -> tuple[list[Write], list[Write]]:
    """Those that are still held, and those that are only presumed to be gone."""
    held, presumed_gone = [], []
    for history, index in spoiled:
        if history.hidden_by(index) == len(history.writes):
            held.append(replace(history.writes[index], partitions=history.partitions_left(index)))
        elif history.is_presumed_gone(index):
            presumed_gone.append(history.writes[index])
    return sorted(held, key=lambda write: (write.order, write.dataset)), presumed_gone


def _passed_on(stain: Stain, reader: Reader, time: int, carry: Carry | None, surely: bool) -> Iterator[Stain]:
    columns = through(reader.path, {stain.column}, carry)
    source = reader.path[-1].dataset if reader.path else stain.dataset
    for made in reader.made:
        if made.mapping is not None:
            onward = through((Hop(made.mapping, source, made.dataset),), columns, carry)
        else:
            onward = set() if surely or not columns else {ANY_COLUMN if carry else WHOLE}
        for column in onward:
            yield Stain(max(time, made.effect or time), made.dataset, made.run, column)


def through(path: Path, columns: set[str], carry: Carry | None) -> set[str]:
    """The columns that tainted ones taint at the far end of some mappings."""
    if carry:
        for hop in path:
            columns = {onward for column in columns for onward in carry(hop.mapping, hop.source, column)}
    return columns


def _load(datasets: set[int], since: int, past: Past, surely: bool) -> dict[int, "_Traffic"]:
    writes, readers = past.writes_since(datasets, since), past.readers_since(datasets, since)
    loaded = {
        key: _Traffic(History(writes.get(key, ()), surely=surely), readers.get(key, []), since) for key in datasets
    }
    # A version that no write in the window declares may be an older write's.
    if since != ALWAYS and (unsure := {key for key, traffic in loaded.items() if traffic.misses_a_version()}):
        for key, whole in past.writes_since(unsure, ALWAYS).items():
            loaded[key] = _Traffic(History(whole, surely=surely), readers[key], since)
    return loaded


class _Traffic:
    """The writes and readers of one dataset. A reader is handed out once per column, which keeps the work linear."""

    def __init__(self, history: History, readers: list[Reader], since: int) -> None:
        self.history, self.since = history, since
        self._readers = sorted(readers, key=lambda reader: (reader.read.started, reader.read.run))
        self._waiting: dict[str, _Waiting] = {}

    def leaves_doubt(self) -> bool:
        if any(made.mapping is None for reader in self._readers for made in reader.made):
            return True
        return self.history.leaves_doubt([r.read for r in self._readers if r.read.partitions or r.read.limits])

    def misses_a_version(self) -> bool:
        return any(r.read.version and not self.history.position_by_version(r.read) for r in self._readers)

    def readers_of(self, index: int, stain: Stain) -> Iterator[tuple[Reader, int]]:
        """Who read a write while it was tainted, and from when they are tainted themselves."""
        if self.history.writes[index].mode == "drop":
            return
        if stain.column not in self._waiting:
            self._waiting[stain.column] = _Waiting(self.history, self._readers)
        for reader in self._waiting[stain.column].take(index, stain.time):
            yield reader, max(stain.time, reader.read.started)


class _Waiting:
    def __init__(self, history: History, readers: list[Reader]) -> None:
        self._history = history
        own = [history.wrote_before_reading(reader.read) for reader in readers]
        # Those that also write here see a history without their own writes, and are asked one by one.
        self._self_writers = [reader for reader, wrote in zip(readers, own, strict=True) if wrote]
        others = [reader for reader, wrote in zip(readers, own, strict=True) if not wrote]
        self._streams = [reader for reader in reversed(others) if reader.read.streaming]
        # In the order of their positions, under a column that they filter by and a value that they ask for.
        self._queues: dict[str, dict[Hashable, list[tuple[int, Reader]]]] = defaultdict(lambda: defaultdict(list))
        for pair in sorted(((history.position(r.read), r) for r in others), key=lambda pair: pair[0]):
            asked = history.asked_for(pair[1].read)
            for column, value in {
                min((each for each in rows if tells_apart(each[0])), default=("", "")) for rows in asked
            }:
                self._queues[column][meaning(value)].append(pair)

    def _queues_for(self, write: Write) -> Iterator[list[tuple[int, Reader]]]:
        for rows in map(dict, slices_of(write.partitions)):
            for column, by_value in self._queues.items():
                yield from [by_value.get(meaning(rows[column]), [])] if column in rows else by_value.values()

    def take(self, index: int, time: int) -> list[Reader]:
        history, taken = self._history, list[Reader]()
        write, end = history.writes[index], history.hidden_by(index)
        for queue in self._queues_for(write):
            deadline.check()
            start, stop = (bisect_right(queue, position, key=lambda pair: pair[0]) for position in (index, end))
            missed = []
            for position, reader in queue[start:stop]:
                if history.takes_from(reader.read, index, position) and self._saw_stain(reader.read, write, time):
                    taken.append(reader)
                else:
                    missed.append((position, reader))
            queue[start:stop] = missed
        # Streams that began before this write: each one either reads it or has ended for good.
        while self._streams and self._streams[-1].read.started < write.effect:
            stream = self._streams.pop()
            if stream.read.ended is None or stream.read.ended > time:
                taken.append(stream)
        for reader in list(self._self_writers):
            if self._saw_stain(reader.read, write, time) and write in self._history.read_by([reader.read]):
                self._self_writers.remove(reader)
                taken.append(reader)
        return taken

    def _saw_stain(self, read: Read, write: Write, time: int) -> bool:
        """A tainted stream taints only what read it from then on."""
        if not write.streaming or self._history.moment(read) >= time:
            return True
        return read.streaming and (read.ended is None or read.ended > time)
