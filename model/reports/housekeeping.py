"""Reports on the shape of current lineage as a whole: what could be cleaned up, and how much is explained."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from model import deadline
from model.datasets.mapping import UNNAMED, Reason
from model.datasets.names import Name
from model.lineage.views import Indexed, View, root_of
from model.output.answers import ref

Row = dict[str, Any]
PLAN_SETTING = "spark.openlineage.facets.spark.logicalPlan.disabled=false"
_ADVICE = {
    Reason.PLAN_OFF: f"set {PLAN_SETTING}",
    Reason.NOT_SENT: "have the producer send a columnLineage or sql facet",
    Reason.OPAQUE: "turn on upriver_spark, or add the edges by hand",
    Reason.NOT_COMPILED: "run `upriver dbt import` after `dbt compile`",
    Reason.PYTHON_MODEL: "add the edges by hand",
    Reason.SNAPSHOT: "run `upriver dbt import`",
    Reason.NO_SCHEMA: "have the producer send a schema facet; for dbt, run `dbt docs generate`",
}


class Shape:
    """The graph of tables. A table that updates itself is no cycle, so such edges are left out."""

    def __init__(self, view: View, datasets: Sequence[Name]) -> None:
        import networkx as nx  # It would be a tenth of every start.

        self.graph: nx.DiGraph[Name] = nx.DiGraph()
        self.graph.add_nodes_from(datasets)
        self.graph.add_edges_from(
            (e.source, name) for name in datasets for e in view.edges_into(name) if e.source != name
        )
        self._groups = nx.condensation(self.graph)
        self._group_of: dict[Name, int] = self._groups.graph["mapping"]
        self._last_first: list[int] = list(nx.topological_sort(self._groups))[::-1]

    def cycles(self) -> list[list[Name]]:
        groups = (self._groups.nodes[group]["members"] for group in self._last_first)
        return sorted(sorted(group) for group in groups if len(group) > 1)

    def below(self) -> dict[Name, int]:
        """For each dataset, itself and all that it reaches, as a bit per dataset."""
        bit = {name: 1 << place for place, name in enumerate(self.graph)}
        below: dict[int, int] = {}
        for group in self._last_first:
            below[group] = sum(bit[name] for name in self._groups.nodes[group]["members"])
            for later in self._groups.successors(group):
                below[group] |= below[later]
        return {name: below[group] for name, group in self._group_of.items()}

    def implied(self) -> Iterator[tuple[Name, Name, list[Name]]]:
        """Edges whose ends a longer path joins too, with that path."""
        from networkx import shortest_path

        below = self.below()
        for source, target in sorted(self.graph.edges):
            deadline.check()
            apart = {self._group_of[source], self._group_of[target]}
            for detour in sorted(self.graph.successors(source)):
                if (
                    len(apart) == 2
                    and self._group_of[detour] not in apart
                    and below[detour] & below[target] == below[target]
                ):
                    yield source, target, [source, *shortest_path(self.graph, detour, target)]
                    break


def cycles(view: View, datasets: Sequence[Name]) -> Iterator[Row]:
    for members in Shape(view, datasets).cycles():
        edges = (edge for name in members for edge in view.edges_into(name) if edge.source != name)
        jobs = {edge.job for edge in edges if edge.job and edge.source in members}
        yield {"datasets": [*map(ref, members)], "jobs": [*map(ref, sorted(jobs))]}


def implied(view: View, datasets: Sequence[Name]) -> Iterator[Row]:
    for source, target, path in Shape(view, datasets).implied():
        jobs = {edge.job for edge in view.edges_into(target) if edge.job and edge.source == source}
        yield {
            "source": ref(source),
            "target": ref(target),
            "path": [*map(ref, path)],
            "jobs": [*map(ref, sorted(jobs))],
        }


def duplicates(view: View, datasets: Sequence[Name]) -> Iterator[Row]:
    """Datasets made from the same columns in the same way, whatever their own columns are called."""
    alike: dict[tuple[object, ...], list[Name]] = defaultdict(list)
    for name in datasets:
        recipes: dict[str | None, set[object]] = defaultdict(set)
        for edge in view.flows_of(name):
            recipes[edge.target[1]].add((edge.source, edge.flow.type, edge.flow.subtypes, edge.flow.expression))
        if recipes:
            sources = tuple(sorted({edge.source for edge in view.edges_into(name)}))
            alike[sources, frozenset(map(frozenset, recipes.values())), len(view.gaps(name))].append(name)
    for names in sorted(names for names in alike.values() if len(names) > 1):
        edges = [edge for name in names for edge in view.edges_into(name)]
        yield {
            "datasets": [*map(ref, names)],
            "sources": [*map(ref, sorted({edge.source for edge in edges}))],
            "jobs": [*map(ref, sorted({edge.job for edge in edges if edge.job}))],
        }


def several_writers(view: View, datasets: Sequence[Name]) -> Iterator[Row]:
    for name in datasets:
        jobs = {write.job for write in view.writes(name) if write.job and write.mapping.mapping.unexplained}
        if len(jobs) > 1:
            yield {"dataset": ref(name), "jobs": [*map(ref, sorted(jobs))]}


def coverage(view: View, datasets: Sequence[Name]) -> Iterator[Row]:
    """Of the columns that current writes fill, the share with lineage. A literal counts as explained.

    A table whose columns are not known is taken to have as many as its widest source, or it would count for nothing.
    """
    reasons: dict[tuple[str, str, str], Counter[Reason | None]] = defaultdict(Counter)
    for name in datasets:
        by_job: dict[Name | None, dict[str, Reason | None]] = defaultdict(dict)
        by_hand = {(edge.target[1] or "").lower() for edge in view.flows_of(name) if edge.flow.origin == "manual"}
        for write in view.writes(name):
            columns = by_job[write.job]
            columns.update(dict.fromkeys(filter(None, write.mapping.into)))
            for gap in write.mapping.gaps(view.summary(name)):
                explained = gap.reason == Reason.LITERAL or gap.column.lower() in by_hand
                if (column := root_of(gap.column) or "") != UNNAMED and (gap.partial or column not in columns):
                    columns[column] = None if explained else gap.reason
            unknown = _unknown_columns(view, write.mapping, name, len(columns))
            columns.update((f"{UNNAMED}{number}", Reason.NO_SCHEMA) for number in range(unknown))
        for job, columns in by_job.items():
            if job and columns:
                reasons["namespace", job.namespace, ""].update(columns.values())
                reasons["job", *job].update(columns.values())
    rows = [_coverage_row(*place, counts) for place, counts in sorted(reasons.items())]
    yield from sorted(rows, key=lambda row: (row["scope"] == "job", row["share"]))


def _unknown_columns(view: View, write: Indexed, target: Name, known: int) -> int:
    mapping, unnamed = write.mapping, any(gap.column == UNNAMED for gap in write.mapping.gaps)
    listed = mapping.schema or view.summary(target).columns or any(flow.type != "UNKNOWN" for flow in mapping.flows)
    if not (mapping.unexplained and mapping.sources) or (listed and not unnamed):
        return 0
    summaries = map(view.summary, write.sources)
    return max(1, max(len(summary.columns or summary.others) for summary in summaries) - known)


def _coverage_row(scope: str, namespace: str, name: str, counts: Counter[Reason | None]) -> Row:
    gaps = sorted(((reason, count) for reason, count in counts.items() if reason), key=lambda gap: (-gap[1], gap[0]))
    return {
        "scope": scope,
        "namespace": namespace,
        "job": ref(Name(namespace, name)) if scope == "job" else None,
        "columns": counts.total(),
        "explained": counts[None],
        "share": round(counts[None] / counts.total(), 4),
        "gaps": {reason.value: count for reason, count in gaps},
        "advice": next((_ADVICE[reason] for reason, _ in gaps if reason in _ADVICE), None),
    }
