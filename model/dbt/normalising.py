"""Normalises a dbt run's events to what they would be if dbt-ol named what the warehouse holds.

dbt-ol names a source by its label, lists ephemeral models and tests as tables, and leaves out seeds, snapshots and
whatever lies behind an ephemeral model. The model's SQL knows better. The journal keeps the events as they came.

Where one model reads several sources of a schema whose names and identifiers have nothing in common, the events do not
tell which is which. The lineage is right, but the sources lack their descriptions until an import.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple, Protocol

import msgspec
from msgspec.structs import replace

from model.datasets.names import Name
from model.dbt.facets import (
    BUILDERS,
    HOOKS_FACET,
    IMPORTER,
    HooksFacet,
    TagsFacet,
    job_type,
    materialization,
    node_of,
    read,
)
from model.dbt.hooks import hooks_among
from model.dbt.statements import may_write, model_select
from model.dbt.tables import beside, inlined, last_part, match_labels, tables_in_python, tables_read
from model.events.column_lineage import Lineage
from model.events.event import Dataset, Event, symlinks
from model.events.facets import Facet, Facets, Sql, dataset_facets, job_facets, value_of

_NO_TABLES = ("ephemeral", "test")
_NO_FACETS = Facets()


class Label(NamedTuple):
    """What dbt-ol calls a node. Of an ephemeral model, SQL shows only the last part of that."""

    kind: Literal["source", "model", "ephemeral"]
    name: Name


class Project(Protocol):
    """What other runs say of the run being normalised."""

    def statements(self) -> list[Sql]:
        """Those of its child runs, in order."""

    def table(self, label: Label) -> Name | None: ...

    def learn(self, label: Label, table: Name) -> None: ...


def needs_normalising(facets_of_job: dict[str, Facet]) -> bool:
    return job_type(facets_of_job) in (*BUILDERS, "TEST")


def writing_statement(event: Event) -> Sql | None:
    """The SQL of a statement's run, if it may hold its parent's SELECT or be a hook."""
    sql: Sql | None = value_of(event.job_facets.by_name, "sql")
    return sql if sql and job_type(event.job_facets.by_name) == "SQL" and may_write(sql.query) else None


def normalise(events: Sequence[Event], project: Project) -> list[Event]:
    """`events` are all those of one run, in order."""
    if job_type(events[0].job_facets.by_name) == "TEST":
        return [_test(event, project) for event in events]
    if not (model := next((output for event in events for output in event.outputs), None)):
        return list(events)
    if materialization(model.all_facets) in _NO_TABLES:
        project.learn(_ephemeral(model.name, last_part(model.name)), model.name)
        return [replace(event, inputs=[], outputs=[]) for event in events]
    project.learn(Label("model", model.name), model.name)
    code = _code(events, model, project)
    has_ended = any(event.type in ("COMPLETE", "FAIL", "ABORT") for event in events)
    return [
        replace(
            event,
            job_facets=code.put_in(event.job_facets) if code else event.job_facets,
            inputs=_inputs(event, model.name, code, project) if code else _unproven(event, project, has_ended),
            outputs=[_output(output, event, code) for output in event.outputs],
        )
        for event in events
    ]


class _Code(NamedTuple):
    sql: Sql
    is_python: bool
    tables: list[Name]
    hooks: tuple[str, ...] = ()

    def put_in(self, facets: Facets) -> Facets:
        if self.is_python and "sql" in facets.by_name:
            source = {"language": "python", "sourceCode": self.sql.query}
            return job_facets(_edited(facets, sql=None, sourceCode=source))
        if self.is_python or "sql" in facets.by_name:
            return facets
        hooks = {HOOKS_FACET: HooksFacet(self.hooks)} if self.hooks else {}
        return job_facets(_edited(facets, sql=self.sql, **hooks))


def _code(events: Sequence[Event], model: Dataset, project: Project) -> _Code | None:
    sent = [sql for event in events if (sql := value_of(event.job_facets.by_name, "sql"))]
    if node_of(events[-1].job_facets.by_name).is_python:
        return _Code(sent[-1], True, tables_in_python(sent[-1].query, model.name)) if sent else None
    hooks: tuple[str, ...] = ()
    if not sent and events[-1].run and (statements := project.statements()):
        dialect, alias = statements[0].dialect, last_part(model.received)
        texts = [statement.query for statement in statements]
        sent = [Sql(select, dialect)] if (select := model_select(texts, alias, dialect)) else []
        hooks = tuple(text for _, text in hooks_among(texts, alias, dialect))
    if not sent:
        return None
    listed = (dataset.name for event in events for dataset in event.inputs)
    return _Code(sent[-1], False, tables_read(sent[-1].query, sent[-1].dialect, model.name, listed), hooks)


def _inputs(event: Event, model: Name, code: _Code, project: Project) -> list[Dataset]:
    ephemerals = inlined(code.sql.query)
    for name in ephemerals:
        project.learn(_ephemeral(model, name), model)
    nodes, sources = _nodes_and_sources(event)
    # A source may be a seed of the same project.
    taken = {_folded(model), *(_folded(node.name) for node in nodes if materialization(node.all_facets) != "seed")}
    spare = {_folded(table): table for table in code.tables if _folded(table) not in taken}
    tables = {source.name: source.name for source in sources if spare.pop(_folded(source.name), None)}
    # An older dbt-ol does not say which of its inputs are ephemeral.
    labels = {source.name for source in sources if source.name in tables or last_part(source.name) not in ephemerals}
    tables |= match_labels(labels - tables.keys(), spare.values())
    for label, table in tables.items():
        project.learn(Label("source", label), table)
    # A label beside which the SQL reads no other table is a file, or is read only by a macro.
    for label in labels - tables.keys():
        if found := project.table(Label("source", label)) or (None if beside(label, spare.values()) else label):
            tables[label] = found
    inputs = [*nodes, *(_renamed(source, tables[source.name]) for source in sources if source.name in tables)]
    named = {_folded(dataset.name) for dataset in inputs}
    return [*inputs, *(_bare(table) for table in code.tables if _folded(table) not in named)]


def _unproven(event: Event, project: Project, has_ended: bool) -> list[Dataset]:
    """Without SQL, a label is taken at its word, but only once the SQL is no longer to be expected."""
    inputs, sources = _nodes_and_sources(event)
    for source in sources:
        if table := project.table(Label("source", source.name)) or (source.name if has_ended else None):
            inputs.append(_renamed(source, table))
    return inputs


def _nodes_and_sources(event: Event) -> tuple[list[Dataset], list[Dataset]]:
    """The inputs whose names can be trusted, and those that may be labels."""
    if event.producer == IMPORTER:
        return list(event.inputs), []
    kinds = [(materialization(dataset.all_facets), dataset) for dataset in event.inputs]
    nodes = [dataset for kind, dataset in kinds if kind and kind not in _NO_TABLES]
    return nodes, [dataset for kind, dataset in kinds if not kind]


def _test(event: Event, project: Project) -> Event:
    """A test writes nothing that anyone builds on, even where it stores its failures."""
    inputs, unsure = _nodes_and_sources(event)
    # The default mode has one run for all tests of a node, and describes none of its inputs.
    tested = node_of(event.job_facets.by_name).unique_id.partition(".")[0]
    for dataset in unsure:
        may_be_model = tested != "source" and "dataSource" not in dataset.all_facets
        if table := _tested_table(dataset.name, project, may_be_model=may_be_model, may_be_source=tested != "model"):
            inputs.append(_renamed(dataset, table))
    return replace(event, inputs=inputs, outputs=[])


def _tested_table(name: Name, project: Project, *, may_be_model: bool, may_be_source: bool) -> Name | None:
    if may_be_model and project.table(Label("model", name)):
        return name
    if may_be_source and (table := project.table(Label("source", name))):
        return table
    return None if may_be_model and project.table(_ephemeral(name, last_part(name))) else name


def _output(output: Dataset, event: Event, code: _Code | None) -> Dataset:
    if "tags" not in output.all_facets:
        tags = read(TagsFacet, event.run_facets.by_name.get("tags")).tags
        # dbt-ol sends all of `meta` as tags too, owners and schedules among it. Only its flags classify data.
        keys = tuple(tag.key for tag in tags if tag.source in ("DBT", "DBT_META") and tag.value == "true")
        output = _with_facets(output, output.facets.once(_tagged, keys))
    if value_of(output.all_facets, "columnLineage"):
        real = frozenset(map(_folded, code.tables if code else (dataset.name for dataset in event.inputs)))
        facet = output.facets.once(_lineage_from, real)
        output = replace(output, all_facets=output.all_facets | {"columnLineage": facet})
    return output


def _tagged(facets: Facets, keys: Iterable[str]) -> Facets:
    tags = [{"key": key, "value": "true", "source": "DBT"} for key in keys]
    return dataset_facets(_edited(facets, tags={"_producer": f"{IMPORTER}-ol", "tags": tags}))


def _lineage_from(facets: Facets, tables: frozenset[Name]) -> Facet:
    """dbt-ol's parser takes CTEs and aliases for tables."""
    facet = facets.by_name["columnLineage"]
    flows = tuple(flow for flow in facet.value.flows if _folded(flow.source) in tables)
    return Facet(facet.raw, Lineage(frozenset(flow.source for flow in flows), flows))


def _renamed(source: Dataset, table: Name) -> Dataset:
    if table == source.name:
        return source
    # On Athena, a link to the Glue catalog ends in the label too.
    links = [
        {"namespace": link.namespace, "name": f"{link.name.rpartition('/')[0]}/{last_part(table)}", "type": "TABLE"}
        for _, link in source.links
    ]
    source = replace(source, received=table, name=table)
    if not links:
        return source
    facets = dataset_facets(_edited(source.facets, symlinks={"identifiers": links}))
    return replace(_with_facets(source, facets), links=symlinks(facets, table))


def _bare(table: Name) -> Dataset:
    return Dataset(table, table, None, _NO_FACETS, {}, [])


def _with_facets(dataset: Dataset, facets: Facets) -> Dataset:
    return replace(dataset, facets=facets, all_facets=dataset.all_facets | facets.by_name)


def _edited(facets: Facets, **changes: Any) -> bytes:
    return msgspec.json.encode({name: msgspec.Raw(facet.raw) for name, facet in facets.by_name.items()} | changes)


def _ephemeral(neighbour: Name, name: str) -> Label:
    return Label("ephemeral", Name(neighbour.namespace, name))


def _folded(table: Name) -> Name:
    return Name(table.namespace, table.name.lower())
