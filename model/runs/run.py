"""A run is the fold of its events. A job or dataset event is folded alone, as a run without an id."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Literal

from msgspec.structs import replace

from model.datasets.conventions import within
from model.datasets.names import Name, folder_of, is_data_file, is_path, plain
from model.events.column_lineage import Lineage
from model.events.event import Dataset, Event, Kind, Rank
from model.events.facets import Facet, Facets, Failure, JobType, Parent, Sql, value_of
from model.events.reported import Usage
from model.events.subqueries import tables_behind, through_subqueries
from model.producers import ORDINARY, QUIRKS, SIGNATURES, facts
from model.producers.mounts import storage_behind
from model.producers.quirks import Quirks
from model.producers.spark import overwrite_mode_in
from model.runs.code import Code, code_of

State = Literal["RUNNING", "COMPLETED", "FAILED", "ABORTED", "UNKNOWN"]

_STATES: tuple[tuple[str, State], ...] = (
    ("FAIL", "FAILED"),
    ("ABORT", "ABORTED"),
    ("COMPLETE", "COMPLETED"),
    ("RUNNING", "RUNNING"),
    ("START", "RUNNING"),
)
_ENDINGS = ("COMPLETE", "FAIL", "ABORT")
_ID_FACETS = frozenset(path[0] for _, path in facts.IDS)
LONGEST_ID = 500
# A run that sends more different queries than this possibly uses all of its inputs.
MOST_QUERIES = 100
METRICS = "dataQualityMetrics"


@dataclass(slots=True)
class Attempt:
    types: set[str] = field(default_factory=set)
    started: int | None = None
    ended: int | None = None

    def add(self, event: Event) -> None:
        self.types.add(event.type)
        if event.type == "START" and self.started is None:
            self.started = event.rank[0]
        elif event.type in _ENDINGS:
            self.ended = event.rank[0]


# The properties of a run that are kept until its next event.
_OF_THE_FACETS = frozenset({"code", "integration", "job_type", "quirks"})


class Run:
    """Takes events in rank order, so that the latest value of each facet is simply the last one put."""

    def __init__(self, identifier: str, first: Event) -> None:
        self.id = identifier
        self.kind: Kind = first.kind
        self.first_time = first.rank[0]
        self.latest = first.rank
        self.job = first.job
        self.producer = ""
        self.sender = first.sender
        # Whether a limited token has used the id of a run of another namespace.
        self.is_contested = False
        self._all = self._attempt = self._deciding = Attempt()
        self.ended: int | None = None
        self.facets: dict[str, Facet] = {}
        self.job_facets: dict[str, Facet] = {}
        self.inputs: dict[Name, Usage] = {}
        self.outputs: dict[Name, Usage] = {}
        self.declared: dict[Name | None, Lineage] = {}
        self.warnings: set[str] = set()
        # What the events say beyond this run. These only grow, whichever event comes next.
        self.first_seen: dict[Name, int] = {}
        self.described: dict[tuple[Name, Facets, bool], Rank] = {}  # name as received, facets, whether only read
        self.jobs_described: dict[tuple[Name, Facets], Rank] = {}
        self.parents_named: dict[str, tuple[int, Rank, Name | None]] = {}
        self.foreign: set[Name] = set()  # read, by a sender that may say no more of them
        self.mounted: dict[Name, Name] = {}
        self.ids: set[tuple[str, str]] = set()  # kind and id
        self.overwrite_modes: set[str] = set()
        self.earlier_sql: dict[str, Sql] = {}  # by its text, which a later event has replaced
        self._files_in_lineage: set[Name] = set()
        self._ever_streaming = False
        self._last_facets: tuple[Facets, ...] = ()
        self.add(first)

    @classmethod
    def of(cls, identifier: str, in_rank_order: Iterable[Event]) -> "Run | None":
        events = iter(in_rank_order)
        if not (first := next(events, None)):
            return None
        run = cls(identifier, first)
        for event in events:
            run.add(event)
        return run

    def add(self, event: Event) -> None:
        rank = self.latest = event.rank
        if self.sender or event.sender:
            moved = self.job and event.job and self.job.namespace != event.job.namespace
            self.is_contested |= bool(moved) or self.kind != event.kind
        self.job, self.producer, self.sender = event.job, event.producer or self.producer, event.sender
        if event.type == "START" and self._attempt.ended is not None:
            self._attempt = Attempt()
        self._all.add(event)
        if self._attempt is not self._all:
            self._attempt.add(event)
        self.warnings.update(event.warnings)
        self._add_facets(event.run_facets, event.job_facets)
        if parent := value_of(event.run_facets.by_name, "parent"):
            self.parents_named[parent.run] = (self.parents_named.get(parent.run, rank)[0], rank, parent.job)
        if event.job:
            self._add_job(event.job, event.job_facets)
        inputs = [*map(self._as_read, event.inputs)] if self.sender else event.inputs
        for dataset in inputs:
            if "(" in dataset.name.name and (tables := tables_behind(dataset.name)):
                for table in tables:
                    self._add_dataset(self.inputs, Dataset(table, table, None, Facets(), {}, []))
            else:
                self._add_dataset(self.inputs, dataset)
        read = {dataset.name for dataset in inputs}
        for dataset in event.outputs:
            usage = self._add_dataset(self.outputs, dataset)
            self._add_sources(usage, dataset.all_facets, read, has_sql="sql" in event.job_facets.by_name)
        self._add_mounts()
        self._deciding = self._attempt if self._attempt is not self._all and self.quirks.restarts else self._all
        self.ended = self._deciding.ended

    def _add_facets(self, of_run: Facets, of_job: Facets) -> None:
        """Most events repeat the facets of the one before, and then hold the very same objects."""
        if self._last_facets == (of_run, of_job):
            return
        self._last_facets = (of_run, of_job)
        self.facets.update(of_run.by_name)
        self._keep_sql(of_job)
        self.job_facets.update(of_job.by_name)
        self.warnings.update(of_run.warnings, of_job.warnings)
        self.ids.update(_ids_among(of_run))
        self.overwrite_modes.update(overwrite_mode_in(of_run))
        for name in self.__dict__.keys() & _OF_THE_FACETS:
            del self.__dict__[name]

    def _keep_sql(self, facets: Facets) -> None:
        if "sql" in self.job_facets and "sql" in facets.by_name:
            old, new = value_of(self.job_facets, "sql"), value_of(facets.by_name, "sql")
            if old and old != new and len(self.earlier_sql) <= MOST_QUERIES:
                self.earlier_sql[old.query] = old

    def _as_read(self, dataset: Dataset) -> Dataset:
        name = self._from_afar(dataset.name, {dataset.name})
        return dataset if name == dataset.name else replace(dataset, name=name).only_read()

    def _from_afar(self, name: Name, read: set[Name]) -> Name:
        """A limited sender cannot join another team's names, so its mounts and files are resolved for itself alone."""
        stored = storage_behind(name, self.told(*facts.MOUNTS)) or name
        if within(self.sender, name.namespace) and within(self.sender, stored.namespace):
            return name
        folder = folder_of(stored)
        is_file = (self._ever_streaming and is_data_file(stored)) or (stored not in read and folder in read)
        return folder if folder and is_file else stored

    def _add_mounts(self) -> None:
        if "environment-properties" in self.facets and (mounts := self.told(*facts.MOUNTS)):
            for name in self.first_seen:
                if (storage := storage_behind(name, mounts)) and within(self.sender, storage.namespace):
                    self.mounted.setdefault(name, storage)

    def _add_job(self, job: Name, facets: Facets) -> None:
        if (job, facets) not in self.jobs_described:
            self._ever_streaming |= self.streaming
            # Unlike every other facet, the entries of `lineage` add up over a run's events.
            for target, lineage in (value_of(facets.by_name, "lineage") or {}).items():
                self.declared[target] = self.declared[target].plus(lineage) if target in self.declared else lineage
                self._see([*lineage.sources, *filter(None, [target])])
        self.jobs_described[job, facets] = self.latest

    def _add_dataset(self, side: dict[Name, Usage], dataset: Dataset) -> Usage:
        if not (usage := side.get(dataset.name)):
            usage = side[dataset.name] = Usage()
        if dataset.partition:
            usage.partitions.add(dataset.partition)
        else:
            usage.whole = True
        if usage.seen == self.latest and usage.value("subset") != value_of(dataset.all_facets, "subset"):
            usage.mixed = True
        usage.seen = self.latest
        usage.facets.update(dataset.all_facets)
        usage.ranks.update(dict.fromkeys(dataset.all_facets, self.latest))
        if "version" in usage.facets and not usage.first_version and (version := usage.value("version")):
            usage.first_version = (self.latest, version)
        if self.sender and (dataset.foreign or not within(self.sender, dataset.name.namespace)):
            self.foreign.add(dataset.name)
            return usage
        self.first_seen.setdefault(dataset.name, self.latest[0])
        for link, _ in dataset.links:
            self.first_seen.setdefault(link, self.latest[0])
        self.described[dataset.received, dataset.facets, side is self.inputs] = self.latest
        if (metrics := dataset.all_facets.get(METRICS)) and METRICS not in dataset.facets.by_name:
            self.described[dataset.received, Facets({METRICS: metrics}), side is self.inputs] = self.latest
        return usage

    def _add_sources(self, usage: Usage, facets: dict[str, Facet], read: set[Name], *, has_sql: bool) -> None:
        if (lifecycle := value_of(facets, "lifecycleStateChange")) and lifecycle.previous and lifecycle.previous.name:
            self._see([plain(lifecycle.previous.as_name())])
        if explicit := value_of(facets, "lineage"):
            self._see(explicit.sources)
        if (lineage := value_of(facets, "columnLineage")) and (strays := lineage.sources - read):
            self._files_in_lineage.update(stray for stray in strays if folder_of(stray) in read)
            afar = {stray: name for stray in strays if self.sender and (name := self._from_afar(stray, read)) != stray}
            if respelled := _as_inputs_spell_them(strays, read) | afar:
                lineage = lineage.renamed(lambda source: respelled.get(source, source))
            # A parser's stray may be a CTE. If the SQL does not show so, it is a dataset while a write comes from it.
            if not (has_sql and lineage.is_untyped):
                self._see(through_subqueries(lineage).sources)
        if lineage and (direct := through_subqueries(lineage)) is not usage.value("columnLineage"):
            usage.facets["columnLineage"] = Facet(facets["columnLineage"].raw, direct)

    def _see(self, names: Iterable[Name]) -> None:
        for name in names:
            if within(self.sender, name.namespace):
                self.first_seen.setdefault(name, self.latest[0])
            else:
                self.foreign.add(name)

    def forget_descriptions(self) -> None:
        """Once they are stored, so that a run which reports for months does not keep growing."""
        self.described.clear()
        self.jobs_described.clear()
        self.parents_named.clear()

    def data_files(self) -> set[Name]:
        """The names that this run shows to be files of the folder above them."""
        streamed = filter(is_data_file, self.inputs) if self._ever_streaming else ()
        files = self._files_in_lineage.union(filter(folder_of, streamed)) - self.foreign
        return {file for file in files if within(self.sender, file.namespace)}

    def told(self, facet: str, *path: str) -> Any:
        return self.facets[facet].at(*path) if facet in self.facets else None

    @cached_property
    def quirks(self) -> Quirks:
        return QUIRKS.get(self.integration, ORDINARY)

    @property
    def state(self) -> State:
        types = self._deciding.types
        for event_type, state in _STATES:
            if event_type in types:
                return state
        return "UNKNOWN"

    @property
    def started(self) -> int:
        if (started := self._deciding.started) is not None:
            return started
        # A record of Hive's lineage log is one event that also knows when the query began.
        return min(value_of(self.facets, "hive_lineage") or self.first_time, self.first_time)

    @property
    def parent(self) -> Parent | None:
        named: Parent | None = value_of(self.facets, "parent")
        return named

    @cached_property
    def job_type(self) -> JobType:
        return value_of(self.job_facets, "jobType") or JobType()

    @property
    def streaming(self) -> bool:
        """A service, too, writes all the while and may never end."""
        return (self.job_type.processing_type or "").upper() in ("STREAMING", "SERVICE")

    @cached_property
    def integration(self) -> str:
        if named := self.job_type.integration:
            return named.upper()
        engine = value_of(self.facets, "processing_engine")
        if engine and (engine.name or "").upper() in QUIRKS:
            return str(engine.name).upper()
        return next((named for signature, named in SIGNATURES.items() if signature in self.producer), "")

    @property
    def failure(self) -> Failure | None:
        found: Failure | None = value_of(self.facets, "errorMessage") or value_of(self.facets, "spark.exception")
        return found

    @cached_property
    def code(self) -> Code:
        return code_of(self.facets, self.job_facets)

    @property
    def user(self) -> str | None:
        told = (self.told(*path) for path in facts.USERS if path[0] in self.facets)
        return next((user for user in told if user and isinstance(user, str)), None)


def _ids_among(facets: Facets) -> list[tuple[str, str]]:
    return [id for name in _ID_FACETS.intersection(facets.by_name) for id in _ids_in(name, facets.by_name[name].raw)]


@lru_cache(maxsize=64)
def _ids_in(name: str, raw: bytes) -> tuple[tuple[str, str], ...]:
    facet = Facet(raw)
    told = ((kind, facet.at(*path[1:])) for kind, path in facts.IDS if path[0] == name)
    ids = [(kind, str(id)) for kind, id in told if type(id) in (str, int) and 0 < len(str(id)) <= LONGEST_ID]
    # dbt gives a BigQuery job as `project:location.job`, and the console shows only the last part.
    return (*ids, *((kind, id.rpartition(".")[2]) for kind, id in ids if kind == "query" and ":" in id))


def _as_inputs_spell_them(sources: Iterable[Name], inputs: set[Name]) -> dict[Name, Name]:
    """SQL parsers report a table as the query typed it, while `inputs` has it as the catalog does."""
    respelled = {}
    for source in sources:
        if not is_path(source) and not source.namespace.startswith("kafka://"):
            alike = [n for n in inputs if n.namespace == source.namespace and n.name.lower() == source.name.lower()]
            if len(alike) == 1:
                respelled[source] = alike[0]
    return respelled
