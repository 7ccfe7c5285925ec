"""Which old runs can go without changing a current answer."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from collector.journal.format import unpacked_run
from collector.projector.state import batches
from collector.projector.state.identities import read_known
from collector.projector.state.records import DatasetRecord, RunRecord, read_run_record
from collector.projector.state.timelines import writes_from
from collector.projector.state.uses import runs_behind_uses
from model.datasets.names import table_likeness
from model.lineage.timeline import needed_writes
from model.times import ALWAYS

_read_dataset = msgspec.msgpack.Decoder(DatasetRecord).decode
_LASTING = (
    "link:",
    "spelling:",
    "tags:",
    "owners:",
    "facet:ownership",
    "facet:documentation",
    "facet:dbt_",
    "exposures:",
    "source",
)


class Doomed(NamedTuple):
    """`runs` are in an order in which they can go: children first, and earlier before later."""

    runs: list[str]
    kept: int
    position: int


class _Run(NamedTuple):
    ended: int | None
    parent: str | None
    datasets: tuple[int, ...]


def doomed_runs(db: sqlite3.Connection, before: int, forgotten: int, spared: Iterable[str]) -> Doomed:
    """Uses that were last seen before `forgotten` keep no run, unless their code upholds them."""
    db.execute("BEGIN")
    [(position,)] = db.execute("SELECT coalesce((SELECT value FROM about WHERE name = 'position'), 0)")
    runs = _runs(db)
    old = {identifier for identifier, run in runs.items() if run.ended is not None and run.ended < before}
    doomed = set(old)
    unsettled = {dataset for identifier in old for dataset in runs[identifier].datasets}

    def keep(identifier: str | None) -> None:
        """A kept run keeps its ancestors, and its other writes may need keeping in their place."""
        while identifier in doomed and identifier:
            doomed.remove(identifier)
            unsettled.update(runs[identifier].datasets)
            identifier = runs[identifier].parent

    for identifier in (
        *_witnesses(db),
        *runs_behind_uses(db, forgotten),
        *spared,
        *(run.parent for name, run in runs.items() if name not in old),
    ):
        keep(identifier)
    while True:
        while unsettled:
            for identifier in needed_writes(list(writes_from(db, unsettled.pop(), ALWAYS)), doomed):
                keep(identifier)
        if not (givers := [*_clue_givers(db, doomed, runs), *_batch_givers(db, doomed), *_sql_givers(db, doomed)]):
            break
        for identifier in givers:
            keep(identifier)

    parents = {runs[identifier].parent for identifier in doomed}
    order = sorted(doomed, key=lambda identifier: (identifier in parents, runs[identifier].ended or 0))
    return Doomed(order, len(old) - len(doomed), position)


def runs_without_events(db: sqlite3.Connection, journal: Path) -> list[str]:
    """The runs of a ledger that were pruned without its hearing of that, in an order in which they can go."""
    db.execute("ATTACH ? AS journal", (f"{journal.absolute().as_uri()}?mode=ro",))
    query = """SELECT run, record FROM runs WHERE NOT EXISTS (SELECT 1 FROM journal.events e WHERE e.run = runs.run)
               ORDER BY second"""
    records = {unpacked_run(key): read_run_record(stored) for key, stored in db.execute(query)}
    gone = (identifier for identifier, record in records.items() if record.reported and not record.declared)
    return sorted(gone, key=lambda identifier: records[identifier].has_children)


def _runs(db: sqlite3.Connection) -> dict[str, _Run]:
    """A child left open ends with a parent of its own kind, and a parent that never reported when it was last named."""
    runs, integrations = {}, {}
    for key, stored in db.execute("SELECT run, record FROM runs"):
        record: RunRecord = read_run_record(stored)
        ended = record.naming[1][0] if record.naming else None if record.declared else record.ended
        parent = unpacked_run(record.parent) if record.parent else None
        runs[identifier := unpacked_run(key)] = _Run(ended, parent, tuple(dataset for dataset, _ in record.writes))
        integrations[identifier] = record.integration
    for (key,) in db.execute("SELECT run FROM runs WHERE open_under IS NOT NULL"):
        run = runs[identifier := unpacked_run(key)]
        if run.parent and integrations.get(run.parent) in ("SPARK", integrations[identifier] or None):
            runs[identifier] = run._replace(ended=runs[run.parent].ended)
    return runs


def _witnesses(db: sqlite3.Connection) -> Iterator[str | None]:
    """The runs whose events are the latest word on a dataset's names, read-only schema, owners, tags and uses."""
    for key, stored in db.execute("SELECT key, record FROM datasets"):
        record = _read_dataset(stored)
        topics = (*_LASTING, *(() if record.schema_from else ("schema:",)))
        yield from (fact.run for topic, fact in record.facts.items() if topic.startswith(topics))
        rows = db.execute("SELECT record FROM names WHERE dataset = ?", (key,))
        names = [read_known(known) for (known,) in rows]
        yield from (known.folded_by for known in names if known.taken_for_dataset)
        # Among names of equal standing, when each was first seen decides which one is shown.
        rivals = [k for k in names if not k.is_part and table_likeness(k.name) == table_likeness(record.name)]
        yield from (known.first_run for known in rivals if len(rivals) > 1)


def _clue_givers(db: sqlite3.Connection, doomed: set[str], runs: dict[str, _Run]) -> Iterator[str]:
    """The runs that name a leaf of a kept sibling's plan, or that a kept parent sums up."""
    wanted: dict[str | None, set[int]] = defaultdict(set)
    for leaf, key in db.execute("SELECT topic, run FROM dependencies WHERE topic IN (SELECT leaf FROM clues)"):
        if (identifier := unpacked_run(key)) in runs and identifier not in doomed:
            wanted[runs[identifier].parent].add(leaf)
            wanted[identifier].add(leaf)
    for key, stored in db.execute("SELECT run, record FROM runs") if wanted else ():
        leaves = wanted.get(runs[identifier := unpacked_run(key)].parent)
        if identifier in doomed and leaves and not leaves.isdisjoint(dict(read_run_record(stored).clues)):
            yield identifier


def _batch_givers(db: sqlite3.Connection, doomed: set[str]) -> Iterator[str]:
    """The micro-batches and stagings whose inputs are the sources of a kept write."""
    writes = db.execute("SELECT parent, started, ended, run FROM batches WHERE kind = ?", (batches.WRITE,))
    for parent, started, ended, key in writes.fetchall():
        if unpacked_run(key) not in doomed:
            yield from (run for run, _ in batches.around(db, unpacked_run(parent), started, ended) if run in doomed)


def _sql_givers(db: sqlite3.Connection, doomed: set[str]) -> Iterator[str]:
    """The statements that hold the SQL of a kept dbt model."""
    rows = (map(unpacked_run, row) for row in db.execute("SELECT parent, run FROM dbt_statements"))
    return (run for parent, run in rows if run in doomed and parent not in doomed)
