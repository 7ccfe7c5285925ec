"""From a run's events to its reads and writes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from msgspec.structs import replace

from model.datasets.conventions import Conventions, Mode
from model.datasets.mapping import Keyed, Mapping, keyed
from model.datasets.names import Name, key_of, name_key, plain
from model.dbt.lineage import is_model
from model.events.facets import Lifecycle, Parent, Statistics, value_of
from model.events.reported import Usage
from model.producers.spark import is_named_dynamic
from model.runs import relatives
from model.runs.assertions import tests_its_inputs, unattached_tests
from model.runs.clues import Clue
from model.runs.context import RunContext
from model.runs.derivation import Derivation, Output, united
from model.runs.extent import form_of, settle_extent
from model.runs.needs import Need, may_read_unlisted, needs_beyond
from model.runs.owner import Owner, owner_of
from model.runs.plan_lineage import function_clues
from model.runs.run import Run
from model.runs.sql_lineage import SqlLineage, may_omit_output
from model.runs.writes import VIEWS, Read, Status, Write
from model.sql.cached import plain_mode

_schema_key = lru_cache(maxsize=4096)(key_of)


@dataclass(slots=True)
class Activity:
    job: Name | None
    owner: Owner
    reads: list[Read] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    mappings: dict[int, Mapping] = field(default_factory=dict)
    needs: list[Need] = field(default_factory=list)
    clues: dict[str, Clue] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    last_event: int = 0
    spark: bool = False
    # The inputs of a micro-batch, which a sibling inside it may have written somewhere.
    streamed: tuple[Name, ...] = ()
    # The inputs of a write to a staging folder, which a sibling around it may have loaded somewhere.
    staged: tuple[Name, ...] = ()

    def add(self, write: Write, mapping: Keyed) -> None:
        self.writes.append(write)
        self.mappings[mapping.key] = mapping.mapping


def interpret(run: Run, parent: Parent | None, context: RunContext, conventions: Conventions) -> Activity:
    """`parent` is the run's link to its parent, unless that link is to be ignored."""
    job = conventions.job(run.job) if run.job else None
    activity = Activity(
        job, owner_of(run, job, parent, conventions), last_event=run.latest[0], spark=run.integration == "SPARK"
    )
    activity.clues = function_clues(run, context, run.warnings)
    unlisted = not run.outputs and may_omit_output(run)
    if not (run.inputs or run.outputs or run.declared or unlisted or may_read_unlisted(run)):
        activity.warnings = sorted(_warnings(run))
        return activity

    inputs, outputs = by_dataset(run.inputs, context, conventions), by_dataset(run.outputs, context, conventions)
    for target in filter(None, run.declared):
        outputs.setdefault(context.resolve(target), Usage(whole=True))
    derivation = Derivation(run, inputs, outputs, context)
    for namesake in derivation.sql.not_read() if derivation.sql and not is_model(run) else ():
        del inputs[namesake]
    if unlisted and derivation.sql and not outputs:
        outputs |= {target: Usage(whole=True) for target in derivation.sql.changed_tables()}
    if unlisted and not outputs and is_named_dynamic(run):
        derivation.warnings.add("the events do not name the table whose partitions it overwrote; write it with SQL")
    writing = _Writing(run, parent, activity, derivation, conventions)
    for target, usage in outputs.items():
        writing.add(_output(run, target, usage, inputs, context))
    activity.needs = needs_beyond(activity.mappings.values(), derivation)

    if run.kind == "run":
        sources = {source for mapping in activity.mappings.values() for source, _ in mapping.sources}
        sources.update(context.resolve(source) for lineage in run.declared.values() for source in lineage.sources)
        activity.reads = [_read(name, derivation, activity) for name in sorted(sources.union(inputs))]
        # A Spark application lists no datasets, and so sums nothing up.
        if parent and not activity.spark:
            activity.clues |= relatives.clues_for_parent(sources.union(inputs), activity.mappings.values())
    if derivation.plan:
        activity.clues |= derivation.plan.clues()
    activity.streamed = tuple(inputs) if run.streaming and not outputs else ()
    activity.staged = tuple(inputs) if activity.spark and any(map(relatives.is_staging, outputs)) else ()
    activity.warnings = sorted(_warnings(run) | derivation.warnings)
    return activity


def _warnings(run: Run) -> set[str]:
    error = value_of(run.facets, "extractionError")
    failed = (test.name for test in unattached_tests(run) if not (test.success or tests_its_inputs(run)))
    return run.warnings.union(
        [f"the producer could not extract all lineage: {error}"] if error else [],
        (f"the test {name} failed, and the events do not say on which dataset" for name in failed),
    )


def by_dataset(usages: dict[Name, Usage], context: RunContext, conventions: Conventions) -> dict[Name, Usage]:
    resolved: dict[Name, Usage] = {}
    for name in sorted(usages):
        dataset, dated = context.resolve(name), conventions.dated(name)
        usage = usages[name].as_partition(dated[1]) if dated else usages[name]
        resolved[dataset] = resolved[dataset].plus(usage) if dataset in resolved else usage
    return resolved


def _read(dataset: Name, derivation: Derivation, activity: Activity) -> Read:
    run, usage = derivation.run, derivation.inputs.get(dataset)
    read = Read(run.id, name_key(dataset), run.started, run.ended, run.streaming, implied=usage is None)
    if activity.spark and not (derivation.outputs or run.streaming):
        read.to_driver = any(need.table == dataset and need.purpose == "read" for need in activity.needs)
    if usage:
        statistics = usage.value("inputStatistics") or Statistics()
        read.version = usage.first_version[1] if usage.first_version else None
        read.rows, read.size = statistics.rows, statistics.size
        if (selection := usage.selection()) and not usage.mixed:
            read.partitions, read.limits = selection.partitions, selection.limits
        read.assertions = usage.value("dataQualityAssertions") or ()
        read.assertions += unattached_tests(run) if tests_its_inputs(run) else ()
    read.limits += derivation.limits_on(dataset)
    return read


def _output(run: Run, target: Name, usage: Usage, inputs: dict[Name, Usage], context: RunContext) -> Output:
    lifecycle: Lifecycle | None = usage.value("lifecycleStateChange")
    change = lifecycle.change.upper() if lifecycle else None
    previous = None
    if change == "RENAME" and lifecycle and lifecycle.previous and lifecycle.previous.name:
        previous = context.resolve(plain(lifecycle.previous.as_name()))
    # Older listeners list what Spark read to infer a schema as that job's output.
    echo = run.job_type.job_type == "RDD_JOB" and target in inputs
    only_described = run.kind == "dataset" and change != "DROP" and not usage.value("lineage")
    # A table that keeps its path is one dataset before and after a rename, and its data has not moved.
    if echo or only_described or previous == target:
        change, previous = "ALTER", None
    return Output(target, usage, change, previous)


class _Writing:
    """Turns the outputs of one run into its writes."""

    def __init__(
        self, run: Run, parent: Parent | None, activity: Activity, derivation: Derivation, conventions: Conventions
    ) -> None:
        self._run, self._parent, self._activity = run, parent, activity
        self._derivation, self._context, self._conventions = derivation, derivation.context, conventions

    def add(self, output: Output) -> None:
        run, usage, activity = self._run, output.usage, self._activity
        if not (found := self._mapping(output)):
            return
        evidence = self._derivation.evidence(output)
        mode, is_set = self._mode(output)
        form = form_of(evidence) if mode not in (None, "drop") else None
        if form in VIEWS:
            found, mode = keyed(replace(found.mapping, view=True)), "overwrite" if run.kind == "run" else mode
        mapping, write = found.mapping, self._write(found)
        write.mode, write.form, write.version = mode, form, usage.value("version")
        if statistics := usage.value("outputStatistics"):
            write.counted, write.rows, write.size = True, statistics.rows, statistics.size
        if mode not in (None, "drop"):
            settle_extent(write, evidence, is_set=is_set or bool(form))
        _describe_schema(write, mapping, describes=run.kind == "dataset")
        if activity.spark and run.kind == "run":
            write.creates = output.change == "CREATE" and not run.streaming
            write.confirmed &= write.counted or output.change == "RENAME" or not mapping.unexplained
        activity.add(write, found)
        if output.previous and output.previous not in self._derivation.outputs and run.kind != "job":
            nothing = keyed(Mapping(output.previous))
            if all(other.mapping != nothing.key for other in activity.writes):
                activity.add(replace(self._write(nothing), mode="drop"), nothing)

    def _mapping(self, output: Output) -> Keyed | None:
        run, found = self._run, self._derivation.mapping(output)
        if not found or run.kind != "run":
            return found
        if not self._activity.spark:
            return relatives.beyond_children(found, self._context)
        if self._parent and not (run.inputs or run.streaming or found.mapping.sources):
            return relatives.fed_by_siblings(found, run, self._context)
        return found

    def _write(self, found: Keyed) -> Write:
        run, job, mapping = self._run, self._activity.job, found.mapping
        status: Status
        if run.kind != "run" or run.streaming:
            status, effect = "settled", run.started
        elif run.ended is None:
            status, effect = "pending", run.started
        else:
            status, effect = "settled" if run.state == "COMPLETED" else "failed", run.ended
        owner, variant = self._code(mapping)
        return Write(
            effect,
            run.started,
            run.id,
            name_key(mapping.target),
            found.key,
            status,
            mode=None,
            job=name_key(job) if job else None,
            ended=run.ended,
            owner=owner,
            variant=variant,
            parent=self._parent.run if self._parent else None,
            sourced=is_sourced(mapping) and not run.quirks.lacks_code(run),
            confirmed=run.state not in ("FAILED", "ABORTED"),
            streaming=run.streaming and run.kind == "run",
            declared=run.kind != "run",
        )

    def _code(self, mapping: Mapping) -> tuple[int, int]:
        """The code whose later writes replace this one, and what else their appends must have in common with it."""
        owner = self._activity.owner
        return owner.key, key_of([name for name, _ in mapping.sources]) if owner.made_up else owner.variant

    def _mode(self, output: Output) -> tuple[Mode | None, bool]:
        """With whether it is the settings that say so."""
        run, change, script = self._run, output.change, self._derivation.sql
        if change == "ALTER":
            return None, False
        if change == "DROP" and run.kind != "job":
            return "drop", False
        settable = self._conventions.write_modes and change not in ("DROP", "RENAME", "TRUNCATE")
        if settable and (mode := self._conventions.mode(self._context.names(output.target))):
            return mode, True
        if run.kind != "run":
            return run.quirks.mode(run, output.usage) or "unknown", False
        return _reported_mode(run, output, script), False


def _reported_mode(run: Run, output: Output, script: SqlLineage | None) -> Mode:
    if output.change in ("OVERWRITE", "TRUNCATE", "RENAME"):
        return "append" if script and script.changes_rows_of(output.target) else "overwrite"
    if output.change == "CREATE" or run.streaming:
        return "append"
    if mode := run.quirks.mode(run, output.usage):
        return mode
    if script and script.changes_rows_of(output.target):
        return "append"
    facet = value_of(run.job_facets, "sql")
    return (facet and plain_mode(facet.query, facet.dialect)) or "unknown"


def is_sourced(mapping: Mapping) -> bool:
    """A write that only rearranges its own target says nothing of where the data came from."""
    return any(source != mapping.target for source, _ in mapping.sources)


def _describe_schema(write: Write, mapping: Mapping, *, describes: bool = False) -> None:
    if mapping.schema and (write.mode or describes):
        defines = (write.mode == "overwrite" or describes) and not mapping.partial_schema
        write.schema, write.schema_key = (
            "defines" if defines else "extends",
            _schema_key(mapping.schema, mapping.partial_schema),
        )


def encloses(outer: Write, inner: Write, inner_end: int) -> bool:
    """Whether two sibling writes of one dataset are one statement that Spark reported twice."""
    if not outer.creates or inner.creates or outer.ended is None or inner.mode in (None, "drop"):
        return False
    return outer.started <= inner.started and inner_end <= outer.ended


def join_nested_writes(activities: Sequence[Activity]) -> None:
    """`saveAsTable` and CTAS report twice. Makes each such pair one write: the outer's, with what the inner knows.

    The pair is a finished Spark CREATE and a sibling's write of the same dataset that it encloses. The write has the
    inner's mode and failure, the outer's job, run and end, and the edges of both.
    """
    siblings: dict[tuple[str, int], list[tuple[Activity, Write]]] = {}
    for activity in activities:
        for write in activity.writes:
            if write.parent:
                siblings.setdefault((write.parent, write.dataset), []).append((activity, write))
    for group in siblings.values():
        if not (outers := [(activity, write) for activity, write in group if write.creates]):
            continue
        for activity, inner in sorted(group, key=lambda pair: pair[1].order):
            end = activity.last_event if inner.ended is None else inner.ended
            if around := [pair for pair in outers if encloses(pair[1], inner, end)]:
                _absorb(*max(around, key=lambda pair: (pair[1].started, pair[1].run)), activity, inner)


def _absorb(outer_activity: Activity, outer: Write, inner_activity: Activity, inner: Write) -> None:
    both = united(outer_activity.mappings[outer.mapping], inner_activity.mappings[inner.mapping])
    outer_activity.mappings[both.key] = both.mapping
    outer.mapping, outer.sourced, outer.variant = both.key, is_sourced(both.mapping), inner.variant
    if outer.mode != "overwrite":
        # A partitioned table that the outer half made anew has nothing in it but what the inner half wrote.
        if outer.partitioned_by and inner.rewrites_a_part:
            outer.mode = "overwrite"
        else:
            outer.mode, outer.may_replace = inner.mode, inner.may_replace
            outer.overwrites_partitions = inner.overwrites_partitions
        outer.partitions, outer.partitioned_by = inner.partitions, inner.partitioned_by
    _describe_schema(outer, both.mapping)
    if inner.status == "failed":
        outer.status = "failed"
    if not outer.counted:
        outer.counted, outer.rows, outer.size = inner.counted, inner.rows, inner.size
    outer.confirmed = outer.status != "failed" and (outer.counted or (outer.confirmed and inner.confirmed))
    outer.version = outer.version or inner.version
    # Older listeners give the outer run no inputs.
    known = {read.dataset for read in outer_activity.reads}
    outer_activity.reads += (
        replace(read, run=outer.run, started=outer.started, ended=outer.ended, implied=True, rows=None, size=None)
        for read in inner_activity.reads
        if read.dataset not in known
    )
    inner.part_of = outer.run
    if inner.status != "failed":
        inner.status = "nested"
