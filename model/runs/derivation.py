"""Works out each output's mapping: from what was reported, then from Spark's plan or the job's SQL."""

from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from model.datasets.mapping import UNNAMED, Field, Flow, Gap, Keyed, Mapping, Origin, Reason, distinct, keyed
from model.datasets.names import Name
from model.datasets.partitions import MOST_PARTITIONS, Coverage, Limits
from model.datasets.schemas import combined
from model.dbt.lineage import DbtModel, is_model
from model.events.column_lineage import Lineage
from model.events.facets import value_of
from model.events.findings import StatedUse, stated_use
from model.events.plans import PLAN_FACET
from model.events.reported import Usage
from model.runs.context import RunContext
from model.runs.extent import Evidence, may_tell_extent
from model.runs.plan_lineage import PlanLineage
from model.runs.run import Run
from model.runs.sql_lineage import SqlLineage
from model.spark_plan.targets import target_of

_FILLING = ("insert", "create")


class Output(NamedTuple):
    target: Name
    usage: Usage
    change: str | None
    previous: Name | None


def united(outer: Mapping, inner: Mapping) -> Keyed:
    """The edges of both halves of one write."""
    sources = dict(inner.sources) | {name: origin for name, origin in outer.sources if origin == "reported"}
    # The inner half's formulas are those of Spark's optimised plan, as the table's later writes will have them.
    has_formulas = any(flow.expression for flow in inner.flows)
    around = tuple(replace(flow, expression=None) for flow in outer.flows) if has_formulas else outer.flows
    gaps = {gap.column: gap for gap in (*outer.gaps, *inner.gaps)}
    return keyed(
        Mapping(
            outer.target,
            tuple(sorted((dict(outer.sources) | sources).items())),
            distinct(around + inner.flows),
            tuple(gaps.values()),
            tuple(combined([outer.schema, inner.schema])),
            inner.unexplained or outer.unexplained,
        )
    )


class Derivation:
    def __init__(self, run: Run, inputs: dict[Name, Usage], outputs: dict[Name, Usage], context: RunContext) -> None:
        self.run, self.inputs, self.outputs, self.context = run, inputs, outputs, context
        self.warnings: set[str] = set()
        self.only_named: dict[Name, set[tuple[Name, str]]] = {}
        self.plan = PlanLineage(run, inputs, context, self.warnings) if PLAN_FACET in run.facets else None
        # A statement from a script that we analysed ourselves has lost the script's temporary views.
        has_sql = value_of(run.job_facets, "sql") and run.integration != "SQL"
        self.sql = SqlLineage(run, inputs, outputs, context, self.warnings) if has_sql else None

    @cached_property
    def stated(self) -> dict[Name, StatedUse]:
        """What the job says that it needs of its inputs, if it says so of every one."""
        uses = {table: use for table, usage in self.inputs.items() if (use := stated_use(usage.facets))}
        return uses if len(uses) == len(self.inputs) else {}

    def mapping(self, output: Output) -> Keyed | None:
        """None for a declaration that adds nothing to what is known."""
        found = self._mapping(output)
        if found and found.mapping.flows and self._guesses_columns(output):
            found = keyed(replace(found.mapping, guesses_columns=True))
        return keyed(_bounded(found.mapping, self.stated)) if found and self.stated else found

    def _guesses_columns(self, output: Output) -> bool:
        if output.usage.value("schema") or self.run.quirks.partial_sql or self.run.quirks.exact_lineage:
            return False
        return bool(self._own_sql and any(each.guesses_columns for each in self._own_sql.writing(output.target)))

    def _mapping(self, output: Output) -> Keyed | None:
        if output.change == "DROP" and self.run.kind != "job":
            return keyed(Mapping(output.target))
        schema: tuple[Field, ...] = output.usage.value("schema") or ()
        if output.change == "ALTER":
            return keyed(Mapping(output.target, schema=schema))
        lineage, origin_of_inputs = self._lineage(output)
        reported = self._reported(output, schema, lineage, origin_of_inputs)
        if output.previous:
            return united(reported.mapping, self._renamed(output.previous, output.target, schema))
        if not reported.mapping.unexplained or self.run.declared:
            return self._doubted(reported)
        if is_model(self.run):
            model = DbtModel(self.run, self.inputs, output.usage, self.context)
            built = model.mapping(reported.mapping, self.warnings)
            self.only_named[output.target] = model.only_named
            return keyed(built) if built else None
        if self.plan and len(self.outputs) == 1 and (recovered := self.plan.added_to(reported.mapping, output.usage)):
            return keyed(recovered)
        if self.sql and (analysed := self.sql.added_to(reported.mapping, lineage)) is not reported.mapping:
            return keyed(analysed) if self.sql.is_whole else self._doubted(keyed(analysed))
        if self.run.integration == "SQL" and not schema and self._own_sql:
            return keyed(self._own_sql.narrowed(reported.mapping))
        return self._doubted(reported)

    def _doubted(self, found: Keyed) -> Keyed:
        """Where the producer says that it failed to read something, any column of a source may reach the output."""
        if not (value_of(self.run.facets, "extractionError") and (mapping := found.mapping).sources):
            return found
        return keyed(replace(mapping, gaps=(*mapping.gaps, Gap(UNNAMED, Reason.NOT_EXTRACTED, partial=True))))

    def evidence(self, output: Output) -> Evidence:
        """All that bears on which part of its table a write concerns."""
        run, plan = self.run, self.run.facets.get(PLAN_FACET)
        target = target_of(plan.raw) if plan and len(self.outputs) == 1 and not output.previous else None
        statements = self._own_sql.writing(output.target) if self._own_sql and may_tell_extent(run) else []
        stated = statements[0].coverage if len(statements) == 1 and statements[0].kind in _FILLING else Coverage()
        written = self.plan.coverage.written if self.plan else stated.written
        return Evidence(run, output.usage, output.change, target, statements, replace(stated, written=written))

    def limits_on(self, table: Name) -> Limits:
        """Those of all that the run read of a table. To be asked once its writes and needs are worked out."""
        limits: Limits = ()
        if self.plan:
            limits = dict(self.plan.coverage.read).get(table, ())
        elif self._own_sql and not self.run.quirks.partial_sql:
            limits = self._own_sql.limits_on(table)
        return tuple(limit for limit in limits if len(limit.values) <= MOST_PARTITIONS)

    @cached_property
    def _own_sql(self) -> SqlLineage | None:
        """A statement of a stored script too. A dbt model's SQL says nothing of how it is written."""
        if is_model(self.run) or not value_of(self.run.job_facets, "sql"):
            return None
        return self.sql or SqlLineage(self.run, self.inputs, self.outputs, self.context, set())

    def _renamed(self, previous: Name, target: Name, schema: tuple[Field, ...]) -> Mapping:
        columns = [field.name for field in schema] or self.context.columns(previous)
        flows = distinct(Flow(previous, column, column, "DIRECT", ("IDENTITY",)) for column in columns)
        return Mapping(target, ((previous, "reported"),), flows, (), schema, Reason.NOT_SENT)

    def _reported(
        self, output: Output, schema: tuple[Field, ...], lineage: Lineage | None, origin_of_inputs: Origin | None
    ) -> Keyed:
        """The thousandth identical run finds its mapping by the identity of its facets."""
        shared = len(self.outputs) > 1 and sum(u.value("columnLineage") is lineage for u in self.outputs.values()) > 1
        origin: Origin = "sql" if self.run.integration == "SQL" else "reported"
        reason = self._reason(lineage)
        described = output.usage.facets["schema"].raw if schema else None
        recipe = (
            output.target,
            output.change,
            lineage,
            origin_of_inputs,
            *self.inputs,
            described,
            shared,
            origin,
            reason,
            self.run.integration,
        )
        if found := self.context.mappings.get(recipe):
            return found

        lineage = (lineage or Lineage()).renamed(self.context.resolve)
        if shared and schema:
            lineage = _within(lineage, schema)
        if self.run.quirks.lists_all_columns_read:
            lineage = _without_values_as_influences(lineage)
        sources: dict[Name, Origin] = {}
        if origin_of_inputs:
            sources = dict.fromkeys(self.inputs, origin if origin_of_inputs == "reported" else origin_of_inputs)
        sources |= dict.fromkeys(lineage.sources, origin)
        moves_data = bool(sources) or output.change not in ("CREATE", "TRUNCATE")
        mapping = Mapping(
            output.target,
            tuple(sorted(sources.items())),
            lineage.flows if origin == "reported" else tuple(replace(flow, origin=origin) for flow in lineage.flows),
            (
                *(Gap(column, Reason.LITERAL) for column in sorted(lineage.literals)),
                *(Gap(column, Reason.AMBIGUOUS, partial=True) for column in sorted(lineage.gaps)),
            ),
            schema,
            reason if moves_data else None,
        )
        return self.context.mappings.put(recipe, keyed(mapping), 10 + len(mapping.flows) + len(schema))

    def _lineage(self, output: Output) -> tuple[Lineage | None, Origin | None]:
        """The facet that speaks for an output, and how the run's inputs count as its sources, if they do."""
        if self.run.kind == "dataset":
            return output.usage.value("lineage"), None
        columns: Lineage | None = output.usage.value("columnLineage")
        if declared := self.run.declared:
            entries = [declared[t] for t in sorted(filter(None, declared)) if self.context.resolve(t) == output.target]
            for entry in entries[1:]:
                entries[0] = entries[0].plus(entry)
            of_jobs = declared.get(None) or Lineage()
            return entries[0].through_jobs(of_jobs, self.run.job) if entries else columns, None
        if len(self.outputs) == 1:
            return columns, "reported"
        return columns, None if columns and columns.sources else "inferred"

    def _reason(self, lineage: Lineage | None) -> Reason:
        has_plan = self.run.integration == "SPARK" and (lineage or self.run.job_type.job_type == "SQL_JOB")
        if has_plan and PLAN_FACET not in self.run.facets:
            return Reason.PLAN_OFF
        return Reason.NOT_REPORTED if lineage and lineage.flows else Reason.NOT_SENT


def _bounded(mapping: Mapping, stated: dict[Name, StatedUse]) -> Mapping:
    """Only the columns that the job needs can fill the gaps of its lineage."""
    explained = {flow.column.lower() for flow in mapping.flows if flow.column}
    unexplained = [f.name for f in mapping.schema if f.name.lower() not in explained] if mapping.schema else [UNNAMED]
    implied = [Gap(column, mapping.unexplained) for column in unexplained] if mapping.unexplained else []
    gaps = {gap.column.lower(): gap for gap in (*implied, *mapping.gaps)}.values()
    if any(use.doubt for use in stated.values()) or all(gap.reason == Reason.LITERAL for gap in gaps):
        return mapping
    needed = tuple((table, column) for table, use in stated.items() for column in use.columns)
    flowing = {(flow.source, flow.source_column.lower()) for flow in mapping.flows}
    others = (Flow(t, c, None, "INDIRECT", origin="sql") for t, c in needed if (t, c.lower()) not in flowing)
    bounded = (
        replace(gap, inputs=needed) if needed and gap.reason != Reason.LITERAL else Gap(gap.column, Reason.LITERAL)
        for gap in gaps
    )
    return replace(
        mapping,
        flows=distinct([*mapping.flows, *others]),
        gaps=tuple(bounded),
        unexplained=mapping.unexplained if mapping.schema else Reason.LITERAL,
    )


def _without_values_as_influences(lineage: Lineage) -> Lineage:
    """Of all the columns that were read, only those that feed no column can be told to choose rows."""
    feeding = {(flow.source, flow.source_column) for flow in lineage.flows if flow.column is not None}
    flows = (
        f for f in lineage.flows if f.column is not None or f.subtypes or (f.source, f.source_column) not in feeding
    )
    return replace(lineage, flows=tuple(flows))


def _within(lineage: Lineage, schema: tuple[Field, ...]) -> Lineage:
    """Airflow attaches the column lineage of a whole script to each of its outputs."""
    columns = {field.name.lower() for field in schema}
    flows = tuple(flow for flow in lineage.flows if flow.column is None or flow.column.lower() in columns)
    return Lineage(frozenset(flow.source for flow in flows), flows)
