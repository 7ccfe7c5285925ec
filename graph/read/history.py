"""The reads and writes of datasets, by time."""

from collections.abc import Collection
from typing import Any, Literal, LiteralString, NamedTuple

import msgspec

from graph.database import Database
from graph.read.runs import ENDED
from model.datasets.partitions import Limits
from model.events.facets import Assertion
from model.runs.taint import Made, Reader
from model.runs.writes import Read, Write
from model.times import FOREVER


class Check(NamedTuple):
    """The quality assertions that one run made on a dataset."""

    run: str
    time: int
    assertions: list[Assertion]


_WRITE: LiteralString = """[w.effect, r.at, r.id, w.dataset, w.mapping, w.pending, w.mode, r.job, type(w),
    w.confirmed, w.counted, w.rows, w.bytes, r.streaming, w.version, w.partitions, w.overwritesPartitions, w.partOf,
    w.variant, w.partitionedBy, w.mayReplace, w.form, r.commit, w.presumedWhole]"""
_READ: LiteralString = f"""[r.id, e.dataset, r.at, {ENDED}, coalesce(r.streaming, false), e.version,
    e.partitions, e.limits]"""

_WRITES_SINCE = f"""
    UNWIND $datasets AS dataset
    MATCH (r)-[w:WROTE]->() USING INDEX w:WROTE(dataset, effect) WHERE w.dataset = dataset AND w.effect >= $since
    RETURN collect({_WRITE})"""
_LATEST_WRITES = f"""
    UNWIND $asked AS ask
    CALL (ask) {{
        MATCH (r)-[w:WROTE]->() USING INDEX w:WROTE(dataset, effect) WHERE w.dataset = ask[0] AND w.effect <= ask[1]
        RETURN r, w ORDER BY w.dataset DESC, w.effect DESC, r.at DESC, r.id DESC LIMIT $limit
    }}
    RETURN collect({_WRITE})"""
_LATEST: dict[str, LiteralString] = {
    "WROTE": _LATEST_WRITES,
    "TRIED": _LATEST_WRITES.replace("WROTE", "TRIED"),
    "DECLARED": _LATEST_WRITES.replace("WROTE", "DECLARED"),
}
_WRITES_OF = f"""
    UNWIND $runs AS id
    CALL (id) {{ MATCH (r:Run {{id: id}}) RETURN r UNION ALL MATCH (r:Declaration {{id: id}}) RETURN r }}
    MATCH (r)-[w:WROTE|TRIED|DECLARED]->(d)
    RETURN collect([d.key, {_WRITE}])"""
_READS_OF = f"UNWIND $runs AS id MATCH (r:Run {{id: id}})-[e:READ]->() RETURN collect({_READ})"
_READERS_SINCE = f"""
    UNWIND $datasets AS dataset
    MATCH (r)-[e:READ]->() USING INDEX e:READ(dataset, reach) WHERE e.dataset = dataset AND e.reach >= $since
    RETURN collect([{_READ}, [(r)-[w:WROTE]->(d) WHERE w.pending IS NULL AND w.mode <> 'drop' |
                              [coalesce(w.partOf, r.id), d.key, w.mapping, w.effect, w.form]],
                    CASE WHEN e.toDriver THEN [
                        (r)-[:CHILD_OF]->()<-[:CHILD_OF]-(later)-[w:WROTE]->(d)
                        WHERE later.at >= r.at AND w.pending IS NULL AND w.partOf IS NULL AND w.mode <> 'drop' |
                        [later.id, d.key, null, w.effect, w.form]] ELSE [] END])"""
_READ_COUNTS = """
    UNWIND $datasets AS dataset
    MATCH ()-[e:READ]->() USING INDEX e:READ(dataset, reach) WHERE e.dataset = dataset AND e.reach >= $since
    WITH dataset, startNode(e) AS r WHERE $since <= r.at <= $until
    WITH dataset, count(*) AS reads RETURN collect([dataset, reads])"""
_LAST_READS = """
    UNWIND $datasets AS dataset
    CALL (dataset) {
        MATCH (r)-[e:READ]->() USING INDEX e:READ(dataset, reach) WHERE e.dataset = dataset AND e.reach IS NOT NULL
        RETURN e.reach AS reach ORDER BY e.dataset DESC, e.reach DESC LIMIT 1
    }
    RETURN collect([dataset, reach])"""
_LATEST_CHECKS = """
    UNWIND $datasets AS dataset
    CALL (dataset) {
        MATCH (r)-[e:READ]->() USING INDEX e:READ(dataset, checkedAt)
        WHERE e.dataset = dataset AND e.checkedAt <= $until
        RETURN r, e ORDER BY e.dataset DESC, e.checkedAt DESC LIMIT 300
    }
    RETURN collect([dataset, r.id, e.checkedAt, e.assertions])"""
_CHECKS_BY = """
    UNWIND $runs AS id MATCH (r:Run {id: id})-[e:READ]->() WHERE e.checkedAt IS NOT NULL
    RETURN collect([e.dataset, r.id, e.checkedAt, e.assertions])"""
_STREAMED_SINCE = """
    UNWIND $datasets AS dataset
    MATCH ()-[w:WROTE]->() USING INDEX w:WROTE(dataset, streamedUntil)
    WHERE w.dataset = dataset AND w.streamedUntil >= $since
    RETURN collect(DISTINCT dataset)"""
_VIEWS_AMONG = """
    UNWIND $datasets AS key MATCH (d:Dataset {key: key}) WHERE EXISTS { (d)<-[:MAPS_TO]-(m) WHERE m.view }
    RETURN collect(key)"""
_VIEWS_OVER = """
    UNWIND $datasets AS key MATCH (:Dataset {key: key})-[:SOURCE_OF]->(m)-[:MAPS_TO]->(view) WHERE m.view
    RETURN collect(DISTINCT view.key)"""
_DROPPED = "MATCH (d:Dataset) WHERE d.dropped RETURN collect(d.key)"
_PRUNED_BEFORE = "MATCH (m:Upriver {key: 1}) RETURN [m.prunedBefore]"


read_limits = msgspec.json.Decoder(Limits).decode


def _write(row: list[Any]) -> Write:
    effect, started, run, dataset, mapping, pending, mode, job, kind, confirmed, counted, rows, size, *rest = row
    (
        streaming,
        version,
        partitions,
        overwrites_partitions,
        part_of,
        variant,
        partitioned_by,
        may_replace,
        form,
        commit,
        presumed_whole,
    ) = rest
    return Write(
        effect,
        started,
        run,
        dataset,
        mapping,
        "failed" if kind == "TRIED" else "nested" if part_of else "pending" if pending else "settled",
        mode,
        job,
        counted=bool(counted) or rows is not None,
        confirmed=confirmed,
        rows=rows,
        size=size,
        streaming=bool(streaming),
        declared=kind == "DECLARED",
        version=version,
        partitions=tuple(partitions or ()),
        overwrites_partitions=bool(overwrites_partitions),
        part_of=part_of,
        variant=variant or 0,
        partitioned_by=tuple(partitioned_by or ()),
        may_replace=may_replace,
        form=form,
        commit=commit,
        presumed_whole=bool(presumed_whole),
    )


def _read(row: list[Any]) -> Read:
    *plain, partitions, limits = row
    read = Read(*plain)
    read.partitions, read.limits = tuple(partitions or ()), read_limits(limits) if limits else ()
    return read


def _by_dataset(rows: list[Any]) -> dict[int, list[Write]]:
    writes: dict[int, list[Write]] = {}
    for write in map(_write, rows):
        writes.setdefault(write.dataset, []).append(write)
    return writes


def _checks(rows: list[Any]) -> dict[int, list[Check]]:
    checks: dict[int, list[Check]] = {}
    for dataset, run, time, assertions in rows:
        checks.setdefault(dataset, []).append(Check(run, time, msgspec.json.decode(assertions, type=list[Assertion])))
    return checks


class Past:
    def __init__(self, database: Database) -> None:
        self._rows = database.rows

    def writes_since(self, datasets: Collection[int], since: int) -> dict[int, list[Write]]:
        return _by_dataset(self._rows(_WRITES_SINCE, datasets=list(datasets), since=since))

    def latest_writes(
        self, until: dict[int, int], limit: int, kind: Literal["WROTE", "TRIED", "DECLARED"] = "WROTE"
    ) -> dict[int, list[Write]]:
        """Each dataset's writes up to a time of its own, latest first."""
        return _by_dataset(self._rows(_LATEST[kind], asked=list(until.items()), limit=limit))

    def writes_of(self, runs: Collection[str]) -> list[Write]:
        rows = self._rows(_WRITES_OF, runs=list(runs))
        return sorted((msgspec.structs.replace(_write(row), dataset=key) for key, row in rows), key=lambda w: w.order)

    def reads_of(self, runs: Collection[str]) -> list[Read]:
        return [*map(_read, self._rows(_READS_OF, runs=list(runs)))]

    def readers_since(self, datasets: Collection[int], since: int) -> dict[int, list[Reader]]:
        readers: dict[int, list[Reader]] = {}
        for read, made, later in self._rows(_READERS_SINCE, datasets=list(datasets), since=since):
            readers.setdefault(read[1], []).append(Reader(_read(read), [*map(Made._make, made + later)]))
        return readers

    def read_counts(self, datasets: Collection[int], since: int, until: int) -> dict[int, int]:
        return dict(self._rows(_READ_COUNTS, datasets=list(datasets), since=since, until=until))

    def last_reads(self, datasets: Collection[int]) -> dict[int, int]:
        return dict(self._rows(_LAST_READS, datasets=list(datasets)))

    def latest_checks(self, datasets: Collection[int], until: int = FOREVER) -> dict[int, list[Check]]:
        return _checks(self._rows(_LATEST_CHECKS, datasets=list(datasets), until=until))

    def checks_by(self, runs: Collection[str]) -> dict[int, list[Check]]:
        return _checks(self._rows(_CHECKS_BY, runs=list(runs)))

    def streamed_since(self, datasets: Collection[int], since: int) -> set[int]:
        return set(self._rows(_STREAMED_SINCE, datasets=list(datasets), since=since))

    def views_among(self, datasets: Collection[int]) -> set[int]:
        return set(self._rows(_VIEWS_AMONG, datasets=list(datasets)))

    def views_over(self, datasets: Collection[int]) -> set[int]:
        return set(self._rows(_VIEWS_OVER, datasets=list(datasets)))

    def dropped(self) -> set[int]:
        return set(self._rows(_DROPPED))

    def pruned_before(self) -> int | None:
        return next(iter(self._rows(_PRUNED_BEFORE)), None)
