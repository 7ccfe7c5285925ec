"""A view holds no data: to read it is to read its tables, at the time of the read."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from model.runs.writes import Read, Write

_COPYING = ("fed", "refreshed")


class Hop(NamedTuple):
    mapping: int
    source: int
    dataset: int


# From a table outwards, through each view.
Path = tuple[Hop, ...]


class Definition(NamedTuple):
    """What a dataset is from a write on: a view of some sources, or without any a table or nothing."""

    write: Write
    sources: frozenset[int]


class Catalog(Protocol):
    def views_among(self, datasets: Collection[int]) -> set[int]:
        """Those that have ever been a view."""

    def views_over(self, datasets: Collection[int]) -> set[int]:
        """The views that have ever had any of these as a source."""

    def definitions(self, views: Collection[int]) -> dict[int, list[Definition]]:
        """Each one's writes that define it, replace it or drop it."""


def _in_order(definitions: Iterable[Definition]) -> list[Definition]:
    """A table that is fed goes on being fed when it is emptied or overwritten."""
    kept: list[Definition] = []
    for each in sorted(definitions, key=lambda each: each.write.order):
        if each.write.form or each.write.mode == "drop" or not kept or kept[-1].write.form != "fed":
            kept.append(each)
    return kept


class ViewDefinitions:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._known: dict[int, list[Definition]] = {}

    def above(self, datasets: Collection[int]) -> set[int]:
        """The views that have ever shown any of the datasets, through other views too."""
        found, frontier = set[int](), set(datasets)
        while frontier and (frontier := self._catalog.views_over(frontier) - found):
            found |= frontier
        self._load(found)
        return found

    def learn_below(self, datasets: Iterable[int]) -> None:
        """Finds out which of the datasets are views, and which of their sources."""
        frontier = set(datasets).difference(self._known)
        while frontier:
            self._load(views := self._catalog.views_among(frontier))
            self._known |= {table: [] for table in frontier - views}
            frontier = {source for view in views for each in self._known[view] for source in each.sources}
            frontier.difference_update(self._known)

    def _load(self, views: set[int]) -> None:
        if new := views.difference(self._known):
            found = self._catalog.definitions(new)
            self._known |= {view: _in_order(found.get(view, ())) for view in new}

    def keeping(self, write: Write, views: Iterable[int]) -> Iterator[tuple[Definition, Path]]:
        """Those of the views that take a copy of a write's rows, and by which way."""
        for view in views:
            copying = {d.write.mapping: d for d in self._at(view, write.effect) if d.write.form in _COPYING}
            for table, path in self.below(view, write.effect) if copying else ():
                if table == write.dataset and path[-1].mapping in copying:
                    yield copying[path[-1].mapping], path

    def with_rows(self, views: Iterable[int]) -> list[int]:
        """Those that have ever been fed or refreshed."""
        return sorted(view for view in views if any(each.write.form in _COPYING for each in self._known[view]))

    def below(self, dataset: int, moment: int) -> Iterator[tuple[int, Path]]:
        """What a read of a dataset reads besides, and by way of which views. Each dataset comes once per view."""
        waiting: list[tuple[int, Path]] = [(dataset, ())]
        seen = {dataset}
        for view, outer in waiting:
            for definition in self._at(view, moment):
                for source in sorted(definition.sources - {view}):
                    yield source, (path := (Hop(definition.write.mapping, source, view), *outer))
                    if source not in seen:
                        seen.add(source)
                        waiting.append((source, path))

    def _at(self, view: int, moment: int) -> list[Definition]:
        """A view that was read before any event defined it is taken to have been as it first is.

        Several views may feed one table, so those definitions do not replace each other.
        """
        known = self._known.get(view, [])
        end = max(1, bisect_right(known, moment, key=lambda each: each.write.effect))
        feeding = takewhile(lambda each: each.write.form == "fed", (known[at] for at in range(end)[::-1] if known))
        return list({each.write.mapping: each for each in feeding}.values()) or known[end - 1 : end]

    def reads_behind(self, read: Read) -> Iterator[tuple[Read, Path]]:
        """A view's versions and partitions are not those of its tables."""
        for table, path in self.below(read.dataset, read.started):
            yield replace(read, dataset=table, version=None, partitions=(), limits=()), path
