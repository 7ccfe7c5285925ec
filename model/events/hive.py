"""Translates a record of Hive's LineageLogger hook into an OpenLineage event.

`timestamp` is in seconds and `duration` in milliseconds. The job is named for the tables written, joined by `+`. The
mode and the partition come from `queryText`, and are unknown if that does not parse. A PROJECTION edge is DIRECT, but
for those of `compute_stats`; a PREDICATE edge is a FILTER on the whole dataset; a TABLE vertex is an input without a
column.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from hashlib import md5
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from model.datasets.mapping import Flow, Gap, Reason, Table, distinct
from model.datasets.names import Name
from model.errors import InvalidError
from model.sql import Statement, analyse

PRODUCER = "urn:upriver:hive"

# Automatic statistics appear as a second projection into each column.
_STATISTICS = re.compile(r"compute_(?:stats|bit_vector\w*)\(")
_AGGREGATE = re.compile(
    r"\b(?:avg|collect_list|collect_set|count|max|min|percentile\w*|stddev\w*|\$?sum0?|var\w*pop|variance)\(", re.I
)
_MASK = re.compile(
    r"(?:count|crc32|hash|mask|mask_hash|md5|sha|sha1|sha2)\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)", re.I
)


class _Vertex(Struct, rename="camel"):
    id: int
    vertex_type: Literal["COLUMN", "TABLE"]
    vertex_id: str


class _Edge(Struct, rename="camel"):
    sources: list[int]
    targets: list[int]
    edge_type: Literal["PROJECTION", "PREDICATE"]
    expression: str | None = None


class _Record(Struct, rename="camel"):
    # When the query started, in seconds; the bound turns away milliseconds.
    timestamp: Annotated[float, Meta(ge=0, lt=1e11)]
    query_text: str
    edges: list[_Edge]
    vertices: list[_Vertex]
    duration: Annotated[float, Meta(ge=0, lt=1e12)] = 0
    database: str | None = None
    user: str | None = None
    hash: str | None = None
    job_ids: list[str] = []


def hive_event(record: Any, namespace: str) -> dict[str, Any]:
    """The COMPLETE event of one query. Hive runs the hook only after a query has succeeded."""
    from openlineage.client import event_v2 as lineage
    from openlineage.client.serde import Serde

    from model.sql.events import job_facets, output_of, stable_run_id

    query = _checked(record)
    graph = _Graph(query, namespace)
    writes = list(graph.writes())
    started = datetime.fromtimestamp(query.timestamp, UTC)
    query_hash = query.hash or md5(query.query_text.encode(errors="replace"), usedforsecurity=False).hexdigest()
    job = "+".join(table.name for table, _ in writes) or f"query.{query_hash}"
    run_id = stable_run_id(
        namespace, query_hash, query.timestamp, query.duration, query.user, query.database, query.job_ids
    )
    details: Any = {
        "_producer": PRODUCER,
        "_schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunFacet",
        "user": query.user,
        "startedAt": started.isoformat(),
        "hash": query_hash,
    }
    return Serde.to_dict(
        lineage.RunEvent(
            eventType=lineage.RunState.COMPLETE,
            eventTime=(started + timedelta(milliseconds=query.duration)).isoformat(),
            run=lineage.Run(run_id, {"hive_lineage": details}),
            job=lineage.Job(namespace, job, job_facets("HIVE", query.query_text, "hive", PRODUCER)),
            inputs=[lineage.InputDataset(*table) for table in graph.inputs()],
            outputs=[output_of(table, write, PRODUCER) for table, write in writes],
            producer=PRODUCER,
        )
    )


def _checked(record: Any) -> _Record:
    try:
        query = msgspec.convert(record, _Record, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InvalidError(f"not a Hive lineage record: {error}") from None
    known = {vertex.id for vertex in query.vertices}
    for index, edge in enumerate(query.edges):
        for end, ids in (("sources", edge.sources), ("targets", edge.targets)):
            if missing := set(ids) - known:
                raise InvalidError(f"not a Hive lineage record: no vertex {min(missing)} - at `$.edges[{index}].{end}`")
    return query


class _Graph:
    """The edges of a record. They say what flows where; only the query's text says how a table was changed."""

    def __init__(self, query: _Record, namespace: str) -> None:
        self.query = query
        self.namespace = namespace
        self.edges = [edge for edge in query.edges if not _STATISTICS.match(edge.expression or "")]
        self.places = {vertex.id: self._place(vertex) for vertex in query.vertices}
        self.statements = self._statements()

    def _place(self, vertex: _Vertex) -> tuple[Name | None, str | None]:
        """The table and column of `db.table.column`. A plain SELECT's results, `total` or `o.total`, have no table."""
        parts = vertex.vertex_id.split(".", 2)
        if len(parts) < (2 if vertex.vertex_type == "TABLE" else 3) or not all(parts):
            return None, None
        return Name(self.namespace, ".".join(parts[:2])), parts[2] if len(parts) == 3 else None

    def _statements(self) -> list[Statement]:
        def find_table(parts: tuple[str, ...]) -> Table:
            return Table(Name(self.namespace, ".".join((self.query.database or "default", *parts)[-2:]).lower()))

        try:
            return analyse(self.query.query_text, "hive", find_table)
        except InvalidError:
            return []

    def inputs(self) -> list[Name]:
        tables = {self.places[source][0] for edge in self.edges for source in edge.sources}
        return sorted(table for table in tables if table)

    def writes(self) -> Iterator[tuple[Name, Statement]]:
        columns: dict[Name, dict[str, None]] = {}
        for edge in self.edges:
            for table, column in map(self.places.__getitem__, edge.targets):
                if table and column:
                    columns.setdefault(table, {})[column] = None
        if self.statements and not any(statement.target for statement in self.statements):
            return  # A result column's name can have two dots by chance.
        for table in sorted(columns):
            stated = [statement for statement in self.statements if statement.target == table]
            changes = {statement.change for statement in stated}
            yield (
                table,
                Statement(
                    table,
                    changes.pop() if len(changes) == 1 else "unknown",
                    partitions=tuple(partition for statement in stated for partition in statement.partitions),
                    columns=tuple(columns[table]),
                    flows=distinct(self._flows(table)),
                    gaps=tuple(self._literals(table)),
                ),
            )

    def _targets(self, edge: _Edge, table: Name) -> list[str]:
        return [column for target, column in map(self.places.__getitem__, edge.targets) if target == table and column]

    def _flows(self, table: Name) -> Iterator[Flow]:
        for edge in self.edges:
            targets, text = self._targets(edge, table), edge.expression
            subtype = "IDENTITY" if not text else "AGGREGATION" if _AGGREGATE.search(text) else "TRANSFORMATION"
            masked = bool(text and _MASK.fullmatch(text))
            for source, column in map(self.places.__getitem__, edge.sources):
                if not (source and column and targets):
                    continue
                if edge.edge_type == "PREDICATE":
                    # Hive does not tell a join's condition from a filter.
                    yield Flow(source, column, None, "INDIRECT", ("FILTER",), expression=text)
                else:
                    yield from (Flow(source, column, t, "DIRECT", (subtype,), masked, expression=text) for t in targets)

    def _literals(self, table: Name) -> Iterator[Gap]:
        for edge in self.edges:
            # A projection without sources or expression is from a temporary table, which Hive leaves out.
            if edge.edge_type == "PROJECTION" and not edge.sources and edge.expression:
                yield from (Gap(column, Reason.LITERAL) for column in self._targets(edge, table))
