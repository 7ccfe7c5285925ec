"""Fetches the writes that make up a view: now, at a moment, over a span, or of one run."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, Literal

import msgspec

from graph.database import Database, TornReadError
from graph.read.catalog import Catalog, read_job_summary, read_summary
from graph.read.many_children import FAMILY, WITH_MANY_CHILDREN, over_family
from graph.schema import SpanBody, column_key, mapping_in
from model.cache import Memo
from model.datasets.mapping import Mapping
from model.datasets.names import Name, Node, name_key
from model.lineage.views import DatasetSummary, Indexed, Standing, View
from model.lineage.walks import Direction, around_column
from model.output.answers import named

Written = list[tuple[DatasetSummary, list[Standing]]]

_read_span = msgspec.json.Decoder(SpanBody).decode

_MAPPINGS = "UNWIND $keys AS key MATCH (m:Mapping {key: key}) RETURN collect([key, m.body])"
_MAPPINGS_AROUND = """
    MATCH (:Dataset {key: $key})-[:SOURCE_OF|MAPS_TO]-(m:Mapping) WHERE $column IN m.columns
    RETURN collect(DISTINCT m.key)"""
_EVER_MADE_FROM = """
    UNWIND $keys AS key MATCH (:Dataset {key: key})-[:SOURCE_OF]->(m)-[:STOOD]->(s)
    WITH key, m, max([s.until, s.body]) AS latest RETURN collect([key, m.key, latest[1]])"""
_CURRENT = """
    UNWIND $keys AS key MATCH (d:Dataset {key: key})
    RETURN collect([d.summary, [(s)-[:CURRENT]->(d) | s.body]])"""
_ALL_CURRENT = """
    MATCH (d:Dataset) WHERE d.key > $after WITH d ORDER BY d.key LIMIT 2000
    RETURN collect([d.summary, [(s)-[:CURRENT]->(d) | s.body]])"""
_CURRENT_READERS = (
    "UNWIND $keys AS key MATCH (:Dataset {key: key})-[:FEEDS]->(d) WITH DISTINCT d RETURN collect(d.summary)"
)
_READERS_EVER = """
    UNWIND $keys AS key MATCH (source:Dataset {key: key})
    CALL (source) {
        MATCH (source)-[:SOURCE_OF]->()-[:MAPS_TO]->(d) RETURN d
        UNION MATCH (source)-[:FEEDS]->(d) RETURN d
    }
    WITH DISTINCT d RETURN collect(d.summary)"""
_AT = """
    UNWIND $keys AS key MATCH (d:Dataset {key: key})
    RETURN collect([d.summary, [(s)-[:CURRENT|PAST]->(d) WHERE s.since <= $at < s.until | s.body], key])"""
_LATEST_WRITE = """
    UNWIND $asked AS ask
    CALL (ask) {
        MATCH (r)-[w:WROTE]->() USING INDEX w:WROTE(dataset, effect)
        WHERE w.dataset = ask[0] AND w.effect <= $at AND w.kind = ask[1]
        RETURN [w.effect, r.at, r.id] AS order ORDER BY w.dataset DESC, w.effect DESC, r.at DESC, r.id DESC LIMIT 1
    }
    RETURN collect([ask, order])"""
_LATEST_DECLARATION = _LATEST_WRITE.replace("WROTE", "DECLARED")
_BETWEEN = """
    UNWIND $keys AS key MATCH (d:Dataset {key: key})
    CALL (key) {
        CALL (key) {
            MATCH (r)-[w:WROTE]->() USING INDEX w:WROTE(dataset, effect)
            WHERE w.dataset = key AND $since <= w.effect <= $until RETURN r, w
            UNION ALL MATCH (r)-[w:WROTE]->() USING INDEX w:WROTE(dataset, streamedUntil)
            WHERE w.dataset = key AND w.streamedUntil >= $since AND w.effect <= $until RETURN r, w
            UNION ALL MATCH (r)-[w:DECLARED]->() USING INDEX w:DECLARED(dataset, effect)
            WHERE w.dataset = key AND $since <= w.effect <= $until RETURN r, w
        }
        WITH r, w WHERE w.mode <> 'drop'
        WITH r.job AS job, r:Declaration AS declared, w.pending AS pending, w.mapping AS mapping,
             max([w.effect, r.at, r.id]) AS order
        RETURN collect([order, job, declared, pending, mapping]) AS writes
    }
    RETURN collect([d.summary, writes])"""
# The inner half of a write is part of its sibling's, and so shows by itself only on its own page.
_OF_RUN = f"""{FAMILY}
    CALL (family) {{
        UNWIND family AS r MATCH (r)-[w:WROTE|TRIED|TOUCHED]->(d) WHERE w.partOf IS NULL OR r.id = $id
        WITH d, r.job AS job, w.pending AS pending, w.mapping AS mapping, max([w.effect, r.at, r.id]) AS order
        WITH d, collect([order, job, false, pending, mapping]) AS writes
        RETURN collect([d.summary, writes]) AS written
    }}
    CALL (family) {{
        UNWIND family AS r MATCH (r)-[:READ]->(d) WITH DISTINCT d RETURN collect(d.summary) AS read
    }}
    RETURN [written, read, {WITH_MANY_CHILDREN}]"""

# One statement finds all that a walk will visit. Cypher takes no parameter for a path's length, so it is spliced in.
_AND_RETIRED = " RETURN [found, COLLECT { MATCH (j:Job {retired: true}) RETURN j.summary }]"
_AROUND_DATASET = """
    MATCH (:Dataset {key: $key})%s(d) WITH DISTINCT d LIMIT $limit
    WITH collect([d.summary, [(s)-[:CURRENT]->(d) | s.body], 1]) AS found"""
_AROUND_COLUMN = """
    MATCH (start:Column {key: $key})%s(c) USING INDEX SEEK start:Column(key) WITH DISTINCT c LIMIT $limit
    MATCH (d)-[:HAS_COLUMN|HAD_COLUMN]->(c) WITH d, count(*) AS columns
    WITH collect([d.summary, [(s)-[:CURRENT]->(d) | s.body], columns]) AS found"""
_UPSTREAM_AT = """
    MATCH (:Dataset {key: $key})%s(d) WITH DISTINCT d LIMIT $limit
    WITH collect([d.summary, [(s)-[:CURRENT|PAST]->(d) WHERE s.since <= $at < s.until | s.body], d.key]) AS found"""


def _hops(kind: Literal["FEEDS", "FLOWS_TO"], direction: str, depth: int) -> str:
    path = f"-[:{kind}*0..{int(depth)}]-"
    return f"<{path}" if direction == "upstream" else f"{path}>"


class Views:
    def __init__(self, database: Database, catalog: Catalog) -> None:
        self.database, self.catalog = database, catalog
        # A mapping's key is the hash of its content.
        self._mappings: Memo[int, Indexed] = Memo(40_000)

    def mappings(self, keys: Iterable[int]) -> dict[int, Indexed]:
        known = {key: self._mappings.get(key) for key in keys}
        if missing := [key for key, mapping in known.items() if not mapping]:
            for key, body in self.database.rows(_MAPPINGS, keys=missing):
                mapping = mapping_in(body)
                known[key] = self._mappings.put(key, Indexed(mapping), 10 + len(mapping.flows) + len(mapping.schema))
        return {key: mapping for key, mapping in known.items() if mapping}

    def columns_ever(self, dataset: Name, like: str) -> set[str]:
        """Of the columns that any mapping gives a dataset, at least those spelled as `like` is."""
        keys = self.database.rows(_MAPPINGS_AROUND, key=name_key(dataset), column=like)
        columns: set[str] = set()
        for mapping in (indexed.mapping for indexed in self.mappings(keys).values()):
            columns.update(flow.source_column for flow in mapping.flows if flow.source == dataset)
            if mapping.target == dataset:
                columns.update(field.name for field in mapping.schema)
                columns.update(flow.column for flow in mapping.flows if flow.column is not None)
        return columns

    def ever_made_from(self, datasets: Collection[Name]) -> dict[Name, list[tuple[int, Indexed]]]:
        """The mappings that ever stood and have a dataset among their sources, each with the time of its last write."""
        names = {name_key(name): name for name in datasets}
        rows = self.database.rows(_EVER_MADE_FROM, keys=list(names))
        mappings = self.mappings(mapping for _, mapping, _ in rows)
        found: dict[Name, list[tuple[int, Indexed]]] = {name: [] for name in datasets}
        for key, mapping, span in rows:
            found[names[key]].append((_read_span(span).order[0], mappings[mapping]))
        return found

    def current(self) -> View:
        return View(_Current(self))

    def current_around(self, start: Node, direction: Direction, depth: int, limit: int) -> View:
        """The current view, with what a walk from a dataset, or along a column's values, will need fetched ahead."""
        store = _Current(self)
        view = View(store)
        for way in ("upstream", "downstream") if direction == "both" else (direction,):
            written, whole = store.around(start, way, depth + 1, limit + 1)
            # A struct's relationships say nothing of its members', nor theirs of it.
            has_members = start[1] is not None and (
                "." in start[1] or any(summary.has_members for summary, _ in written)
            )
            view.take(written, with_readers=whole and way == "downstream" and not has_members)
        return view

    def all_current(self) -> tuple[View, list[Name]]:
        store = _Current(self)
        view, names = View(store), list[Name]()
        while rows := self.database.rows(_ALL_CURRENT, after=name_key(names[-1]) if names else -1):
            view.take(written := store.written(rows), with_readers=True)
            names += (summary.name for summary, _ in written)
        return view, sorted(names)

    def at(self, moment: int, start: Node, direction: Direction, depth: int, limit: int) -> View:
        store = _At(self, moment)
        view = View(store)
        if direction != "downstream":
            view.load(store.upstream(start, depth, limit))
        return view

    def between(self, since: int, until: int) -> View:
        return View(_Between(self, since, until))

    def of_run(self, run: str) -> tuple[View, list[Name], list[Name]] | None:
        """The view of a run and its descendants, the datasets that they wrote or tried to, and those they read."""
        if not (parts := list(over_family(self.database, _OF_RUN, run))):
            return None
        writes: dict[str, list[Any]] = {}
        for summary, more in (row for wrote, _ in parts for row in wrote):
            writes.setdefault(summary, []).extend(more)
        summaries = sorted({summary for _, were_read in parts for summary in were_read})
        store, in_order = Stored(self), sorted(writes.items(), key=lambda row: (min(w[0] for w in row[1]), row[0]))
        view, written, read = View(store, edited=False), store.by_job_key(in_order, ()), [*map(read_summary, summaries)]
        view.take((summary, []) for summary in read)
        view.take(written)
        return view, [summary.name for summary, _ in written], [summary.name for summary in read]

    def of_mappings(
        self, job: Name | None, mappings: Iterable[Mapping], may_see: Callable[[str], bool]
    ) -> tuple[View, list[Name]]:
        """A view of writes that are stored nowhere. It tells nothing of datasets in namespaces that one may not see."""
        written: dict[Name, list[Standing]] = {}
        for place, mapping in enumerate(mappings):
            written.setdefault(mapping.target, []).append(Standing((place, 0, ""), job, None, False, Indexed(mapping)))
        view = View(Stored(self, may_see), edited=False)
        view.load_summaries(written)
        view.take((view.summary(target), writes) for target, writes in written.items())
        return view, list(written)

    def upstream_of(self, dataset: Name) -> tuple[View, list[Name]]:
        """The current view of a dataset and all that it comes from, and nothing else."""
        written, _ = _Current(self).around((dataset, None), "upstream", 1000, 20_000)
        view = View(Stored(self))
        view.take(written, with_readers=True)
        return view, [summary.name for summary, _ in written]


class Stored:
    """A store without writes of its own, and what the others share."""

    def __init__(self, views: Views, may_see: Callable[[str], bool] = lambda _: True) -> None:
        self._views, self._rows, self._may_see = views, views.database.rows, may_see
        self._retired: Collection[Name] | None = None

    def summaries(self, datasets: Collection[Name]) -> Iterable[DatasetSummary]:
        return self._views.catalog.summaries(
            name_key(name) for name in datasets if self._may_see(name.namespace)
        ).values()

    def standing(self, datasets: Collection[Name]) -> Written:
        return [(summary, []) for summary in self.summaries(datasets)]

    def readers(self, datasets: Collection[Name]) -> Iterator[Name]:
        return (read_summary(summary).name for summary in self._rows(_READERS_EVER, keys=[*map(name_key, datasets)]))

    def retired(self) -> Collection[Name]:
        if self._retired is None:
            self._retired = self._views.catalog.retired()
        return self._retired

    def found_by(self, statement: str, hops: str, **parameters: int) -> list[Any]:
        """The retired jobs come along, which saves a round trip."""
        found, retired = self._rows(statement % hops + _AND_RETIRED, **parameters)
        self._retired = {read_job_summary(summary).name for summary in retired}
        return list(found)

    def with_mappings(self, spans: list[tuple[DatasetSummary, list[SpanBody]]], retired: Collection[Name]) -> Written:
        wanted = {span.mapping for _, held in spans for span in held}
        # Leaving out a write whose mapping a step has just removed would hide the write that took its place.
        if len(mappings := self._views.mappings(wanted)) < len(wanted):
            raise TornReadError
        return [
            (
                summary,
                [
                    Standing(s.order, s.job, None if s.declared else s.order[2], s.pending, mappings[s.mapping])
                    for s in held
                    if s.job not in retired
                ],
            )
            for summary, held in spans
        ]

    def by_job_key(self, rows: list[Any], retired: Collection[Name]) -> Written:
        jobs = self._views.catalog.job_names(write[1] for _, writes in rows for write in writes)
        spans = [
            (read_summary(summary), [SpanBody(tuple(w[0]), jobs.get(w[1]), w[2], bool(w[3]), w[4], 0) for w in writes])
            for summary, writes in rows
        ]
        return self.with_mappings(spans, retired)


def _spans(rows: list[Any]) -> list[tuple[DatasetSummary, list[SpanBody]]]:
    return [(read_summary(row[0]), [*map(_read_span, row[1])]) for row in rows]


class _Current(Stored):
    def written(self, rows: list[Any]) -> Written:
        return self.with_mappings(_spans(rows), self.retired())

    def around(self, start: Node, direction: str, depth: int, limit: int) -> tuple[Written, bool]:
        """What lies one way from a dataset or a column, and whether the limit let all of it through."""
        key, column = name_key(start[0]), start[1]
        if column is None:
            rows = self.found_by(_AROUND_DATASET, _hops("FEEDS", direction, depth), key=key, limit=limit)
        else:
            hops = _hops("FLOWS_TO", direction, depth)
            rows = self.found_by(_AROUND_COLUMN, hops, key=column_key(key, column), limit=limit)
        return self.written(rows), sum(row[2] for row in rows) < limit

    def standing(self, datasets: Collection[Name]) -> Written:
        return self.written(self._rows(_CURRENT, keys=[*map(name_key, datasets)]))

    def readers(self, datasets: Collection[Name]) -> Iterator[Name]:
        return (read_summary(summary).name for summary in self._rows(_CURRENT_READERS, keys=[*map(name_key, datasets)]))


class _At(Stored):
    def __init__(self, views: Views, moment: int) -> None:
        super().__init__(views)
        self._moment = moment
        self._fetched: dict[int, list[Any]] = {}
        self._rehearsing = False

    def upstream(self, start: Node, depth: int, limit: int) -> list[Name]:
        """The datasets that a walk will probably visit. Today's tables are a good guess at those of another day.

        Today's columns are not, so a column's walk is rehearsed, without the look-ups that only its run ids need.
        """
        hops = _hops("FEEDS", "upstream", depth)
        rows = self.found_by(_UPSTREAM_AT, hops, key=name_key(start[0]), limit=limit, at=self._moment)
        self._fetched = {row[2]: row for row in rows}
        if start[1] is None:
            return [read_summary(row[0]).name for row in rows]
        self._rehearsing = True
        rehearsal = around_column(View(self), start, "upstream", depth, limit, indirect=False)
        self._rehearsing = False
        return [*map(named, rehearsal["datasets"])]

    def _held(self, datasets: Collection[Name]) -> list[Any]:
        if missing := [key for key in map(name_key, datasets) if key not in self._fetched]:
            self._fetched |= {row[2]: row for row in self._rows(_AT, keys=missing, at=self._moment)}
        return [self._fetched[key] for key in map(name_key, datasets) if key in self._fetched]

    def summaries(self, datasets: Collection[Name]) -> Iterable[DatasetSummary]:
        return [read_summary(row[0]) for row in self._held(datasets)]

    def standing(self, datasets: Collection[Name]) -> Written:
        """A span knows its last write. If that is yet to come, the latest one of its kind so far is looked up."""
        spans = _spans(self._held(datasets))
        if self._rehearsing:
            return self.with_mappings(spans, self.retired())
        ahead = {
            (name_key(summary.name), s.kind): s for summary, held in spans for s in held if s.order[0] > self._moment
        }
        for declared, statement in ((False, _LATEST_WRITE), (True, _LATEST_DECLARATION)):
            if asked := [ask for ask, span in ahead.items() if span.declared == declared]:
                for ask, order in self._rows(statement, asked=asked, at=self._moment):
                    ahead[tuple(ask)].order = tuple(order)
        return self.with_mappings(spans, self.retired())


class _Between(Stored):
    def __init__(self, views: Views, since: int, until: int) -> None:
        super().__init__(views)
        self._since, self._until = since, until

    def standing(self, datasets: Collection[Name]) -> Written:
        rows = self._rows(_BETWEEN, keys=[*map(name_key, datasets)], since=self._since, until=self._until)
        return self.by_job_key(rows, self.retired())
