"""The names, runs, writes and schemas of a history under docs/reference/rules.md. It shares no code with Upriver."""

from collections import ChainMap
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from itertools import combinations, pairwise
from math import inf

from tests.support.histories.history import WHOLE_OUTPUT, Engine, Flow, Mention, Place, is_table
from tests.support.histories.rules import Reader, Write

TIE_ORDER = {"START": 0, "RUNNING": 1, "OTHER": 2, None: 2, "COMPLETE": 3, "ABORT": 4, "FAIL": 5}
STATES = {"FAIL": "FAILED", "ABORT": "ABORTED", "COMPLETE": "COMPLETED", "START": "RUNNING", "RUNNING": "RUNNING"}
ENDINGS = ("COMPLETE", "ABORT", "FAIL")
SHELLS = {"databricks_shell", "pyspark_shell", "spark_shell"}


class UndecidedError(Exception):
    """The rules leave the answer to a content hash, or say nothing. It must still not depend on arrival."""


def decided(condition, what):
    if not condition:
        raise UndecidedError(what)


def remembered(method):
    @wraps(method)
    def recall(oracle, *arguments):
        key = (method.__name__, *arguments)
        if key not in oracle.memory:
            oracle.memory[key] = method(oracle, *arguments)
        return oracle.memory[key]

    return recall


def spelled_one_way(schemas):
    columns = {column for schema in schemas for column in schema}
    return len(schemas) < 2 or len(columns) == len({column.lower() for column in columns})


def last(values):
    return next((value for value in reversed(list(values)) if value is not None), None)


@dataclass(eq=False)
class Run:
    """Rules 4 and 5. A job event is read as a run without an id."""

    id: str | None
    events: list

    def __post_init__(self):
        events = self.events = sorted(self.events, key=lambda event: (event.minute, TIE_ORDER[event.type]))
        decided(len({(e.minute, TIE_ORDER[e.type]) for e in events}) == len(events), "events of a run tie")
        self.job = last(event.job for event in events)
        self.engine = last(event.engine for event in events) or Engine("")
        self.spark = self.engine.integration == "SPARK"
        self.named_parent, self.parent_job = last(event.parent for event in events) or (None, None)
        index = last(event.map_index for event in events) if self.engine.integration == "AIRFLOW" else None
        self.map_index = None if index == -1 else index
        self.dynamic = any(event.overwrite_mode == "dynamic" for event in events)
        attempt = self._latest_attempt() if self.engine.integration == "AIRFLOW" else events
        self.state = next((STATES[kind] for kind in STATES if any(e.type == kind for e in attempt)), "UNKNOWN")
        starts = [event.minute for event in attempt if event.type == "START"] or [event.minute for event in attempt]
        self.started = min(starts, default=None)
        self.ended = last(event.minute for event in attempt if event.type in ENDINGS)

    def _latest_attempt(self):
        attempt = []
        for event in self.events:
            if event.type == "START" and any(earlier.type in ENDINGS for earlier in attempt):
                attempt = []
            attempt.append(event)
        return attempt


class Oracle:
    def __init__(self, history):
        self.events, self.memory = set(history.events), {}
        named = {event.run for event in self.events if event.run}
        self.runs = {run: Run(run, [event for event in self.events if event.run == run]) for run in sorted(named)}
        for silent in {run.named_parent for run in self.runs.values()} - {None, *named}:
            self.runs[silent] = Run(silent, [])
        self.job_events = [Run(None, [event]) for event in self.events if event.job and not event.run]

    # Rule 6: parents

    def parent(self, run):
        above = run.named_parent
        for _ in self.runs:
            if above == run.id:
                return None
            above = above and self.runs[above].named_parent
        return run.named_parent

    def family(self, run_id):
        children = [run.id for run in self.runs.values() if self.parent(run) == run_id]
        return {run_id}.union(*map(self.family, children))

    def shown_state(self, run):
        parent = self.runs.get(self.parent(run))
        abandoned = run.state == "RUNNING" and parent and parent.ended is not None
        abandoned = abandoned and (parent.spark or parent.engine.integration == run.engine.integration != "")
        return "UNKNOWN" if abandoned else run.state

    # Rules 7 and 8: names

    @cached_property
    def links(self):
        return [{m.place.name, m.link} for e in self.events for m in e.inputs + e.outputs if m.link]

    def names_of(self, name):
        names = {name}
        for _ in self.links:
            names |= {end for link in self.links if names & link for end in link}
        return names

    def first_seen(self, name):
        def places(event):
            mentions = event.inputs + event.outputs
            yield from (place for m in mentions for place in (m.place, m.previous, m.link and Place(m.link)) if place)
            yield from (flow.source for told in mentions + event.declared for flow in told.flows or ())
            yield from (place for entry in event.declared for place in (entry.target, *entry.sources))

        return min(event.minute for event in self.events if any(place.name == name for place in places(event)))

    @remembered
    def shown_name(self, name):
        tables = sorted(filter(is_table, self.names_of(name)), key=self.first_seen)
        decided(len(tables) < 2 or self.first_seen(tables[-2]) < self.first_seen(tables[-1]), "table names tie")
        return tables[-1] if tables else name

    @cached_property
    def folders_with_files(self):
        """Once any event shows that a file belongs to its folder, it does in all of them."""
        found = set()
        for run in [*self.runs.values(), *self.job_events]:
            for event in run.events:
                read = {mention.place for mention in event.inputs}
                files = {place.name for place in read if place.stands_alone}
                if run.engine.streaming:
                    found |= files
                in_lineage = {f.source.name for m in event.outputs for f in m.flows or () if f.source.stands_alone}
                dated = {place for place in read if (place.partition or "").startswith("2026")}
                found |= in_lineage & {place.name for place in read - dated if not place.stands_alone}
        return found

    def dataset(self, place):
        if place.stands_alone and place.name not in self.folders_with_files:
            return f"{place.name}/{place.file}"
        return self.shown_name(place.name)

    def placed(self, flows):
        """Flows whose sources are datasets rather than places."""
        return [replace(flow, source=self.dataset(flow.source)) for flow in flows]

    # Rule 4: a run's datasets

    def _mentions(self, run, side):
        found = {}
        for event in run.events:
            listed = {self.dataset(m.place): m for m in getattr(event, side)}
            decided(len(listed) == len(getattr(event, side)), "an event lists a dataset twice")
            for dataset, mention in listed.items():
                flows = mention.flows and self.placed(mention.flows)
                found.setdefault(dataset, []).append(replace(mention, flows=flows))
        return found

    @remembered
    def inputs(self, run):
        return {
            dataset: last(mention.version for mention in reversed(told))
            for dataset, told in self._mentions(run, "inputs").items()
        }

    @remembered
    def outputs(self, run):
        def folded(told):
            facets = ("change", "schema", "flows", "version", "rows", "view")
            named, subset = {mention.place.partition for mention in told}, last(mention.subset for mention in told)
            partitions = () if None in named and not subset else {*named, *(subset or ())} - {None}
            return Mention(
                told[-1].place,
                previous=last(m for m in told if m.change).previous if any(m.change for m in told) else None,
                subset=frozenset(partitions),
                **{facet: last(getattr(mention, facet) for mention in told) for facet in facets},
            )

        return {dataset: folded(told) for dataset, told in self._mentions(run, "outputs").items()}

    def declared(self, run):
        """The entries of the explicit facet add up over a run's events."""
        found = {}
        for event in run.events:
            for entry in event.declared:
                sources, flows = found.setdefault(self.dataset(entry.target), (set(), []))
                flows += self.placed(entry.flows)
                sources |= {self.dataset(place) for place in entry.sources} | {flow.source for flow in flows}
        return found

    # Rules 10 to 12: writes

    def _is_dynamic(self, run, output):
        in_files = any(not is_table(mention.place.name) for event in run.events for mention in event.outputs)
        return run.dynamic and in_files and output.change == "OVERWRITE"

    def mode(self, run, output):
        if not run.id:
            return "unknown"
        if output.change == "DROP":
            return "drop"
        if output.view:
            decided(not output.subset, "a view has partitions")
            return "overwrite"
        if output.change in ("OVERWRITE", "TRUNCATE", "RENAME"):
            return "append" if output.subset or self._is_dynamic(run, output) else "overwrite"
        return "append" if output.change == "CREATE" or run.spark or run.engine.streaming else "unknown"

    def _write(self, run, dataset, mode, **more):
        standing = {"COMPLETED": "settled", "FAILED": "failed", "ABORTED": "failed"}.get(run.state, "pending")
        streaming = run.engine.streaming
        if streaming or not run.id:
            standing = "settled"
        parent = self.parent(run)
        execution = run.spark and run.engine.kind != "APPLICATION"
        return Write(
            dataset,
            run.id,
            run.job,
            mode,
            effect=run.started if streaming or run.ended is None else run.ended,
            started=run.started,
            standing=standing,
            owner=(run.parent_job if execution and parent and run.parent_job not in SHELLS else run.job, run.map_index),
            variant=run.map_index,
            confirmed=run.state not in ("FAILED", "ABORTED"),
            parent=parent,
            streams_until=(inf if run.ended is None else run.ended) if streaming else None,
            **more,
        )

    def _lineage(self, run, dataset, output):
        inputs, outputs, declared = set(self.inputs(run)), self.outputs(run), self.declared(run)
        flows = output.flows or []
        in_flows = {flow.source for flow in flows}
        if dataset in declared:
            return {"sources": declared[dataset][0], "flows": declared[dataset][1]}
        if declared:
            return {"sources": in_flows, "flows": flows}
        if len(outputs) == 1:
            return {"sources": inputs | in_flows, "flows": flows}
        return {"sources": in_flows or inputs, "flows": flows, "inferred": set() if in_flows else inputs}

    def _beyond_children(self, run, write):
        """A parent's summary keeps only the sources that its children do not account for."""
        children = [child for child in self.runs.values() if self.parent(child) == run.id and not child.spark]
        theirs = [other for child in children for other in self.writes_of(child)]
        if not (write.sources and any(other.dataset == write.dataset and other.sources for other in theirs)):
            return write
        read = {source for other in theirs for source in other.sources}
        read.update(source for child in children for source in self._listed_as_read(child))
        decided(not write.renamed, "a summary renames")
        traced = {flow.source for flow in write.flows}
        kept = {source for source in write.sources if source in traced or source not in read}
        return replace(write, sources=kept) if kept else None

    def _streamed_around(self, run):
        """`foreachBatch`: the inputs of the streaming siblings without outputs that were running when it began."""
        siblings = [other for other in self.runs.values() if self.parent(other) == self.parent(run)]
        batches = [
            other
            for other in siblings
            if other.engine.streaming and not self.outputs(other) and not self.declared(other)
        ]
        around = [b for b in batches if b.started <= run.started <= (inf if b.ended is None else b.ended)]
        return {dataset for batch in around for dataset in self.inputs(batch)}

    def _among_relatives(self, run, write, *, moves_data):
        if run.id and not run.spark:
            write = self._beyond_children(run, write)
        elif run.id and write.parent and moves_data and not (self.inputs(run) or run.engine.streaming or write.sources):
            write.sources = write.inferred = self._streamed_around(run)
        in_shell = (
            run.spark and run.engine.kind != "APPLICATION" and write and write.parent and run.parent_job in SHELLS
        )
        if write and (in_shell or run.engine.integration == "HIVE"):
            write.variant = frozenset(write.sources)
        return write

    @remembered
    def writes_of(self, run):
        return list(filter(None, self._writes_of(run)))

    def _writes_of(self, run):
        outputs = {dataset: Mention(Place(dataset), subset=frozenset()) for dataset in self.declared(run)}
        outputs |= self.outputs(run)
        for dataset, output in outputs.items():
            previous = output.previous and self.dataset(output.previous)
            echo = run.engine.kind == "RDD_JOB" and dataset in self.inputs(run)
            if output.change == "ALTER" or echo or previous == dataset:
                continue
            mode = self.mode(run, output)
            write = self._write(run, dataset, mode)
            if mode != "drop":
                write = replace(write, schema=output.schema, renamed=previous, **self._lineage(run, dataset, output))
            if previous:
                write.sources, write.inferred = write.sources | {previous}, write.inferred - {previous}
                if previous not in outputs and run.id:
                    yield self._write(run, previous, "drop")
            moves_data = (
                mode != "drop" and not previous and (write.sources or output.change not in ("CREATE", "TRUNCATE"))
            )
            replaces = output.change not in (None, "CREATE")
            write = replace(
                write,
                confirmed=write.confirmed and not (run.spark and moves_data and not output.rows),
                counted=bool(output.rows),
                version=output.version,
                partitions=output.subset,
                replaced_partitions=output.subset if replaces and not self._is_dynamic(run, output) else frozenset(),
                view=bool(output.view) and mode != "drop",
            )
            yield self._among_relatives(run, write, moves_data=moves_data)

    def _encloses(self, outer, inner):
        def change(write):
            return getattr(self.outputs(self.runs[write.run]).get(write.dataset), "change", None)

        if not (outer.parent and outer.parent == inner.parent and outer.dataset == inner.dataset):
            return False
        around, within = self.runs[outer.run], self.runs[inner.run]
        if not around.spark or around.ended is None or change(outer) != "CREATE":
            return False
        if (change(inner) == "CREATE" and within.spark and not within.engine.streaming) or inner.mode == "drop":
            return False
        end = within.events[-1].minute if within.ended is None else within.ended
        return around.started <= within.started and end <= around.ended

    @cached_property
    def tried(self):
        """Every run's writes, before those reported twice are joined."""
        return [write for run in [*self.runs.values(), *self.job_events] for write in self.writes_of(run)]

    @cached_property
    def halves(self):
        pairs = [(outer, inner) for outer in self.tried for inner in self.tried if self._encloses(outer, inner)]
        decided(len({half for pair in pairs for half in pair}) == 2 * len(pairs), "several ways to pair a CREATE")
        decided(not any(half.view for pair in pairs for half in pair), "a view is half of a write")
        decided(all(half.streams_until is None for pair in pairs for half in pair), "a stream is half of a write")
        return pairs

    @cached_property
    def writes(self):
        writes = [write for write in self.tried if not any(write in pair for pair in self.halves)]
        for outer, inner in self.halves:
            decided(len({outer.schema, inner.schema} - {None}) < 2, "the halves of a write differ in schema")
            joined = replace(
                outer,
                mode=inner.mode,
                variant=inner.variant,
                standing="failed" if inner.standing == "failed" else outer.standing,
                confirmed=inner.counted or outer.counted or (inner.confirmed and outer.confirmed),
                counted=inner.counted or outer.counted,
                version=outer.version or inner.version,
                partitions=inner.partitions,
                replaced_partitions=inner.replaced_partitions,
                sources=outer.sources | inner.sources,
                inferred=(outer.inferred | inner.inferred)
                - (outer.sources - outer.inferred)
                - (inner.sources - inner.inferred),
                flows=outer.flows + inner.flows,
                schema=outer.schema or inner.schema,
                inner_run=inner.run,
                renamed=inner.renamed,
            )
            writes.append(joined)
        for one, other in combinations(writes, 2):
            decided((one.dataset, one.order) != (other.dataset, other.order), "writes tie")
        return writes

    # Rule 16: reads

    def _listed_as_read(self, run):
        return {*self.inputs(run), *(source for sources, _ in self.declared(run).values() for source in sources)}

    def _read_itself(self, run):
        return {s for write in self.tried if write.run == run.id for s in write.sources} | self._listed_as_read(run)

    def read(self, run):
        """The datasets a run read, each with the version it declares."""
        named = self._read_itself(run)
        inner = [self.read(self.runs[inner.run]) for outer, inner in self.halves if outer.run == run.id]
        return dict(ChainMap(self.inputs(run), dict.fromkeys(named), *inner))

    def partitions_read(self, run):
        """Only where every mention of a dataset names one. The outer half of a write read as the inner did."""
        own = dict.fromkeys(self._read_itself(run), ())
        for dataset, told in self._mentions(run, "inputs").items():
            named, subset = {mention.place.partition for mention in told}, last(mention.subset for mention in told)
            decided(not subset or len({mention.place for mention in told}) == 1, "a subset is of one of several names")
            own[dataset] = subset or (() if None in named else named)
        return dict(ChainMap(own, *(self.partitions_read(self.runs[i.run]) for o, i in self.halves if o.run == run.id)))

    @cached_property
    def readers(self):
        return [
            Reader(
                run.id,
                run.started,
                inf if run.ended is None else run.ended,
                run.engine.streaming,
                self.read(run),
                tuple(outer.run for outer, inner in self.halves if inner.run == run.id and inner.standing != "failed"),
                self.partitions_read(run),
            )
            for run in self.runs.values()
        ]

    # Rules 9 and 13: columns

    def _schemas_written(self, dataset):
        writes = sorted((w for w in self.writes if w.dataset == dataset and w.settled), key=lambda w: w.order)
        events = (e for e in self.events if not e.job and self.dataset(e.outputs[0].place) == dataset)
        described = [((e.minute, e.minute, ""), True, e.outputs[0].schema) for e in events if e.outputs[0].schema]
        # A dataset event with a schema ends a drop.
        after_drops = [(drop, write) for drop, write in pairwise(writes) if drop.mode == "drop"]
        ties = (order[:2] == drop.order[:2] for drop, _ in after_drops for order, _, _ in described)
        decided(not any(ties), "a drop and a schema tie")
        anew = [w for drop, w in after_drops if not any(drop.order < order < w.order for order, _, _ in described)]
        told = [(w.order, w.mode == "overwrite" or w in anew, w.schema) for w in writes] + described
        told = sorted((order, full, schema) for order, full, schema in told if schema)
        decided(
            all(one[0][:2] != other[0][:2] for one in told for other in told if one != other and not one[0][2]),
            "schemas tie",
        )
        base = max((order for order, full, _ in told if full), default=(-inf,))
        schemas = [schema for order, _, schema in told if order >= base]
        repeats = len(set(schemas)) < len(schemas)
        decided(not repeats or spelled_one_way(set(schemas)), "writers take turns at spelling a column")
        return schemas

    def _schemas_read(self, dataset):
        """An ALTER or a DROP describes a table as a read does."""
        seen = [m for e in self.events for m in e.inputs + e.outputs if m in e.inputs or m.change in ("ALTER", "DROP")]
        schemas = {m.schema for m in seen if m.schema and self.dataset(m.place) == dataset}
        decided(spelled_one_way(schemas), "reads spell a column differently")
        return schemas

    @remembered
    def schema(self, dataset):
        columns = set()
        for schema in self._schemas_written(dataset) or self._schemas_read(dataset):
            for name in schema:
                alike = [column for column in columns if column.lower() == name.lower()]
                if len(alike) != 1 or alike[0] in schema:
                    columns.add(name)
        return columns

    def _flows(self, write):
        """A rename that gives no schema copies the columns that the previous table is known to have."""
        columns = write.renamed and (write.schema or self.schema(write.renamed))
        return write.flows + [Flow(write.renamed, name, name, ("DIRECT/IDENTITY",)) for name in columns or ()]

    def column(self, dataset, name):
        alike = [column for column in self.schema(dataset) if column.lower() == name.lower()]
        return alike[0] if len(alike) == 1 else name

    def steps(self, write):
        """Each transformation of a write as (source, target, type, masking)."""
        for flow in self._flows(write):
            source = (flow.source, self.column(flow.source, flow.column))
            for kind, subtype, *masking in [step.split("/") for step in flow.steps] or [("UNKNOWN", None)]:
                if flow.target is WHOLE_OUTPUT or subtype in ("JOIN", "FILTER", "GROUP_BY", "SORT"):
                    yield source, (write.dataset, WHOLE_OUTPUT), "INDIRECT", False
                else:
                    yield source, (write.dataset, self.column(write.dataset, flow.target)), kind, bool(masking)
