"""Which writes did a run read, and what did its own writes spoil?"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from collector.queries.context import QueryContext, job_ref, slice_of
from collector.queries.definitions import view_definitions
from collector.queries.freshness import missing_events
from collector.queries.taint_doubts import unseen_refreshes, unseen_ways
from graph.read.history import Past
from model.datasets.mapping import UNNAMED, overlap
from model.datasets.names import Name, name_key
from model.errors import NotFoundError
from model.lineage.exposures import identity
from model.lineage.views import DatasetSummary, Indexed, root_of
from model.lineage.walks import exposure_item
from model.output.answers import Page, Ref, column_ref, ref
from model.output.lineage import SpoiledExposure
from model.output.runs import Taint, UpstreamWrite
from model.runs import reruns
from model.runs import taint as taints
from model.runs.contents import History
from model.runs.taint import ANY_COLUMN, WHOLE, Stain
from model.runs.writes import VIEWS, Read, Write
from model.times import FOREVER, rfc3339


def sources(context: QueryContext, identifier: str, depth: int, limit: int, cursor: str | None) -> Page[UpstreamWrite]:
    run = context.run(identifier)
    items = [item for item in all_sources(context, run.id, depth) if not context.scope.hides_any(item["dataset"])]
    answer = slice_of(items, limit, cursor)
    if (pruned := context.stores.pruned_before()) is not None:
        # What it read may have been written at any time before.
        answer["prunedBefore"] = rfc3339(pruned)
    return answer


def all_sources(context: QueryContext, run: str, depth: int) -> list[UpstreamWrite]:
    past, readers = context.stores.past, context.stores.runs.with_descendants(run)
    asked, found = set(readers), dict[tuple[int, str], tuple[Write, int]]()
    for level in range(1, depth + 1):
        reads = past.reads_of(readers)
        views = view_definitions(context.stores, min((read.started for read in reads), default=FOREVER))
        views.learn_below(read.dataset for read in reads)
        reads += [behind for read in reads for behind, _ in views.reads_behind(read)]
        writes = sorted(_read_by(past, reads), key=lambda write: (write.order, write.dataset))
        for write in writes:
            found.setdefault((write.dataset, write.run), (write, level))
        if not (readers := sorted({write.run for write in writes if write.form not in VIEWS} - asked)):
            break
        asked.update(readers)
    summaries = context.stores.catalog.summaries(dataset for dataset, _ in found)
    jobs = context.stores.catalog.job_names(write.job for write, _ in found.values())
    return [
        {
            "dataset": ref(summaries[write.dataset].name),
            "runId": write.run,
            "job": job_ref(jobs, write.job),
            "mode": write.mode,
            "confirmed": write.confirmed,
            "version": write.version,
            "time": rfc3339(write.effect),
            "depth": level,
        }
        for write, level in found.values()
        if write.dataset in summaries
    ]


def _read_by(past: Past, reads: list[Read]) -> Iterator[Write]:
    """Reads each dataset's history backwards, and only as far as it takes."""
    waiting: dict[int, list[Read]] = defaultdict(list)
    for read in reads:
        waiting[read.dataset].append(read)
    count = 8
    while waiting:
        fetched = past.latest_writes({key: max(read.reach for read in held) for key, held in waiting.items()}, count)
        for dataset in list(waiting):
            history = History(writes := fetched.get(dataset, []))
            if len(writes) < count or history.reaches_back_for(waiting[dataset]):
                yield from history.read_by(waiting.pop(dataset))
        count *= 8


def taint(
    context: QueryContext, identifier: str, column: str | None, dataset: Name | None, *, everywhere: bool = False
) -> Taint:
    missing, run = missing_events(context, wait=False), context.run(identifier)
    only = name_key(context.dataset(dataset).name) if dataset else None
    incident = Incident(context, run.id, column and column.lower(), only)
    if column is not None and not incident.stains:
        raise NotFoundError(f"run {run.id} wrote no column {column}")
    spread = incident.possible
    shown = incident.views_showing(spread)
    summaries = context.stores.catalog.summaries({*shown, *(write.dataset for write in spread.spoiled)})
    outside = {key for key, summary in summaries.items() if summary.environment}
    if everywhere or any(stain.dataset in outside for stain in incident.stains):
        outside = set()
    answer = _described(
        context, incident, _without(spread, outside), [key for key in shown if key not in outside], summaries
    )
    reached = {write.dataset for write in spread.spoiled}.union(shown) - outside
    tables_reached = [summaries[key] for key in sorted(reached) if key in summaries]
    waiting = incident.refreshed - outside - set(shown)
    waiting -= {write.dataset for write in incident.repairs(waiting)} if waiting else set()
    answer["doubts"] = [
        *unseen_ways(context, tables_reached, [*incident.bad, *spread.runs], incident.since),
        *unseen_refreshes(context, waiting),
        *missing,
    ]
    if tables := outside.intersection([*spread.columns, *shown]):
        answer["leftOut"] = {
            "tables": len(tables),
            "jobs": len({w.job for w in spread.still_held if w.dataset in tables}),
        }
    context.note_pruning(answer, incident.since)
    return answer


def _without(spread: taints.Spread, datasets: set[int]) -> taints.Spread:
    """Without some datasets' writes, and the runs that wrote no others."""

    def kept(writes: list[Write]) -> list[Write]:
        return [write for write in writes if write.dataset not in datasets]

    gone = {write.run for write in spread.spoiled} - {write.run for write in kept(spread.spoiled)}
    return spread._replace(
        runs=[run for run in spread.runs if run not in gone],
        spoiled=kept(spread.spoiled),
        still_held=kept(spread.still_held),
        presumed_gone=kept(spread.presumed_gone),
    )


class Incident:
    """A run wrote bad data. `possible` is all that this may have reached, and `certain` what it must have."""

    def __init__(self, context: QueryContext, run: str, column: str | None = None, dataset: int | None = None) -> None:
        self._stores, self.bad = context.stores, set(context.stores.runs.with_descendants(run))
        writes = [write for write in self._bad_writes() if dataset in (None, write.dataset)]
        carrier = _Carrier(context)
        self._carry = None if column is None else carrier.carry
        self.stains = [
            Stain(w.effect, w.dataset, w.run, column or WHOLE) for w in writes if not column or carrier.fills(w, column)
        ]
        self.since = min((write.effect for write in writes), default=FOREVER)
        self.views, self._run = view_definitions(self._stores, self.since), run
        # The writes by which bad rows went into the views that are fed, and the views that are refreshed from them.
        self._fed: dict[Stain, Write] = {}
        self.refreshed: set[int] = set()
        self.possible = self._spread()

    def _spread(self) -> taints.Spread:
        """Once more for each layer of views that keep what they are fed."""
        while True:
            self._past = taints.SeenThroughViews(self._stores.past, self.views, self._unreported)
            spread, known = taints.spread(self.bad, [*self.stains, *self._fed], self._past, self._carry), len(self._fed)
            self._follow_copies(spread)
            if len(self._fed) == known:
                return spread

    def _follow_copies(self, spread: taints.Spread) -> None:
        views = self.views.with_rows(self.views.above({write.dataset for write in spread.spoiled}))
        for write in spread.spoiled:
            for (definition, _), path in self.views.keeping(write, views):
                columns = taints.through(path, spread.stained[write.dataset, write.run], self._carry)
                if definition.form == "fed":
                    copy = taints.fed(write, definition)
                    self._fed |= {Stain(write.effect, copy.dataset, copy.run, column): copy for column in columns}
                elif columns:
                    self.refreshed.add(definition.dataset)

    def _unreported(self, datasets: Collection[int]) -> list[Write]:
        copies = {stain[:3]: write for stain, write in self._fed.items()}
        return [*self.repairs(datasets), *copies.values()]

    @cached_property
    def certain(self) -> taints.Spread:
        if not self.possible.in_doubt:
            return self.possible
        return taints.spread(self.bad, [*self.stains, *self._fed_surely()], self._past, self._carry, surely=True)

    def _fed_surely(self) -> list[Stain]:
        return [stain for stain in self._fed if stain.run in self.bad]

    def views_showing(self, spread: taints.Spread) -> list[int]:
        """The views that show any of the bad data today."""
        return [
            view
            for view in sorted(self.views.above(spread.columns))
            if any(
                taints.through(path, spread.columns.get(table, set()), self._carry)
                for table, path in self.views.below(view, FOREVER)
            )
        ]

    def _bad_writes(self) -> list[Write]:
        # The inner half of a write takes effect as its outer half.
        past, bad = self._stores.past, self.bad
        halves = past.writes_of(bad)
        outer = {(write.part_of, write.dataset) for write in halves if write.part_of and write.part_of not in bad}
        halves += (w for w in past.writes_of({r for r, _ in outer if r}) if (w.run, w.dataset) in outer)
        return [write for write in halves if write.status == "settled" and write.mode != "drop"]

    def repairs(self, datasets: Collection[int]) -> list[Write]:
        """A repair is of one run's bad data. It says nothing of any other's."""
        return [
            taints.repair(edit, key)
            for key, summary in self._stores.catalog.summaries(datasets).items()
            for edit in summary.edits
            if edit.action == "repaired" and (self._run in edit.runs or {s.run for s in self.stains} <= {*edit.runs})
        ]


def _described(
    context: QueryContext,
    incident: Incident,
    spread: taints.Spread,
    views: list[int],
    summaries: dict[int, DatasetSummary],
) -> Taint:
    stores, certain = context.stores, incident.certain
    mappings = stores.views.mappings({write.mapping for write in spread.spoiled})

    def made_from(write: Write) -> Iterator[int]:
        for source in map(name_key, mappings[write.mapping].sources) if write.mapping in mappings else ():
            yield from (source, *(table for table, _ in incident.views.below(source, write.started)))

    needed = reruns.to_redo(spread, made_from)
    redo, sure_jobs = reruns.by_job(needed, spread.dropped), {w.job for w in reruns.to_redo(certain, made_from)}
    job_of, sure_runs = stores.runs.jobs_of(spread.runs), set(certain.runs)
    jobs = stores.catalog.job_names({*job_of.values(), *redo})
    held: dict[int, list[Write]] = defaultdict(list)
    for write in spread.still_held:
        held[write.dataset].append(write)
    keys = list(dict.fromkeys([*held, *views]))
    sure_keys = {*certain.columns, *incident.views_showing(certain)} if spread.in_doubt else set(keys)
    presumed = [key for key in dict.fromkeys(write.dataset for write in spread.presumed_gone) if key not in keys]
    redone = {(write.order, write.dataset) for write in needed}
    return {
        "runs": [
            {"runId": run, "job": job_ref(jobs, job_of.get(run)), "possibly": run not in sure_runs}
            for run in spread.runs
        ],
        "datasets": [
            {
                **ref(summaries[key].name),
                "partitions": reruns.partitions_of(held[key]),
                "possibly": key not in sure_keys,
                "view": all(write.form == "view" for write in held[key]),
            }
            for key in keys
            if key in summaries
        ],
        "presumedClean": [ref(summaries[key].name) for key in presumed if key in summaries],
        "rerun": [
            {
                **ref(jobs[job]),
                "partitions": redo[job].partitions,
                "remedy": redo[job].remedy,
                "possibly": job not in sure_jobs,
            }
            for job in reruns.in_dependency_order(needed, spread, made_from)
            if job in jobs
        ],
        "rerunAsSpoiled": _named((w.job for w in spread.spoiled if (w.order, w.dataset) in redone), jobs),
        "exposures": _exposures([summaries[key] for key in keys if key in summaries]),
        "doubts": [],
    }


def _named(keys: Iterable[int | None], jobs: dict[int | None, Name]) -> list[Ref]:
    return [ref(jobs[key]) for key in dict.fromkeys(keys) if key in jobs]


def _exposures(spoiled: list[DatasetSummary]) -> list[SpoiledExposure]:
    found: dict[tuple[str, str], SpoiledExposure] = {}
    for summary in spoiled:
        for exposure in summary.exposures:
            item: SpoiledExposure = {**exposure_item(exposure), "path": [column_ref(summary.name, None)]}
            found.setdefault(identity(exposure, summary.name), item)
    return list(found.values())


class _Carrier:
    """Which columns a tainted column taints. Where lineage is unknown, all that it might. Names are in lower case."""

    def __init__(self, context: QueryContext) -> None:
        self._stores = context.stores
        self._summaries: dict[int, DatasetSummary] = {}

    def _mapping(self, key: int) -> tuple[Indexed, DatasetSummary] | None:
        if not (indexed := self._stores.views.mappings([key]).get(key)):
            return None
        if (target := name_key(indexed.mapping.target)) not in self._summaries:
            self._summaries |= self._stores.catalog.summaries([target])
        return indexed, self._summaries.get(target) or DatasetSummary(indexed.mapping.target)

    def fills(self, write: Write, column: str) -> bool:
        if not (found := self._mapping(write.mapping)):
            return False
        indexed, summary = found
        return indexed.explains(column) or any(
            gap.column.lower() in (root_of(column), UNNAMED) for gap in indexed.gaps(summary)
        )

    def carry(self, mapping: int, dataset: int, column: str) -> set[str]:
        if not (found := self._mapping(mapping)):
            return set()
        indexed, summary = found
        if not (source := next((name for name in indexed.sources if name_key(name) == dataset), None)):
            return set()
        tainted = None if column == ANY_COLUMN else column
        flows, gaps = indexed.out_of.get((source, root_of(tainted)), []), indexed.gaps(summary)
        flows = [flow for flow in flows if tainted is None or overlap(flow.source_column.lower(), tainted)]
        chooses_rows = any(flow.column is None for flow in flows) or indexed.hides_influence_of(source, tainted)
        if chooses_rows or not (indexed.mapping.flows or gaps):
            return {ANY_COLUMN}
        unknown = (
            ANY_COLUMN if gap.column == UNNAMED else gap.column for gap in gaps if gap.may_come_from(source, tainted)
        )
        return {name.lower() for name in (*(flow.column or "" for flow in flows), *unknown)}
