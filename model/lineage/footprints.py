"""A footprint is all that one run needs and writes. Runs that repeat themselves have the same one."""

from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from model.cache import Memo
from model.datasets.mapping import Mapping, Reason
from model.datasets.names import Name, key_of, name_key
from model.events.facets import Parent
from model.lineage.views import DatasetSummary, Indexed
from model.runs.activity import Activity
from model.runs.needs import Need
from model.runs.owner import is_spark_step
from model.runs.run import Run
from model.runs.writes import Write

_code_key = lru_cache(maxsize=8192)(key_of)
_footprints: Memo[Hashable, tuple[int, "Footprint"]] = Memo(100_000)


class Footprint(Struct, frozen=True, array_like=True):
    """`owner` is the job whose code it is, and `targets` says of each table that it writes whether it overwrites it.

    It is `unnamed` if it is a query that nobody named, of which no later run says anything.
    """

    code: int
    job: Name
    owner: Name
    needs: tuple[Need, ...]
    targets: tuple[tuple[Name, bool], ...]
    environment: str | None
    unnamed: bool
    failed: bool
    in_spark: bool
    hides_driver_reads: bool

    @property
    def tables(self) -> list[Name]:
        return list(dict.fromkeys(need.table for need in self.needs))

    @property
    def jobs(self) -> tuple[int, int]:
        """Retiring either of these ends it."""
        return name_key(self.job), name_key(self.owner)

    def likeness(self, *, lapsed: bool) -> int:
        """Equal for footprints that differ only in what they write. A Spark execution's name holds that too."""
        job = self.owner if self.only_writes and (lapsed or self.unnamed) else self.job
        needs = tuple(replace(need, into=None) for need in self.needs)
        return key_of(lapsed, replace(self, job=job, needs=needs, targets=()))

    @property
    def only_writes(self) -> bool:
        return all(need.purpose not in ("read", "rdd", "part") for need in self.needs)


class Sighting(Struct, frozen=True, array_like=True):
    """What one run shows: a `footprint`, and for each of `proofs` that its code has since done without others.

    A `round` is one go of the code: a Spark application, or the steps of one parent. `version` tells code apart.
    A proof is the key of a table that was written, with whether it was overwritten, or 0 for a completed round.
    """

    code: int
    time: int
    round: int
    version: int | None
    footprint: int | None
    proofs: tuple[tuple[int, bool], ...]


def sight(
    run: Run, parent: Parent | None, activity: Activity, environment: str | None, *, hides_driver_reads: bool
) -> tuple[Sighting | None, Footprint | None]:
    owner, state, is_step = activity.owner, run.state, activity.spark and is_spark_step(run)
    if not (activity.job and owner.job):
        return None, None
    # A developer's build of a dbt model is the same node as production's. A declaration says nothing against a run.
    code = _code_key(owner.key, environment, run.kind, run.quirks.code(run) and tuple(sorted(run.outputs)))
    writes = [write for write in activity.writes if write.mode not in (None, "drop") and not write.part_of]
    key, footprint = None, None
    if writes or activity.needs:
        failed = state in ("FAILED", "ABORTED")
        bare = Footprint(
            code,
            activity.job,
            owner.job,
            tuple(activity.needs),
            (),
            environment,
            owner.made_up,
            failed,
            is_step,
            hides_driver_reads,
        )
        key, footprint = _with_writes(bare, writes, activity.mappings)
    round_ = key_of(parent.run if parent and (is_step or not activity.spark) else run.id)
    version = (
        round_ if _states_its_whole_code(run, footprint) else key_of(commit) if (commit := run.code.commit) else None
    )
    proofs = [
        (write.dataset, write.mode == "overwrite")
        for write in writes
        if write.status == "settled" and (version or write.mode == "overwrite") and write.sourced
    ]
    if not (is_step or owner.made_up) and (state == "COMPLETED" or (run.kind == "job" and version)):
        proofs.append((0, False))
    return Sighting(code, run.started, round_, version, key, tuple(proofs)) if footprint or proofs else None, footprint


def _with_writes(bare: Footprint, writes: list[Write], mappings: dict[int, Mapping]) -> tuple[int, Footprint]:
    """The thousandth identical run finds its footprint and that one's key ready."""
    recipe = (bare, *((write.mapping, write.mode) for write in writes))
    if found := _footprints.get(recipe):
        return found
    shown = [need for write in writes for need in _needs_of(mappings[write.mapping])]
    targets = tuple((mappings[write.mapping].target, write.mode == "overwrite") for write in writes)
    footprint = replace(bare, needs=(*shown, *_not_among(shown, bare.needs)), targets=targets)
    weight = 10 + sum(5 + len(need.columns) for need in footprint.needs)
    return _footprints.put(recipe, (key_of(footprint), footprint), weight)


def _states_its_whole_code(run: Run, footprint: Footprint | None) -> bool:
    """As a declaration, a stored script and a dbt node do. What the latest of them lacks is gone."""
    if run.kind == "job":
        return bool(footprint and footprint.needs) or "sql" in run.job_facets
    is_script = run.integration == "SQL" and (run.parent is not None or run.job_type.job_type == "SCRIPT")
    return is_script or (bool(run.quirks.code(run)) and not run.quirks.lacks_code(run))


def _not_among(shown: list[Need], needs: Iterable[Need]) -> Iterator[Need]:
    """Of the columns that a write's SQL names, this leaves those that its lineage does not show."""
    for need in needs:
        if need.purpose != "name":
            yield need
            continue
        alike = (other for other in shown if (other.table, other.into) == (need.table, need.into))
        flowing = {column.partition(".")[0].lower() for other in alike for column in other.columns}
        if columns := tuple(column for column in need.columns if column.partition(".")[0].lower() not in flowing):
            yield Need(need.table, "name", need.origin, columns, into=need.into)


def _needs_of(mapping: Mapping) -> tuple[Need, ...]:
    indexed = Indexed(mapping)
    gaps = [
        gap for gap in (*indexed.gaps(DatasetSummary(mapping.target)), *mapping.gaps) if gap.reason != Reason.LITERAL
    ]
    gaps = [gap for gap in gaps if gap.partial or not indexed.explains(gap.column)]
    columns: dict[Name, set[str]] = {source: set() for source in indexed.sources}
    for source, column in (*((f.source, f.source_column) for f in mapping.flows), *(i for g in gaps for i in g.inputs)):
        columns.setdefault(source, set()).add(column)
    is_open = any(not gap.inputs for gap in gaps) or not (mapping.flows or mapping.gaps)
    return tuple(
        Need(s, "write", how, tuple(sorted(columns[s])), is_open or bool(indexed.may_miss_uses_of(s)), mapping.target)
        for s, how in mapping.sources
    )
