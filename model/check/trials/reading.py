"""From the runs of a trial to its actions: as a dry run states them, or as far as a producer's events show them."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import msgspec
from msgspec import Struct

from model import spark_plan
from model.check.trials.actions import Action, Line, Scanned, Trial
from model.check.trials.runs import DRY_RUN, Played, TrialContext, activities
from model.datasets import mapping as mappings
from model.datasets.conventions import Conventions
from model.datasets.mapping import Table
from model.datasets.names import Name, is_path
from model.datasets.schemas import type_text
from model.dbt.settings import recorded_settings
from model.errors import InvalidError
from model.events.facets import value_of
from model.events.plans import PLAN_FACET
from model.events.reported import Usage
from model.producers.spark import OVERWRITE_MODE, shows_driver_reads
from model.runs.activity import Activity, by_dataset
from model.runs.pushdown import is_jdbc_query
from model.runs.run import Run
from model.runs.writes import Write
from model.spark_plan.naming import Naming
from model.spark_plan.nodes import kind_of, left_out, unread
from model.spark_plan.parsing import TOO_LARGE
from model.spark_plan.targets import target_of

# Of the root of a write's plan, these only name its table or repeat its query.
_NAMING_THE_TABLE = frozenset({
    "catalogTable", "name", "outputColumnNames", "partitionColumns", "query", "table", "tableDesc",
})  # fmt: skip
_MODE_UNSEEN = f"its events do not show {OVERWRITE_MODE}; capture it, as `upriver spark-settings` shows"
_NO_PLAN = "its events have no plan to compare; have it sent"
_UNRESOLVED = re.compile(r"UNRESOLVED_COLUMN|FIELD_NOT_FOUND|\bcolumn \S+ (?:does not exist|not found)", re.IGNORECASE)


class DryRunFacet(Struct, frozen=True):
    """What a dry run says of one action, beside what the listener would."""

    action: Literal["write", "read", "statement", "end"]
    application: str | None = None
    file: str | None = None
    line: int | None = None
    text: str | None = None
    how: dict[str, Any] = {}
    settings: dict[str, Any] = {}
    whole: bool = False
    changed: list[Line] = []
    doubts: list[Line] = []
    failure: Line | None = None


def trial_of(runs: Sequence[Run], tables: Mapping[Name, Table], conventions: Conventions) -> Trial:
    """`tables` has the table behind each name of the runs."""
    played = activities(runs, context := TrialContext(tables), conventions)
    reading, trial = _ActionReader(played, context, conventions), Trial()
    for run, activity in played:
        note = _note_of(run)
        program = (job.name if (job := activity.job if note else activity.owner.job) else "") or run.id
        trial.programs.add(program)
        actions = list(reading.actions(run, activity, note, program))
        if run.integration == "DBT":  # A model is one piece of code, however often it is built.
            built = {action.target for action in actions} - {None}
            trial.actions = [action for action in trial.actions if action.target not in built]
        trial.actions += actions
        trial.doubts += map(str, note.doubts) if note else reading.doubts_on(run, program)
        if failure := note.failure if note else _failure_of(run):
            trial.failures.setdefault(program, failure)
        if not note and activity.spark and actions and not reading.shows_driver_reads(run):
            trial.hiding.add(program)
    return trial


def _note_of(run: Run) -> DryRunFacet | None:
    try:
        return msgspec.json.decode(run.facets[DRY_RUN].raw, type=DryRunFacet) if DRY_RUN in run.facets else None
    except msgspec.DecodeError as error:
        raise InvalidError(f"the facet {DRY_RUN} is not as this release's dry run writes it: {error}") from None


def _failure_of(run: Run) -> Line | None:
    if run.state not in ("FAILED", "ABORTED"):
        return None
    message = ((run.failure and run.failure.message) or "it failed").strip().partition("\n")[0]
    return Line(message=message, unresolved=found[0] if (found := _UNRESOLVED.search(message)) else None)


class _ActionReader:
    def __init__(self, played: Sequence[Played], context: TrialContext, conventions: Conventions) -> None:
        self._played, self._context = played, context
        self._by_dataset = partial(by_dataset, context=context, conventions=conventions)
        self._runs = {run.id: run for run, _ in played}
        # The query of a table that is made from one is reported twice. The inner half is as any other write has it.
        self._inner = {w.part_of: (run, w) for run, activity in played for w in activity.writes if w.part_of}

    def shows_driver_reads(self, run: Run) -> bool:
        application = self._runs.get(run.parent.run) if run.parent else None
        return bool(shows_driver_reads(run) or (application and shows_driver_reads(application)))

    def doubts_on(self, run: Run, program: str) -> Iterator[str]:
        """Spark reports no end for some executions, so it is that of the application that counts."""
        if run.streaming:
            yield f"{program} is a stream, which the check does not compare; review it yourself"
        elif run.earlier_sql and not run.quirks.partial_sql:
            yield f"{program} sends several queries in one run, and only the last is compared; review the others"
        elif run.kind == "run" and run.ended is None and not (run.parent and run.parent.run in self._runs):
            yield f"the events of {program} stop before it has ended; let the trial finish"

    def actions(self, run: Run, activity: Activity, note: DryRunFacet | None, program: str) -> Iterator[Action]:
        inputs = self._by_dataset(run.inputs)
        action = Action("read", run, program, (note and note.application) or program, needs=activity.needs)
        action.types = {name: _types_of(usage) for name, usage in inputs.items()}
        if note:
            yield from self._of_dry_run(action, activity, note)
            return
        facet = value_of(run.job_facets, "sql")
        action.code, action.settings = facet and facet.query, run.told("spark_properties", "properties") or {}
        action.sizes = {name: (it := usage.value("inputStatistics")) and it.size for name, usage in inputs.items()}
        for write in (write for write in activity.writes if not write.part_of and write.status != "failed"):
            yield self._reported_write(action, activity, write)
        if activity.writes or self._is_within_a_write(run):
            return
        if any(need.purpose in ("read", "rdd") for need in activity.needs):
            yield self._with_plan(replace(action, code=None if activity.spark else action.code), run, ())
        elif action.code and run.integration != "DBT" and not activity.spark:
            yield replace(action, kind="statement")

    def _of_dry_run(self, action: Action, activity: Activity, note: DryRunFacet) -> Iterator[Action]:
        action.at, action.changed, action.settings = Line(note.file, note.line), note.changed, note.settings
        action.how = {key: _spelled(value) for key, value in note.how.items() if value not in (None, [], {})}
        if mapping := next(iter(activity.mappings.values()), None):
            action.target, action.mapping, action.is_whole = mapping.target, mapping, note.whole
            action.how |= _place_within(self._output(action.run, mapping.target))
        if note.action == "statement" or (note.action == "write" and not mapping):
            yield replace(action, kind="statement", code=note.text or json.dumps(note.how))
        elif note.action != "end":
            yield self._with_plan(replace(action, kind=note.action), action.run, ())

    def _reported_write(self, action: Action, activity: Activity, write: Write) -> Action:
        run, mapping = action.run, activity.mappings[write.mapping]
        action = replace(action, kind="write", target=mapping.target, mapping=mapping, unseen=[])
        action.is_whole, action.creates = write.mode == "overwrite", write.creates
        usage = self._output(run, mapping.target)
        if run.integration == "DBT":
            python = source.at("sourceCode") if (source := run.job_facets.get("sourceCode")) else None
            return replace(action, how=recorded_settings(usage.facets), code=action.code or python)
        if not activity.spark:
            return replace(action, how={"mode": write.mode or "none"})
        if write.mode in (None, "drop") or not (mapping.sources or mapping.unexplained or run.id in self._inner):
            lifecycle = usage.value("lifecycleStateChange")
            code = action.code or f"{lifecycle and lifecycle.change} {mapping.target.name}"
            return replace(action, kind="statement", code=code)
        inner = self._inner.get(run.id, (run, write))[0]
        action.code, action.rows, action.size = None, write.rows, write.size
        action.how = self._manner(inner, mapping.target, action) | _storage_of(run)
        return self._with_plan(action, inner, mapping.flows)

    def _manner(self, run: Run, table: Name, action: Action) -> dict[str, str]:
        """How a write of Spark's treats the rows that are there."""
        usage = self._output(run, table)
        lifecycle, facet = usage.value("lifecycleStateChange"), run.facets.get(PLAN_FACET)
        how = {"mode": lifecycle.change.lower() if lifecycle else "append", **_place_within(usage)}
        if not (facet and isinstance(tree := facet.at("plan"), list) and tree):
            return how
        target = target_of(facet.raw)
        how["partitioned by"] = ", ".join(target.partitioned_by or ())
        if target.replaces != "unknown":
            how["command"] = " ".join([kind_of(tree[0]), *unread(tree[0], _NAMING_THE_TABLE).split()])
        may_be_dynamic = target.replaces in ("by mode", "by options") and any(map(is_path, run.outputs))
        if how["mode"] == "overwrite" and may_be_dynamic and not action.creates:
            how[OVERWRITE_MODE] = "/".join(sorted(run.overwrite_modes)).lower()
            if target.partitioned_by and not run.overwrite_modes:
                action.unseen.append(_MODE_UNSEEN)
        return how

    def _output(self, run: Run, table: Name) -> Usage:
        return self._by_dataset(run.outputs).get(table, Usage())

    def _is_within_a_write(self, run: Run) -> bool:
        """Spark reports some queries that a write runs for itself, as that of the rows for a database."""
        return run.integration == "SPARK" and any(
            activity.writes
            and other.parent == run.parent
            and other.started <= run.started <= (run.ended or run.started) <= (other.ended or 0)
            and run.inputs.keys() <= {*other.inputs, *other.outputs}
            for other, activity in self._played
        )

    def _with_plan(self, action: Action, run: Run, flows: Sequence[mappings.Flow]) -> Action:
        if not (facet := run.facets.get(PLAN_FACET)):
            is_lacking = action.kind == "read" and run.integration == "SPARK"
            return replace(action, unseen=[_NO_PLAN]) if is_lacking else action
        try:
            plan = spark_plan.parse_plan(decoded := msgspec.json.decode(facet.raw), with_dates=True)
        except InvalidError as error:
            return replace(action, unseen=[*action.unseen, f"its plan cannot be read: {error}"])
        inputs = self._by_dataset(run.inputs)
        clues = self._context.around(run).sibling_clues(spark_plan.clue_keys(plan))
        reported = [flow for flow in flows if flow.origin == "reported"]
        naming = Naming(
            plan,
            [usage.table(name) for name, usage in inputs.items()],
            reported,
            {key: clue for key, clue in clues.items() if isinstance(clue, Table)},
            Table(action.target, columns=self._context.columns(action.target)) if action.target else None,
        )
        scans = {key: self._scanned(leaf.stated, naming.tables_of(key), inputs) for key, leaf in plan.leaves.items()}
        unseen = [*action.unseen, *_unseen_in(plan, decoded["plan"], scans, inputs)]
        unseen += (
            f"it reads {table.name.name} through a query whose text no event has; review that yourself"
            for key, leaf in plan.leaves.items()
            for table in naming.tables_of(key)
            if table.name in inputs and is_jdbc_query(leaf, table, self._context, flows, reported)
        )
        return replace(action, plan=plan, scans=scans, unseen=unseen)

    def _scanned(self, stated: Any, tables: Sequence[Table], inputs: Mapping[Name, Usage]) -> Scanned:
        if stated:
            return Scanned(self._context.stated(stated), _spelled(stated))
        partitions = (each for table in tables for each in inputs.get(table.name, Usage()).partitions)
        return Scanned(tuple(table.name for table in tables), ", ".join(sorted(partitions)))


def _place_within(usage: Usage) -> dict[str, str]:
    return {"partition": ", ".join(sorted(usage.partitions))} if usage.partitions else {}


def _storage_of(run: Run) -> dict[str, str]:
    """Only the outer half of a `saveAsTable` says in which format its table is kept."""
    tree = facet.at("plan") if (facet := run.facets.get(PLAN_FACET)) else None
    table = tree[0].get("table") if isinstance(tree, list) and tree and isinstance(tree[0], dict) else None
    return {"format": str(table["provider"]).lower()} if isinstance(table, dict) and table.get("provider") else {}


def _unseen_in(
    plan: spark_plan.Plan, tree: list[Any], scans: Mapping[str, Scanned], inputs: Mapping[Name, Usage]
) -> Iterator[str]:
    if plan.root.name == TOO_LARGE:
        yield "its plan is too large to compare; review it yourself"
    if lost := left_out(tree):
        yield f"its plan leaves out {', '.join(lost)}, which may be code or data that has changed; review that yourself"
    reported = [each.tables for key, each in scans.items() if not plan.leaves[key].stated]
    in_parts = (name for name, usage in inputs.items() if len(usage.partitions) + usage.whole > 1)
    if not all(reported) or any(sum(name in tables for tables in reported) > 1 for name in in_parts):
        yield "its events do not show which of its inputs each part of its plan reads; review it yourself"
    scanned = Counter(it for key, each in scans.items() if plan.leaves[key].scanned is not None for it in each.tables)
    for table in (name for name in sorted(scanned) if _may_filter(name, inputs.get(name, Usage()), scanned[name])):
        yield f"{table.name} may run filters itself, which the plan then leaves out; review those yourself"


def _may_filter(table: Name, usage: Usage, scans: int) -> bool:
    """Kafka takes no filter. Iceberg says whether its last scan had one, but masks its values."""
    report = usage.facets.get("icebergScanReport") if scans == 1 else None
    return not (table.namespace.startswith("kafka:") or (report and report.at("filterDescription") in ("", "true")))


def _types_of(usage: Usage) -> dict[str, str | None]:
    return {each.name.lower(): type_text(each) for each in usage.value("schema") or ()}


def _spelled(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, ensure_ascii=False)
