"""Breadth-first walks over a view, and the graph that they draw."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Generic, Literal, TypeVar

from model.datasets.mapping import UNNAMED, overlap
from model.datasets.names import Name, Node
from model.events.facets import Exposure
from model.lineage.views import DatasetSummary, FlowEdge, TableEdge, View, root_of
from model.output.answers import column_ref, node_of, ref
from model.output.lineage import ColumnEdge, Edge, ExposureItem, GapItem, Graph, GraphDataset, GraphExposure

Direction = Literal["upstream", "downstream", "both"]
N = TypeVar("N", bound=Hashable)
E = TypeVar("E", TableEdge, FlowEdge)


class _Walk(Generic[N, E]):
    """Visits each node once per direction, and remembers whether anything was left out."""

    def __init__(self, start: N, depth: int, limit: int) -> None:
        self._start, self._depth, self._limit = start, depth, limit
        self.nodes = {start: None}
        self.edges: dict[E, None] = {}
        self._left_out: list[E] = []

    def follow(self, step: Callable[[list[N]], Iterable[tuple[E, N]]]) -> None:
        seen, frontier = {self._start}, [self._start]
        for hops in range(self._depth + 1):
            reached = []
            for edge, node in step(frontier):
                if hops == self._depth or (node not in self.nodes and len(self.nodes) >= self._limit):
                    self._left_out.append(edge)
                    continue
                self.edges[edge] = self.nodes[node] = None
                if node not in seen:
                    seen.add(node)
                    reached.append(node)
            if not (frontier := reached):
                return

    @property
    def truncated(self) -> bool:
        return any(edge not in self.edges for edge in self._left_out)


def around_dataset(view: View, start: Name, direction: Direction, depth: int, limit: int, *, columns: bool) -> Graph:
    def upstream(frontier: list[Name]) -> Iterator[tuple[TableEdge, Name]]:
        view.load(frontier)
        return ((edge, edge.source) for dataset in frontier for edge in view.edges_into(dataset))

    def downstream(frontier: list[Name]) -> Iterator[tuple[TableEdge, Name]]:
        view.load_readers(frontier)
        return ((edge, edge.target) for dataset in frontier for edge in view.edges_out_of(dataset))

    walk: _Walk[Name, TableEdge] = _Walk(start, depth, limit)
    if direction != "downstream":
        walk.follow(upstream)
    if direction != "upstream":
        walk.follow(downstream)
    written = dict.fromkeys([*([start] if direction != "downstream" else []), *(edge.target for edge in walk.edges)])
    flows: list[FlowEdge] | None = None
    if columns:
        view.load_summaries(walk.nodes)
        walked = {(edge.source, edge.target) for edge in walk.edges}
        flows = [flow for target in written for flow in view.flows_of(target) if (flow.source[0], target) in walked]
    gaps = [gap for target in written for gap in gap_items(view, target)]
    return drawn(view, walk.nodes, walk.edges, flows, gaps, truncated=walk.truncated)


def around_column(view: View, start: Node, direction: Direction, depth: int, limit: int, *, indirect: bool) -> Graph:
    def upstream(frontier: list[Node]) -> Iterator[tuple[FlowEdge, Node]]:
        view.load(dataset for dataset, _ in frontier)
        view.load_summaries(source for node in frontier for source in _sources_of(view, node, indirect))
        wholes = dict.fromkeys((dataset, None) for dataset, _ in frontier if indirect)
        for node in (*frontier, *wholes):
            yield from ((edge, edge.source) for edge in view.flows_into(node) if follows(edge))

    def downstream(frontier: list[Node]) -> Iterator[tuple[FlowEdge, Node]]:
        view.load_readers(dataset for dataset, _ in frontier)
        return ((edge, edge.target) for node in frontier for edge in view.flows_out_of(node) if follows(edge))

    def follows(edge: FlowEdge) -> bool:
        return indirect or edge.flow.type != "INDIRECT"

    walk: _Walk[Node, FlowEdge] = _Walk(start, depth, limit)
    if direction != "downstream":
        walk.follow(upstream)
    if direction != "upstream":
        walk.follow(downstream)
    columns: dict[Name, list[str | None]] = {}
    for dataset, column in walk.nodes:
        columns.setdefault(dataset, []).append(column)
    datasets = list(columns)
    view.load(datasets)
    crossed = {(flow.source[0], flow.target[0], flow.job) for flow in walk.edges}
    edges = [
        edge
        for target in datasets
        for edge in view.edges_into(target)
        if (edge.source, target, edge.job) in crossed or (edge.source, target, None) in crossed
    ]
    gaps = [gap for name in datasets for gap in gap_items(view, name) if _lies_among(gap, columns[name])]
    return drawn(view, datasets, edges, list(walk.edges), gaps, truncated=walk.truncated)


def _lies_among(gap: GapItem, columns: Iterable[str | None]) -> bool:
    unexplained = node_of(gap)[1] or ""
    return any(column and (unexplained == UNNAMED or overlap(unexplained, column)) for column in columns)


def _sources_of(view: View, node: Node, indirect: bool) -> Iterator[Name]:
    dataset, column = node
    for write in view.writes(dataset):
        for key in (root_of(column), *([None] if indirect else [])):
            yield from (flow.source for flow in write.mapping.into.get(key, ()))


def everything(view: View, written: Sequence[Name], read: Iterable[Name]) -> Graph:
    """The whole of a small view, such as one run's."""
    view.load(written)
    edges = [edge for target in written for edge in view.edges_into(target)]
    datasets = dict.fromkeys([*sorted({*read, *(edge.source for edge in edges)}), *written])
    view.load_summaries(datasets)
    flows = [flow for target in written for flow in view.flows_of(target)]
    gaps = [gap for target in written for gap in gap_items(view, target)]
    return drawn(view, datasets, edges, flows, gaps, truncated=False)


def drawn(
    view: View,
    datasets: Iterable[Name],
    edges: Iterable[TableEdge],
    flows: list[FlowEdge] | None,
    gaps: list[GapItem],
    *,
    truncated: bool,
) -> Graph:
    view.load_summaries(datasets)
    listed: list[GraphDataset] = []
    for summary in map(view.summary, datasets):
        listed.append({"namespace": summary.name[0], "name": summary.name[1], "aliases": [*map(ref, summary.aliases)]})
        if flows is not None:
            listed[-1]["columns"] = list(summary.columns)
        if summary.tags:
            listed[-1]["tags"] = [{"key": tag.key, "value": tag.value, "column": tag.column} for tag in summary.tags]
        if summary.exposures:
            listed[-1]["exposures"] = [_with_columns(exposure, summary) for exposure in summary.exposures]
    return {
        "datasets": listed,
        "edges": [edge_item(edge) for edge in edges],
        "columnEdges": [flow_item(flow) for flow in flows or ()],
        "gaps": gaps,
        "truncated": truncated,
    }


def exposure_item(exposure: Exposure) -> ExposureItem:
    return {
        "name": exposure.name,
        "type": exposure.type,
        "url": exposure.url,
        "owners": list(exposure.owners),
        "dashboards": list(exposure.dashboards),
    }


def _with_columns(exposure: Exposure, summary: DatasetSummary) -> GraphExposure:
    columns = [*map(summary.spelling, exposure.columns or ())]
    return {**exposure_item(exposure), "columns": columns, "possiblyAll": exposure.possibly_all}


def edge_item(edge: TableEdge) -> Edge:
    return {
        "source": ref(edge.source),
        "target": ref(edge.target),
        "job": ref(edge.job) if edge.job else None,
        "runId": edge.run,
        "origin": edge.origin,
        "pending": edge.pending,
    }


def flow_item(edge: FlowEdge) -> ColumnEdge:
    flow = edge.flow
    return {
        "source": column_ref(*edge.source, edge.structs[0]),
        "target": column_ref(*edge.target, edge.structs[1]),
        "type": flow.type,
        "subtypes": list(flow.subtypes),
        "masked": flow.masked,
        "job": ref(edge.job) if edge.job else None,
        "runId": edge.run,
        "origin": flow.origin,
        "expression": flow.expression,
        "function": flow.function,
    }


def gap_items(view: View, target: Name) -> list[GapItem]:
    return [
        {
            **view.place((target, gap.column)),
            "reason": gap.reason.value,
            "job": ref(job) if job else None,
            "inputs": [*map(view.place, gap.inputs)],
            "function": gap.function,
        }
        for gap, job in view.gaps(target)
    ]
