"""A trial as a sequence of steps, each with all that decides what it does, and with what its events do not show."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from model import spark_plan
from model.check.trials.runs import DRY_RUN, Played, Surroundings, activities
from model.datasets import mapping as mappings
from model.datasets.conventions import Conventions
from model.datasets.mapping import Table
from model.datasets.names import Name, is_path
from model.datasets.schemas import type_text
from model.datasets.table_names import dialect_of
from model.dbt.settings import recorded_settings
from model.errors import InvalidError
from model.events.facets import value_of
from model.events.reported import Usage
from model.producers.spark import OVERWRITE_MODE, shows_driver_reads
from model.runs.activity import Activity, by_dataset
from model.runs.needs import Need
from model.runs.plan_lineage import PLAN_FACET
from model.runs.run import Run
from model.runs.writes import Write
from model.spark_plan.naming import Naming
from model.spark_plan.nodes import left_out, unread
from model.spark_plan.parsing import TOO_LARGE
from model.spark_plan.targets import target_of

# Of the root of a write's plan, these only name its table or repeat its query.
_NAMING_THE_TABLE = frozenset({
    "catalogTable", "name", "outputColumnNames", "partitionColumns", "query", "table", "tableDesc",
})  # fmt: skip
_UNRESOLVED = re.compile(r"UNRESOLVED_COLUMN|FIELD_NOT_FOUND|\bcolumn \S+ (?:does not exist|not found)", re.IGNORECASE)


class Line(Struct, frozen=True):
    """A place in a script, with its `text` or with a `message` about it."""

    file: str | None = None
    line: int | None = None
    text: str = ""
    message: str = ""
    # The column that it fails for.
    unresolved: str | None = None

    @property
    def place(self) -> str | None:
        return f"{self.file}:{self.line}" if self.file and self.line else self.file

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message


class Note(Struct, frozen=True):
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


class Scanned(NamedTuple):
    """What a leaf of a plan reads. `how` tells apart two reads of the same tables."""

    tables: tuple[Name, ...]
    how: str


@dataclass(eq=False)
class Step:
    """A write of its `target`, a read that leaves the lineage, or another statement, which has only its `code`."""

    kind: Literal["write", "read", "statement"]
    run: Run
    # The script, the application or the job that it is part of.
    program: str
    application: str
    target: Name | None = None
    code: str | None = None
    mapping: mappings.Mapping | None = None
    needs: Sequence[Need] = ()
    plan: spark_plan.Plan | None = None
    scans: Mapping[str, Scanned] = field(default_factory=dict)
    # By table, and by column in lower case.
    types: dict[Name, dict[str, str | None]] = field(default_factory=dict)
    how: dict[str, str] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    # Whether it replaces all the rows and columns of its table, and whether it does so by making the table anew.
    is_whole: bool = False
    creates: bool = False
    # The sizes of its inputs, and the rows that it wrote.
    sizes: Mapping[Name, int | None] = field(default_factory=dict)
    rows: int | None = None
    # What could differ although its events do not.
    unseen: list[str] = field(default_factory=list)
    at: Line = field(default_factory=Line)
    changed: Sequence[Line] = ()

    @property
    def is_sql(self) -> bool:
        return self.kind == "write" and self.code is not None

    @property
    def job(self) -> Name:
        return self.run.job or Name("", self.program)

    @property
    def place(self) -> str:
        return self.at.place or self.program

    @property
    def dialect(self) -> str | None:
        facet, tables = value_of(self.run.job_facets, "sql"), (*self.run.outputs, *self.run.inputs)
        return "spark" if self.run.integration == "SPARK" else dialect_of(facet and facet.dialect, map(Table, tables))

    @property
    def sources(self) -> set[Name]:
        scanned = (table for each in self.scans.values() for table in each.tables)
        return {*scanned, *(name for name, _ in (self.mapping.sources if self.mapping else ()))}


@dataclass
class Trial:
    steps: list[Step] = field(default_factory=list)
    programs: set[str] = field(default_factory=set)
    doubts: list[str] = field(default_factory=list)
    failures: dict[str, Line] = field(default_factory=dict)
    # The programs whose listener hides what they read to the driver.
    hiding: set[str] = field(default_factory=set)

    def writes(self, table: Name) -> list[Step]:
        return [step for step in self.steps if step.kind == "write" and step.target == table]

    @property
    def targets(self) -> list[Name]:
        return list(dict.fromkeys(step.target for step in self.steps if step.kind == "write" and step.target))


def trial_of(runs: Sequence[Run], tables: Mapping[Name, Table], conventions: Conventions) -> Trial:
    """`tables` has the table behind each name of the runs."""
    played = activities(runs, surroundings := Surroundings(tables), conventions)
    reading, trial = _Reading(played, surroundings, conventions), Trial()
    for run, activity in played:
        note = _note_of(run)
        program = (job.name if (job := activity.job if note else activity.owner.job) else "") or run.id
        trial.programs.add(program)
        steps = list(reading.steps(run, activity, note, program))
        if run.integration == "DBT":  # A model is one piece of code, however often it is built.
            built = {step.target for step in steps} - {None}
            trial.steps = [step for step in trial.steps if step.target not in built]
        trial.steps += steps
        trial.doubts += map(str, note.doubts) if note else reading.doubts_on(run, program)
        if failure := note.failure if note else _failure_of(run):
            trial.failures.setdefault(program, failure)
        if not note and activity.spark and steps and not reading.shows_driver_reads(run):
            trial.hiding.add(program)
    return trial


def _note_of(run: Run) -> Note | None:
    try:
        return msgspec.json.decode(run.facets[DRY_RUN].raw, type=Note) if DRY_RUN in run.facets else None
    except msgspec.DecodeError as error:
        raise InvalidError(f"the facet {DRY_RUN} is not as this release's dry run writes it: {error}") from None


def _failure_of(run: Run) -> Line | None:
    if run.state not in ("FAILED", "ABORTED"):
        return None
    message = ((run.failure and run.failure.message) or "it failed").strip().partition("\n")[0]
    return Line(message=message, unresolved=found[0] if (found := _UNRESOLVED.search(message)) else None)


class _Reading:
    def __init__(self, played: Sequence[Played], surroundings: Surroundings, conventions: Conventions) -> None:
        self._played, self._surroundings, self._conventions = played, surroundings, conventions
        self._runs = {run.id: run for run, _ in played}
        # The query of a table that is made from one is reported twice. The inner half is as any other write has it.
        self._inner = {w.part_of: (run, w) for run, activity in played for w in activity.writes if w.part_of}

    def shows_driver_reads(self, run: Run) -> bool:
        application = self._runs.get(run.parent.run) if run.parent else None
        return bool(shows_driver_reads(run) or (application and shows_driver_reads(application)))

    def doubts_on(self, run: Run, program: str) -> Iterator[str]:
        """Spark reports no end for some steps, so it is that of the application that counts."""
        if run.streaming:
            yield f"{program} is a stream, which the check does not compare; review it yourself"
        elif run.kind == "run" and run.ended is None and not (run.parent and run.parent.run in self._runs):
            yield f"the events of {program} stop before it has ended; let the trial finish"

    def steps(self, run: Run, activity: Activity, note: Note | None, program: str) -> Iterator[Step]:
        inputs = by_dataset(run.inputs, self._surroundings.around(run), self._conventions)
        step = Step("read", run, program, (note and note.application) or program, needs=activity.needs)
        step.types = {name: _types_of(usage) for name, usage in inputs.items()}
        if note:
            yield from self._of_dry_run(step, activity, note)
            return
        facet = value_of(run.job_facets, "sql")
        step.code, step.settings = facet and facet.query, run.told("spark_properties", "properties") or {}
        step.sizes = {name: (it := usage.value("inputStatistics")) and it.size for name, usage in inputs.items()}
        for write in (write for write in activity.writes if not write.part_of and write.status != "failed"):
            yield self._reported_write(step, activity, write)
        if activity.writes or self._is_within_a_write(run):
            return
        if any(need.purpose in ("read", "rdd") for need in activity.needs):
            yield self._with_plan(replace(step, code=None if activity.spark else step.code), run, ())
        elif step.code and run.integration != "DBT" and not activity.spark:
            yield replace(step, kind="statement")

    def _of_dry_run(self, step: Step, activity: Activity, note: Note) -> Iterator[Step]:
        step.at, step.changed, step.settings = Line(note.file, note.line), note.changed, note.settings
        step.how = {key: _spelled(value) for key, value in note.how.items() if value not in (None, [], {})}
        if mapping := next(iter(activity.mappings.values()), None):
            step.target, step.mapping, step.is_whole = mapping.target, mapping, note.whole
            step.how |= self._place_within(step.run, mapping.target)
        if note.action == "statement" or (note.action == "write" and not mapping):
            yield replace(step, kind="statement", code=note.text or json.dumps(note.how))
        elif note.action != "end":
            yield self._with_plan(replace(step, kind=note.action), step.run, ())

    def _reported_write(self, step: Step, activity: Activity, write: Write) -> Step:
        run, mapping = step.run, activity.mappings[write.mapping]
        step = replace(step, kind="write", target=mapping.target, mapping=mapping, unseen=[])
        step.is_whole, step.creates = write.mode == "overwrite", write.creates
        usage = by_dataset(run.outputs, self._surroundings, self._conventions).get(mapping.target, Usage())
        if run.integration == "DBT":
            python = source.at("sourceCode") if (source := run.job_facets.get("sourceCode")) else None
            return replace(step, how=recorded_settings(usage.facets), code=step.code or python)
        if not activity.spark:
            return replace(step, how={"mode": write.mode or "none"})
        if write.mode in (None, "drop") or not (mapping.sources or mapping.unexplained or run.id in self._inner):
            lifecycle = usage.value("lifecycleStateChange")
            return replace(
                step, kind="statement", code=step.code or f"{lifecycle and lifecycle.change} {mapping.target.name}"
            )
        inner = self._inner.get(run.id, (run, write))[0]
        step.code, step.rows, step.how = None, write.rows, self._manner(inner, mapping.target, step)
        return self._with_plan(step, inner, mapping.flows)

    def _manner(self, run: Run, table: Name, step: Step) -> dict[str, str]:
        """How a write of Spark's treats the rows that are there."""
        usage = by_dataset(run.outputs, self._surroundings, self._conventions).get(table, Usage())
        lifecycle, facet = usage.value("lifecycleStateChange"), run.facets.get(PLAN_FACET)
        how = {"mode": lifecycle.change.lower() if lifecycle else "append", **self._place_within(run, table)}
        if not (facet and isinstance(tree := facet.at("plan"), list) and tree):
            return how
        target = target_of(facet.raw)
        how["partitioned by"] = ", ".join(target.partitioned_by or ())
        if target.replaces != "unknown":
            how["command"] = " ".join(
                [tree[0]["class"].rpartition(".")[2], *unread(tree[0], _NAMING_THE_TABLE).split()]
            )
        may_be_dynamic = target.replaces in ("by mode", "by options") and any(map(is_path, run.outputs))
        if how["mode"] == "overwrite" and may_be_dynamic and not step.creates:
            how[OVERWRITE_MODE] = "/".join(sorted(run.overwrite_modes)).lower()
            if target.partitioned_by and not run.overwrite_modes:
                step.unseen.append(
                    f"its events do not show {OVERWRITE_MODE}; capture it, as `upriver spark-settings` shows"
                )
        return how

    def _place_within(self, run: Run, table: Name) -> dict[str, str]:
        usage = by_dataset(run.outputs, self._surroundings, self._conventions).get(table)
        return {"partition": ", ".join(sorted(usage.partitions))} if usage and usage.partitions else {}

    def _is_within_a_write(self, run: Run) -> bool:
        """Spark reports some queries that a write runs for itself, as that of the rows for a database."""
        return run.integration == "SPARK" and any(
            activity.writes
            and other.parent == run.parent
            and other.started <= run.started <= (run.ended or run.started) <= (other.ended or 0)
            and run.inputs.keys() <= {*other.inputs, *other.outputs}
            for other, activity in self._played
        )

    def _with_plan(self, step: Step, run: Run, flows: Sequence[mappings.Flow]) -> Step:
        if not (facet := run.facets.get(PLAN_FACET)):
            return step
        try:
            plan = spark_plan.parse_plan(decoded := msgspec.json.decode(facet.raw), with_dates=True)
        except InvalidError as error:
            return replace(step, unseen=[*step.unseen, f"its plan cannot be read: {error}"])
        inputs = by_dataset(run.inputs, self._surroundings.around(run), self._conventions)
        clues = self._surroundings.sibling_clues(spark_plan.clue_keys(plan))
        naming = Naming(
            plan,
            [usage.table(name) for name, usage in inputs.items()],
            [flow for flow in flows if flow.origin == "reported"],
            {key: clue for key, clue in clues.items() if isinstance(clue, Table)},
            Table(step.target, columns=self._surroundings.columns(step.target)) if step.target else None,
        )
        scans = {key: self._scanned(leaf.stated, naming.tables_of(key), inputs) for key, leaf in plan.leaves.items()}
        unseen = [*step.unseen, *_unseen_in(plan, decoded["plan"], scans, inputs)]
        return replace(step, plan=plan, scans=scans, unseen=unseen)

    def _scanned(self, stated: Any, tables: Sequence[Table], inputs: Mapping[Name, Usage]) -> Scanned:
        if stated:
            return Scanned(self._surroundings.stated(stated), _spelled(stated))
        partitions = (each for table in tables for each in inputs.get(table.name, Usage()).partitions)
        return Scanned(tuple(table.name for table in tables), ", ".join(sorted(partitions)))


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


def _types_of(usage: Usage) -> dict[str, str | None]:
    return {each.name.lower(): type_text(each) for each in usage.value("schema") or ()}


def _spelled(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, ensure_ascii=False)
