"""A view is a choice of writes: the current ones, those of a moment, of a span, or of one run.

Whatever the choice, its edges are worked out here, so that tables and columns, REST and Cypher always agree.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

from msgspec import Struct
from msgspec.structs import replace

from model import deadline
from model.datasets.mapping import ROWS, Flow, Gap, Mapping, Origin, Reason, joined
from model.datasets.names import Name, Node
from model.datasets.schemas import Spelling
from model.events.edits import Edit, Place
from model.events.facets import Exposure
from model.output.answers import ColumnRef, column_ref
from model.output.lineage import LeftOut


class Label(Struct, frozen=True, array_like=True):
    """A tag on a dataset or on one of its columns."""

    column: str | None
    key: str
    value: str | None
    origin: Literal["reported", "manual"]


class DatasetSummary(Struct, dict=True, omit_defaults=True):
    """What a view needs to know of a dataset besides its writes. `edits` are those whose target it is.

    It has an `environment` if only runs outside production write it, and none in production reads it.
    """

    name: Name
    aliases: tuple[Name, ...] = ()
    columns: tuple[str, ...] = ()
    edits: tuple[Edit, ...] = ()
    tags: tuple[Label, ...] = ()
    owners: tuple[str, ...] = ()
    exposures: tuple[Exposure, ...] = ()
    # The dotted names of struct members, the columns that only current lineage names, and where case never tells
    # columns apart, the agreed spellings of those outside the schema.
    members: tuple[str, ...] = ()
    others: tuple[str, ...] = ()
    spellings: tuple[str, ...] = ()
    environment: str | None = None

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling((*self.columns, *self.members, *self.spellings))

    @cached_property
    def has_members(self) -> bool:
        return bool(self.members) or any("." in column for column in self.others)

    def is_member(self, column: str | None, struct: str | None) -> bool:
        """A column's own name may have a dot in it, and is then nobody's member."""
        return bool(column and struct and column.startswith(f"{struct}.") and column not in self.columns)

    def struct_of(self, column: str | None) -> str | None:
        """The column of the schema of which a dotted name is a member."""
        return (
            next((top for top in self.columns if self.is_member(column, top)), None) if "." in (column or "") else None
        )


def root_of(column: str | None) -> str | None:
    """What a struct and all its members have in common, in any case."""
    return column and column.partition(".")[0].lower()


class Indexed:
    """A mapping, ready to be asked about one column at a time. Columns are looked up by `root_of`."""

    def __init__(self, mapping: Mapping) -> None:
        self.mapping = mapping
        self.sources = dict(mapping.sources)

    @cached_property
    def into(self) -> dict[str | None, list[Flow]]:
        flows: dict[str | None, list[Flow]] = {}
        for flow in self.mapping.flows:
            flows.setdefault(root_of(flow.column), []).append(flow)
        return flows

    @cached_property
    def out_of(self) -> dict[Node, list[Flow]]:
        flows: dict[Node, list[Flow]] = {}
        for flow in self.mapping.flows:
            flows.setdefault((flow.source, root_of(flow.source_column)), []).append(flow)
            flows.setdefault((flow.source, None), []).append(flow)
        return flows

    @cached_property
    def _explained(self) -> set[str]:
        # Lineage for `address.city` says something of `address`.
        return {name for f in self.mapping.flows if f.column for name in (f.column.lower(), root_of(f.column) or "")}

    def explains(self, column: str) -> bool:
        return column.lower() in self._explained

    def may_miss_uses_of(self, source: Name) -> str | None:
        """Why a column of a source could be in use although no flow shows it. Our own analyses show filters too."""
        flows = self.mapping.flows
        if not flows or any(flow.origin != "reported" for flow in flows):
            return None
        if (source, None) not in self.out_of:
            return f"its column lineage does not say how it uses {source.name}"
        untyped = all(flow.type == "UNKNOWN" for flow in flows)
        return "its column lineage leaves out filters and joins" if untyped else None

    @cached_property
    def _own_gaps(self) -> list[Gap]:
        return self._gaps_among(field.name for field in self.mapping.schema)

    def gaps(self, summary: DatasetSummary) -> list[Gap]:
        """A write that gives no schema is taken to fill the dataset's."""
        return self._own_gaps if self.mapping.schema else self._gaps_among(summary.columns)

    def _gaps_among(self, columns: Iterable[str]) -> list[Gap]:
        if not (reason := self.mapping.unexplained):
            return []
        gaps = {gap.column.lower(): gap for gap in (*(Gap(c, reason) for c in columns), *self.mapping.gaps)}
        return [gap for gap in gaps.values() if gap.column != ROWS and (gap.partial or not self.explains(gap.column))]

    def hides_influence_of(self, source: Name, column: str | None) -> Reason | None:
        """Why a column of a source may choose its rows, although no flow says so."""
        gaps = self._row_gaps if source in self.sources else ()
        return next((gap.reason for gap in gaps if gap.may_come_from(source, column)), None)

    @cached_property
    def _row_gaps(self) -> list[Gap]:
        return [gap for gap in self.mapping.gaps if gap.column == ROWS]


class Standing(NamedTuple):
    """A write in a view."""

    order: tuple[int, int, str]
    job: Name | None
    run: str | None
    pending: bool
    mapping: Indexed


class TableEdge(NamedTuple):
    source: Name
    target: Name
    job: Name | None
    run: str | None
    origin: Origin
    pending: bool


class FlowEdge(NamedTuple):
    """`structs` has, for each end that is a member, its top-level column."""

    source: Node
    target: Node
    job: Name | None
    run: str | None
    flow: Flow
    structs: tuple[str | None, str | None] = (None, None)


class Store(Protocol):
    """Where a view's writes come from. Each call covers many datasets, to keep round trips few."""

    def summaries(self, datasets: Collection[Name]) -> Iterable[DatasetSummary]: ...

    def standing(self, datasets: Collection[Name]) -> Iterable[tuple[DatasetSummary, list[Standing]]]: ...

    def readers(self, datasets: Collection[Name]) -> Iterable[Name]:
        """At least the datasets that these feed."""


class View:
    def __init__(self, store: Store | None = None, *, edited: bool = True) -> None:
        """Without a store it holds only what it is given."""
        self._store, self._edited = store, edited
        self._summaries: dict[Name, DatasetSummary] = {}
        self._standing: dict[Name, list[Standing]] = {}
        self._readers: dict[Name, set[Name]] = defaultdict(set)
        self._readers_known: set[Name] = set()
        self._edges: dict[Name, list[TableEdge]] = {}
        self.production_only = False
        self.tables_left_out: set[Name] = set()
        self.jobs_left_out: set[Name] = set()

    def ask_about(self, datasets: Collection[Name], *, everywhere: bool) -> None:
        """A question about production's tables leaves out what is outside production, and counts it."""
        self.load_summaries(datasets)
        self.production_only = not (everywhere or any(self.summary(name).environment for name in datasets))
        self.tables_left_out, self.jobs_left_out = set(), set()

    def leaves_out(self, dataset: Name) -> bool:
        """A table that feeds production is never left out."""
        if not (self.production_only and self.summary(dataset).environment):
            return False
        below = [dataset]
        for name in below:
            if not self.summary(name).environment:
                return False
            self.load_readers([name])
            below += self._readers[name].difference(below)
        return True

    def left_out(self) -> LeftOut | None:
        tables, jobs = len(self.tables_left_out), len(self.jobs_left_out)
        return {"tables": tables, "jobs": jobs} if tables or jobs else None

    def take(self, written: Iterable[tuple[DatasetSummary, list[Standing]]], *, with_readers: bool = False) -> None:
        """Adds datasets fetched ahead. `with_readers` promises that the walk needs no reader beyond them."""
        for summary, writes in written:
            self._summaries[summary.name] = summary
            self._edges.pop(summary.name, None)
            self._standing[summary.name] = sorted(writes, key=lambda write: write.order, reverse=True)
            for edge in self.edges_into(summary.name):
                self._readers[edge.source].add(summary.name)
            if with_readers:
                self._readers_known.add(summary.name)

    def take_summaries(self, summaries: Iterable[DatasetSummary]) -> None:
        self._summaries |= {summary.name: summary for summary in summaries}

    def load(self, datasets: Iterable[Name]) -> None:
        if missing := set(datasets).difference(self._standing):
            self.take(self._store.standing(missing) if self._store else ())
            self.take((DatasetSummary(name), []) for name in missing.difference(self._standing))

    def load_summaries(self, datasets: Iterable[Name]) -> None:
        if missing := set(datasets).difference(self._summaries):
            self.take_summaries(
                [*map(DatasetSummary, missing), *(self._store.summaries(missing) if self._store else ())]
            )

    def load_readers(self, datasets: Iterable[Name]) -> None:
        if missing := set(datasets) - self._readers_known:
            self.load(self._store.readers(missing) if self._store else ())
            self._readers_known |= missing

    def holds(self, node: Node) -> bool:
        """Whether a dataset, or a column of its schema in this very spelling, has been fetched."""
        summary = self._summaries.get(node[0])
        return summary is not None and (node[1] is None or node[1] in summary.columns)

    def summary(self, dataset: Name) -> DatasetSummary:
        if dataset not in self._summaries:
            self.load_summaries([dataset])
        return self._summaries[dataset]

    def place(self, node: Node) -> ColumnRef:
        return column_ref(*node, self.summary(node[0]).struct_of(node[1]) if "." in (node[1] or "") else None)

    def writes(self, dataset: Name) -> list[Standing]:
        """Latest first. Every walk and report passes here, so this is where one stops when its time is up."""
        deadline.check()
        return self._standing[dataset]

    def readers(self, dataset: Name) -> list[Name]:
        readers = sorted(self._readers[dataset])
        aside = set(filter(self.leaves_out, readers)) if self.production_only else set()
        self.tables_left_out |= aside
        return [reader for reader in readers if reader not in aside] if aside else readers

    def hides_edge(self, source: Name, target: Name) -> bool:
        return source in self._hidden_sources(target)

    def told_by_hand(self, target: Name) -> set[Name]:
        """The sources from which somebody has added an edge."""
        self.load_summaries([target])
        return {source.whole for source, _, _ in self._edits(target, "addEdge")}

    def _hidden_sources(self, target: Name) -> set[Name]:
        return {s.whole for s, t, _ in self._edits(target, "hideEdge") if s.column is None and t.column is None}

    def edges_into(self, target: Name) -> list[TableEdge]:
        """One edge per source and job, with the latest run that says so."""
        if target in self._edges:
            return self._edges[target]
        hidden = self._hidden_sources(target)
        edges: dict[tuple[Name, Name | None], TableEdge] = {}
        for write in self.writes(target):
            for source, origin in write.mapping.sources.items():
                if later := edges.get((source, write.job)):
                    edges[source, write.job] = later._replace(
                        run=later.run or write.run,
                        origin=origin if later.origin == "inferred" else later.origin,
                        pending=later.pending and write.pending,
                    )
                elif source not in hidden:
                    edges[source, write.job] = TableEdge(source, target, write.job, write.run, origin, write.pending)
        for place, _, _ in self._edits(target, "addEdge"):
            if place.whole not in hidden and all(source != place.whole for source, _ in edges):
                edges[place.whole, None] = TableEdge(place.whole, target, None, None, "manual", False)
        self._edges[target] = list(edges.values())
        return self._edges[target]

    def edges_out_of(self, source: Name) -> list[TableEdge]:
        deadline.check()
        return [edge for target in self.readers(source) for edge in self.edges_into(target) if edge.source == source]

    def flows_of(self, target: Name) -> list[FlowEdge]:
        self.load_summaries(edge.source for edge in self.edges_into(target))
        return self._flows(target, lambda indexed: indexed.mapping.flows)

    def flows_into(self, node: Node) -> list[FlowEdge]:
        """Into a struct flows what flows into any of its members."""
        target, root = node[0], root_of(node[1])
        flows = self._flows(target, lambda indexed: indexed.into.get(root, ()))
        return [found for edge in flows if (found := self._concerning(node, edge, edge.target))]

    def flows_out_of(self, node: Node) -> list[FlowEdge]:
        """Out of a whole dataset flows what flows out of any of its columns, and likewise out of a struct."""
        source, wanted = node[0], (node[0], root_of(node[1]))
        edges = (
            e for t in self.readers(source) for e in self._flows(t, lambda indexed: indexed.out_of.get(wanted, ()))
        )
        if node[1] is None:
            return [edge for edge in edges if edge.source[0] == source]
        return [found for edge in edges if (found := self._concerning(node, edge, edge.source))]

    def _concerning(self, node: Node, edge: FlowEdge, end: Node) -> FlowEdge | None:
        """The edge, if one of its ends overlaps a column. A copy of a whole struct is narrowed to the member asked."""
        if end == node:
            return edge
        summary = self.summary(node[0])
        if end[0] != node[0] or not (summary.is_member(end[1], node[1]) or summary.is_member(node[1], end[1])):
            return None
        below = (node[1] or "")[len(end[1] or "") :]
        if not (below and edge.flow.type == "DIRECT" and edge.flow.subtypes == ("IDENTITY",)):
            return edge
        source, target = (self._node(dataset, f"{column}{below}") for dataset, column in (edge.source, edge.target))
        return self._edge(source, target, edge.job, edge.run, edge.flow)

    def _edge(self, source: Node, target: Node, job: Name | None, run: str | None, flow: Flow) -> FlowEdge:
        if "." not in f"{source[1]}{target[1]}":
            return FlowEdge(source, target, job, run, flow)
        structs = (self.summary(source[0]).struct_of(source[1]), self.summary(target[0]).struct_of(target[1]))
        return FlowEdge(source, target, job, run, flow, structs)

    def _flows(self, target: Name, pick: Callable[[Indexed], Iterable[Flow]]) -> list[FlowEdge]:
        """One edge per source, target, job and type. It is masked only if every write masks it."""
        edges: dict[tuple[Node, Node, Name | None, str], FlowEdge] = {}
        for write in self.writes(target):
            for flow in pick(write.mapping):
                start, end = self._node(flow.source, flow.source_column), self._node(target, flow.column)
                if later := edges.get(ends := (start, end, write.job, flow.type)):
                    edges[ends] = later._replace(run=later.run or write.run, flow=joined(later.flow, flow))
                else:
                    edges[ends] = self._edge(start, end, write.job, write.run, flow)
        return self._with_edits(target, list(edges.values())) if self._summaries[target].edits else list(edges.values())

    def _with_edits(self, target: Name, edges: list[FlowEdge]) -> list[FlowEdge]:
        hidden = {self._ends(source, place) for source, place, _ in self._edits(target, "hideEdge")}
        for source, place, edit in self._edits(target, "addEdge"):
            if source.column is not None:
                kind = edit.type if place.column else "INDIRECT"
                flow = Flow(source.whole, source.column, place.column, kind, (), edit.masked, "manual")
                edges.append(self._edge(*self._ends(source, place), None, None, flow))
        fed_by = {edge.source for edge in self.edges_into(target)}
        return [edge for edge in edges if edge.source[0] in fed_by and (edge.source, edge.target) not in hidden]

    def _ends(self, source: Place, target: Place) -> tuple[Node, Node]:
        return self._node(source.whole, source.column), self._node(target.whole, target.column)

    def _node(self, dataset: Name, column: str | None) -> Node:
        return dataset, column and self.summary(dataset).spelling(column)

    def _edits(self, target: Name, action: str) -> Iterator[tuple[Place, Place, Edit]]:
        for edit in self._summaries[target].edits if self._edited else ():
            if edit.action == action and edit.source and edit.target:
                yield edit.source, edit.target, edit

    def gaps(self, target: Name) -> list[tuple[Gap, Name | None]]:
        """The columns that no write in the view explains, each with the latest job that fills it."""
        summary, writes = self._summaries[target], self.writes(target)
        gaps: dict[str, tuple[Gap, Name | None]] = {}
        for write in writes:
            for gap in write.mapping.gaps(summary):
                column = summary.spelling(gap.column)
                gaps.setdefault(column, (replace(gap, column=column), write.job))
        for _, place, _ in self._edits(target, "addEdge"):
            gaps.pop(summary.spelling(place.column or ""), None)
        return [
            (gap, job)
            for column, (gap, job) in gaps.items()
            if gap.partial or not any(write.mapping.explains(column) for write in writes)
        ]
