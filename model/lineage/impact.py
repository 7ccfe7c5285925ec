"""What lies downstream of a change, how strongly each thing is touched by it, and where that is not known."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from model.datasets.mapping import UNNAMED, UNNAMED_SOURCE, Reason
from model.datasets.names import Name, Node
from model.events.facets import Exposure
from model.lineage.exposures import doubt_about, identity, uses_column
from model.lineage.readers import KnownUses, Reading, readings
from model.lineage.views import TableEdge, View
from model.lineage.walks import exposure_item
from model.output.answers import ColumnRef, named, ref
from model.output.lineage import (
    Affected,
    AffectedExposure,
    AffectedRef,
    Doubt,
    DoubtKind,
    Effect,
    Impact,
    Owner,
    Reached,
    Reader,
)
from model.times import rfc3339

EFFECTS: tuple[Effect, ...] = ("value", "masked", "influence")
_VALUE, _MASKED, _INFLUENCE = range(3)
_UNPLACED = "a filter or join uses a column whose table is not known"
_BY_POSITION = "an INSERT fills it by position, and its columns are not known; send its schema, or list them"
_PUSHED_DOWN = "its job leaves a query or its filters to the source; name their columns with `upriver edit add`"
# The datasets that may be the same as one, each with the reason.
Lookalikes = Callable[[Name], Sequence[tuple[Name, str]]]


class Reach(NamedTuple):
    """How a node was reached. The least is the strongest: a known path before one through a gap."""

    possible: bool
    effect: int
    distance: int
    node: Node
    job: Name | None
    before: "Reach | None"

    def on(self, node: Node, job: Name | None, effect: int, *, possible: bool = False) -> "Reach":
        return Reach(self.possible or possible, max(self.effect, effect), self.distance + 1, node, job, self)

    def path(self, view: View) -> list[ColumnRef]:
        steps, reach = [], self
        while reach.before:
            steps.append(view.place(reach.node))
            reach = reach.before
        return [view.place(reach.node), *steps[::-1]]


class _Spread:
    """`best` is the strongest reach of each node, and `steps` holds every step that was taken."""

    def __init__(self, view: View, uses: KnownUses, lookalikes: Lookalikes) -> None:
        self._view, self._uses, self._lookalikes = view, uses, lookalikes
        self.readings: list[tuple[Reach, Reading]] = []
        self.exposed: list[tuple[Reach, Exposure]] = []
        self.best: dict[Node, Reach] = {}
        self.steps: list[Reach] = []
        self.doubts: dict[tuple[str, Node | None], Doubt] = {}
        self.truncated = False

    def follow(self, starts: Iterable[Node], depth: int, limit: int) -> None:
        """Along the edges as far as they go, then through the readers of all that was reached, and so on."""
        frontier = [Reach(False, _VALUE, 0, start, None, None) for start in starts]
        self.best = {reach.node: reach for reach in frontier}
        asked: set[Node] = set()
        while frontier:
            while frontier:
                tables = {reach.node[0] for reach in frontier}
                self._view.load_readers(tables.union(other for name in tables for other, _ in self._lookalikes(name)))
                frontier = self._take((step for reach in frontier for step in self._steps(reach)), depth, limit)
            reached = [reach for node, reach in self.best.items() if node not in asked]
            asked.update(self.best)
            frontier = self._take(self._through_readers(reached), depth, limit)
        self._find_exposures()
        if self.truncated:
            reason = "the lineage goes on beyond the depth or the limit"
            self.doubts["cut", None] = {"kind": "cut", "reason": reason, "at": None}

    def _take(self, steps: Iterable[Reach], depth: int, limit: int) -> list[Reach]:
        """Returns those that are news."""
        best, news = self.best, []
        for step in sorted(steps, key=lambda step: step[:2]):
            known = best.get(step.node)
            if step.distance > depth or (not known and len(best) >= limit):
                self.truncated = self.truncated or not known
                continue
            self.steps.append(step)
            if not known or step[:2] < known[:2]:
                best[step.node] = step
                news.append(step)
        return news

    def _through_readers(self, reached: Sequence[Reach]) -> Iterator[Reach]:
        """What a Spark application has read to its driver may steer whatever it writes afterwards."""
        self._uses.load([*(tables := dict.fromkeys(reach.node[0] for reach in reached)), UNNAMED_SOURCE])
        self._view.load(use.into for table in tables for use in self._uses.of(table) if use.into)
        for table in tables:
            if date := self._uses.replaced_ahead(table):
                reason = (
                    f"a run dated {rfc3339(date)[:10]} has replaced what needs this; `upriver edit void` removes it"
                )
                self._doubt("clock", reason, table)
        yield from self._into_other_names(reached)
        for reach in reached:
            for reading in readings(self._view, self._uses, reach.node):
                if reading.doubt:
                    self._doubt(*reading.doubt, reach.node[0])
                if not reading.unseen:
                    self.readings.append((reach, reading))
                    for table, job in self._uses.written_after(reading.use):
                        if table != reach.node[0] and not self._view.leaves_out(table):
                            yield reach.on((table, None), job, _INFLUENCE, possible=True)

    def _into_other_names(self, reached: Sequence[Reach]) -> Iterator[Reach]:
        """What an INSERT by position fills may be any column that is in use and that no write is known to fill."""
        strays = {table: self._outside_schema(table) for table in {r.node[0] for r in reached if r.node[1]}}
        self._view.load(table for table, columns in strays.items() if columns)
        for reach in reached:
            table, column = reach.node
            writes = [write.mapping for write in self._view.writes(table)] if column and strays[table] else []
            if column and any(write.mapping.guesses_columns and write.explains(column) for write in writes):
                for other in (other for other in strays[table] if not any(w.explains(other) for w in writes)):
                    self._doubt("gap", _BY_POSITION, table)
                    yield reach.on((table, other), None, _VALUE, possible=True)

    def _outside_schema(self, table: Name) -> list[str]:
        summary = self._view.summary(table)
        used = {*summary.others, *(summary.spelling(column) for use in self._uses.of(table) for column in use.columns)}
        return sorted(used.difference(summary.columns, summary.members))

    def _find_exposures(self) -> None:
        """Each by the surest way that leads to it. The changed table's own exposures count too."""
        found: dict[tuple[str, str], tuple[Reach, Exposure]] = {}
        unsure = []
        for reach in sorted(self.best.values(), key=lambda reach: (*reach[:3], reach.node[0], reach.node[1] or "")):
            for exposure in self._view.summary(reach.node[0]).exposures:
                if uses_column(exposure, reach.node[1]):
                    found.setdefault(identity(exposure, reach.node[0]), (reach, exposure))
                elif exposure.doubt:
                    unsure.append((reach._replace(possible=True), exposure))
        for reach, exposure in unsure:
            if found.setdefault(identity(exposure, reach.node[0]), (reach, exposure))[0] is reach:
                self._doubt("gap", doubt_about(exposure), reach.node[0])
        self.exposed = list(found.values())

    def _doubt(self, kind: DoubtKind, reason: str, table: Name) -> None:
        at = (table, None)
        self.doubts.setdefault((reason, at), {"kind": kind, "reason": reason, "at": self._view.place(at)})

    def _steps(self, reach: Reach) -> Iterator[Reach]:
        fed = set()
        for edge in self._view.flows_out_of(reach.node):
            fed.add((edge.target[0], edge.job))
            effect = _INFLUENCE if edge.flow.type == "INDIRECT" else _MASKED if edge.flow.masked else _VALUE
            yield reach.on(edge.target, edge.job, effect)
        for table in self._view.edges_out_of(reach.node[0]):
            yield from self._through_gaps(reach, table, is_fed=(table.target, table.job) in fed)
        yield from self._across_lookalikes(reach)

    def _through_gaps(self, reach: Reach, table: TableEdge, *, is_fed: bool) -> Iterator[Reach]:
        (source, column), target, summary = reach.node, table.target, self._view.summary(table.target)
        writes = [w.mapping for w in self._view.writes(target) if w.job == table.job and source in w.mapping.sources]
        gaps = [gap for write in writes for gap in write.gaps(summary)]
        unmapped = not any(write.mapping.flows for write in writes)
        if not is_fed and (column is None or (unmapped and not gaps)):
            yield reach.on((target, None), table.job, _VALUE if unmapped else _INFLUENCE, possible=column is not None)
            self._doubt_gap(reach, (target, None), "no column lineage is known here")
        elif not is_fed and (why := next(filter(None, (write.may_miss_uses_of(source) for write in writes)), None)):
            self._doubt_gap(reach, (target, None), why)
        hidden = {write.hides_influence_of(source, column) for write in writes} - {None} if column else set()
        if hidden and source in self._view.told_by_hand(target):
            hidden.discard(Reason.PUSHED_DOWN)
        if hidden:
            yield reach.on((target, None), table.job, _INFLUENCE, possible=True)
            self._doubt_gap(reach, (target, None), _PUSHED_DOWN if Reason.PUSHED_DOWN in hidden else _UNPLACED)
        for gap in gaps:
            if gap.may_come_from(source, column):
                node = (target, None if gap.column == UNNAMED else summary.spelling(gap.column))
                yield reach.on(node, table.job, _VALUE, possible=True)
                self._doubt_gap(reach, node, f"its sources are not all known: {gap.reason.value}")

    def _doubt_gap(self, reach: Reach, at: Node, reason: str) -> None:
        """Which tables a whole table reaches is known whatever their columns do."""
        if reach.node[1] is not None:
            self.doubts.setdefault(("gap", at), {"kind": "gap", "reason": reason, "at": self._view.place(at)})

    def _across_lookalikes(self, reach: Reach) -> Iterator[Reach]:
        dataset, column = reach.node
        for other, why in self._lookalikes(dataset):
            summary = self._view.summary(other)
            node = (other, column and summary.spelling(column))
            known = (*summary.columns, *summary.others)
            lacks_it = column and summary.columns and node[1] not in known and not summary.struct_of(node[1])
            is_used = self._view.readers(other) or summary.exposures or self._uses.of(other)
            if is_used and not (lacks_it or node in self.best or self._view.leaves_out(other)):
                yield reach.on(node, None, _VALUE, possible=True)
                reason = f"it may be the same as {dataset.name} in {dataset.namespace}: {why}"
                at = self._view.place((other, None))
                self.doubts.setdefault(("lookalike", (other, None)), {"kind": "lookalike", "reason": reason, "at": at})


def impact(
    view: View, uses: KnownUses, starts: Iterable[Node], depth: int, limit: int, lookalikes: Lookalikes
) -> Impact:
    """Owners and the basis are left to the caller, since a view knows nothing of jobs."""
    spread = _Spread(view, uses, lookalikes)
    spread.follow(starts, depth, limit)
    reaches = sorted(spread.best.values(), key=lambda reach: (reach.distance, reach.node[0], reach.node[1] or ""))
    beyond = [reach for reach in reaches if reach.before]
    items: list[Affected] = [
        {**view.place(reach.node), **_how(view, reach), "job": ref(reach.job) if reach.job else None}
        for reach in beyond
    ]
    answer: Impact = {
        "items": items,
        "datasets": _strongest(view, ((reach.node[0], reach) for reach in beyond)),
        "jobs": _strongest(view, ((reach.job, reach) for reach in spread.steps if reach.job)),
        "readers": _readers(view, spread.readings),
        "exposures": _exposures(view, spread.exposed),
        "owners": [],
        "doubts": list(spread.doubts.values()),
        "basis": {"readers": {}, "asOf": None},
        "truncated": spread.truncated,
    }
    if left_out := view.left_out():
        answer["leftOut"] = left_out
    return answer


def _how(view: View, reach: Reach) -> Reached:
    path = reach.path(view)
    return {"effect": EFFECTS[reach.effect], "possible": reach.possible, "distance": reach.distance, "path": path}


def _strongest(view: View, reaches: Iterable[tuple[Name, Reach]]) -> list[AffectedRef]:
    best: dict[Name, Reach] = {}
    for name, reach in reaches:
        if name not in best or reach[:3] < best[name][:3]:
            best[name] = reach
    nearest_first = sorted(best.items(), key=lambda item: (item[1].distance, item[0]))
    return [{**ref(name), **_how(view, reach)} for name, reach in nearest_first]


def _readers(view: View, found: Iterable[tuple[Reach, Reading]]) -> list[Reader]:
    """One for each job and table, by the surest way that leads to it."""
    readers: dict[tuple[Name, Name], Reader] = {}
    for reach, (use, seen, doubt, _) in sorted(
        found, key=lambda pair: (bool(pair[1].doubt), pair[0][:3], -pair[1].last_seen)
    ):
        table = reach.node[0]
        if (use.job, table) not in readers:
            readers[use.job, table] = {
                **ref(use.job),
                **_how(view, reach._replace(possible=reach.possible or bool(doubt), distance=reach.distance + 1)),
                "uses": [view.place((table, view.summary(table).spelling(column))) for column in use.columns],
                "possiblyAll": use.possibly_all is not None,
                "into": ref(use.into) if use.into else None,
                "lastSeen": rfc3339(seen),
                "origin": use.origin,
            }
    return sorted(readers.values(), key=lambda reader: (reader["distance"], named(reader)))


def _exposures(view: View, exposed: Iterable[tuple[Reach, Exposure]]) -> list[AffectedExposure]:
    found: list[AffectedExposure] = [{**exposure_item(exposure), **_how(view, reach)} for reach, exposure in exposed]
    return sorted(found, key=lambda exposure: (exposure["distance"], exposure["name"]))


def owners_of(owned: Iterable[tuple[AffectedRef, Iterable[str]]], exposures: Iterable[AffectedExposure]) -> list[Owner]:
    owners: dict[str, Owner] = {}

    def owner_of(thing: Reached, name: str) -> Owner:
        effect, distance = thing["effect"], thing["distance"]
        owner = owners.setdefault(name, Owner(name=name, effect=effect, distance=distance, owns=[], exposures=[]))
        owner["effect"] = min(owner["effect"], effect, key=EFFECTS.index)
        owner["distance"] = min(owner["distance"], distance)
        return owner

    for thing, names in owned:
        for name in names:
            owner_of(thing, name)["owns"].append(ref(named(thing)))
    for exposure in exposures:
        for name in exposure["owners"]:
            owner_of(exposure, name)["exposures"].append(exposure["name"])
    return sorted(owners.values(), key=lambda owner: (owner["distance"], owner["name"]))
