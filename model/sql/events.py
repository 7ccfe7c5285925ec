"""Statements as OpenLineage events, so that they follow the same rules as everything that producers send."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from openlineage.client import event_v2 as lineage
from openlineage.client.generated.base import BaseFacet
from openlineage.client.generated.base_subset_dataset import LocationSubsetCondition, OutputSubsetOutputDatasetFacet
from openlineage.client.generated.column_lineage_dataset import (
    ColumnLineageDatasetFacet,
    Fields,
    InputField,
    Transformation,
)
from openlineage.client.generated.job_type_job import JobTypeJobFacet
from openlineage.client.generated.lifecycle_state_change_dataset import (
    LifecycleStateChange,
    LifecycleStateChangeDatasetFacet,
)
from openlineage.client.generated.parent_run import Job as ParentJob
from openlineage.client.generated.parent_run import ParentRunFacet
from openlineage.client.generated.parent_run import Run as ParentRun
from openlineage.client.generated.schema_dataset import SchemaDatasetFacet, SchemaDatasetFacetFields
from openlineage.client.generated.source_code_job import SourceCodeJobFacet
from openlineage.client.generated.sql_job import SQLJobFacet
from openlineage.client.generated.symlinks_dataset import Identifier, SymlinksDatasetFacet
from openlineage.client.serde import Serde

from model.datasets.mapping import USE_FACET, Reason
from model.datasets.names import Name
from model.sql import PRODUCER
from model.sql.statement import Statement

_LIFECYCLE = {
    "create": LifecycleStateChange.CREATE,
    "overwrite": LifecycleStateChange.OVERWRITE,
    "drop": LifecycleStateChange.DROP,
}


def script_events(
    statements: Sequence[Statement], job: Name, time: datetime, dialect: str | None, script: str
) -> list[dict[str, Any]]:
    """A parent run around one child run for each statement: children of one parent do not replace each other."""
    statements = [statement for statement in statements if statement.kind != "other" or statement.sources]
    start = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    script_id = stable_run_id(job, start.isoformat(), [(s.target, s.sources, s.text) for s in statements])
    parent = ParentRunFacet(ParentRun(script_id), ParentJob(*job), producer=PRODUCER)

    def event(
        state: lineage.RunState, tick: int, run: lineage.Run, statement: Statement | None = None
    ) -> dict[str, Any]:
        facets = job_facets("SQL", statement.text, dialect, PRODUCER) if statement else _script_facets()
        if tick == 0:
            facets["sourceCode"] = SourceCodeJobFacet("sql", script, producer=PRODUCER)
        return Serde.to_dict(
            lineage.RunEvent(
                eventType=state,
                eventTime=(start + timedelta(microseconds=tick)).isoformat(),
                run=run,
                job=lineage.Job(job.namespace, job.name, facets),
                inputs=_inputs_of(statement) if statement else [],
                outputs=[output_of(statement.target, statement, PRODUCER)] if statement and statement.target else [],
                producer=PRODUCER,
            )
        )

    children = [
        event(
            lineage.RunState.COMPLETE, tick, lineage.Run(stable_run_id(script_id, tick), {"parent": parent}), statement
        )
        for tick, statement in enumerate(statements, 1)
    ]
    whole = lineage.Run(script_id)
    return [
        event(lineage.RunState.START, 0, whole),
        *children,
        event(lineage.RunState.COMPLETE, len(children) + 1, whole),
    ]


def _inputs_of(statement: Statement) -> list[lineage.InputDataset]:
    """A read that has no SQL of its own says which columns it needs."""
    stated: dict[Name, Any] = {
        use.table: {USE_FACET: BaseFacet(producer=PRODUCER).with_additional_properties(columns=sorted(use.columns))}
        for use in statement.uses
        if not (statement.text or use.possibly_all)
    }
    return [lineage.InputDataset(*source, inputFacets=stated.get(source, {})) for source in statement.sources]


def stable_run_id(*identity: object) -> str:
    return str(uuid5(NAMESPACE_URL, ascii(identity)))


def job_facets(integration: str, sql: str, dialect: str | None, producer: str) -> dict[str, Any]:
    kind = {"jobType": JobTypeJobFacet("BATCH", integration, "QUERY", producer=producer)}
    return {**kind, "sql": SQLJobFacet(sql, dialect, producer=producer)} if sql else kind


def _script_facets() -> dict[str, Any]:
    return {"jobType": JobTypeJobFacet("BATCH", "SQL", "SCRIPT", producer=PRODUCER)}


def output_of(target: Name, statement: Statement, producer: str) -> lineage.OutputDataset:
    facets: dict[str, Any] = {}
    if statement.change != "drop":
        facets["columnLineage"] = _column_lineage(statement, producer)
    if change := _LIFECYCLE.get(statement.change):
        facets["lifecycleStateChange"] = LifecycleStateChangeDatasetFacet(change, producer=producer)
    if statement.defines_table:
        fields = [SchemaDatasetFacetFields(column) for column in statement.columns]
        facets["schema"] = SchemaDatasetFacet(fields, producer=producer)
    if statement.location:
        facets["symlinks"] = SymlinksDatasetFacet([Identifier(*statement.location, "LOCATION")], producer=producer)
    output_facets: dict[str, Any] = {}
    if statement.partitions:
        locations = [f"{target.name}/{partition}" for partition in statement.partitions]
        output_facets["subset"] = OutputSubsetOutputDatasetFacet(LocationSubsetCondition(locations), producer=producer)
    return lineage.OutputDataset(target.namespace, target.name, facets=facets, outputFacets=output_facets)


def _column_lineage(statement: Statement, producer: str) -> BaseFacet:
    """A column made from literals is listed without inputs. One whose sources are unknown is left out."""
    uses: dict[str | None, dict[tuple[Name, str], list[Transformation]]] = {
        gap.column: {} for gap in statement.gaps if gap.reason is Reason.LITERAL
    }
    for flow in statement.flows:
        steps = uses.setdefault(flow.column, {}).setdefault((flow.source, flow.source_column), [])
        steps += [Transformation(flow.type, subtype, flow.expression, flow.masked) for subtype in flow.subtypes]

    def inputs(column: str | None) -> list[InputField]:
        return [InputField(*source, name, steps) for (source, name), steps in uses.get(column, {}).items()]

    fields = {column: Fields(inputs(column)) for column in uses if column is not None}
    facet = ColumnLineageDatasetFacet(fields, inputs(None), producer=producer)
    # The standard has no way to say that a column has more sources than it lists, or that there are more columns.
    gaps = [gap.column for gap in statement.gaps if gap.reason is not Reason.LITERAL]
    return facet.with_additional_properties(upriver_gaps=gaps) if gaps else facet
